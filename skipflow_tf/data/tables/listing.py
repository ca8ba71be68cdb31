"""Joins submissions to the table that lists them: a sheet of marks, or a grading worksheet."""

import collections
import dataclasses
import logging
import re
import unicodedata
from collections.abc import Callable, Iterator

from skipflow_tf.data.tables.cells import CellValue, cell_text, is_blank, quoted
from skipflow_tf.data.tables.documents import PLAIN_SUFFIXES
from skipflow_tf.data.tables.names import is_id_name, name_words
from skipflow_tf.data.tables.read_text import advised
from skipflow_tf.data.tables.submissions import Submission
from skipflow_tf.data.tables.table import Row, Table, list_rows
from skipflow_tf.errors import SkipFlowError

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Listing:
    """A table, and its column that names the most submissions."""

    table: Table
    submissions: list[Submission]
    called: dict[str, list[Submission]]
    column: str = ""
    count: int = 0

    @classmethod
    def of(cls, table: Table, submissions: list[Submission]) -> "Listing":
        called = collections.defaultdict(list)
        for each in submissions:
            path = each.members[0].path
            aliases = {path.name, path.stem, str(path), str(path.with_suffix(""))}
            for key in set(map(_key, aliases if each.student is None else [each.id, each.student])):
                called[key].append(each)
        listing = cls(table, submissions, dict(called))
        named: dict[str, set[tuple]] = {column: set() for column in table.columns}
        for row in table:
            for column, cell in row.cells.items():
                if matches := listing.matches(cell):
                    named[column].add(tuple(matches))
        # Where ids and names do equally well, ids: two students may share a name.
        by_id = any(each.student is not None for each in submissions)
        best = max(named, key=lambda column: (len(named[column]), by_id and is_id_name(column)))
        return dataclasses.replace(listing, column=best, count=len(named[best]))

    def matches(self, cell: CellValue) -> list[Submission]:
        found = self.called.get(key := _key(cell), [])
        if not found and (numbered := re.fullmatch(r"\D{5,20}(\d+)", key)):  # Participant 4101
            found = [each for each in self.called.get(numbered[1], []) if each.student is not None]
        # Of essay.docx and its copy as a PDF or in a zip, the original.
        originals = [
            each
            for each in found
            if each.members[0].suffix in (*PLAIN_SUFFIXES, ".docx") and not each.members[0].scratch
        ]
        return originals if len(originals) == 1 and originals[0].student is None else found

    def joined(self, read: Callable[[Submission], tuple[str, str]]) -> Table:
        """The table's rows in its order, then the submissions that it does not list."""
        table, column = self.table, self.column
        logger.info("%s: column %r names the essays' files.", table.name, column)
        is_export = any(each.student is not None for each in self.submissions)
        typed = next((c for c in table.columns if name_words(c) == ["online", "text"]), "")
        submission_of: dict[int, Submission] = {}
        unmatched, last = [], 0
        for last, cells in table:
            if len(matches := self.matches(cells[column])) > 1:
                first, second = (each.members[0].path for each in matches[:2])
                raise SkipFlowError(
                    f"{table.name}, row {last}: {quoted(cells[column])} could be {first} or "
                    f"{second}. Write the file's full name."
                )
            if matches:
                submission_of[last] = matches[0]
            elif is_blank(cells.get(typed)):
                unmatched.append(last)
        listed = set(submission_of.values())
        unlisted = [each for each in self.submissions if each not in listed]
        if unmatched:
            logger.warning("warning: %s, %s: no such essay file.", table.name, list_rows(unmatched))
        if unlisted:
            paths = list_files([str(each.members[0].path) for each in unlisted])
            logger.warning(
                "warning: %s has no row for %d of the files; they follow from row %d: %s.",
                *(table.name, len(unlisted), last + 1, paths),
            )
        added = [name for name in ("id", "file") if name not in map(str.lower, table.columns)]
        added = [name for name in added if not (name == "id" and is_export and is_id_name(column))]
        text_column = "text"
        while text_column in table.columns:
            text_column = f"file_{text_column}"

        def row_for(number: int, cells: dict[str, CellValue], each: Submission | None) -> Row:
            about: dict[str, CellValue] = {}
            if each:
                about["file"], about["text"] = read(each)
                stem = str(each.members[0].path.with_suffix(""))
                about["id"] = stem if each.student is None else each.id
            elif not is_blank(cells.get(typed)):
                about["text"] = cells[typed]
            elif is_export:
                about["text"] = advised("", "no_submission")
            new = {**{key: about.get(key) for key in added}, text_column: about.get("text")}
            return Row(number, cells | new)

        def read_rows() -> Iterator[Row]:
            for number, cells in table:
                yield row_for(number, cells, submission_of.get(number))
            for number, each in enumerate(unlisted, last + 1):
                key = str(each.members[0].path) if each.student is None else each.id
                yield row_for(number, {**dict.fromkeys(table.columns), column: key}, each)

        columns = [*table.columns, *added, text_column]
        return Table(table.name, columns, read_rows, text_column=text_column)


def list_files(names: list[str]) -> str:
    return ", ".join(names[:20]) + (f" ({len(names)} in all)" if names[20:] else "")


def _key(name: CellValue) -> str:
    """Forgives case, Windows' slashes, macOS's accents, and a spreadsheet's 7 for 007."""
    text = unicodedata.normalize("NFC", cell_text(name)).strip().replace("\\", "/").casefold()
    return text.lstrip("0") or "0" if text.isdigit() else text.removeprefix("./")
