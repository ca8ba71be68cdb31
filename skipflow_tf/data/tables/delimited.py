"""Reads CSV, TSV and their kin, whatever the separator."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skipflow_tf.data.tables.cells import CellValue, is_blank, parse_number
from skipflow_tf.data.tables.encoding import DecodedFile
from skipflow_tf.data.tables.formulas import is_unguarded, unguard
from skipflow_tf.data.tables.grid import (
    Record,
    count_usual_names,
    extent,
    find_header,
    first_records,
    grid_table,
)
from skipflow_tf.data.tables.notices import Notices
from skipflow_tf.data.tables.quoting import Splitter
from skipflow_tf.data.tables.table import Table
from skipflow_tf.errors import SkipFlowError

_SEPARATORS = ("\t", ",", ";", "|")
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)  # Excel's first line.


class Layout(NamedTuple):
    separator: str | None  # None for a single column.
    header: Record | None
    width: int
    usual_names: int  # How many of the header's names are such as `essay` or `score`.
    regularity: float  # The share of the first rows that are `width` cells wide.
    has_numbers: bool  # Whether the first or last column holds a number in every row.


def find_layout(file: DecodedFile, name: str) -> Layout:
    """Tries each separator on the first rows, and takes the one that best makes a table."""
    if declared := _DECLARATION.fullmatch(next(file.lines(), "")):
        return _layout(file, declared[1], name)
    single = _layout(file, None, name)
    layouts = [_layout(file, separator, name) for separator in _SEPARATORS]
    tables = [layout for layout in layouts if _is_table(layout, single)]
    return max(tables, key=lambda t: (t.usual_names, t.regularity, t.width), default=single)


def read_delimited(file: DecodedFile, name: str, layout: Layout) -> Table:
    notices = Notices(name)
    header_number = layout.header[0] if layout.header else 0
    named = extent(layout.header[1]) if layout.header else layout.width
    used, guarded = named, True
    for _, cells in itertools.islice(Splitter(_lines(file), layout.separator, layout.width), 1000):
        used = max(used, extent(cells[: layout.width]))  # A separator that ends lines adds none.
        guarded = guarded and not any(map(is_unguarded, cells))

    def restore(cells: Sequence[CellValue]) -> Sequence[CellValue]:
        """In a file with bare formula signs, an apostrophe before one is the writer's own."""
        return [unguard(str(cell)) for cell in cells] if guarded else cells

    def read_records() -> Iterator[Record]:
        for number, cells in Splitter(_lines(file), layout.separator, layout.width, notices.warn):
            if number > header_number and len(cells) < named and not all(map(is_blank, cells)):
                notices.warn(number, f"has {len(cells)} of {named} cells; the rest count as empty.")
            yield number, restore(cells)

    header = layout.header and (header_number, restore(layout.header[1]))
    return grid_table(name, read_records, header, used, empty="")


def _layout(file: DecodedFile, separator: str | None, name: str) -> Layout:
    sample = first_records(Splitter(_lines(file), separator))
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


def _lines(file: DecodedFile) -> Iterator[str]:
    for index, line in enumerate(file.lines()):
        if not (index == 0 and _DECLARATION.fullmatch(line)) and line != "\x1a":  # DOS's end mark.
            yield line
