"""Reads essays that are files of their own: .txt and .docx, singly or in a folder."""

import collections
import logging
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from skipflow_tf.data.tables.archives import check_unpacked_size, reporting_damage
from skipflow_tf.data.tables.cells import CellValue, Unreadable, cell_text, quoted
from skipflow_tf.data.tables.encoding import read_text
from skipflow_tf.data.tables.table import Row, Table, list_rows
from skipflow_tf.errors import SkipFlowError

MOST_DOCX_BYTES = 20 * 2**20  # Of the text and its formatting; pictures are never unpacked.
ESSAY_SUFFIXES = (".txt", ".docx", ".md")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json")
_WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, text that tracked changes removed, and a text box's second copy.
_WORD_SKIPPED = {"pPr", "del", "moveFrom", "Fallback"}

logger = logging.getLogger(__name__)


def essay_table(name: str, file: Path, text: str) -> Table:
    row = Row(1, {"id": file.stem, "file": file.name, "text": text})
    return Table(name, list(row.cells), lambda: iter([row]))


def read_docx(path: Path, name: str) -> str:
    """The body's paragraphs, tables included, as they read with tracked changes accepted."""
    with reporting_damage(name), zipfile.ZipFile(path) as archive:
        parts = [n for n in archive.namelist() if re.fullmatch(r"word/document\d*\.xml", n)]
        if not parts:
            raise SkipFlowError(f"{name}: is not a Word document. Save it again as .docx.")
        check_unpacked_size(archive, parts[:1], MOST_DOCX_BYTES, name)
        return "".join(_word_text(ElementTree.fromstring(archive.read(parts[0])))).strip()


def is_scored_output(table: Table) -> bool:
    """Whether `score` wrote the table, which then is no part of the folder that it lies in."""
    columns = set(table.columns)
    return {"advisories", "needs_review"} <= columns or {"file", "text", "raw_score"} <= columns


def readable_files(folder: Path) -> list[Path]:
    """The folder's essays and tables, as paths within it."""
    suffixes = ESSAY_SUFFIXES + _TABLE_SUFFIXES
    return [path for path in _visible_files(folder) if path.suffix.lower() in suffixes]


def read_folder(
    folder: Path, open_table: Callable[[Path], Table], encoding: str | None = None
) -> Table:
    """One row for each essay, joined to the folder's table of scores if it has one."""
    paths = sorted(_visible_files(folder), key=_natural_order)
    essays = [path for path in paths if path.suffix.lower() in ESSAY_SUFFIXES]
    if not essays:
        raise SkipFlowError(
            f"{folder}: holds no .txt or .docx essays. To read a table, name its file."
        )
    # A file is known by its name or its path within the folder, with or without the suffix.
    files_called = collections.defaultdict(list)
    for path in essays:
        for alias in {path.name, path.stem, path.as_posix(), path.with_suffix("").as_posix()}:
            files_called[_key(alias)].append(path)

    joins = {}
    for path in paths:
        if path.suffix.lower() in _TABLE_SUFFIXES:
            try:
                table = open_table(folder / path)
                if not is_scored_output(table) and (column := _naming_column(table, files_called)):
                    joins[path] = table, column
            except SkipFlowError as error:
                logger.warning("warning: %s", error)
    if len(joins) > 1:
        raise SkipFlowError(
            f"{folder}: {' and '.join(map(str, joins))} each list its essays. Keep one."
        )
    if unread := sorted(set(paths) - set(essays) - set(joins)):
        logger.warning(
            "warning: %s: not read, being neither .txt, .docx nor a table that names them: %s.",
            folder,
            ", ".join(map(str, unread[:20])) + (f" ({len(unread)} in all)" if unread[20:] else ""),
        )
    unreadable: set[Path] = set()

    def read_essay(path: Path) -> str:
        if path not in unreadable:
            try:
                return read_document(folder / path, encoding)
            except SkipFlowError as error:
                logger.warning("warning: %s", error)
                unreadable.add(path)
        return Unreadable()

    if joins:
        return _joined(read_essay, essays, files_called, *joins.popitem()[1])

    stems = collections.Counter(path.with_suffix("") for path in essays)

    def read_rows() -> Iterator[Row]:
        for number, path in enumerate(essays, 1):
            essay_id = path.with_suffix("") if stems[path.with_suffix("")] == 1 else path
            text = read_essay(path)
            yield Row(number, {"id": essay_id.as_posix(), "file": path.as_posix(), "text": text})

    return Table(str(folder), ["id", "file", "text"], read_rows)


