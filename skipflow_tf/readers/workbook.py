"""Reads workbooks: .xlsx with openpyxl, which knows how numbers are shown, else with calamine.

Both build every cell up to the last, so a few bytes could ask them for gigabytes. A survey of the
XML comes first, to refuse such a file and to find what they do not tell.
"""

import contextlib
import dataclasses
import functools
import io
import itertools
import logging
import posixpath
import re
import statistics
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

import openpyxl
import python_calamine
from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.archives import check_unpacked_size, part_names, reporting_damage
from skipflow_tf.readers.cells import CellValue, cell_text, plain_cell, whole_characters
from skipflow_tf.readers.grid import (
    Record,
    extent,
    find_header,
    first_records,
    grid_table,
    without_export_rows,
)
from skipflow_tf.readers.names import TEXT_WORDS, is_usual_name, name_words
from skipflow_tf.readers.table import SHEET_COLUMN, Table, join_tables

MOST_WORKBOOK_BYTES = 500 * 2**20
_LONGEST_SHARED_CELL = 200  # A merged essay is still one essay.
_PERCENT_FORMAT = re.compile(r"[#0.,\\ \xa0]+%(;.*)?")
_NO_SHEETS = "its sheets cannot be read. Save it as a plain .xlsx or CSV."

# The limit on how far the sheets spread.
_SPARE_CELLS = 1_000_000
_CELLS_FOR_EACH_STORED = 20
_CHARACTERS_OF_A_CELL = 32  # So much repeated text takes the memory of one more cell.

_Records = Iterator[tuple[int, list[CellValue]]]

logger = logging.getLogger(__name__)


@dataclasses.dataclass
class _Survey:
    """Of one sheet. `merged` has each range's column, from 0, and its first and last rows."""

    rows: int = 0
    columns: int = 0
    stored: int = 0
    repeated_characters: int = 0
    unsaved: str = ""  # The first cell whose formula has no saved result.
    merged: list[tuple[int, int, int]] = dataclasses.field(default_factory=list)
    # In an .ods file, the rows and columns of cells that are shown as percentages.
    percentages: list[tuple[range, range]] = dataclasses.field(default_factory=list)

    def add(self, row: int, column: int, is_unsaved: bool) -> None:
        self.rows, self.columns = max(self.rows, row), max(self.columns, column)
        self.stored += 1
        if is_unsaved and not self.unsaved:
            self.unsaved = f"{get_column_letter(column)}{row}"


class _Sheet(NamedTuple):
    is_visible: bool
    records: Callable[[], _Records]
    survey: _Survey


def read_workbook(path: Path, name: str, sheet: str | None) -> Table:
    """The sheet asked for, else all the visible ones that hold the essays."""
    sheets, surveys = {}, {}
    if zipfile.is_zipfile(path):
        with reporting_damage(name), zipfile.ZipFile(path) as archive:
            check_unpacked_size(archive, archive.namelist(), MOST_WORKBOOK_BYTES, name)
            surveys = _survey_sheets(archive, name)
        with contextlib.suppress(SkipFlowError):
            sheets = _openpyxl_sheets(path, name, surveys)
    sheets = sheets or _calamine_sheets(path, name, surveys)
    if not sheets:
        raise SkipFlowError(f"{name}: {_NO_SHEETS}")
    if sheet is not None and sheet not in sheets:
        raise SkipFlowError(f"{name}: has no such sheet. Its sheets are {', '.join(sheets)}.")
    titles = [sheet] if sheet else [t for t in sheets if sheets[t].is_visible]
    samples = {t: rows for t in titles if (rows := first_records(sheets[t].records()))}
    if not samples:
        raise SkipFlowError(f"{name}: is empty.")

    chosen = _sheets_of_essays(samples, name)
    if others := [title for title in samples if title not in chosen]:
        logger.warning(
            "warning: %s: reading sheet %s and not %s. To choose, write '%s#%s'.",
            *(name, ", ".join(map(repr, chosen)), ", ".join(map(repr, others)), name, others[0]),
        )
    for title in chosen:
        if cell := sheets[title].survey.unsaved:
            raise SkipFlowError(
                f"{name}, sheet {title!r}, cell {cell}: is a formula with no saved result. Open "
                "the file in a spreadsheet, and save it again."
            )
    if not chosen[1:]:
        return _sheet_table(name, sheets[chosen[0]], samples[chosen[0]])
    tables = [_sheet_table(f"{name}#{title}", sheets[title], samples[title]) for title in chosen]
    tabs = [
        dataclasses.replace(without_export_rows(table), name=title)
        for table, title in zip(tables, chosen, strict=True)
    ]
    return dataclasses.replace(join_tables(tabs, SHEET_COLUMN), name=name)


