"""The check on each row of a sheet, which shows a mark that was typed in the wrong cell.

It is a stamp of the cell that names the student, and then one for each cell that is not for typing
in. A stamp is of a cell's value and not of its spelling, so it outlasts a spreadsheet's saving.
"""

import base64
import hashlib
import math
import re
from collections.abc import Iterable, Iterator, Mapping

from skipflow_tf.readers.cells import (
    CellValue,
    as_written,
    cell_text,
    is_blank,
    label_key,
    parse_number,
)

Cells = Mapping[str, CellValue]

_STUDENT, _CELL = 6, 3  # Letters in a stamp, each of five bits.
_LONGEST_ID = 200
_MOST_DIGITS = 20
_ROUNDING = 0.002  # Of a raw score that was saved with three decimals.


def digest(*parts: object, letters: int = 10) -> str:
    """A short hash that starts with a letter, so that no spreadsheet takes it for a number."""
    hashed = hashlib.sha256(repr(parts).encode(errors="replace")).digest()
    return base64.b32encode(bytes([hashed[0] & 127]) + hashed[1:10]).decode().lower()[:letters]


def check_of(student: CellValue, cells: Cells, guarded: Iterable[str]) -> str:
    own = _student_stamp(student)
    return own + "".join(_stamp(own, c, cells[c]) for c in guarded if not is_blank(cells[c]))


def changed(check: str, cells: Cells, guarded: Iterable[str]) -> Iterator[str]:
    """The columns whose cells are not as they were written. One may always be cleared."""
    own, stamps = check[:_STUDENT], re.findall(f".{{{_CELL}}}", check[_STUDENT:])
    return (c for c in guarded if not is_blank(cells[c]) and _stamp(own, c, cells[c]) not in stamps)


def student_in(check: str, cells: Cells) -> dict[str, CellValue] | None:
    """The cells that name the row's student, with any zeros that a spreadsheet took off an id.

    None if the check was written for another student.
    """
    own = check[:_STUDENT]
    if own == _student_stamp(None):
        return {}
    texts = {c: text for c, cell in cells.items() if not (text := cell_text(cell))[_LONGEST_ID:]}
    if any(_student_stamp(text) == own for text in texts.values()):
        return {}
    for column, text in texts.items():
        for padded in map(text.zfill, range(len(text), _MOST_DIGITS) if text.isdigit() else ()):
            if _student_stamp(padded) == own:
                return {column: padded}
    return None


def are_of_others(checks: Iterable[str], rows: Iterable[Cells]) -> bool:
    """Whether any of these checks' students is in the sheet at all."""
    cells = {cell_text(cell)[:_LONGEST_ID] for row in rows for cell in row.values()} - {""}
    return not {check[:_STUDENT] for check in checks}.isdisjoint(map(_student_stamp, cells))


def is_same(first: CellValue, second: CellValue) -> bool:
    one, other = parse_number(first), parse_number(second)
    if one is None or other is None:
        return label_key(first) == label_key(second)
    return abs(one - other) <= _ROUNDING


def can_be_nearest(
    score: float | None,
    raw: float | None,
    low: float | None,
    high: float | None,
    points: set[float],
) -> bool:
    """Where there is no check: whether a score can be its scale's nearest point to the raw one."""
    if score is None or raw is None or low is None or high is None:
        return False
    gap = abs(score - min(max(raw, low), high)) - _ROUNDING
    steps = (score - low, high - score)  # Each is a whole number of the scale's steps.
    if all(step % 1 == 0 for step in steps) and gap > math.gcd(*map(round, steps)) / 2:
        return False
    return all(gap <= abs(point - raw) for point in points)


def _student_stamp(cell: CellValue) -> str:
    return digest(cell_text(as_written(cell)).strip().casefold(), letters=_STUDENT)


def _stamp(student: str, column: str, cell: CellValue) -> str:
    number, text = parse_number(cell), label_key(as_written(cell))
    if text[20:]:  # In a comment, a spreadsheet may change the ends of lines, or the encoding.
        text = re.sub(r"[^a-z0-9]", "", text)
    value = text if number is None else round(number, 2) + 0.0
    return digest(student, column.casefold(), value, letters=_CELL + 1)[1:]
