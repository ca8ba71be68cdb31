"""Some rows of a table of scores, read a column at a time."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence

import numpy as np

from skipflow_tf.data.labels import label_key, order_labels
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.data.scores import clear_codes, read_scores
from skipflow_tf.data.tables import CellValue, Row, cell_text, parse_numbers, parse_score
from skipflow_tf.data.tables.cells import is_missing, quoted
from skipflow_tf.data.tables.table import list_rows
from skipflow_tf.errors import SkipFlowError

logger = logging.getLogger(__name__)

TRUE, _FALSE = ("true", "1", "yes"), ("false", "0", "no")


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """One prompt's rows. `source` names them in messages."""

    source: str
    rows: list[Row]

    def has(self, *columns: str) -> bool:
        return all(column in self.rows[0].cells for column in columns)

    def cells(self, column: str) -> list[CellValue]:
        return [row.cells[column] for row in self.rows]

    def texts(self, column: str) -> list[str]:
        return [cell_text(cell).strip() for cell in self.cells(column)]

    def filled(self, *columns: str) -> np.ndarray:
        """Which rows have a value in all these columns."""
        gaps = [any(is_missing(row.cells[column]) for column in columns) for row in self.rows]
        return ~np.array(gaps, bool)

    def truths(self, column: str) -> np.ndarray:
        """An empty cell is false."""
        words = [text.lower() for text in self.texts(column)]
        for row, word in zip(self.rows, words, strict=True):
            if word not in (*TRUE, *_FALSE) and not is_missing(word):
                where, cell = f"{self._where([column])}, row {row.number}", row.cells[column]
                raise SkipFlowError(f"{where}: {quoted(cell)} is neither true nor false.")
        return np.isin(words, TRUE)

    def numbers(self, column: str) -> np.ndarray:
        places = [row.number for row in self.rows]
        return np.array(parse_numbers(self.cells(column), places, self._where([column])))

    def present(self, columns: list[str]) -> np.ndarray:
        numbers = np.ravel([self.numbers(column) for column in columns])
        return numbers[~np.isnan(numbers)]

    def ranks(self, column: str) -> np.ndarray:
        """Numbers as they are and labels in their usual order, with NaN for anything else."""
        if self.mostly_numbers(column):
            return np.array([parse_score(cell) for cell in self.cells(column)], float)
        keys = [None if is_missing(cell) else label_key(cell) for cell in self.cells(column)]
        present = sorted(set(filter(None, keys)))
        rank_of = {label_key(x): rank for rank, x in enumerate(order_labels(present) or present)}
        return np.array([rank_of.get(key or "") for key in keys], float)

    def mostly_numbers(self, column: str) -> bool:
        present = [cell for cell in self.cells(column) if not is_missing(cell)]
        return sum(parse_score(cell) is not None for cell in present) >= len(present) / 2

    def without(self, codes: Sequence[CellValue], columns: Sequence[str]) -> "Rows":
        """With each code for "no score" cleared from these columns."""
        return self.replaced({c: clear_codes(self.cells(c), codes) for c in columns})

    def replaced(self, columns: Mapping[str, Sequence[CellValue]]) -> "Rows":
        changes = (dict(zip(columns, c, strict=True)) for c in zip(*columns.values(), strict=True))
        pairs = zip(self.rows, changes, strict=True)
        return Rows(self.source, [Row(row.number, row.cells | new) for row, new in pairs])

    def scores(self, columns: list[str], scale: ScoreScale | None) -> tuple[np.ndarray, ScoreScale]:
        cells = [cell for column in columns for cell in self.cells(column)]
        places = [row.number for row in self.rows] * len(columns)
        return read_scores(cells, places, self._where(columns), scale)

    def warn(self, chosen: np.ndarray, cause: str) -> None:
        if places := [self.rows[index].number for index in np.flatnonzero(chosen)]:
            logger.warning("warning: %s, %s: %s.", self.source, list_rows(places), cause)

    def _where(self, columns: list[str]) -> str:
        return f"{self.source}, column {' or '.join(map(repr, columns))}"
