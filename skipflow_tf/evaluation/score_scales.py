"""Puts one prompt's human and system scores on the same scale."""

import dataclasses
import logging

import numpy as np

from skipflow_tf.data.labels import label_key
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.data.scores import read_scores
from skipflow_tf.data.tables import Cell, Row, cell_text, parse_number, parse_numbers
from skipflow_tf.data.tables.cells import is_missing
from skipflow_tf.data.tables.table import list_rows
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.measures import trim
from skipflow_tf.evaluation.score_columns import Columns

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Scores:
    scale: ScoreScale
    human: np.ndarray
    raw: np.ndarray
    second: np.ndarray | None


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """One prompt's rows. `source` names them in messages."""

    source: str
    rows: list[Row]

    def has(self, *columns: str) -> bool:
        return all(column in self.rows[0].cells for column in columns)

    def cells(self, column: str) -> list[Cell]:
        return [row.cells[column] for row in self.rows]

    def texts(self, column: str) -> list[str]:
        return [cell_text(cell).strip() for cell in self.cells(column)]

    def numbers(self, column: str) -> np.ndarray:
        places = [row.number for row in self.rows]
        return np.array(parse_numbers(self.cells(column), places, self._where([column])))

    def mostly_numbers(self, column: str) -> bool:
        present = [cell for cell in self.cells(column) if not is_missing(cell)]
        return sum(parse_number(cell) is not None for cell in present) >= len(present) / 2

    def scores(self, columns: list[str], scale: ScoreScale | None) -> tuple[np.ndarray, ScoreScale]:
        cells = [cell for column in columns for cell in self.cells(column)]
        places = [row.number for row in self.rows] * len(columns)
        return read_scores(cells, places, self._where(columns), scale)

    def warn(self, chosen: np.ndarray, cause: str) -> None:
        if places := [self.rows[index].number for index in np.flatnonzero(chosen)]:
            logger.warning("warning: %s, %s: %s.", self.source, list_rows(places), cause)

    def _where(self, columns: list[str]) -> str:
        return f"{self.source}, column {' or '.join(map(repr, columns))}"


def read_on_one_scale(rows: Rows, columns: Columns, given: ScoreScale | None, run: bool) -> Scores:
    """`run` says that the rows are a run's predictions, which hold labels as their ranks."""
    human, system = str(columns.human), str(columns.system)
    raters = [human, columns.second_rater] if columns.second_rater else [human]
    in_numbers = rows.mostly_numbers(human)
    if given and run and in_numbers:
        scale, raw, rater_scale = given, rows.numbers(system), dataclasses.replace(given, labels=())
    elif given.labels if given else not in_numbers:
        scale, raw = _with_labels(rows, raters, system, given)
        rater_scale = scale
    else:
        raw = rows.numbers(system)
        scale = rater_scale = given or _infer_steps(rows, raters, system, raw)
    first, *second = (rows.scores([rater], rater_scale)[0] for rater in raters)

    if not given:
        logger.info("%s: the scale is %s (inferred; --scale sets it).", rows.source, scale)
    rows.warn(np.isnan(first), "left out, with no human score")
    rows.warn(np.isnan(raw) & ~np.isnan(first), "left out, with no system score")
    rows.warn(np.abs(trim(raw, scale) - raw) > 0, f"the system's score is trimmed to fit {scale}")
    return Scores(scale, first, raw, second[0] if second else None)


def _infer_steps(rows: Rows, raters: list[str], system: str, raw: np.ndarray) -> ScoreScale:
    """The raters' scale, extended to any nearby points of it that only the system gave.

    Trimming such scores to the range that the raters happened to use would flatter the system.
    """
    values = np.unique([rows.numbers(rater) for rater in raters])
    values = values[~np.isnan(values)]
    if len(values) == 1:  # No step to infer, but the report can still say what is undefined.
        scale = ScoreScale(float(values[0]) - 1, float(values[0]) + 1)
    else:
        scale = rows.scores(raters, None)[1]
    awarded = rows.numbers("score") if system == "raw_score" and rows.has("score") else raw
    steps = (awarded[~np.isnan(awarded)] - scale.minimum) / scale.step
    if not np.allclose(steps, np.rint(steps)):
        return scale
    near = np.rint(steps[(steps >= -scale.size) & (steps < 2 * scale.size)])
    ends = np.array([near.min(initial=0), near.max(initial=scale.size - 1)])
    low, high = np.round(scale.minimum + scale.step * ends, 10).tolist()
    return ScoreScale(low, high, scale.step)


def _with_labels(
    rows: Rows, raters: list[str], system: str, given: ScoreScale | None
) -> tuple[ScoreScale, np.ndarray]:
    if system == "raw_score" and rows.has("score", "label"):
        scale = given or _scored_labels(rows, raters) or rows.scores([*raters, "label"], None)[1]
        # Its ranks are on the model's scale, which may start at a label that nobody here has.
        ranks = rows.scores(["label"], scale)[0]
        return scale, ranks + rows.numbers(system) - rows.numbers("score")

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


def _scored_labels(rows: Rows, raters: list[str]) -> ScoreScale | None:
    """The labels in the order of the ranks beside them, if none is skipped or missing."""
    pairs = zip(rows.numbers("score"), rows.texts("label"), strict=True)
    label_at = dict(sorted({(rank, label) for rank, label in pairs if not np.isnan(rank)}))
    used = {
        label_key(cell) for rater in raters for cell in rows.cells(rater) if not is_missing(cell)
    }
    is_complete = len(label_at) > 1 and (np.diff(list(label_at)) == 1).all()
    if is_complete and used <= set(map(label_key, label_at.values())):
        return ScoreScale(0, len(label_at) - 1, labels=tuple(label_at.values()))
    return None
