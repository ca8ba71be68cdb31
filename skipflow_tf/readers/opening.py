"""Opens whatever the user has as a table, by its contents first and its suffix second."""

import dataclasses
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Union, cast

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.archives import Member, folder_members, zip_members
from skipflow_tf.readers.cells import advised, cell_text
from skipflow_tf.readers.documents import (
    ESSAY_SUFFIXES,
    PAGE_SUFFIXES,
    PLAIN_SUFFIXES,
    essay_table,
    file_kind,
    read_document,
)
from skipflow_tf.readers.encoding import check_encoding, open_text
from skipflow_tf.readers.essay_text import with_essays_read
from skipflow_tf.readers.folders import TABLE_SUFFIXES, Folder
from skipflow_tf.readers.grid import read_frame, without_export_rows
from skipflow_tf.readers.names import TEXT_WORDS, columns_called, is_called, name_words
from skipflow_tf.readers.sheet import brought_back
from skipflow_tf.readers.table import Table, join_tables
from skipflow_tf.readers.text_files import read_text_file
from skipflow_tf.storage import scratch
from skipflow_tf.storage.files import reporting_failure, split_sheet

if TYPE_CHECKING:
    import pandas as pd

Source = Union[str, Path, "pd.DataFrame"]

_UNREADABLE = {
    "other": "is in a format that cannot be read. Save it as .xlsx or CSV, or each essay as "
    ".docx, PDF or .txt.",
    "parquet": "is a Parquet file. Save it as CSV or JSON Lines.",
    "gzip": "is compressed. Unpack it first.",
}
_NEVER_TABLES = ESSAY_SUFFIXES - {*PLAIN_SUFFIXES, *PAGE_SUFFIXES}

logger = logging.getLogger(__name__)


def open_table(
    path: Source | Sequence[Source], encoding: str | None = None, file_column: str | None = None
) -> Table:
    """Opens a table, an essay, a folder or zip, `book.xlsx#Sheet`, "-" or a DataFrame.

    "-" is standard input. Several inputs are read as one table. `encoding` is that of text
    files, and is detected if not given. `file_column` is the column that names each row's file or
    student, where a table is joined to documents. Without it, a doubt is a `Question`.
    """
    return as_one_table(open_parts(path, encoding, file_column))


def open_parts(
    path: Source | Sequence[Source],
    encoding: str | None,
    file_column: str | None,
    brings_back: bool = False,
) -> list[Table]:
    """The tables that follow each other."""
    sources, opener = sources_of(path), Opener(encoding, file_column, brings_back)
    return (
        opener.several(sources, *opener.sorted_out(sources))
        if sources[1:]
        else [opener.source(sources[0])]
    )


def as_one_table(parts: list[Table]) -> Table:
    return with_essays_read(join_tables(parts) if parts[1:] else parts[0])


def sources_of(given: Source | Sequence[Source]) -> list[Source]:
    if not (sources := list(given) if isinstance(given, list | tuple) else [cast(Source, given)]):
        raise SkipFlowError("The list of files to read is empty.")
    return sources


