"""Reads many files as one table: a row for each submission, joined to the table that lists them."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.archives import Member, visible_files
from skipflow_tf.readers.cells import CellValue, advised, advisories_of, cell_text, is_blank, quoted
from skipflow_tf.readers.documents import ESSAY_SUFFIXES, PAGE_SUFFIXES, PLAIN_SUFFIXES
from skipflow_tf.readers.essay_text import essay_in
from skipflow_tf.readers.matching import By, Match, certain_match, column_matches
from skipflow_tf.readers.names import columns_called, is_id_name, name_words, require_column
from skipflow_tf.readers.submissions import (
    Submission,
    file_submissions,
    is_receipt,
    letters,
    platform_submissions,
)
from skipflow_tf.readers.table import Row, Table, list_rows

logger = logging.getLogger(__name__)

# Joins submissions to the table that lists them: a sheet of marks, or a grading worksheet.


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


TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".json")
_IN_OUR_PAGES = b"content=\"default-src 'none'; style-src 'unsafe-inline'"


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
