"""Reads many files as one table, with a row for each submission."""

import contextlib
import functools
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.archives import Member, visible_files
from skipflow_tf.readers.documents import ESSAY_SUFFIXES, PAGE_SUFFIXES, PLAIN_SUFFIXES
from skipflow_tf.readers.matching import By, Match, Reader, certain_match, column_matches, joined
from skipflow_tf.readers.names import columns_called, require_column
from skipflow_tf.readers.sheet import is_scored_output
from skipflow_tf.readers.submissions import (
    Submission,
    file_submissions,
    is_receipt,
    named_submissions,
    platform_submissions,
)
from skipflow_tf.readers.table import Row, Table, list_files

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".json")
_IN_OUR_PAGES = b"content=\"default-src 'none'; style-src 'unsafe-inline'"

logger = logging.getLogger(__name__)


class Folder:
    """The files of a folder, a zip or several inputs, grouped into submissions."""

    def __init__(self, name: str, members: Sequence[Member]) -> None:
        self.name = name
        self.members = [member for member in members if not _is_our_page(member.file)]
        self._sorted = sorted(self.members, key=_order)
        self.students, self._others = platform_submissions(self._sorted)
        self._submissions = self.students + named_submissions(_essays(self._others))
        self._matches: dict[Table, list[Match]] = {}

    @property
    def is_zip_of_tables(self) -> bool:
        are_tables = all(m.scratch and m.suffix in TABLE_SUFFIXES for m in self.members)
        return bool(self.members) and are_tables and not self.students

    def tables(self, open_member: Callable[[Member], Table]) -> list[Table]:
        """The tables among the files that may list the essays."""
        tables = []
        for member in self._others:
            if member.suffix in TABLE_SUFFIXES:
                try:
                    tables.append(open_member(member))
                except SkipFlowError as error:
                    _warn(str(error))
        return [table for table in tables if not is_scored_output(table)]

    def matches(self, table: Table) -> list[Match]:
        """A table may name the students or, whatever their names suggest, the files one by one."""
        if table not in self._matches:
            self._matches[table] = column_matches(table, self._submissions)
            if self.students:
                by_file = column_matches(table, file_submissions(_essays(self._sorted)))
                self._matches[table] += [match for match in by_file if match.by is not By.NUMBER]
        return self._matches[table]

    def read(self, tables: list[Table], encoding: str | None, file_column: str | None) -> Table:
        """A row for each submission, joined to the one of `tables` that lists them, if any does."""
        if not self._submissions:
            raise SkipFlowError(
                f"{self.name}: holds no essays' files. To read a table, name its file."
            )
        read = _reader(encoding)
        if table := self._listing(tables, file_column):
            return self.joined_to(table, read, file_column)
        self._warn_of_unread(self._submissions)
        has_names = any(each.student or each.owner for each in self._submissions)
        columns = ["id", "student", "file", "text"] if has_names else ["id", "file", "text"]

        def read_rows() -> Iterator[Row]:
            for number, each in enumerate(self._submissions, 1):
                file, text = read(each)
                name = each.student or each.owner or None
                cells = {"id": each.id, "student": name, "file": file, "text": text}
                yield Row(number, {column: cells[column] for column in columns})

        return Table(self.name, columns, read_rows, text_column="text")

    def joined_to(self, table: Table, read: Reader, file_column: str | None) -> Table:
        column = file_column and require_column(table, file_column, "file_column")
        match = certain_match(table, self.matches(table), column)
        self._warn_of_unread(match.submissions, table.name)
        return joined(table, match, read)

    def _listing(self, tables: list[Table], file_column: str | None) -> Table | None:
        """The one table that lists the essays."""
        if file_column:
            tables = [table for table in tables if columns_called(table, file_column)] or tables[:1]
        else:
            tables = list(filter(self.matches, tables))
        if len(tables) > 1:
            names = " and ".join(table.name for table in tables)
            raise SkipFlowError(f"{self.name}: {names} each list the essays. Keep one of them.")
        return tables[0] if tables else None

    def _warn_of_unread(self, submissions: list[Submission], listing: str | None = None) -> None:
        used = {member for submission in submissions for member in submission.members}
        if unread := [str(m.path) for m in self._sorted if m not in used and m.name != listing]:
            _warn(
                f"{self.name}: not read, being earlier attempts, or neither essays nor a table "
                f"that names them: {list_files(unread)}."
            )


def readable_files(folder: Path) -> list[Path]:
    """The folder's essays and tables, as paths within it."""
    suffixes = {*ESSAY_SUFFIXES, *TABLE_SUFFIXES}
    found = [path for path in visible_files(folder) if path.suffix.lower() in suffixes]
    return [path for path in found if not _is_our_page(folder / path)]


def _reader(encoding: str | None) -> Reader:
    """A table is read several times over. This warns once, and keeps what was slow to read."""
    warn_once = functools.cache(_warn)
    slow: dict[Submission, tuple[str, str]] = {}

    def read(submission: Submission) -> tuple[str, str]:
        result = slow.get(submission) or submission.read(encoding, warn_once)
        if any(member.suffix not in PLAIN_SUFFIXES for member in submission.members):
            slow[submission] = result
        return result

    return read


def _warn(fault: str) -> None:
    logger.warning("warning: %s", fault)


def _essays(members: list[Member]) -> list[Member]:
    return [m for m in members if m.suffix in {*ESSAY_SUFFIXES, ".zip"} and not is_receipt(m)]


def _is_our_page(file: Path | None) -> bool:
    """A report or an explanation that was written beside the essays."""
    if file and file.suffix.lower() in PAGE_SUFFIXES:
        with contextlib.suppress(OSError), file.open("rb") as page:
            return _IN_OUR_PAGES in page.read(1024)
    return False


def _order(member: Member) -> str:
    """essay2 comes before essay10."""
    path = str(member.path)
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.casefold()) + path