@dataclasses.dataclass(frozen=True)
class Opener:
    """Each method opens one kind of input as a table, whose cells are as they were written."""

    encoding: str | None
    file_column: str | None = None
    brings_back: bool = False  # Whether a sheet that was scored loses its predictions.

    def __post_init__(self) -> None:
        check_encoding(self.encoding)

    def source(self, source: Source) -> Table:
        table = self._as_saved(source)
        return brought_back(table) if self.brings_back else table

    def _as_saved(self, source: Source) -> Table:
        if not isinstance(source, str | os.PathLike):
            return without_export_rows(read_frame(source))
        name = "standard input" if str(source) == "-" else str(source)
        with reporting_failure(name):
            path, sheet = split_sheet(source)
            # A pipe can be read only once, and the encoding and columns need a pass of their own.
            if str(source) == "-":
                table = self.file(scratch.copy_of(sys.stdin.buffer), name, piped=True)
            elif path.is_dir():
                return self.folder(Folder(str(path), folder_members(path)))
            elif path.is_file():
                table = self.file(path, name, sheet)
            else:
                with path.open("rb") as pipe:
                    table = self.file(scratch.copy_of(pipe), name, piped=True)
            return table if table.questions or table.text_column else without_export_rows(table)

    def file(self, path: Path, name: str, sheet: str | None = None, piped: bool = False) -> Table:
        kind = file_kind(path, name)
        if kind == "zip":
            return self.folder(Folder(name, zip_members(path, name)))
        if kind in ("workbook", "old office"):
            from skipflow_tf.readers.workbook import read_workbook  # openpyxl is slow to import.

            return read_workbook(path, name, sheet)
        if kind in _UNREADABLE:
            raise SkipFlowError(f"{name}: {_UNREADABLE[kind]}")
        if kind or path.suffix.lower() in _NEVER_TABLES:
            return essay_table(name, path, read_document(path, self.encoding, name))
        return read_text_file(open_text(path, name, self.encoding), name, piped)

    def folder(self, folder: Folder, worksheets: Sequence[Table] = ()) -> Table:
        """`worksheets` are tables from elsewhere that may list the folder's submissions."""
        if folder.is_zip_of_tables:  # Qualtrics and Google Forms zip their one table.
            tables = list(map(self.member, folder.members))
            return join_tables(tables) if tables[1:] else tables[0]
        own = folder.tables(self.member)
        return folder.read([*worksheets, *own], self.encoding, self.file_column)

    def sorted_out(self, sources: list[Source]) -> tuple[dict[int, list[Member]], dict[int, Table]]:
        """By each input's position: the files of those that are documents, and the others."""
        members = {i: own for i, each in enumerate(sources) if (own := _members(each)) is not None}
        return members, {i: self.source(s) for i, s in enumerate(sources) if i not in members}

    def several(
        self, sources: list[Source], members: dict[int, list[Member]], tables: dict[int, Table]
    ) -> list[Table]:
        """Submissions are joined to a worksheet beside them. Other inputs follow each other."""
        if any(members.values()):
            collections = sum(not _is_essay_file(sources[i]) for i in members)
            folder = as_one_folder(list(members.values()), keep_apart=collections > 1)
            worksheets = [table for table in tables.values() if self._is_worksheet(table, folder)]
            if folder.students or worksheets:
                rest = [table for table in tables.values() if table not in worksheets]
                return [self.folder(folder, worksheets), *rest]
        return [tables.get(i) or self._essays(each) for i, each in enumerate(sources)]

    def _is_worksheet(self, table: Table, folder: Folder) -> bool:
        """Whether a table lists the folder's submissions. If not, it must have its own essays."""
        has_essays = holds_essays(table)
        if table.is_sheet:
            return False
        if self.file_column:
            return not has_essays or bool(columns_called(table, self.file_column))
        if (folder.students or not has_essays) and folder.matches(table):
            return True
        has_answers = not folder.students and any(is_called(c, TEXT_WORDS) for c in table.columns)
        if not (has_essays or has_answers):
            raise SkipFlowError(f"{table.name}: has no essays, and names none of the submissions.")
        return False

    def _essays(self, source: Source) -> Table:
        """Among several inputs, an essay that cannot be read keeps its row, as in a folder."""
        try:
            return self.source(source)
        except SkipFlowError as error:
            if not _is_essay_file(source):
                raise
            logger.warning("warning: %s", error)
            return essay_table(str(source), Path(str(source)), advised("", "unreadable"))

    def member(self, member: Member) -> Table:
        table = Opener(self.encoding).file(member.on_disk(), member.name)
        if member.scratch:  # Read now, since its scratch file may soon be gone.
            table = dataclasses.replace(table, read_rows=list(table).__iter__)
        return without_export_rows(table)


def _members(source: Source) -> list[Member] | None:
    """The files of a folder, a zip or a lone essay. None for a table."""
    if not isinstance(source, str | os.PathLike) or str(source) == "-":
        return None
    path, name = split_sheet(source)[0], str(source)
    with reporting_failure(name):
        if path.is_dir():
            return folder_members(path)
        if path.is_file() and path.suffix.lower() == ".zip":
            members = zip_members(path, name)
            return None if all(m.suffix in TABLE_SUFFIXES for m in members) else members
        if not _is_essay_file(source):
            return None
    # Moodle names the student in the file's folder.
    parts = path.parts[-2:] if "_assignsubmission_" in path.parent.name else [path.name]
    return [Member(PurePosixPath(*parts), name, path)]


def as_one_folder(inputs: list[list[Member]], keep_apart: bool = False) -> Folder:
    """Two folders may be two assignments, for which the same students have a file each."""
    members = [member for own in inputs for member in own]
    if keep_apart:
        members = [dataclasses.replace(m, path=PurePosixPath(m.name)) for m in members]
    return Folder(os.path.commonpath([Path(m.name).absolute() for m in members]), members)


def _is_essay_file(source: Source) -> bool:
    path, _ = split_sheet(str(source))
    return path.suffix.lower() in ESSAY_SUFFIXES and path.is_file()


def holds_essays(table: Table) -> bool:
    columns = [c for c in table.columns if not is_called(c, {"feedback", "comments"})]
    cells = (row.cells[column] for row in table.head(50) for column in columns or table.columns)
    is_named = any(name_words(column)[-1:] in (["text"], ["essay"]) for column in columns)
    return any(len(cell_text(cell)) > (60 if is_named else 200) for cell in cells)
