"""What a person's marks teach about one batch, and which essay they should mark next.

The ranking from other prompts is the prior mean, and the marks fit what remains. For an essay with
the standing z and the blocks x (see `Yardstick`), a mark y in deviations from the batch's mean is

    y = ρ z + Σ x · w + noise        w ~ Normal(0, that block's variance)

This is a ridge regression. Its predictions are a better standing, which `level_of` then places on
the scale. For that, each marked essay's standing is predicted from the other marks alone, so the
intervals are those of essays that nobody has marked. With no marks, the standing is z.
"""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy import special

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.models.across import FEWEST_MARKS
from skipflow_tf.models.across.level import Level, level_of
from skipflow_tf.models.across.model import AcrossModel
from skipflow_tf.models.card import COVERAGE

if TYPE_CHECKING:
    from skipflow_tf.models.across.batch import Batch

# A mark that lies this many deviations from what is expected is a slip, or has another reason than
# the writing. A 0 often has: the work was late, copied or not done.
FAR, FAR_FOR_ZERO = 5.0, 3.5
LEAST_DEVIATION, LEAST_STEPS = 0.07, 0.6  # Of marks around what is expected, however few they are.
MARKS_TO_OVERRULE = 30  # Fewer that go against the ranking are more likely a mistake.
MOST_STRETCH = 1.5
ENCODED = 0.15  # The variance of an encoder's block. No other prompt tells of its weights.
TO_DEVIATION = 1.4826  # From the median absolute deviation of a normal distribution.
_TENTHS = (4, 8, 1, 6, 2, 9, 0, 5, 7, 3)  # Of the ranking. Any first few are spread over it.

Marks = Sequence[tuple[int, float]]  # Rows of a batch, each with a point of the scale.
Obstacle = Literal["too_few_marks", "equal_marks", "marks_disagree"]


@dataclasses.dataclass(frozen=True, eq=False)
class Fit:
    """An essay's standing is `offset + Σ block @ weights`, and its score `mean + spread` of it."""

    weights: dict[str, np.ndarray]
    offset: float
    standing: np.ndarray  # [rows]
    held_out: np.ndarray  # [rows]: the same, but each marked essay's without its own mark.
    level: Level
    severity: float  # The unit of the penalties. It is 0 if low scores are the better ones.
    strays: np.ndarray  # [marks]: those that it did not learn from.
    obstacle: Obstacle | None  # Why the marks cannot set the scale, which is then a guess.

    def fractions(self, penalties: np.ndarray | float, held_out: bool = False) -> np.ndarray:
        """[rows]: the raw scores, as fractions of the scale."""
        standing = self.held_out if held_out else self.standing
        unguarded = np.minimum(self.level.mean + self.level.spread * standing, 1)
        return np.maximum(unguarded - self.severity * penalties, 0)


class Learner:
    """Holds all that marks do not change, so that a fit takes milliseconds."""

    def __init__(self, model: AcrossModel, batch: "Batch") -> None:
        self.model, self.batch, self.standing = model, batch, model.standing(batch)
        self._on_table = batch.scaled(model.weights)
        blocks = {"standing": self.standing[:, None], **batch.blocks}
        variances = {**model.variances._asdict(), "encoded": ENCODED} if model.variances else {}
        # Scaled so that every weight's prior has the variance 1.
        self._scales = {
            name: (variances.get(name, 0) / max(block.var(0).sum(), 1e-9)) ** 0.5
            for name, block in blocks.items()
        }
        self._x = np.hstack([block * self._scales[name] for name, block in blocks.items()])
        self._ends = np.cumsum([block.shape[1] for block in blocks.values()])[:-1]

    def fit(self, scale: ScoreScale, marks: Marks) -> Fit:
        rows, points = np.reshape(marks, (-1, 2)).T
        rows, y = rows.astype(int), scale.to_unit(points)
        strays, aside = self._strays(rows, points, scale), np.zeros(len(self.standing), bool)
        aside[rows[strays]] = True
        rows, y = rows[~strays], y[~strays]
        aside[rows] = False

        slope, learnt, held_out = 1.0, np.zeros(self._x.shape[1]), self.standing.copy()
        centre, deviation, level = 0.0, 1.0, self._level(scale, self.standing[rows], y)
        if self.model.variances and len(y):
            slope = level.correlation
            remains = (y - level.mean) / level.spread - slope * self.standing[rows]
            learnt, misses = _ridge(self._x[rows], remains, self.model.variances.noise)
            held_out = slope * self.standing + self._x @ learnt
            held_out[rows] = slope * self.standing[rows] + remains - misses
            centre, deviation = held_out[~aside].mean(), held_out[~aside].std() or 1.0
            held_out = (held_out - centre) / deviation
            level = _within_scale(self._level(scale, held_out[rows], y), held_out[~aside])
            errors = y - np.clip(level.mean + level.spread * held_out[rows], 0, 1)
            level = level._replace(margin=max(level.margin, _margin_of(errors)))

        standing = (slope * self.standing + self._x @ learnt - centre) / deviation
        weights = self._weights(slope / deviation, learnt / deviation)
        severity = level.spread if standing @ np.log1p(self.batch.words) >= 0 else 0.0
        obstacle = _obstacle(y, held_out[rows], self.standing[rows])
        offset = -centre / deviation
        return Fit(weights, offset, standing, held_out, level, severity, strays, obstacle)

    def _level(self, scale: ScoreScale, z: np.ndarray, y: np.ndarray) -> Level:
        prompts, correlation = self.model.prompts, self.model.correlation
        return level_of(prompts, correlation, scale.size - 1, self.batch.log_length, (z, y))

    def _weights(self, slope: float, learnt: np.ndarray) -> dict[str, np.ndarray]:
        """On the batch's own blocks."""
        parts = zip(self._scales.items(), np.split(learnt, self._ends), strict=True)
        weights = {name: scale * own for (name, scale), own in parts}
        weights["table"] += (slope + weights.pop("standing")) * self._on_table
        return weights

    def _strays(self, rows: np.ndarray, points: np.ndarray, scale: ScoreScale) -> np.ndarray:
        """By medians, so that several strays cannot vouch for each other."""
        if not self.model.variances or len(rows) < FEWEST_MARKS:
            return np.zeros(len(rows), bool)
        y, least = scale.to_unit(points), max(LEAST_DEVIATION, LEAST_STEPS / (scale.size - 1))
        gaps = y - max(robust_deviation(y), least) * self.standing[rows]
        usual = max(robust_deviation(gaps), least)
        return np.abs(gaps - np.median(gaps)) > np.where(y == 0, FAR_FOR_ZERO, FAR) * usual


