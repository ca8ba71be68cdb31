"""Joins submissions to the table that lists them: a sheet of marks, or a grading worksheet."""

import logging
from collections.abc import Callable, Iterator

from skipflow_tf.data.tables.cells import CellValue, cell_text, is_blank, quoted
from skipflow_tf.data.tables.essay_text import essay_in
from skipflow_tf.data.tables.matching import By, Match
from skipflow_tf.data.tables.names import is_id_name, name_words
from skipflow_tf.data.tables.read_text import advised, advisories_of
from skipflow_tf.data.tables.submissions import Submission, letters
from skipflow_tf.data.tables.table import Row, Table, list_rows
from skipflow_tf.errors import SkipFlowError

logger = logging.getLogger(__name__)


def joined(table: Table, match: Match, read: Callable[[Submission], tuple[str, str]]) -> Table:
    """The table's rows in its order, then the submissions that it does not list."""
    column = match.column
    logger.info("%s: column %r names the essays' files.", table.name, column)
    is_export = any(each.student is not None for each in match.submissions)
    typed = next((c for c in table.columns if name_words(c) == ["online", "text"]), "")
    submission_of = _submissions_by_row(table, match)
    if namesakes := [number for number in match.rows if number not in submission_of]:
        logger.warning(
            "warning: %s, %s: more than one student or file has the name in column %r, so no essay "
            "is joined. Tell them apart by an id or, if they are groups, call the column Group.",
            *(table.name, list_rows(namesakes), column),
        )
    lacks_text = {number: is_blank(cells.get(typed)) for number, cells in table}
    if unmatched := [n for n, lacks in lacks_text.items() if lacks and n not in match.rows]:
        logger.warning("warning: %s, %s: no such essay file.", table.name, list_rows(unmatched))
    listed = {member for each in submission_of.values() for member in each.members}
    following = max(lacks_text) + 1
    if unlisted := [each for each in match.submissions if each.members[0] not in listed]:
        paths = list_files([str(each.members[0].path) for each in unlisted])
        logger.warning(
            "warning: %s has no row for %d of the files; they follow from row %d: %s.",
            *(table.name, len(unlisted), following, paths),
        )
    added = [name for name in ("id", "file") if name not in map(str.lower, table.columns)]
    if match.is_of_groups or (is_export and is_id_name(column)):
        added = [name for name in added if name != "id"]
    text_column = "text"
    while text_column in table.columns:
        text_column = f"file_{text_column}"

    def row_for(number: int, cells: dict[str, CellValue], each: Submission | None) -> Row:
        about: dict[str, CellValue] = {}
        if each:
            about["file"], about["text"] = _with_typed(each, *read(each), cells.get(typed))
            stem = str(each.members[0].path.with_suffix(""))
            about["id"] = stem if each.student is None else each.id
        elif number in match.rows:
            about["text"] = advised("", "same_name")
        elif not is_blank(cells.get(typed)):
            about["text"] = cells[typed]
        elif is_export:
            about["text"] = advised("", "no_submission")
        new = {**{key: about.get(key) for key in added}, text_column: about.get("text")}
        return Row(number, cells | new)

    def read_rows() -> Iterator[Row]:
        for number, cells in table:
            yield row_for(number, cells, submission_of.get(number))
        for number, each in enumerate(unlisted, following):
            key = each.student if match.by is By.NAME else each.id
            key = str(each.members[0].path) if each.student is None else key
            yield row_for(number, {**dict.fromkeys(table.columns), column: key}, each)

    columns = [*table.columns, *added, text_column]
    return Table(table.name, columns, read_rows, text_column=text_column)


def list_files(names: list[str]) -> str:
    return ", ".join(names[:20]) + (f" ({len(names)} in all)" if names[20:] else "")


def _submissions_by_row(table: Table, match: Match) -> dict[int, Submission]:
    """Namesakes get none, since nothing says which is whose."""
    owner = {member: each for each in match.submissions for member in each.members}
    namesakes = match.shared if match.by is By.NAME and not match.is_of_groups else set()
    found = {}
    for number, cells in table:
        if number in namesakes or not (files := match.rows.get(number)):
            continue
        first, *others = sorted({owner[file] for file in files}, key=lambda each: each.id)
        if not others:
            found[number] = first
        elif len({file.path.with_suffix("") for file in files}) == 1:  # ana.docx and ana.pdf.
            found[number] = Submission(first.id, [each.members[0] for each in (first, *others)])
        elif match.by is not By.NAME:
            raise SkipFlowError(
                f"{table.name}, row {number}: {quoted(cells[match.column])} could be "
                f"{first.members[0].path} or {others[0].members[0].path}. Write the file's whole "
                "path, or take one of them away."
            )
    return found


def _with_typed(each: Submission, file: str, text: str, cell: CellValue) -> tuple[str | None, str]:
    """The longer of a file's text and the one that Moodle's worksheet says was typed."""
    typed = letters(essay_in(cell_text(cell)))
    is_among_files = any("_assignsubmission_onlinetext" in m.name for m in each.members)
    if is_among_files or typed in ("", letters(text)):
        return file, text
    if len(typed) <= len(letters(text)):
        return file, advised(text, "several_files")
    is_lost = bool({"unreadable", "content_lost"} & set(advisories_of(text)))
    return None, advised(cell, "several_files", *["content_lost"] * is_lost)
