"""Reads workbooks: .xlsx with openpyxl, which knows how numbers are shown, else with calamine."""

import contextlib
import functools
import io
import logging
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import openpyxl
import python_calamine
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape

from skipflow_tf.data.tables.archives import check_unpacked_size, reporting_damage
from skipflow_tf.data.tables.cells import CellValue, cell_text, plain_cell
from skipflow_tf.data.tables.grid import (
    Record,
    count_usual_names,
    extent,
    find_header,
    first_records,
    grid_table,
)
from skipflow_tf.data.tables.table import Table
from skipflow_tf.errors import SkipFlowError

MOST_WORKBOOK_BYTES = 500 * 2**20
_LONGEST_SHARED_CELL = 200  # A merged essay is still one essay.

logger = logging.getLogger(__name__)


class _Sheet(NamedTuple):
    is_visible: bool
    records: Callable[[], Iterator[tuple[int, list[CellValue]]]]
    merged: Callable[[], list[tuple[int, int, int]]]  # Each range's column from 0, and its rows.


def read_workbook(path: Path, name: str, sheet: str | None) -> Table:
    """The sheet asked for, else the visible one that looks most like a table of essays."""
    sheets = {}
    if zipfile.is_zipfile(path):
        with reporting_damage(name), zipfile.ZipFile(path) as archive:
            check_unpacked_size(archive, archive.namelist(), MOST_WORKBOOK_BYTES, name)
        with contextlib.suppress(SkipFlowError):
            sheets = _openpyxl_sheets(path, name)
    sheets = sheets or _calamine_sheets(path, name)
    if not sheets:
        raise SkipFlowError(f"{name}: its sheets cannot be read. Save it as a plain .xlsx or CSV.")
    if sheet is not None and sheet not in sheets:
        raise SkipFlowError(f"{name}: has no such sheet. Its sheets are {', '.join(sheets)}.")
    titles = [sheet] if sheet else [t for t in sheets if sheets[t].is_visible]
    samples = {t: rows for t in titles if (rows := first_records(sheets[t].records()))}
    if not samples:
        raise SkipFlowError(f"{name}: is empty.")

    chosen = max(samples, key=lambda title: _merit(samples[title]))
    if others := [title for title in samples if title != chosen]:
        logger.warning(
            "warning: %s: reading sheet %r and not %s. To choose, write '%s#%s'.",
            *(name, chosen, ", ".join(map(repr, others)), name, others[0]),
        )
    header = find_header(samples[chosen])
    width = max(extent(cells) for number, cells in samples[chosen] if number >= (header or [0])[0])
    # A table that starts at column C has no columns A and B.
    margin = min(len(cells) - extent(cells[::-1]) for _, cells in samples[chosen])
    merged = [each for each in sheets[chosen].merged() if each[1] > (header[0] if header else 0)]
    return grid_table(
        name,
        lambda: (
            (number, _without_margin(cells, margin))
            for number, cells in _filled_down(sheets[chosen].records(), merged)
        ),
        header and (header[0], header[1][margin:]),
        width - margin,
        empty=None,
    )


def _openpyxl_sheets(path: Path, name: str) -> dict[str, _Sheet]:
    warnings.filterwarnings("ignore", module="openpyxl")  # Of styles and rules that it drops.
    with reporting_damage(name):
        content = io.BytesIO(path.read_bytes())
        book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
    return {
        each.title: _Sheet(
            each.sheet_state == "visible",
            functools.partial(_records, each, name),
            functools.partial(_merged_ranges, each),
        )
        for each in book.worksheets
    }


def _merged_ranges(sheet: Any) -> list[tuple[int, int, int]]:
    """openpyxl reads these only if it holds the whole workbook in memory."""
    found, tail = set(), b""
    with sheet._get_source() as source:
        while block := source.read(2**20):
            found.update(
                re.findall(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]+(\d+)"', tail + block)
            )
            tail = block[-64:]
    return [(column_index_from_string(c.decode()) - 1, int(a), int(b)) for c, a, b in found]


def _calamine_sheets(path: Path, name: str) -> dict[str, _Sheet]:
    def read(about: python_calamine.SheetMetadata) -> _Sheet:
        sheet = book.get_sheet_by_name(about.name)
        rows = [[None if c == "" else plain_cell(c) for c in r] for r in sheet.to_python(False)]
        merged = [(c, a + 1, b + 1) for (a, c), (b, _) in sheet.merged_cell_ranges or []]
        is_visible = about.visible == python_calamine.SheetVisibleEnum.Visible
        return _Sheet(is_visible, lambda: enumerate(rows, 1), lambda: merged)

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


def _filled_down(
    records: Iterator[tuple[int, list[CellValue]]], merged: list[tuple[int, int, int]]
) -> Iterator[tuple[int, list[CellValue]]]:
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


def _merit(sample: list[Record]) -> tuple[bool, int]:
    header = find_header(sample)
    characters = sum(len(cell_text(cell)) for _, cells in sample for cell in cells)
    return header is not None and count_usual_names(header[1]) > 0, characters


def _records(sheet: Any, name: str) -> Iterator[tuple[int, list[CellValue]]]:
    sheet.reset_dimensions()  # Some programs record too small a range.
    with reporting_damage(name):
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = list(map(_value, row))
            while cells and cells[-1] is None:
                cells.pop()
            yield number, cells


def _value(cell: Any) -> CellValue:
    value = plain_cell(cell.value)
    if isinstance(value, str) and "_x" in value:  # _x000D_ is a carriage return.
        return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if value is not None and cell.data_type == "n" and re.fullmatch("00+", cell.number_format):
        return cell_text(value).zfill(len(cell.number_format))  # The id 7, shown as 007.
    return value
