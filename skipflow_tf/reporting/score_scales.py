"""Reads one prompt's human and system scores from its rows, and puts them on the same scale."""

import dataclasses
import logging
import math
from collections.abc import Mapping, Sequence

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import (
    clear_codes,
    label_key,
    order_labels,
    read_scores,
    warn_of_unrated_zeros,
)
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.measures import trim
from skipflow_tf.readers import CellValue, Row, cell_text, parse_number, parse_numbers, parse_score
from skipflow_tf.readers.cells import is_missing, quoted
from skipflow_tf.readers.table import list_rows
from skipflow_tf.reporting.score_columns import Columns

logger = logging.getLogger(__name__)

TRUE, _FALSE = ("true", "1", "yes"), ("false", "0", "no")


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a table, read a column at a time. `source` names them in messages."""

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

    def numbers_or_nan(self, column: str) -> np.ndarray:
        return np.array([parse_number(cell) for cell in self.cells(column)], float)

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


@dataclasses.dataclass(frozen=True, eq=False)
class Ratings:
    scale: ScoreScale
    human: np.ndarray
    raw: np.ndarray
    second: np.ndarray | None
    doubts: tuple[str, ...] = ()


def read_on_one_scale(rows: Rows, columns: Columns, given: ScoreScale | None, run: bool) -> Ratings:
    """`run` says that the rows are a run's predictions, which hold labels as their ranks."""
    human, system = str(columns.human), str(columns.system)
    raters = [human, columns.second_rater] if columns.second_rater else [human]
    in_numbers, averages = rows.mostly_numbers(human), {}
    if given and run and in_numbers:
        scale, raw, rater_scale = given, rows.numbers(system), dataclasses.replace(given, labels=())
    elif given.labels if given else not in_numbers:
        scale, raw = _with_labels(rows, raters, system, given)
        rater_scale = scale
    else:
        raw = rows.numbers(system)
        if step := _step_of_averaged(rows, raters, system, given):
            # Their nearest points settle the scale, and show up a code or a slip.
            averages = {rater: rows.numbers(rater) for rater in raters}
            rows = rows.replaced({r: _on_points(a, step, given) for r, a in averages.items()})
        scale = rater_scale = given or _infer_steps(rows, raters, system, raw)
        if averages and not given:
            scale = _widened(scale, np.concatenate(list(averages.values())), step)
    ratings = [averages.get(rater, rows.scores([rater], rater_scale)[0]) for rater in raters]
    first, second = ratings[0], ratings[1] if ratings[1:] else None
    doubts = doubt_zeros(first, second, scale, [f"Column {rater!r}" for rater in raters])

    if not given:
        logger.info("%s: the scale is %s (inferred; `scale` sets it).", rows.source, scale)
    rows.warn(np.isnan(first), "left out, with no human score")
    rows.warn(np.isnan(raw) & ~np.isnan(first), "left out, with no system score")
    rows.warn(np.abs(trim(raw, scale) - raw) > 0, f"the system's score is trimmed to fit {scale}")
    # A given scale that holds 0 says that zeros are scores, unless the other rater belies it.
    return Ratings(scale, first, raw, second, () if given and second is None else doubts)


def doubt_zeros(
    first: np.ndarray, second: np.ndarray | None, scale: ScoreScale, names: Sequence[str]
) -> tuple[str, ...]:
    """A warning for each named rater whose zeros look like "not rated"."""
    found = [warn_of_unrated_zeros(first, scale, names[0], second)]
    if second is not None:
        found.append(warn_of_unrated_zeros(second, scale, names[1], first))
    return tuple(filter(None, found))


def _infer_steps(rows: Rows, raters: list[str], system: str, raw: np.ndarray) -> ScoreScale:
    """The raters' scale, extended to any nearby points of it that only the system gave.

    Trimming such scores to the range that the raters happened to use would flatter the system.
    """
    on_scale = [*raters, *_awarded(rows, system)]
    values = np.unique(rows.present(on_scale))
    if len(values) == 1:  # No step to infer, but the report can still say what is undefined.
        scale = ScoreScale(float(values[0]) - 1, float(values[0]) + 1)
    else:
        scale = rows.scores(on_scale, None)[1]
    steps = (raw[~np.isnan(raw)] - scale.minimum) / scale.step
    if not np.allclose(steps, np.rint(steps)):
        return scale
    near = np.rint(steps[(steps >= -scale.size) & (steps < 2 * scale.size)])
    ends = np.array([near.min(initial=0), near.max(initial=scale.size - 1)])
    low, high = np.round(scale.minimum + scale.step * ends, 10).tolist()
    return ScoreScale(low, high, scale.step)


