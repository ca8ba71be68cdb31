"""A table whose rows are read on demand, and what is said about its rows."""

import contextlib
import dataclasses
import itertools
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.cells import CellValue

# The columns that say where each row of a joined table is from.
INPUT_COLUMN = "input_file"
SHEET_COLUMN = "sheet"

_MOST_WARNINGS = 20

logger = logging.getLogger(__name__)


class Row(NamedTuple):
    number: int  # As a spreadsheet shows it, counting titles, the header and blank rows.
    cells: dict[str, CellValue]  # One for each column, in the columns' order.


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """Each iteration reads the file afresh, so memory does not grow with its size."""

    name: str
    columns: list[str]
    read_rows: Callable[[], Iterator[Row]]
    text_column: str | None = None  # Known where the reader itself filled it from files.
    questions: dict[str, str] = dataclasses.field(default_factory=dict)  # From a second header.
    is_sheet: bool = False  # Whether any of it is from a sheet that `score` or the page wrote.

    def __iter__(self) -> Iterator[Row]:
        return self.read_rows()

    def head(self, count: int) -> list[Row]:
        return list(itertools.islice(self, count))

    def renamed(self, names: Mapping[str, str | None]) -> "Table":
        """None drops a column. So does giving its name to another."""
        kept = {c: c for c in self.columns if c not in names.values()} | dict(names)
        new = {column: name for column in self.columns if (name := kept.get(column))}

        def read_rows() -> Iterator[Row]:
            for number, cells in self:
                yield Row(number, {name: cells[column] for column, name in new.items()})

        return dataclasses.replace(self, columns=list(new.values()), read_rows=read_rows)


def join_tables(tables: Sequence[Table], origin: str = INPUT_COLUMN) -> Table:
    """Every table's rows, under the columns of them all. `origin` names each row's table."""
    names = [table.name for table in tables]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SkipFlowError(f"{repeated[0]}: is given twice.")
    spelling: dict[str, str] = {}  # `Essay` in a later table is the first one's `essay`.
    renamed = []
    for table in tables:
        own = [spelling.setdefault(column.casefold(), column) for column in table.columns]
        renamed.append(own if len(set(own)) == len(own) else table.columns)
    columns = list(dict.fromkeys(column for own in renamed for column in own))
    has_sheet = any(table.is_sheet for table in tables)  # Whose columns others are sure to lack.
    for table, own in zip(tables, renamed, strict=True):
        absent = ", ".join(repr(column) for column in columns if column not in own)
        if absent and not has_sheet:
            logger.warning("warning: %s: has no column %s, so is empty there.", table.name, absent)
    while origin in columns and not has_sheet:  # A sheet's own goes on.
        origin = f"last_{origin}"

    # Messages need each row to have a number of its own, from which its place is plain to see.
    longest = max((row.number for table in tables[:-1] for row in table), default=0)
    stride = 10 ** max(3, len(str(longest)))
    logger.info("%s follows %s; its row 2 is called row %d.", names[1], names[0], stride + 2)

    def read_rows() -> Iterator[Row]:
        for index, (table, own) in enumerate(zip(tables, renamed, strict=True)):
            for number, cells in table:
                found = dict.fromkeys(columns) | dict(zip(own, cells.values(), strict=True))
                yield Row(
                    index * stride + number, found | {origin: found.get(origin) or table.name}
                )

    more = f" + {len(names) - 3} more" if names[3:] else ""
    known = {table.text_column for table in tables}
    questions = {column: text for table in tables for column, text in table.questions.items()}
    text_column = known.pop() if len(known) == 1 else None
    name = " + ".join(names[:3]) + more
    return Table(
        name, list(dict.fromkeys([*columns, origin])), read_rows, text_column, questions, has_sheet
    )


def list_rows(numbers: Sequence[int]) -> str:
    """For messages: "row 4", or "rows 4, 9, 12", with a count of those past the twentieth."""
    more = f" and {len(numbers) - 20:,} more" if len(numbers) > 20 else ""
    return f"row{'s' * (len(numbers) != 1)} {', '.join(map(str, numbers[:20]))}{more}"


def list_files(names: list[str]) -> str:
    return ", ".join(names[:20]) + (f" ({len(names)} in all)" if names[20:] else "")


class Notices:
    """Gives each warning once, and stops before a file full of faults floods the screen."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._given: set[str] = set()

    def warn(self, row: int, cause: str) -> None:
        message = f"warning: {self._name}, row {row}: {cause}"
        if message in self._given or len(self._given) > _MOST_WARNINGS:
            return
        self._given.add(message)
        if len(self._given) > _MOST_WARNINGS:
            message += " Later rows with such faults are not listed."
        logger.warning("%s", message)


@contextlib.contextmanager
def quietly(package: str = "skipflow_tf.readers") -> Iterator[None]:
    """Holds back a package's notices."""
    speaker = logging.getLogger(package)
    level = speaker.level
    speaker.setLevel(logging.ERROR)
    try:
        yield
    finally:
        speaker.setLevel(level)
