"""Reads many files as one table: a row for each submission, joined to the table that lists them."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from skipflow_tf.data.tables.documents import ESSAY_SUFFIXES, PAGE_SUFFIXES, PLAIN_SUFFIXES
from skipflow_tf.data.tables.listing import joined, list_files
from skipflow_tf.data.tables.lookup import columns_called, require_column
from skipflow_tf.data.tables.matching import By, Match, certain_match, column_matches
from skipflow_tf.data.tables.submissions import (
    Submission,
    file_submissions,
    is_receipt,
    platform_submissions,
)
from skipflow_tf.data.tables.table import Row, Table
from skipflow_tf.data.tables.unpacking import Member, visible_files
from skipflow_tf.errors import SkipFlowError

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".json")
_IN_OUR_PAGES = b"content=\"default-src 'none'; style-src 'unsafe-inline'"


logger = logging.getLogger(__name__)


def is_scored_output(table: Table) -> bool:
    """Whether `score` wrote the table, which then is no part of the folder that it lies in."""
    columns = set(table.columns)
    return {"advisories", "needs_review"} <= columns or {"file", "text", "raw_score"} <= columns


def readable_files(folder: Path) -> list[Path]:
    """The folder's essays and tables, as paths within it."""
    suffixes = {*ESSAY_SUFFIXES, *TABLE_SUFFIXES}
    found = [path for path in visible_files(folder) if path.suffix.lower() in suffixes]
    return [path for path in found if not _is_our_page(folder / path)]


def read_members(
    name: str,
    members: Sequence[Member],
    open_table: Callable[[Member], Table],
    encoding: str | None,
    file_column: str | None,
    beside: Sequence[Table] = (),
) -> Table:
    """`beside` are tables from elsewhere that may list the submissions."""
    members = sorted((m for m in members if not (m.file and _is_our_page(m.file))), key=_order)
    students, others = platform_submissions(members)
    tables = list(beside)
    for member in others:
        if member.suffix in TABLE_SUFFIXES:
            try:
                tables.append(open_table(member))
            except SkipFlowError as error:
                logger.warning("warning: %s", str(error))
    submissions = students + file_submissions([m for m in others if _is_essay(m)])
    if not submissions:
        raise SkipFlowError(f"{name}: holds no essays' files. To read a table, name its file.")

    tables = [table for table in tables if table in beside or not is_scored_output(table)]
    # A table may name the students or, whatever their names suggest, the files one by one.
    files = file_submissions([m for m in members if _is_essay(m)]) if students else []
    listing = _listing(name, tables, submissions, files, file_column)
    submissions = listing[1].submissions if listing else submissions
    used = {member for submission in submissions for member in submission.members}
    lists = [listing[0].name] if listing else []
    if unused := [m for m in members if m not in used and m.name not in lists]:
        logger.warning(
            "warning: %s: not read, being earlier attempts, or neither essays nor a table that "
            "names them: %s.",
            *(name, list_files([str(member.path) for member in unused])),
        )

    faults: set[str] = set()
    slow: dict[Submission, tuple[str, str]] = {}  # A table is read several times over.

    def read(submission: Submission) -> tuple[str, str]:
        result = slow.get(submission) or submission.read(encoding, faults)
        if any(member.suffix not in PLAIN_SUFFIXES for member in submission.members):
            slow[submission] = result
        return result

    if listing:
        return joined(*listing, read)
    columns = ["id", *["student"] * bool(students), "file", "text"]

    def read_rows() -> Iterator[Row]:
        for number, each in enumerate(submissions, 1):
            cells = [each.id, *[each.student] * bool(students), *read(each)]
            yield Row(number, dict(zip(columns, cells, strict=True)))

    return Table(name, columns, read_rows, text_column="text")


def _listing(
    name: str,
    tables: list[Table],
    submissions: list[Submission],
    files: list[Submission],
    file_column: str | None,
) -> tuple[Table, Match] | None:
    """The one table that lists the essays, and how it does."""
    if file_column:
        tables = [table for table in tables if columns_called(table, file_column)] or tables[:1]
    found = {}
    for table in tables:
        matches = column_matches(table, submissions)
        matches += [match for match in column_matches(table, files) if match.by is not By.NUMBER]
        if matches or file_column:
            found[table] = matches
    if len(found) > 1:
        names = " and ".join(table.name for table in found)
        raise SkipFlowError(f"{name}: {names} each list the essays. Keep one of them.")
    for table, matches in found.items():
        column = file_column and require_column(table, file_column, "file_column")
        return table, certain_match(table, matches, column)
    return None


def _is_essay(member: Member) -> bool:
    return member.suffix in {*ESSAY_SUFFIXES, ".zip"} and not is_receipt(member)


def _is_our_page(file: Path) -> bool:
    """A report or an explanation that was written beside the essays."""
    if file.suffix.lower() not in PAGE_SUFFIXES:
        return False
    with file.open("rb") as page:
        return _IN_OUR_PAGES in page.read(1024)


def _order(member: Member) -> str:
    """essay2 comes before essay10."""
    path = str(member.path)
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.casefold()) + path
