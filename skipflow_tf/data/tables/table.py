"""A table whose rows are read on demand."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from skipflow_tf.data.tables.cells import CellValue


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

    def __iter__(self) -> Iterator[Row]:
        return self.read_rows()

    def head(self, count: int) -> list[Row]:
        return list(itertools.islice(self, count))


def list_rows(numbers: Sequence[int]) -> str:
    """For messages: "row 4", or "rows 4, 9, 12", with a count of those past the twentieth."""
    more = f" and {len(numbers) - 20:,} more" if len(numbers) > 20 else ""
    return f"row{'s' * (len(numbers) != 1)} {', '.join(map(str, numbers[:20]))}{more}"
