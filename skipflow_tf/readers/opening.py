"""Opens whatever the user has as a table, by its contents first and its suffix second."""

import dataclasses
import functools
import logging
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, Union, cast

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.archives import ZIP_SIGNATURE, Member, folder_members, zip_members
from skipflow_tf.readers.cells import advised, cell_text
from skipflow_tf.readers.documents import (
    ESSAY_SUFFIXES,
    PAGE_SUFFIXES,
    PLAIN_SUFFIXES,
    archive_kind,
    essay_table,
    read_document,
)
from skipflow_tf.readers.encoding import check_encoding, open_text
from skipflow_tf.readers.essay_text import with_essays_read
from skipflow_tf.readers.folders import TABLE_SUFFIXES, read_members
from skipflow_tf.readers.grid import without_export_rows
from skipflow_tf.readers.matching import column_matches
from skipflow_tf.readers.names import TEXT_WORDS, columns_called, name_words
from skipflow_tf.readers.submissions import file_submissions, platform_submissions
from skipflow_tf.readers.table import Table, join_tables, reporting_failure
from skipflow_tf.readers.text_files import read_text_file
from skipflow_tf.storage import scratch
from skipflow_tf.storage.files import split_sheet

if TYPE_CHECKING:
    import pandas as pd

Source = Union[str, Path, "pd.DataFrame"]

_SAVE_AS = "Save it as .xlsx or CSV, or each essay as .docx, PDF or .txt."
_UNREADABLE = {
    b"PAR1": "is a Parquet file. Save it as CSV or JSON Lines.",
    b"\x1f\x8b": "is compressed. Unpack it first.",
}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"

logger = logging.getLogger(__name__)


def open_table(
    path: Source | Sequence[Source], encoding: str | None = None, file_column: str | None = None
) -> Table:
    """Opens a table, an essay, a folder or zip, `book.xlsx#Sheet`, "-" or a DataFrame.

    "-" is standard input. Several inputs are read as one table. `encoding` is that of text
    files, and is detected if not given. `file_column` is the column that names each row's file or
    student, where a table is joined to documents. Without it, a doubt is a `FileColumnError`.
    """
    check_encoding(encoding)
    sources = sources_of(path)
    if not sources:
        raise SkipFlowError("The list of files to read is empty.")
    if len(sources) == 1:
        return with_essays_read(_open_source(sources[0], encoding, file_column))
    return with_essays_read(_open_several(sources, encoding, file_column))


def sources_of(given: Source | Sequence[Source]) -> list[Source]:
    return list(given) if isinstance(given, list | tuple) else [cast(Source, given)]


def _open_several(sources: list[Source], encoding: str | None, file_column: str | None) -> Table:
    """Submissions are joined to a worksheet given beside them. Other inputs follow each other."""
    files = [_members_of(source) for source in sources]
    # Two folders may be two assignments, for which the same students have a file each.
    apart = (
        sum(
            each is not None and not _is_essay_file(s)
            for s, each in zip(sources, files, strict=True)
        )
        > 1
    )
    members = [
        dataclasses.replace(member, path=PurePosixPath(member.name)) if apart else member
        for each in files
        for member in each or []
    ]
    tables = {i: _open_source(s, encoding) for i, s in enumerate(sources) if files[i] is None}
    students, others = platform_submissions(members) if members else ([], [])
    submissions = students + file_submissions(others)

    def is_worksheet(table: Table) -> bool:
        if file_column:
            return bool(columns_called(table, file_column)) or not _has_essays(table)
        return bool((students or not _has_essays(table)) and column_matches(table, submissions))

    worksheets = list(filter(is_worksheet, tables.values())) if members else []
    rest = [table for table in tables.values() if table not in worksheets]
    for table in rest if members else []:
        has_answers = not students and any(TEXT_WORDS & set(name_words(c)) for c in table.columns)
        if not (has_answers or _has_essays(table)):
            raise SkipFlowError(f"{table.name}: has no essays, and names none of the submissions.")
    if students or worksheets:
        name = os.path.commonpath([Path(m.name).absolute() for m in members])
        joined = _read_members(name, members, encoding, file_column, worksheets)
        return join_tables([joined, *rest]) if rest else joined
    return join_tables(
        [
            tables.get(i) or _open_one_of_several(source, encoding, file_column)
            for i, source in enumerate(sources)
        ]
    )