def _sheets_of_essays(samples: dict[str, list[Record]], name: str) -> list[str]:
    """All that may hold essays, which are one table only if their columns are the same."""
    names, lengths = {}, {}
    for title, sample in samples.items():
        number, header = find_header(sample) or (0, [])
        names[title] = {cell_text(cell).strip() for cell in header} - {""}
        rows = [max(len(cell_text(cell)) for cell in cells) for at, cells in sample if at > number]
        lengths[title] = statistics.median(rows or [0])
    named = [t for t in samples if lengths[t] and any(map(_is_essay_name, names[t]))]
    # Beside a column that is called `essay`, a lone column of another name is someone's notes.
    tables = [t for t in samples if t in named or not named or len(names[t]) > 1]
    longest = max(lengths[title] for title in tables)
    chosen = [t for t in tables if t in named or 3 * lengths[t] > longest] or tables[:1]
    keys = {title: set(map(str.casefold, names[title])) for title in samples}
    widest = max((keys[title] for title in chosen), key=len)
    if not all(keys[title] <= widest and bool(keys[title]) == bool(widest) for title in chosen):
        raise SkipFlowError(
            f"{name}: the essays could be in sheet {' or '.join(map(repr, chosen))}, whose columns "
            f"differ. Choose by writing '{name}#{chosen[0]}', or hide the other sheets."
        )
    return [t for t in samples if t in chosen or (lengths[t] and widest and keys[t] == widest)]


def _is_essay_name(name: str) -> bool:
    return is_usual_name(name) and name_words(name.rstrip("0123456789"))[-1] in TEXT_WORDS


def _sheet_table(name: str, sheet: _Sheet, sample: list[Record]) -> Table:
    header = find_header(sample)
    top = header[0] if header else 0
    width = max(extent(cells) for number, cells in sample if number >= top)
    # A table that starts at column C has no columns A and B.
    margin = min(len(cells) - extent(cells[::-1]) for _, cells in sample)
    merged = [each for each in sheet.survey.merged if each[1] > top]

    def read_records() -> _Records:
        for number, cells in _filled_down(sheet.records(), merged):
            yield number, _without_margin(cells, margin)

    header = header and (header[0], header[1][margin:])
    return grid_table(name, read_records, header, width - margin, empty=None)


def _filled_down(records: _Records, merged: list[tuple[int, int, int]]) -> _Records:
    """A cell that is merged over several rows, such as a school's name, belongs to each."""
    waiting = sorted(merged, key=lambda each: -each[1])
    shared: dict[int, tuple[int, CellValue]] = {}  # By column: its last row, and its value.
    for number, cells in records:
        while waiting and waiting[-1][1] <= number:
            column, _, last = waiting.pop()
            if column < len(cells) and len(cell_text(cells[column])) <= _LONGEST_SHARED_CELL:
                shared[column] = last, cells[column]
        for column, (last, value) in shared.items():
            if number <= last and extent(cells):
                cells = [*cells, *[None] * (column + 1 - len(cells))]
                cells[column] = value
        yield number, cells


def _without_margin(cells: list[CellValue], margin: int) -> list[CellValue]:
    """Anything written in the margin moves past the last column, where it is reported."""
    return cells[margin:] + ([None] * 16_384 + cells[:margin] if extent(cells[:margin]) else [])


