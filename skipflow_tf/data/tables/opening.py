"""Opens whatever the user has as a table, by its contents first and its suffix second."""

import atexit
import itertools
import logging
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Union, cast

from skipflow_tf.data.tables.archives import ZIP_SIGNATURE, reporting_damage
from skipflow_tf.data.tables.cells import Unreadable
from skipflow_tf.data.tables.delimited import Layout, find_layout, read_delimited
from skipflow_tf.data.tables.documents import ESSAY_SUFFIXES, essay_table, read_docx, read_folder
from skipflow_tf.data.tables.encoding import DecodedFile, check_encoding, open_text
from skipflow_tf.data.tables.joining import join_tables
from skipflow_tf.data.tables.json_rows import read_json_rows
from skipflow_tf.data.tables.notices import reporting_failure
from skipflow_tf.data.tables.paths import split_sheet
from skipflow_tf.data.tables.table import Row, Table
from skipflow_tf.errors import SkipFlowError

if TYPE_CHECKING:
    import pandas as pd

Source = Union[str, Path, "pd.DataFrame"]

_SAVE_AS = "Save it as .xlsx or CSV, or each essay as .docx or .txt."
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": f"is an old (.xls, .doc) or password-protected Office file. {_SAVE_AS}",
    b"%PDF-": f"is a PDF. {_SAVE_AS}",
    b"{\\rtf": f"is rich text. {_SAVE_AS}",
    b"PAR1": "is a Parquet file. Save it as CSV or JSON Lines.",
    b"\x1f\x8b": "is compressed. Unpack it first.",
    b"<?xml": f"is XML. {_SAVE_AS}",
}
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*\{)')

logger = logging.getLogger(__name__)


def open_table(path: Source | Sequence[Source], encoding: str | None = None) -> Table:
    """Opens a table, an essay, a folder of essays, `book.xlsx#Sheet`, "-" or a DataFrame.

    "-" is standard input. Several inputs are read as one table. `encoding` is that of text
    files, and is detected if not given.
    """
    check_encoding(encoding)
    sources = sources_of(path)
    if not sources:
        raise SkipFlowError("The list of files to read is empty.")
    if len(sources) == 1:
        return _open_source(sources[0], encoding)
    return join_tables([_open_one_of_several(source, encoding) for source in sources])


def sources_of(given: Source | Sequence[Source]) -> list[Source]:
    return list(given) if isinstance(given, list | tuple) else [cast(Source, given)]


def _open_one_of_several(source: Source, encoding: str | None) -> Table:
    """An essay that cannot be read keeps its row, as in a folder."""
    try:
        return _open_source(source, encoding)
    except SkipFlowError as error:
        path, _ = split_sheet(str(source))
        if path.suffix.lower() not in ESSAY_SUFFIXES or not path.is_file():
            raise
        logger.warning("warning: %s", error)
        return essay_table(str(source), path, Unreadable())


def _open_source(source: Source, encoding: str | None) -> Table:
    if not isinstance(source, str | os.PathLike):
        from skipflow_tf.data.tables.frames import read_frame  # pandas is slow to import.

        return read_frame(source)
    name = "standard input" if str(source) == "-" else str(source)
    with reporting_failure(name):
        if str(source) == "-":
            return open_file(spool(sys.stdin.buffer), name, encoding, piped=True)
        path, sheet = split_sheet(source)
        if path.is_dir():
            return read_folder(path, lambda table: _open_source(table, encoding), encoding)
        if path.is_file():
            return open_file(path, name, encoding, sheet)
        with path.open("rb") as pipe:
            return open_file(spool(pipe), name, encoding, piped=True)


def open_file(
    path: Path, name: str, encoding: str | None, sheet: str | None = None, piped: bool = False
) -> Table:
    with path.open("rb") as binary:
        start = binary.read(8)
    if start.startswith(ZIP_SIGNATURE):
        return _open_archive(path, name, sheet)
    for signature, cause in _UNREADABLE.items():
        if start.startswith(signature):
            raise SkipFlowError(f"{name}: {cause}")

    file, suffix = open_text(path, name, encoding), path.suffix.lower()
    opening = "".join(itertools.islice(filter(str.strip, file.chunks()), 2))
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(opening):
        return read_json_rows(file, name)
    may_be_essay = suffix in (".txt", ".md")
    if may_be_essay and not opening:
        return essay_table(name, path, "")
    layout = find_layout(file, name)
    if may_be_essay and not _is_named_table(layout):  # Excel saves "Unicode text" as .txt.
        return essay_table(name, path, "".join(file.lines()).strip())
    if piped and not _is_piped_table(layout):
        return _plain_text(file, name)
    return read_delimited(file, name, layout)


def _is_named_table(layout: Layout) -> bool:
    """Stricter than for a .csv file, since an essay's title may well hold the word `essay`."""
    is_tabbed = layout.separator == "\t" and layout.regularity > 0.9
    return layout.width > 1 and layout.usual_names >= (1 if is_tabbed else 2)


def _is_piped_table(layout: Layout) -> bool:
    if layout.width > 1:
        return _is_named_table(layout) or layout.regularity > 0.9
    number, (name, *_) = layout.header or (0, [""])
    return number == 1 and layout.usual_names == 1 and " " not in str(name).strip()


def _open_archive(path: Path, name: str, sheet: str | None) -> Table:
    with reporting_damage(name), zipfile.ZipFile(path) as archive:
        parts = archive.namelist()
    if "xl/workbook.xml" in parts:
        from skipflow_tf.data.tables.workbook import read_workbook  # openpyxl is slow to import.

        return read_workbook(path, name, sheet)
    if any(part.startswith("word/") for part in parts):
        return essay_table(name, path, read_docx(path, name))
    if path.suffix.lower() == ".zip":
        raise SkipFlowError(f"{name}: is a zip archive. Unpack it first.")
    raise SkipFlowError(f"{name}: is in a format that cannot be read. {_SAVE_AS}")


def _plain_text(file: DecodedFile, name: str) -> Table:
    """Piped text with no header: an essay a line, unless it has paragraphs or wrapped lines."""
    start = "".join(itertools.islice(file.lines(), 50)).strip()
    lines = [line.strip() for line in start.splitlines()]
    wrapped = any(a[-1:].isalpha() and b[:1].islower() for a, b in itertools.pairwise(lines))
    if "" in lines or (wrapped and 50 < max(map(len, lines)) <= 100):
        logger.info("%s has no header, and is read as one essay.", name)
        row = Row(1, {"text": "".join(file.lines()).strip()})
        return Table(name, ["text"], lambda: iter([row]))
    if len(lines) > 1:
        logger.info("%s has no header, and is read as one essay a line.", name)

    def read_rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            yield Row(number, {"text": line.rstrip("\r\n")})

    return Table(name, ["text"], read_rows)


def spool(stream: IO[bytes]) -> Path:
    """A pipe can be read only once, and the encoding and columns need a pass of their own."""
    folder = tempfile.mkdtemp(prefix="skipflow_")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder) / "input"
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path