def _joined(
    read_essay: Callable[[Path], str],
    essays: list[Path],
    files_called: dict[str, list[Path]],
    table: Table,
    column: str,
) -> Table:
    """The table's rows in its order, then the essays that it does not list."""
    logger.info("%s: column %r names the essays' files.", table.name, column)
    file_of: dict[int, Path] = {}
    unmatched, last = [], 0
    for last, cells in table:
        matches = files_called.get(_key(cells[column]), [])
        if len(matches) > 1:
            raise SkipFlowError(
                f"{table.name}, row {last}: {quoted(cells[column])} could be {matches[0]} or "
                f"{matches[1]}. Write the file's full name."
            )
        if matches:
            file_of[last] = matches[0]
        else:
            unmatched.append(last)
    listed = set(file_of.values())
    unlisted = [path for path in essays if path not in listed]
    if unmatched:
        logger.warning("warning: %s, %s: no such essay file.", table.name, list_rows(unmatched))
    if unlisted:
        logger.warning(
            "warning: %s has no row for %d of the files; they follow from row %d: %s.",
            *(table.name, len(unlisted), last + 1, ", ".join(map(str, unlisted[:20]))),
        )
    added = [name for name in ("id", "file") if name not in map(str.lower, table.columns)]
    text_column = "text"
    while text_column in table.columns:
        text_column = f"file_{text_column}"

    def row_for(number: int, cells: dict[str, CellValue], path: Path | None) -> Row:
        about = {"id": path.with_suffix("").as_posix(), "file": path.as_posix()} if path else {}
        text = read_essay(path) if path else None
        return Row(number, {**cells, **{key: about.get(key) for key in added}, text_column: text})

    def read_rows() -> Iterator[Row]:
        for number, cells in table:
            yield row_for(number, cells, file_of.get(number))
        for number, path in enumerate(unlisted, last + 1):
            yield row_for(number, {**dict.fromkeys(table.columns), column: path.as_posix()}, path)

    return Table(table.name, [*table.columns, *added, text_column], read_rows)


def _naming_column(table: Table, files_called: dict[str, list[Path]]) -> str | None:
    """The column that names the most files."""
    named: dict[str, set[str]] = {column: set() for column in table.columns}
    for row in table:
        for column, cell in row.cells.items():
            if (key := _key(cell)) in files_called:
                named[column].add(key)
    best = max(named, key=lambda column: len(named[column]))
    return best if named[best] else None


def _key(name: CellValue) -> str:
    """Forgives case, Windows' slashes, macOS's accents, and a spreadsheet's 7 for 007."""
    text = unicodedata.normalize("NFC", cell_text(name)).strip().replace("\\", "/").casefold()
    return text.lstrip("0") or "0" if text.isdigit() else text.removeprefix("./")


def read_document(path: Path, encoding: str | None = None) -> str:
    if path.suffix.lower() == ".docx":
        return read_docx(path, str(path))
    return read_text(path, encoding).strip()


def _word_text(element: ElementTree.Element) -> Iterator[str]:
    tag = element.tag.rpartition("}")[2]
    if tag not in _WORD_SKIPPED:
        yield (element.text or "") if tag == "t" else _WORD_MARKS.get(tag, "")
        for child in element:
            yield from _word_text(child)
        if tag == "p":
            yield "\n"


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        relative = path.relative_to(folder)
        hidden = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")  # ~$ is Word's lock file.
        if path.is_file() and not any(part.startswith(hidden) for part in relative.parts):
            yield relative


def _natural_order(path: Path) -> str:
    """essay2 comes before essay10."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix().casefold())
    return padded + str(path)