def _awarded(rows: Rows, system: str) -> list[str]:
    """The columns in which `score` wrote points of the model's own scale, beside `system`."""
    prefix = system.removesuffix("raw_score")
    if prefix == system or not rows.has(f"{prefix}score"):
        return []
    return [prefix + name for name in ("score", "low", "high") if rows.has(prefix + name)]


def _step_of_averaged(
    rows: Rows, raters: list[str], system: str, given: ScoreScale | None
) -> float:
    """The scale's step, if the human scores are averages that fall between its points; else 0."""
    ratings, awarded = rows.present(raters), np.unique(rows.present(_awarded(rows, system)))
    span = np.ptp(ratings) if len(ratings) else 0
    if given:
        origin, step = given.minimum, given.step
    elif len(awarded) > 2:
        origin, step = awarded[0], float(np.round(np.diff(awarded).min(), 10))
    else:
        origin, step = 0, 1 if span >= 2 or not span else 10 ** math.floor(math.log10(span / 2))

    def between(parts: int) -> np.ndarray:
        steps = (ratings - origin) * parts / step
        return np.abs(steps - np.rint(steps)) > 0.004 * parts

    few = max(1, len(ratings) // 100)
    # A lone 3.5 among whole numbers is the mean of two ratings, but a lone 3.3 is a slip.
    are_means = between(1).sum() > few or (between(1).any() and not between(2).any())
    # With nothing else to go by, many halves, quarters or tenths are simply a finer scale.
    is_finer = not (between(4).any() and between(10).any()) and between(1).sum() > few
    is_known = given or len(awarded) > 2
    return step if are_means and (is_known or not is_finer and len(ratings) > 4) else 0


def _on_points(scores: np.ndarray, step: float, given: ScoreScale | None) -> list[CellValue]:
    if not given:
        return np.round(step * np.rint(scores / step), 10).tolist()
    within = (given.minimum <= scores) & (scores <= given.maximum)
    return np.where(within, given.nearest(scores), scores).tolist()


def _widened(scale: ScoreScale, scores: np.ndarray, step: float) -> ScoreScale:
    low = min(scale.minimum, step * math.floor(np.nanmin(scores) / step))
    high = max(scale.maximum, step * math.ceil(np.nanmax(scores) / step))
    return ScoreScale(round(float(low), 10), round(float(high), 10), step)


def _with_labels(
    rows: Rows, raters: list[str], system: str, given: ScoreScale | None
) -> tuple[ScoreScale, np.ndarray]:
    score, label = (system.removesuffix("raw_score") + name for name in ("score", "label"))
    if system.endswith("raw_score") and rows.has(score, label):
        scale = given or _scored_labels(rows, raters, score, label)
        scale = scale or rows.scores([*raters, label], None)[1]
        # Its ranks are on the model's scale, which may start at a label that nobody here has.
        ranks = rows.scores([label], scale)[0]
        return scale, ranks + rows.numbers(system) - rows.numbers(score)

    known = {label_key(label) for label in given.labels} if given else set()
    present = {label_key(cell) for cell in rows.cells(system) if not is_missing(cell)}
    if present <= known or not rows.mostly_numbers(system):
        scale = given or rows.scores([*raters, system], None)[1]
        return scale, rows.scores([system], scale)[0]
    if not given:
        raise SkipFlowError(
            f"{rows.source}: column {raters[0]!r} holds labels, but {system!r} holds numbers. "
            "If 0 means the lowest label, 1 the next and so on, list them with --scale=A,B,C."
        )
    logger.info("%s: in column %r, 0 means %r, and so on.", rows.source, system, given.labels[0])
    return given, rows.numbers(system)


def _scored_labels(rows: Rows, raters: list[str], score: str, label: str) -> ScoreScale | None:
    """The labels in the order of the ranks beside them, if none is skipped or missing."""
    pairs = zip(rows.numbers(score), rows.texts(label), strict=True)
    label_at = dict(sorted({(rank, name) for rank, name in pairs if not np.isnan(rank)}))
    used = {
        label_key(cell) for rater in raters for cell in rows.cells(rater) if not is_missing(cell)
    }
    is_complete = len(label_at) > 1 and (np.diff(list(label_at)) == 1).all()
    if is_complete and used <= set(map(label_key, label_at.values())):
        return ScoreScale(0, len(label_at) - 1, labels=tuple(label_at.values()))
    return None
