"""Reads CSV, TSV and their kin, whatever the separator.

The `csv` module and pandas let one unclosed quote swallow the rows after it. Here valid CSV is
read as RFC 4180 says, and a broken cell is mended within its own row.
"""

import collections
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.cells import CellValue, is_blank, parse_number
from skipflow_tf.readers.encoding import TextFile
from skipflow_tf.readers.grid import (
    Record,
    count_usual_names,
    extent,
    find_header,
    first_records,
    grid_table,
)
from skipflow_tf.readers.table import Notices, Table

_SEPARATORS = ("\t", ",", ";", "|")
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)  # Excel's first line.

# A quote still open after this many characters of further lines was never going to close.
_LONGEST_MULTILINE_CELL = 50_000_000
_MOST_LINES_IN_BROKEN_CELL = 200
_QUOTED_BODY = re.compile(r'[^"]*+(?:""[^"]*+)*+')
_NUMBER = re.compile(r" *-?\d+([.,]\d+)? *")
_PADDING = re.compile(" *")

# Text that already has apostrophes before the sign gets one more, so that reading undoes writing.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# A negative number, or the lone dash that Moodle writes for "none" and expects back.
_HARMLESS = re.compile(r"-((0|[1-9]\d*)([.,]\d+)?([eE][+-]\d+)?)?")


class Layout(NamedTuple):
    separator: str | None  # None for a single column.
    header: Record | None
    width: int
    usual_names: int  # How many of the header's names are such as `essay` or `score`.
    regularity: float  # The share of the first rows that are `width` cells wide.
    has_numbers: bool  # Whether the first or last column holds a number in every row.


def find_layout(file: TextFile, name: str) -> Layout:
    """Tries each separator on the first rows, and takes the one that best makes a table."""
    if declared := _DECLARATION.fullmatch(next(file.lines(), "")):
        return _layout(file, declared[1], name)
    single = _layout(file, None, name)
    layouts = [_layout(file, separator, name) for separator in _SEPARATORS]
    tables = [layout for layout in layouts if _is_table(layout, single)]
    return max(tables, key=lambda t: (t.usual_names, t.regularity, t.width), default=single)


def read_delimited(file: TextFile, name: str, layout: Layout) -> Table:
    notices = Notices(name)
    header_number = layout.header[0] if layout.header else 0
    named = extent(layout.header[1]) if layout.header else layout.width  # Columns with a name.
    used, guarded = named, True
    for _, cells in itertools.islice(_Splitter(_lines(file), layout.separator, layout.width), 1000):
        used = max(used, extent(cells[: layout.width]))  # A separator that ends lines adds none.
        guarded = guarded and not any(map(_is_unguarded, cells))

    def restore(cells: Sequence[CellValue]) -> Sequence[CellValue]:
        """In a file with bare formula signs, an apostrophe before one is the writer's own."""
        return [unguard(str(cell)) for cell in cells] if guarded else cells

    def read_records() -> Iterator[Record]:
        for number, cells in _Splitter(_lines(file), layout.separator, layout.width, notices.warn):
            if number > header_number and len(cells) < named and not all(map(is_blank, cells)):
                notices.warn(number, f"has {len(cells)} of {named} cells; the rest count as empty.")
            yield number, restore(cells)

    header = layout.header and (header_number, restore(layout.header[1]))
    return grid_table(name, read_records, header, used, empty="")


