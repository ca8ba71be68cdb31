"""From a sheet's grid of cells to a table: titles, the header, and rows that hold no essay."""

import collections
import dataclasses
import functools
import itertools
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.cells import (
    CellValue,
    cell_text,
    is_blank,
    is_missing,
    parse_number,
    parse_score,
    plain_cell,
    quoted,
)
from skipflow_tf.readers.names import is_id_name, is_usual_name, name_parts, name_words, word_set
from skipflow_tf.readers.table import Row, Table

if TYPE_CHECKING:
    import pandas as pd


Record = tuple[int, Sequence[CellValue]]  # A row's number and cells. An empty line has no cells.

# What Canvas says that each assignment is out of, as in "(9001) 5.00; (9002) 20.00".
POINTS_COLUMN = "points_possible"

# How the rows begin that are added by Canvas's gradebook, Moodle's quiz reports and Qualtrics.
_ADDED_ROW = re.compile(
    r'points possible|manual posting( \(.*)?|muted|(overall|group) average|\{"importid".*'
)
_STATISTICS = word_set(
    "total totals sum average averages avg mean median maximum minimum highest lowest deviation",
    "stdev summe durchschnitt mittelwert moyenne promedio media gemiddelde",
)
_BESIDE_STATISTICS = word_set("class grand overall standard score scores mark marks grade n")

logger = logging.getLogger(__name__)


def grid_table(
    name: str,
    read_records: Callable[[], Iterator[Record]],
    header: Record | None,
    width: int,
    empty: CellValue,
) -> Table:
    """The rows below `header`, each filled out to `width` cells with `empty`."""
    header_number, names = header or (0, [])
    columns = _distinct_names([*names, *[""] * width][:width])
    if header is None:
        logger.warning(
            "warning: %s has no header, so its columns are %s.", name, ", ".join(columns)
        )
    elif header_number > 1:
        logger.info("%s: the header is row %d.", name, header_number)

    def read_rows() -> Iterator[Row]:
        records: Iterator[Record] = (r for r in read_records() if r[0] > header_number)
        if width == 1:
            records = _with_blank_essays(records)
        for number, cells in records:
            if width > 1 and not _filled(cells):
                continue
            if _filled(cells[width:]):
                extra = next(cell for cell in cells[width:] if not is_blank(cell))
                raise SkipFlowError(
                    f"{name}, row {number}: {quoted(extra)} lies beyond the {width} named columns. "
                    "Name its column, or put quotes around text that holds the separator."
                )
            padded = itertools.chain(cells, itertools.repeat(empty))
            yield Row(number, dict(zip(columns, padded, strict=False)))

    return Table(name, columns, read_rows)


def read_frame(frame: "pd.DataFrame") -> Table:
    """Rows go by their index where it is of distinct integers, else by position, from 0."""
    import pandas as pd  # Which is slow to import.

    if not isinstance(frame, pd.DataFrame):
        raise SkipFlowError(f"Give a path or a DataFrame, not a {type(frame).__name__}.")
    index = frame.index
    is_numbered = index.is_unique and index.inferred_type == "integer"
    numbers = index.tolist() if is_numbered else range(len(frame))
    named = [
        (" ".join(map(cell_text, name)) if isinstance(name, tuple) else cell_text(name), values)
        for name, values in frame.items()
    ]
    for level, name in enumerate(index.names):
        if name is not None and name not in frame.columns:
            named.append((cell_text(name), index.get_level_values(level)))
    if not is_numbered and index.is_unique and not any(is_id_name(name) for name, _ in named):
        named.append(("id", index.to_flat_index()))
    if not named:
        raise SkipFlowError("The DataFrame has no columns.")
    columns = _distinct_names([name for name, _ in named])

    def read_rows() -> Iterator[Row]:
        for number, *values in zip(numbers, *(values.array for _, values in named), strict=True):
            cells = (None if pd.isna(value) is True else plain_cell(value) for value in values)
            yield Row(number, dict(zip(columns, cells, strict=True)))

    return Table("DataFrame", columns, read_rows)


def without_export_rows(table: Table) -> Table:
    """Skips the rows that a platform or a teacher adds to a table, which are nobody's essay.

    A second header, as Qualtrics writes, gives each column the question that it answers.
    """
    if len(table.columns) == 1:
        return table

    has_names = all(name_parts(table.columns[:3]))

    @functools.cache  # A table is read several times over.
    def skip(number: int) -> None:
        logger.info("%s, row %d: is not a student's, so is skipped.", table.name, number)

    def read_rows() -> Iterator[Row]:
        doubtful: list[Row] = []  # `mean,1` is a summary at the end, and elsewhere an answer.
        for row in table:
            cells = list(row.cells.values())
            label = next(filter(None, (cell_text(c)[:40].strip().lower() for c in cells)), "")
            is_summary = _is_summary(label, cells)
            if (
                _ADDED_ROW.fullmatch(label)
                # Google Classroom's, where a student would have a first name and an address.
                or (label in ("date", "points") and has_names and not _filled(cells[1:3]))
                or _restates(cells, table.columns)
                or is_summary
                and any(is_missing(c) or (parse_score(c) or 0) % 1 for c in cells)
            ):
                skip(row.number)
            elif is_summary:
                doubtful.append(row)
            else:
                yield from (*doubtful, row)
                doubtful = []
        for row in doubtful:
            skip(row.number)

    questions = {}
    for _, cells in table.head(1):
        if _restates(list(cells.values()), table.columns):
            questions = {column: cell_text(cell) for column, cell in cells.items()}
    students = dataclasses.replace(table, read_rows=read_rows, questions=questions)
    return _with_points(students, table.head(3))


