"""One cell of a table: its text, its number, and what happened when it was read."""

import datetime
import math
import re
import shlex
import unicodedata
from collections.abc import Sequence
from typing import Any

from skipflow_tf.errors import SkipFlowError

CellValue = str | int | float | bool | None

# The advisories that a reader can raise, each with the words that follow a row's name.
READING_ADVISORIES = {
    "unreadable": "could not be read",
    "no_submission": "has no submission",
    "same_name": "has a name that more than one student or file has, so no essay is joined",
    "several_files": "has several files or attempts, of which one is read",
    "draft": "is a draft that was not handed in",
    "content_lost": "has content that could not be read as text",
    "hidden_text": "has hidden text, which is left out",
    "placeholder": "has a template's placeholder, which is left out",
}
NO_ESSAY = frozenset({"unreadable", "no_submission", "same_name"})  # Each says why a text is blank.

_DECIMAL = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
# Thousands marks that cannot be decimal marks: 1 000, 1'000, 1,000.5, 1.000,5, 1,000,000.
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ '’.,])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,000: one, or a thousand.
# How spreadsheets, R, pandas and people write "no number here".
_MISSING = {"", "-", "--", "—", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "\\n"}
_NUMBER = r"[+-]?\d+(?:[.,]\d+)?"
_WRITTEN_SCORE = re.compile(
    rf"(?:(?:level|band|grade|score|mark|stage):? ?)?(?P<score>{_NUMBER})"
    r"(?: (?P<top>[123])[/⁄](?P<bottom>[234]))?"  # 3 1/2
    rf"(?: ?(?:/|out of|of) ?(?P<most>{_NUMBER})| ?(?P<percent>%))?"
    r"(?: ?(?:points?|pts?\.?|marks?|stars?))?"
    r"(?: ?\([^()]+\)|(?: - |: | = )[^\W\d_].*)?",  # 4 (Good), 4 - Proficient
    re.IGNORECASE,
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{4}}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{{2,4}}|\d\d?[-. ]+{_MONTH}(-\d+)?|{_MONTH}-\d\d?",
    re.IGNORECASE,
)


class ReadText(str):
    """Text that remembers its reading. An output carries `as_written`, the cell that it was."""

    advisories: tuple[str, ...] = ()
    as_written: str | None = None


def advised(
    cell: CellValue, *advisories: str, text: str | None = None, **conditions: object
) -> ReadText:
    """The cell with more advisories and, if `text` is given, to be read as that.

    `advised(text, content_lost=is_cut)` adds that advisory only if `is_cut` is true.
    """
    result = ReadText(cell_text(cell) if text is None else text)
    raised = {*advisories_of(cell), *advisories, *filter(conditions.get, conditions)}
    result.advisories = tuple(name for name in READING_ADVISORIES if name in raised)
    if (written := text_in(as_written(cell))) != result:
        result.as_written = written
    return result


def advisories_of(cell: CellValue) -> tuple[str, ...]:
    return cell.advisories if isinstance(cell, ReadText) else ()


def as_written(cell: CellValue) -> CellValue:
    return cell.as_written if isinstance(cell, ReadText) and cell.as_written else cell


def text_in(cell: CellValue) -> str:
    """As `cell_text`, but a `ReadText` keeps what it remembers."""
    return cell if isinstance(cell, str) else cell_text(cell)


def cell_text(cell: CellValue) -> str:
    """The cell as its owner would type it: 7.0 is "7", and an empty cell is ""."""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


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


