"""Reads .xlsx workbooks."""

import io
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl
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

logger = logging.getLogger(__name__)


def read_workbook(path: Path, name: str, sheet: str | None) -> Table:
    """The sheet asked for, else the visible one that looks most like a table of essays."""
    warnings.filterwarnings("ignore", module="openpyxl")  # Of styles and rules that it drops.
    with reporting_damage(name), zipfile.ZipFile(path) as archive:
        check_unpacked_size(archive, archive.namelist(), MOST_WORKBOOK_BYTES, name)
        content = io.BytesIO(path.read_bytes())
        book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
    sheets = {each.title: each for each in book.worksheets}
    if not sheets:
        raise SkipFlowError(f"{name}: its sheets cannot be read. Save it as a plain .xlsx or CSV.")
    if sheet is not None and sheet not in sheets:
        raise SkipFlowError(f"{name}: has no such sheet. Its sheets are {', '.join(sheets)}.")
    titles = [sheet] if sheet else [t for t in sheets if sheets[t].sheet_state == "visible"]
    samples = {t: rows for t in titles if (rows := first_records(_records(sheets[t], name)))}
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
    return grid_table(
        name,
        lambda: (
            (n, _without_margin(cells, margin)) for n, cells in _records(sheets[chosen], name)
        ),
        header and (header[0], header[1][margin:]),
        width - margin,
        empty=None,
    )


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