def guard(text: str) -> str:
    """Keeps text from being run as a formula when a spreadsheet opens the file."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def _is_unguarded(text: str) -> bool:
    return not text.startswith("'") and guard(text) != text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _layout(file: TextFile, separator: str | None, name: str) -> Layout:
    sample = first_records(_Splitter(_lines(file), separator))
    if not sample:
        raise SkipFlowError(f"{name}: is empty.")
    header = find_header(sample)
    if separator and not (header and count_usual_names(header[1]) > 1):
        # Unquoted separators in essays make rows wider than the header, which then seems a title.
        header = sample[0] if count_usual_names(sample[0][1]) > 1 else header
    number, cells = header or sample[0]
    widths = [len(row) for row_number, row in sample if row_number >= number]
    names = count_usual_names(cells) if header else 0
    regularity = widths.count(len(cells)) / len(widths)
    has_numbers = any(all(parse_number(r[end]) is not None for _, r in sample) for end in (0, -1))
    return Layout(separator, header, len(cells), names, regularity, has_numbers)


def _is_table(layout: Layout, single: Layout) -> bool:
    """Tells several columns from one column of essays that have commas in them."""
    if layout.width == 1:
        return False
    if layout.header is None:
        return layout.regularity == 1 and layout.has_numbers
    number, names = layout.header
    under_a_name = single.header is not None and single.usual_names and single.header[0] < number
    if under_a_name:
        return layout.usual_names > 1
    if layout.usual_names > 1 and layout.regularity == 1:  # A form's names may be whole questions.
        return True
    reads_as_prose = all(str(name).startswith(" ") for name in names[1:]) and (
        str(names[-1]).endswith((".", "!", "?")) or any(len(str(n).split()) > 4 for n in names)
    )
    return not reads_as_prose and (layout.usual_names > 0 or layout.regularity > 0.5)


def _lines(file: TextFile) -> Iterator[str]:
    for index, line in enumerate(file.lines()):
        if not (index == 0 and _DECLARATION.fullmatch(line)) and line != "\x1a":  # DOS's end mark.
            yield line


class _Splitter:
    """Iterates over the rows' cells. With no `separator`, each row is one cell."""

    def __init__(
        self,
        lines: Iterable[str],
        separator: str | None,
        width: int | None = None,
        warn: Callable[[int, str], None] = lambda row, cause: None,
    ) -> None:
        self._lines = iter(lines)
        self._ahead: collections.deque[str] = collections.deque()
        self._separator = separator or "\n"  # Which never occurs inside a line.
        self._width = width
        self._warn = warn
        self._numeric: list[int] = []  # The columns that held numbers in the last full row.

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        number = 0
        while (line := self._next_line()) is not None:
            number += 1
            taken = [line]
            cells, broken_at = self._split(taken, may_continue=True)
            if broken_at is not None or self._swallows_rows(taken):
                self._ahead.extendleft(reversed(taken[1:]))
                cells = self._mend(line)
                if any(cell.startswith('"') and cell.count('"') % 2 for cell in cells):
                    self._warn(number, "a quote opens and never closes; it is kept as text.")
            if len(cells) == self._width:
                self._numeric = [i for i, cell in enumerate(cells) if _NUMBER.fullmatch(cell)]
            yield number, cells

    def _next_line(self) -> str | None:
        return self._ahead.popleft() if self._ahead else next(self._lines, None)

    def _split(self, taken: list[str], may_continue: bool) -> tuple[list[str], int | None]:
        """The valid cells, and where a broken one starts. Further lines are added to `taken`."""
        line, separator = taken[0], self._separator
        if '"' not in line:
            line = line.rstrip("\r\n")
            return (line.split(separator) if line else []), None
        cells: list[str] = []
        position, end = 0, len(line.rstrip("\r\n"))
        while position <= end:
            start = _skip(_PADDING, line, position)
            if not line.startswith('"', start):
                stop = line.find(separator, position, end)
                stop = end if stop < 0 else stop
                cells.append(line[position:stop])
                position = stop + 1
                continue
            pieces, size, inside = [], 0, start + 1
            while (stop := _skip(_QUOTED_BODY, line, inside)) == len(line):
                pieces.append(line[inside:])
                following = may_continue and size < _LONGEST_MULTILINE_CELL and self._next_line()
                if not following:
                    return cells, position
                taken.append(line := following)
                size, inside, end = size + len(line), 0, len(line.rstrip("\r\n"))
            after = _skip(_PADDING, line, stop + 1)
            if after < end and line[after] != separator:
                return cells, position
            cells.append("".join([*pieces, line[inside:stop]]).replace('""', '"'))
            position = after + 1
        return cells, None

    def _swallows_rows(self, lines: list[str]) -> bool:
        """Whether a later stray quote happened to close an unclosed one."""
        if len(lines) == 1 or len(self._numeric) < 2:
            return False
        rows = [line.rstrip("\r\n").split(self._separator) for line in lines[1:]]
        # Doubled quotes in what would be a bare cell show that a CSV writer made the long one.
        doubled = any('""' in cell and cell[0] != '"' for row in rows for cell in row)
        if doubled or not all(map(self._fits, rows)):
            return False
        before, start = self._split(lines[:1], may_continue=False)
        text, after = self._split_from_right(lines[0][start:], (self._width or 0) - len(before) - 1)
        return self._fits([*before, text, *after])

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) == self._width and all(_NUMBER.fullmatch(cells[i]) for i in self._numeric)

    def _mend(self, line: str) -> list[str]:
        """Counts cells in from both ends of the row; what lies between is the broken one."""
        before, start = self._split([line], may_continue=False)
        if self._width is None or start is None or len(before) >= self._width:
            return before + line[start:].rstrip("\r\n").split(self._separator)
        remaining = self._width - len(before) - 1
        taken = [line[start:]]
        text, after = self._split_from_right(taken[0], remaining)
        on_its_own = [*before, _unwrap(text), *after]
        if self._fits(on_its_own) and any(column > len(before) for column in self._numeric):
            return on_its_own

        # An essay in quotes, with line breaks, whose inner quotes were not doubled.
        while not text.endswith('"') and len(taken) < _MOST_LINES_IN_BROKEN_CELL:
            if (following := self._next_line()) is None:
                break
            taken.append(following)
            if self._starts_a_row(following):
                break
            text, after = self._split_from_right(following, remaining)
            if text.endswith('"') and len(after) == remaining:
                return [*before, _unwrap("".join([*taken[:-1], text])), *after]
            text = ""
        self._ahead.extendleft(reversed(taken[1:]))
        return on_its_own

    def _starts_a_row(self, line: str) -> bool:
        cells, broken_at = self._split([line], may_continue=False)
        if broken_at is not None:
            return bool(cells) or self._width == 1
        return self._fits(cells) and not any(cell.endswith('"') for cell in cells[:-1])

    def _split_from_right(self, line: str, count: int) -> tuple[str, list[str]]:
        text = line.rstrip("\r\n")
        cells: list[str] = []
        while len(cells) < count and self._separator in text:
            opening = text.rfind(self._separator + '"') if text.endswith('"') else -1
            if opening >= 0 and _QUOTED_BODY.fullmatch(text, opening + 2, len(text) - 1):
                text, cell = text[:opening], text[opening + 2 : -1].replace('""', '"')
            else:
                text, _, cell = text.rpartition(self._separator)
            cells.insert(0, cell)
        return text, cells


def _unwrap(text: str) -> str:
    """Drops the quotes around `"He said "no" twice"`, but not those of `"No," he said, "no"`."""
    inner = text.strip(" ")[1:-1]
    first_quote = inner.find('"')
    opens_speech = first_quote <= 0 or inner[first_quote - 1].isspace()
    is_tagged = inner.startswith("@")  # ASAP wraps every essay that opens with a tag.
    if inner and text.endswith('"') and (opens_speech or is_tagged or inner.count('"') % 2):
        return inner.replace('""', '"')
    return text


def _skip(pattern: re.Pattern[str], line: str, position: int) -> int:
    match = pattern.match(line, position)
    return match.end() if match else position