def _with_points(table: Table, first_rows: list[Row]) -> Table:
    """Canvas's row of maximum points becomes a column, so that it stays with each student's row."""
    stated = "; ".join(
        f"{assignment[0]} {cell_text(cell)}"
        for _, cells in first_rows
        if cell_text(cells[table.columns[0]]).strip() == "Points Possible"
        for column, cell in cells.items()
        if (assignment := re.search(r"\(\d+\)$", column)) and not is_blank(cell)
    )
    if not stated or POINTS_COLUMN in table.columns:
        return table

    def read_rows() -> Iterator[Row]:
        return (Row(number, cells | {POINTS_COLUMN: stated}) for number, cells in table)

    return dataclasses.replace(table, columns=[*table.columns, POINTS_COLUMN], read_rows=read_rows)


def first_records(records: Iterable[Record]) -> list[Record]:
    """Enough rows to find the header by, less the blank ones."""
    return list(itertools.islice((record for record in records if _filled(record[1])), 60))


def find_header(sample: Sequence[Record]) -> Record | None:
    """The row that names the columns, below any titles. None if the data start at once."""
    for above, below in itertools.pairwise(sample[:5]):
        is_header = count_usual_names(above[1]) and not _looks_like_data(above[1])
        if is_header and _restates(below[1], above[1]):
            return above
    counts = collections.Counter(_filled(cells) for _, cells in sample)
    usual = max(counts, key=lambda count: (counts[count] * min(count, 3), count))
    above_data = []
    for record in sample:
        cells = record[1]
        if _filled(cells) >= usual and _looks_like_data(cells):
            break
        above_data.append(record)

    def merit(record: Record) -> tuple[int, bool, bool]:
        cells = record[1]
        is_title = usual > 1 and _filled(cells[1:]) == 0
        names = 0 if is_title else count_usual_names(cells)
        return min(names, 2), not is_title, _filled(cells) >= usual

    if header := max(above_data, key=merit, default=None):
        return header if merit(header)[1] else None
    # A form's export has whole questions for names, but no numbers among them.
    numbers = [sum(parse_number(cell) is not None for cell in cells) for _, cells in sample[:2]]
    has_no_header = usual == 1 or (numbers[0] > 0 and numbers[0] >= numbers[-1])
    return None if has_no_header else sample[0]


def count_usual_names(cells: Sequence[CellValue]) -> int:
    return sum(is_usual_name(cell) for cell in cells if isinstance(cell, str))


def extent(cells: Sequence[CellValue]) -> int:
    """How many cells there are, up to the last that holds something."""
    return max((index + 1 for index, cell in enumerate(cells) if not is_blank(cell)), default=0)


def _restates(cells: Sequence[CellValue], names: Sequence[CellValue]) -> bool:
    """Whether a row is the header again, or a second one: `Start Date` below `StartDate`."""
    same = (
        isinstance(cell, str)
        and cell.lstrip(" ")[:1].isalpha()
        and cell[:80].replace(" ", "").lower() == cell_text(name).replace(" ", "").lower()
        for cell, name in zip(cells, names, strict=False)
    )
    return next(same, False) and any(same)


def _with_blank_essays(records: Iterator[Record]) -> Iterator[Record]:
    """In a lone column a gap is a blank essay, so that scores line up when pasted beside it."""
    start = list(itertools.islice(records, 40))
    numbers = [number for number, cells in start if cells]
    double_spaced = len(numbers) > 2 and all(b - a > 1 for a, b in itertools.pairwise(numbers))
    last = None
    for number, cells in itertools.chain(start, records):
        if cells:
            if last is not None and not double_spaced:
                yield from ((gap, []) for gap in range(last + 1, number))
            yield number, cells
            last = number


def _looks_like_data(cells: Sequence[CellValue]) -> bool:
    # Google Forms heads its other columns with whole questions.
    if count_usual_names(cells) > 1 or "Timestamp" in cells:
        return False
    texts = [cell_text(cell).strip() for cell in cells]
    has_prose = any(len(text) > 60 or (" " in text and text[-1] in ".!") for text in texts)
    return has_prose or any(parse_number(text) is not None for text in texts)


def _filled(cells: Sequence[CellValue]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def _distinct_names(cells: Sequence[CellValue]) -> list[str]:
    names = [" ".join(cell_text(cell).split()) for cell in cells]
    columns: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        stem = chosen = name or f"column_{position}"
        copies = itertools.count(2)
        while chosen in columns or (chosen != name and chosen in names):
            chosen = f"{stem}_{next(copies)}"
        columns[chosen] = None
    return list(columns)


def _is_summary(label: str, cells: list[CellValue]) -> bool:
    """Whether the row is `Class average` or the like, with only numbers or `#DIV/0!` beside it."""
    words = {word for word in name_words(label) if not word.isdigit()}
    if not words & _STATISTICS or words - _STATISTICS - _BESIDE_STATISTICS:
        return False
    texts = [cell for cell in cells if not is_missing(cell) and parse_score(cell) is None]
    return sum(not cell_text(text).startswith("#") for text in texts) == 1