def to_mark(
    standing: np.ndarray, marked: Sequence[int], count: int, doubts: np.ndarray | None = None
) -> list[int]:
    """Up to `count` more rows, each from the tenth of the ranking that has the fewest marks.

    That keeps the marks spread as the class is, which the level needs. A tenth's first is its
    middle. Once there are scores, the next is the one with the most doubt: the closest call.
    """
    tenths = np.array_split(np.argsort(standing, kind="stable"), len(_TENTHS))
    left = [rows[~np.isin(rows, marked)].tolist() for rows in tenths]
    chosen: list[int] = []
    while len(chosen) < count and any(left):
        tenth = min((k for k in _TENTHS if left[k]), key=lambda k: len(tenths[k]) - len(left[k]))
        done = len(tenths[tenth]) - len(rows := left[tenth])
        if done and doubts is not None:
            place = int(doubts[rows].argmax())
        else:  # Steps of the golden ratio, up in one tenth and down in the next, fill it evenly.
            place = int((0.5 + 0.618 * done * (-1) ** tenth) % 1 * len(rows))
        chosen.append(rows.pop(place))
    return chosen


def robust_deviation(values: np.ndarray) -> float:
    return TO_DEVIATION * float(np.median(np.abs(values - np.median(values))))


def _ridge(x: np.ndarray, y: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights; and each row's residual under the weights that the other rows alone give."""
    if len(x) <= x.shape[1]:  # The same, from the smaller of the two matrices.
        inverse = np.linalg.inv(x @ x.T + penalty * np.eye(len(x)))
        return x.T @ (inverse @ y), inverse @ y / np.diag(inverse)
    solved = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T)
    weights, leverages = solved @ y, np.einsum("ij,ji->i", x, solved)
    return weights, (y - x @ weights) / (1 - leverages)


def _within_scale(level: Level, standing: np.ndarray) -> Level:
    """The line whose scores have the level's mean and spread once cut off at the scale's ends."""
    mean, spread = level.mean, level.spread
    for _ in range(6):
        cut = np.clip(mean + spread * standing, 0, 1)
        mean += level.mean - cut.mean()
        spread = level.spread * min(spread / max(cut.std(), 1e-9), MOST_STRETCH)
    return level._replace(mean=mean, spread=spread)


def _margin_of(errors: np.ndarray) -> float:
    """From the marks alone, for a class on which the ranking does worse than on other prompts."""
    if len(errors) < FEWEST_MARKS:
        return 0.0
    return float(special.stdtrit(len(errors) - 1, 0.5 + COVERAGE / 2) * np.mean(errors**2) ** 0.5)


def _obstacle(y: np.ndarray, held_out: np.ndarray, ranking: np.ndarray) -> Obstacle | None:
    if len(y) < FEWEST_MARKS:
        return "too_few_marks"
    if y.min() == y.max():
        return "equal_marks"
    standings = [held_out] if len(y) >= MARKS_TO_OVERRULE else [held_out, ranking]
    return "marks_disagree" if min(np.cov(z, y)[0, 1] for z in standings) <= 1e-9 else None
