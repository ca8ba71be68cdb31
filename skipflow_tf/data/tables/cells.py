"""One cell of a table, as text or as a number."""

import datetime
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from skipflow_tf.errors import SkipFlowError

CellValue = str | int | float | bool | None

_DECIMAL = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
# Thousands marks that cannot be decimal marks: 1 000, 1'000, 1,000.5, 1.000,5, 1,000,000.
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ '’.,])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,000: one, or a thousand.
# How spreadsheets, R, pandas and people write "no number here".
_MISSING = {"", "-", "--", "—", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "\\n"}


class Unreadable(str):
    """The empty text that stands for an essay whose file could not be read."""


def plain_cell(value: Any) -> CellValue:
    """NumPy's scalars as Python's, NaN as None, and dates and all other objects as text."""
    if getattr(value, "ndim", None) == 0:
        # By way of text, so that the float32 0.1 does not become 0.10000000149.
        value = float(str(value)) if value.dtype.kind == "f" else value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value if isinstance(value, CellValue) else str(value)


def cell_text(cell: CellValue) -> str:
    """The cell as its owner would type it: 7.0 is "7", and an empty cell is ""."""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def is_blank(cell: CellValue) -> bool:
    return not cell_text(cell).strip()


def is_missing(cell: CellValue) -> bool:
    """For columns of numbers only: an essay or an id that reads NA is not missing."""
    return _tidy(cell).lower() in _MISSING


def parse_number(cell: CellValue) -> float | None:
    """The finite number in a cell, or None. A lone comma or point is the decimal mark."""
    text = _tidy(cell)
    if not _DECIMAL.fullmatch(text):
        if not (grouped := _GROUPED.fullmatch(text)):
            return None
        text = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def parse_numbers(
    cells: Sequence[CellValue], row_numbers: Sequence[int], where: str
) -> list[float]:
    """A column's numbers, NaN where missing. The other cells decide what 1,000 means."""
    numbers = []
    doubtful = []
    decimal_marks = set()
    for index, (cell, row) in enumerate(zip(cells, row_numbers, strict=True)):
        number = parse_number(cell)
        if number is None and not is_missing(cell):
            raise SkipFlowError(
                f"{where}, row {row}: {quoted(cell)} is not a number. "
                "If it means no score, list it in --unscored."
            )
        numbers.append(math.nan if number is None else number)
        if number is not None and isinstance(cell, str):
            if _EITHER_WAY.fullmatch(text := _tidy(cell)):
                doubtful.append((index, text[-4]))
            else:
                decimal_marks.update(re.findall(r"[.,]", text)[-1:])
    if not doubtful:
        return numbers

    skipped = {index for index, _ in doubtful}
    sure = [abs(n) for i, n in enumerate(numbers) if i not in skipped and not math.isnan(n)]
    largest = max(sure, default=0)
    # Text among a sheet's real numbers was not typed as they were, so they are no guide to it.
    among_small = sure and largest < 100 and all(isinstance(cell, str | None) for cell in cells)
    for index, mark in doubtful:
        if mark in decimal_marks:
            continue
        # The other mark is the decimal one, or the neighbours are such as 920 and 960.
        if decimal_marks or abs(numbers[index]) * 1000 <= 3 * largest:
            numbers[index] = float(round(numbers[index] * 1000))
        elif mark == "," and not among_small:
            raise SkipFlowError(
                f"{where}, row {row_numbers[index]}: {quoted(cells[index])} could be "
                f"{numbers[index]:g} or {numbers[index] * 1000:g}. Write it without the comma."
            )
    return numbers


def quoted(cell: CellValue) -> str:
    """A cell for a one-line message."""
    text = cell_text(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def _tidy(cell: CellValue) -> str:
    text = cell_text(cell).strip()
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