def whole_characters(text: str) -> str:
    """Joins the halves in which UTF-16 writes an emoji. A half on its own becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def quoted(cell: CellValue) -> str:
    """A cell for a one-line message."""
    text = cell_text(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def is_blank(cell: CellValue) -> bool:
    return not cell_text(cell).strip()


def is_missing(cell: CellValue) -> bool:
    """For columns of numbers only: an essay or an id that reads NA is not missing."""
    text = _tidy(cell).lower()
    return text in _MISSING or text.partition(" / ")[0] in ("-", "--")  # -- / 5


def parse_number(cell: CellValue) -> float | None:
    """The finite number in a cell, or None. A lone comma or point is the decimal mark."""
    text = _tidy(cell)
    if not _DECIMAL.fullmatch(text):
        if not (grouped := _GROUPED.fullmatch(text)):
            return None
        text = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def parse_score(cell: CellValue) -> float | None:
    """A number, bare or as people write scores: 2 / 5, 80%, 4 pts, Level 4, 4 - Good, 3½."""
    if (number := parse_number(cell)) is not None or not (written := _written_score(cell)):
        return number
    fraction = int(written["top"] or 0) / int(written["bottom"] or 1)
    return float(written["score"].replace(",", ".")) + fraction


def label_key(cell: CellValue) -> str:
    """Equal for `b1` and ` B1`, and for the labels `2` and `2.0`."""
    number = parse_number(cell)
    text = cell_text(cell if number is None else number)
    return " ".join(text.replace("−", "-").replace("–", "-").casefold().split())


def stated_maximum(cell: CellValue) -> float | None:
    """What a score says that it is out of: 5 for "2 / 5", and 100 for "80%"."""
    written = _written_score(cell)
    return parse_number(100 if written["percent"] else written["most"]) if written else None


def parse_numbers(
    cells: Sequence[CellValue], row_numbers: Sequence[int], where: str
) -> list[float]:
    """A column's numbers, NaN where missing. The other cells decide what 1,000 means."""
    parsed = list(map(parse_score, cells))
    if strays := [i for i, n in enumerate(parsed) if n is None and not is_missing(cells[i])]:
        _refuse_codes([cells[i] for i in strays], [row_numbers[i] for i in strays], where)
    _check_one_maximum(cells, row_numbers, where)
    numbers = [math.nan if number is None else number for number in parsed]

    texts = {
        i: _tidy(c) for i, c in enumerate(cells) if isinstance(c, str) and parsed[i] is not None
    }
    doubtful = {i: text[-4] for i, text in texts.items() if _EITHER_WAY.fullmatch(text)}
    plain = [text for i, text in texts.items() if i not in doubtful]
    decimal_marks = {mark for text in plain for mark in re.findall(r"[.,]", text)[-1:]}
    sure = [abs(n) for i, n in enumerate(parsed) if n is not None and i not in doubtful]
    largest = max(sure, default=0)
    # Text among a sheet's real numbers was not typed as they were, so they are no guide to it.
    among_small = sure and largest < 100 and all(isinstance(cell, str | None) for cell in cells)
    for index, mark in doubtful.items():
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


def is_date(cell: CellValue) -> bool:
    return bool(_DATE.fullmatch(_tidy(cell)))


def refuse_dates(cells: Sequence[CellValue], row_numbers: Sequence[int], where: str) -> None:
    for cell, row in zip(cells, row_numbers, strict=True):
        if is_date(cell):
            raise SkipFlowError(
                f"{where}, row {row}: {quoted(cell)} is a date. A spreadsheet makes a date of a "
                "score such as 2/5 or 2.5. Type the scores again as plain numbers, or give the "
                "file as it was before a spreadsheet opened it."
            )


def _written_score(cell: CellValue) -> re.Match[str] | None:
    text = " ".join(_tidy(re.sub(r"(?<=\d) ?(?=[¼½¾])", " ", cell_text(cell)[:200])).split())
    return _WRITTEN_SCORE.fullmatch(text) if len(text) <= 100 else None


def _refuse_codes(cells: list[CellValue], rows: list[int], where: str) -> None:
    refuse_dates(cells, rows, where)
    codes = list(dict.fromkeys(cell_text(cell).strip() for cell in cells))
    others = f", and nor is {' or '.join(map(quoted, codes[1:8]))}" if codes[1:] else ""
    fix = "Check that this column holds the scores."
    if len(codes) <= 8 and all(len(code) <= 40 and code.isprintable() for code in codes):
        fix = f"If that means no score, pass --unscored={shlex.quote(','.join(codes))}"
    raise SkipFlowError(
        f"{where}, row {rows[0]}: {quoted(cells[0])} is not a number{others}. {fix}"
    )


def _check_one_maximum(cells: Sequence[CellValue], rows: Sequence[int], where: str) -> None:
    """2/5 and 7/10 are on no one scale, and among plain scores up to 6, 3/4 means "3 or 4"."""
    first_out_of: dict[float, int] = {}
    largest = -math.inf
    for index, cell in enumerate(cells):
        if (number := parse_number(cell)) is not None:
            largest = max(largest, number)
        elif (most := stated_maximum(cell)) is not None:
            first_out_of.setdefault(most, index)
    if len(first_out_of) > 1 or any(largest > most for most in first_out_of):
        index = max(first_out_of.values())
        raise SkipFlowError(
            f"{where}, row {rows[index]}: {quoted(cells[index])} is not out of the same total as "
            "the other scores. Write them all on one scale."
        )


def _tidy(cell: CellValue) -> str:
    text = cell_text(cell).strip()
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
