"""Finds ASAP's table in a folder or an archive, and splits it into rows of text cells."""

import codecs
import csv
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from skipflow_tf.data.tables.archives import check_unpacked_size
from skipflow_tf.data.tables.encoding import check_encoding
from skipflow_tf.errors import SkipFlowError

STEM = "training_set_rel3"
REQUIRED_COLUMNS = ("essay_id", "essay_set", "essay", "domain1_score")
MAX_BYTES = 200 * 2**20  # ASAP is 16 MB.
HEAD_ROWS = 20  # The header is among these, below any title.

Row = tuple[int, list[str]]  # The row's number in the file, from 1, and its cells.

_SUFFIXES = (".tsv", ".txt", ".csv", ".xlsx", ".zip")  # The best copy first.
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_WELL_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')


def find_table(path: Path) -> Path | None:
    """`path` if it is a file; else ASAP's table or archive in that folder, or one level down."""
    if not path.is_dir():
        return path if path.exists() else None
    for pattern in ("*", "*/*"):
        files = [file for file in path.glob(pattern) if file.is_file()]
        if best := _best_copy(map(str, files)):
            return Path(best)
        for file in sorted(files):
            if file.suffix.lower() == ".zip" and holds_table(file):
                return file
    return None


def holds_table(path: Path) -> bool:
    """Whether a file has ASAP's name or ASAP's columns, or is an archive of such a file."""
    if path.name.lower().startswith((f"{STEM}.", "asap-aes")):
        return True
    if not path.is_file():  # Looking into a pipe would use it up.
        return False
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                return _best_copy(archive.namelist()) is not None
        with path.open("rb") as file:
            head = file.read(2**16)
        is_workbook = head.startswith(b"PK\3\4")
        next(read_rows(path) if is_workbook else _text_rows(_decode(head), path))
    except (SkipFlowError, OSError, *_ARCHIVE_ERRORS):
        return False
    return True


def read_rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    """The header, with its names in lower case, then every row after it."""
    try:
        _check_size(path.stat().st_size, path)
        content = _unpack(path.read_bytes(), path)
        if content.startswith(b"PK\3\4"):
            yield from _workbook_rows(content, path)
        elif content.startswith(b"\xd0\xcf\x11\xe0"):
            raise SkipFlowError(f"{path}: is in Excel's old format. Use {STEM}.tsv instead.")
        else:
            check_encoding(encoding)
            text = content.decode(encoding, "replace") if encoding else _decode(content)
            yield from _text_rows(text, path)
    except OSError as error:
        raise SkipFlowError(f"{path}: cannot be read: {error.strerror or error}.") from error
    except _ARCHIVE_ERRORS as error:
        raise SkipFlowError(f"{path}: is damaged ({error}). Download it again.") from error


def read_text(path: Path) -> str:
    """A small text file that lies beside the table, in any encoding that the table may have."""
    try:
        return _decode(path.read_bytes())
    except OSError as error:
        raise SkipFlowError(f"{path}: cannot be read: {error.strerror or error}.") from error


def unquote(cell: str) -> str:
    """Takes off the quotes that wrap a cell. One that is never closed is the writer's own."""
    if _WELL_QUOTED.fullmatch(cell):
        return cell[1:-1].replace('""', '"')
    if cell.startswith('"@') and cell.endswith('"'):
        return cell[1:-1]  # Essays that open with a tag are wrapped with no doubling inside.
    return cell


def _best_copy(names: Iterable[str]) -> str | None:
    copies = [
        (_SUFFIXES.index(file.suffix), name)
        for name in names
        if (file := PurePosixPath(name.lower().replace("\\", "/"))).suffix in _SUFFIXES
        and file.name.startswith((f"{STEM}.", f"{STEM} (", "asap-aes.zip"))
    ]
    return min(copies)[1] if copies else None


def _check_size(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise SkipFlowError(f"{path}: holds over {MAX_BYTES >> 20} MB; ASAP's table is 16 MB.")


def _unpack(content: bytes, path: Path) -> bytes:
    """The text or workbook inside up to three layers of zip, as Kaggle has served it."""
    for _ in range(4):
        if not content.startswith(b"PK\3\4"):
            return content
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "xl/workbook.xml" in archive.namelist():
                check_unpacked_size(archive, archive.namelist(), MAX_BYTES, str(path))
                return content
            if (name := _best_copy(archive.namelist())) is None:
                break
            check_unpacked_size(archive, [name], MAX_BYTES, str(path))
            content = archive.read(name)
    raise SkipFlowError(f"{path}: holds no {STEM}.tsv or {STEM}.xlsx.")


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    if 0 in content[:2]:
        return content.decode("utf-16-le" if content[0] else "utf-16-be", "replace")
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")  # ASAP holds 0x9d, which is undefined.


def _header(cells: Iterable[str]) -> list[str] | None:
    names = [re.sub(r"[\s-]+", "_", cell.strip().strip('"').lower()) for cell in cells]
    return names if set(REQUIRED_COLUMNS) <= set(names) else None


def _no_header(path: Path) -> SkipFlowError:
    return SkipFlowError(
        f"{path}: has no header with ASAP's columns ({', '.join(REQUIRED_COLUMNS)}). "
        f"The scored essays are in {STEM}.tsv."
    )


def _text_rows(text: str, path: Path) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None).readlines()
    for number, line in enumerate(lines[:HEAD_ROWS], 1):
        for separator in "\t,;|":
            if names := _header(line.split(separator)):
                yield number, names
                yield from _records(lines, number, separator, names, path)
                return
    raise _no_header(path)


def _records(
    lines: list[str], start: int, separator: str, names: list[str], path: Path
) -> Iterator[Row]:
    """Strict CSV where that works; else a line with all its tabs is a row, as in ASAP's own file.

    A lenient CSV parser lets the open quote of essay 10534 swallow the two essays after it.
    """
    fewest = 1 + max(map(names.index, REQUIRED_COLUMNS))
    while start < len(lines):
        number = start + 1
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True)
        try:
            cells = next(reader)
            start += reader.line_num
        except csv.Error as error:
            cells = list(map(unquote, lines[start].removesuffix("\n").split("\t")))
            start += 1
            if len(cells) < fewest:
                raise SkipFlowError(
                    f"{path}, row {number}: is cut short or has a stray quote ({error}). "
                    f"Use the original {STEM}.tsv."
                ) from error
        yield number, cells


def _workbook_rows(content: bytes, path: Path) -> Iterator[Row]:
    import openpyxl  # Slow to import, and seldom needed.
    from openpyxl.utils.escape import unescape

    try:
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True):
            sheet.reset_dimensions()  # Some programs record too small a range.
            rows = (
                (number, ["" if value is None else unescape(str(value)) for value in values])
                for number, values in enumerate(sheet.iter_rows(values_only=True), 1)
            )
            for number, cells in itertools.islice(rows, HEAD_ROWS):
                if names := _header(cells):
                    yield number, names
                    yield from rows
                    return
    except (KeyError, ValueError, SyntaxError) as error:  # A missing part, or broken XML.
        raise SkipFlowError(f"{path}: is damaged ({error}). Download it again.") from error
    raise _no_header(path)