def _members_of(source: Source) -> list[Member] | None:
    """None for a table."""
    if not isinstance(source, str | os.PathLike) or str(source) == "-":
        return None
    path, name = split_sheet(source)[0], str(source)
    with reporting_failure(name):
        if path.is_dir():
            return folder_members(path)
        if not path.is_file():
            return None
        if path.suffix.lower() == ".zip":
            members = zip_members(path, name)
            return None if all(m.suffix in TABLE_SUFFIXES for m in members) else members
    # Moodle names the student in the file's folder.
    parts = path.parts[-2:] if "_assignsubmission_" in path.parent.name else [path.name]
    return [Member(PurePosixPath(*parts), name, path)] if _is_essay_file(source) else None


def _is_essay_file(source: Source) -> bool:
    path, _ = split_sheet(str(source))
    return path.suffix.lower() in ESSAY_SUFFIXES and path.is_file()


def _has_essays(table: Table) -> bool:
    columns = [c for c in table.columns if not {"feedback", "comments"} & set(name_words(c))]
    lengths = [
        max(len(cell_text(row.cells[c])) for c in columns or [*row.cells]) for row in table.head(50)
    ]
    is_named = any(name_words(c)[-1:] == [word] for c in columns for word in ("text", "essay"))
    return any(length > (60 if is_named else 200) for length in lengths)


def _open_one_of_several(source: Source, encoding: str | None, file_column: str | None) -> Table:
    """An essay that cannot be read keeps its row, as in a folder."""
    try:
        return _open_source(source, encoding, file_column)
    except SkipFlowError as error:
        if not _is_essay_file(source):
            raise
        logger.warning("warning: %s", error)
        return essay_table(str(source), Path(str(source)), advised("", "unreadable"))


def _read_members(
    name: str,
    members: list[Member],
    encoding: str | None,
    file_column: str | None,
    beside: Sequence[Table] = (),
) -> Table:
    def open_member(member: Member) -> Table:
        table = open_file(member.on_disk(), member.name, encoding)
        if member.scratch:  # Read now, since its scratch file may soon be gone.
            table = dataclasses.replace(table, read_rows=list(table).__iter__)
        return without_export_rows(table)

    # Qualtrics and Google Forms zip their one table.
    only_tables = members and all(m.scratch and m.suffix in TABLE_SUFFIXES for m in members)
    if only_tables and not platform_submissions(members)[0]:
        tables = list(map(open_member, members))
        return join_tables(tables) if tables[1:] else tables[0]
    return read_members(name, members, open_member, encoding, file_column, beside)


def _open_source(source: Source, encoding: str | None, file_column: str | None = None) -> Table:
    if not isinstance(source, str | os.PathLike):
        from skipflow_tf.readers.frames import read_frame  # pandas is slow to import.

        return without_export_rows(read_frame(source))
    name = "standard input" if str(source) == "-" else str(source)
    with reporting_failure(name):
        path, sheet = split_sheet(source)
        opened = functools.partial(open_file, name=name, encoding=encoding, file_column=file_column)
        if str(source) == "-":
            table = opened(spool(sys.stdin.buffer), piped=True)
        elif path.is_dir():
            return _read_members(str(path), folder_members(path), encoding, file_column)
        elif path.is_file():
            table = opened(path, sheet=sheet)
        else:
            with path.open("rb") as pipe:
                table = opened(spool(pipe), piped=True)
        return table if table.questions or table.text_column else without_export_rows(table)


def open_file(
    path: Path,
    name: str,
    encoding: str | None,
    sheet: str | None = None,
    piped: bool = False,
    file_column: str | None = None,
) -> Table:
    with path.open("rb") as binary:
        start = binary.read(8)
    suffix = path.suffix.lower()
    kind = archive_kind(path, name) if start.startswith(ZIP_SIGNATURE) else None
    if kind == "zip":
        return _read_members(name, zip_members(path, name), encoding, file_column)
    if kind == "workbook" or start.startswith(_OLD_OFFICE):
        from skipflow_tf.readers.workbook import read_workbook  # openpyxl is slow to import.

        return read_workbook(path, name, sheet)
    if kind == "other":
        raise SkipFlowError(f"{name}: is in a format that cannot be read. {_SAVE_AS}")
    is_document = suffix in ESSAY_SUFFIXES - {*PLAIN_SUFFIXES, *PAGE_SUFFIXES}
    if kind or is_document or start.startswith((b"%PDF-", b"{\\rtf")):
        return essay_table(name, path, read_document(path, encoding, name))
    for signature, cause in _UNREADABLE.items():
        if start.startswith(signature):
            raise SkipFlowError(f"{name}: {cause}")
    return read_text_file(open_text(path, name, encoding), name, piped)


def spool(stream: IO[bytes]) -> Path:
    """A pipe can be read only once, and the encoding and columns need a pass of their own."""
    path = scratch.new_folder() / "input"
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path