def _openpyxl_sheets(path: Path, name: str, surveys: dict[str, _Survey]) -> dict[str, _Sheet]:
    warnings.filterwarnings("ignore", module="openpyxl")  # Of styles and rules that it drops.
    with reporting_damage(name):
        content = io.BytesIO(path.read_bytes())
        book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
        return {
            each.title: _Sheet(
                each.sheet_state == "visible",
                functools.partial(_openpyxl_records, each, surveys[each.title], name),
                surveys[each.title],
            )
            for each in book.worksheets
        }


def _openpyxl_records(sheet: Any, survey: _Survey, name: str) -> _Records:
    with reporting_damage(name):
        # The range that the file records may be too small, or take in a million empty rows.
        rows = sheet.iter_rows(max_row=survey.rows or 1, max_col=survey.columns or 1)
        for number, row in enumerate(rows, 1):
            cells = [None if cell.value is None else _openpyxl_value(cell) for cell in row]
            while cells and cells[-1] is None:
                cells.pop()
            yield number, cells


def _openpyxl_value(cell: Any) -> CellValue:
    value = plain_cell(cell.value)
    if isinstance(value, str) and "_x" in value:  # _x000D_ is a carriage return.
        return whole_characters(unescape(value))
    if value is not None and cell.data_type == "n" and re.fullmatch("00+", cell.number_format):
        return cell_text(value).zfill(len(cell.number_format))  # The id 7, shown as 007.
    return _as_percent(value) if _PERCENT_FORMAT.fullmatch(cell.number_format) else value


def _as_percent(value: CellValue) -> CellValue:
    """A spreadsheet stores the 60% that was typed as 0.6."""
    return f"{cell_text(round(100.0 * value, 10))}%" if isinstance(value, int | float) else value


def _calamine_sheets(path: Path, name: str, surveys: dict[str, _Survey]) -> dict[str, _Sheet]:
    def read(about: python_calamine.SheetMetadata) -> _Sheet:
        sheet = book.get_sheet_by_name(about.name)
        if about.name not in surveys:  # In an .xls file, a cell takes at least six bytes.
            height, width = sheet.end or (0, 0)
            merged = [(c, a + 1, b + 1) for (a, c), (b, _) in sheet.merged_cell_ranges or []]
            stored = path.stat().st_size // 6 // len(book.sheet_names)
            surveys[about.name] = _Survey(height + 1, width + 1, stored, merged=merged)
            _check_spread(surveys, name)
        rows = [[None if c == "" else plain_cell(c) for c in r] for r in sheet.to_python(False)]
        for down, across in surveys[about.name].percentages:
            for row, column in itertools.product(down, across):
                rows[row][column] = _as_percent(rows[row][column])
        is_visible = about.visible == python_calamine.SheetVisibleEnum.Visible
        return _Sheet(is_visible, lambda: enumerate(rows, 1), surveys[about.name])

    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        return {about.name: read(about) for about in book.sheets_metadata}
    except BaseException as error:
        # Rust's panic, on some kinds of damage, is no Exception and has no class to import.
        is_panic = type(error).__name__ == "PanicException"
        if not (is_panic or isinstance(error, python_calamine.CalamineError)):
            raise
        raise SkipFlowError(
            f"{name}: is damaged, has a password or is an old Word file. Save it as .xlsx or "
            "CSV, or an essay as .docx."
        ) from error


def _survey_sheets(archive: zipfile.ZipFile, name: str) -> dict[str, _Survey]:
    """Each sheet of an .xlsx or .ods file, by its title."""
    parts = part_names(archive)
    if "content.xml" in parts:
        surveys = dict(_survey_ods(archive.open(parts["content.xml"])))
    elif "xl/workbook.xml" in parts:
        links = _ended(archive.open(parts["xl/_rels/workbook.xml.rels"]))
        targets = {link["Id"]: link["Target"] for tag, link, _ in links if tag == "Relationship"}
        surveys = {}
        for tag, sheet, _ in _ended(archive.open(parts["xl/workbook.xml"])):
            if tag == "sheet" and sheet.get("id"):
                part = posixpath.normpath(posixpath.join("/xl", targets[sheet["id"]]))[1:].lower()
                if part in parts:
                    surveys[sheet["name"]] = _survey_xlsx(archive.open(parts[part]))
    else:
        raise SkipFlowError(f"{name}: {_NO_SHEETS}")
    _check_spread(surveys, name)
    return surveys


def _check_spread(surveys: dict[str, _Survey], name: str) -> None:
    sizes = {
        title: each.rows * each.columns + each.repeated_characters // _CHARACTERS_OF_A_CELL
        for title, each in surveys.items()
    }
    stored = sum(each.stored for each in surveys.values())
    if sum(sizes.values()) > _SPARE_CELLS + _CELLS_FOR_EACH_STORED * stored:
        widest = surveys[title := max(sizes, key=sizes.__getitem__)]
        raise SkipFlowError(
            f"{name}: sheet {title!r} spreads to row {widest.rows:,} and column "
            f"{widest.columns:,}, which is over the limit for what the file stores. Delete its "
            "stray or repeated cells, or copy the table to a new workbook."
        )


def _survey_xlsx(part: IO[bytes]) -> _Survey:
    survey, row, column = _Survey(), 1, 0
    has_value = has_formula = False
    for tag, about, element in _ended(part):
        if tag in ("v", "is"):
            has_value = tag == "is" or bool(element.text)
        elif tag == "f":
            has_formula = True
        elif tag == "c":
            row, column = coordinate_to_tuple(about["r"]) if "r" in about else (row, column + 1)
            if has_value or has_formula:  # A formula may have saved the empty text.
                survey.add(row, column, not has_value and about.get("t") != "str")
            has_value = has_formula = False
        elif tag == "row":
            row, column = int(about.get("r", row)) + 1, 0
        elif tag == "mergeCell":
            left, top, _, bottom = range_boundaries(about["ref"])
            survey.merged.append((left - 1, top, bottom))
    return survey


def _survey_ods(part: IO[bytes]) -> Iterator[tuple[str, _Survey]]:
    survey, row, column, length, lengths, percentages = _Survey(), 0, 0, 0, [], []
    for tag, about, element in _ended(part):
        if tag == "s":  # A run of spaces.
            length += (spaces := abs(int(about.get("c", 1))))
            survey.repeated_characters += spaces
        elif tag in ("table-cell", "covered-table-cell"):
            column += (copies := abs(int(about.get("number-columns-repeated", 1))))
            length += len(about.get("string-value", "")) + sum(map(len, element.itertext()))
            has_value = any(key.endswith(("value", "value-type")) for key in about)
            if has_value or "formula" in about:
                survey.add(row + 1, column, not has_value and not len(element))
                lengths.append((length, copies))
            if about.get("value-type") == "percentage" and "value" in about:
                percentages.append(range(column - copies, column))
            length = 0
        elif tag == "table-row":
            row += (repeats := abs(int(about.get("number-rows-repeated", 1))))
            survey.rows = row if lengths else survey.rows
            survey.repeated_characters += sum(n * (copies * repeats - 1) for n, copies in lengths)
            survey.percentages += [(range(row - repeats, row), each) for each in percentages]
            column, lengths, percentages = 0, [], []
        elif tag == "table":
            yield about["name"], survey
            survey, row = _Survey(), 0


def _ended(part: IO[bytes]) -> Iterator[tuple[str, dict[str, str], ElementTree.Element]]:
    """Each element as it ends, with its tag and attributes less their namespaces."""
    with part:
        for _, element in ElementTree.iterparse(part):
            tag = element.tag.rpartition("}")[2]
            yield tag, {k.rpartition("}")[2]: v for k, v in element.items()}, element
            if tag in ("row", "table-row"):
                element.clear()
