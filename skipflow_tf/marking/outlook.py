"""How far a class's predictions are likely to miss, from what was known and the marks so far.

In fractions of the scale, an essay whose held-out prediction is x gets the mark

    y = x̄ + shift + slope (x − x̄) + error        error ~ Normal(0, s²)

A `Prior` says what the scorer knew of the three. Given s, the marks update the line in closed form,
so the posterior is a mixture of lines, one for each s on a grid. There is a second such mixture for
a class that is unlike any that the scorer has seen, which lets a few marks overrule the prior.
"""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
from scipy import special

from skipflow_tf.data.dataset import ScoreScale

MOST_FAR_OFF = 0.05
FAR_SHARE = 0.2  # Of the scale.
FREEDOM = 10  # Of Student's t, since real errors have heavier tails than normal ones.

_ERRORS = np.geomspace(0.005, 0.6, 60)
_NEGLIGIBLE = 1e-3


class Prior(NamedTuple):
    error: float
    error_scatter: float  # Of its logarithm.
    slope: float
    slope_scatter: float
    shift_scatter: float
    unlike: float  # The chance that the class is unlike any before.

    def for_unlike_class(self) -> "Prior":
        return Prior(1.5 * self.error, 0.5, self.slope / 2, 0.4, max(self.shift_scatter, 0.2), 0)


def steps_to_far(scale: ScoreScale) -> int:
    """A mark is far off if it misses by over a step and a fifth of the scale; of two, if at all."""
    steps = scale.size - 1
    return 1 if steps == 1 else max(1, int(FAR_SHARE * steps + 1e-9)) + 1


@dataclasses.dataclass(frozen=True, eq=False)
class Outlook:
    """Its methods take raw predictions as points of the scale, and give a number for each."""

    scale: ScoreScale
    centre: float
    weights: np.ndarray  # [lines]
    lines: np.ndarray  # [lines, 2]: the shift and the slope.
    doubts: np.ndarray  # [lines, 2, 2]: their covariance.
    errors: np.ndarray  # [lines]

    @classmethod
    def of(
        cls, prior: Prior, scale: ScoreScale, centre: float, raw: np.ndarray, marks: np.ndarray
    ) -> "Outlook":
        """`centre` is the class's mean prediction. Each of `raw` was made without its own mark."""
        centre = float(scale.to_unit(centre))
        x = np.stack([np.ones(len(raw)), scale.to_unit(raw) - centre], axis=1)  # [marks, 2]
        y = scale.to_unit(marks) - centre
        # No marker is more exact than the scale.
        errors = _ERRORS[min(_rounding(scale), _ERRORS[-2] ** 2) <= _ERRORS**2]
        parts = [
            _posterior(each, np.log(chance), errors, x, y)
            for each, chance in (
                (prior, 1 - prior.unlike),
                (prior.for_unlike_class(), prior.unlike),
            )
        ]
        evidence, lines, doubts = map(np.concatenate, zip(*parts, strict=True))
        kept = (weights := special.softmax(evidence)) > _NEGLIGIBLE * weights.max()
        own = weights[kept] / weights[kept].sum(), lines[kept], doubts[kept]
        return cls(scale, centre, *own, np.tile(errors, 2)[kept])

    @functools.cached_property
    def error(self) -> float:
        """In points."""
        return float(self.weights @ self.errors) * (self.scale.maximum - self.scale.minimum)

    @property
    def slope(self) -> float:
        return float(self.weights @ self.lines[:, 1])

    def expected(self, raw: np.ndarray) -> np.ndarray:
        return self.scale.from_unit(np.clip(self._marks(raw)[0] @ self.weights, 0, 1))

    def chance(self, raw: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
        """That the mark would be from `lowest` to `highest`, which are ranks."""
        (means, deviations), steps = self._marks(raw), self.scale.size - 1
        below, above = (
            np.where(lowest > 0, lowest - 0.5, -np.inf),
            np.where(highest < steps, highest + 0.5, np.inf),
        )
        low, high = (
            special.stdtr(FREEDOM, (edge[:, None] / steps - means) / deviations)
            for edge in (below, above)
        )
        return (high - low) @ self.weights

    def _marks(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[essays, lines]: the mean of the unrounded mark, and the scale of its t distribution."""
        x = np.stack([np.ones(len(raw)), self.scale.to_unit(raw) - self.centre], axis=1)
        unrounded = np.maximum(self.errors**2 - _rounding(self.scale), self.errors**2 / 4)
        variances = unrounded + np.einsum("ei,lij,ej->el", x, self.doubts, x)
        return self.centre + x @ self.lines.T, np.sqrt(variances * (1 - 2 / FREEDOM))


def _posterior(
    prior: Prior, log_chance: float, errors: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each s: the log of its posterior weight, the line's mean, and the line's covariance."""
    mean = np.array([0, prior.slope])
    precision = np.diag(1 / np.square([prior.shift_scatter, prior.slope_scatter]))
    misses, variances = y - x @ mean, errors[:, None] ** 2
    doubts = np.linalg.inv(precision + x.T @ x / variances[..., None])
    pull = x.T @ misses / variances
    moves = np.einsum("lij,lj->li", doubts, pull)
    squares = misses @ misses / variances[:, 0] - np.sum(pull * moves, axis=1)
    narrowing = np.linalg.slogdet(doubts @ precision)[1]
    log_likelihood = (narrowing - squares) / 2 - len(y) * np.log(errors)
    surprise = np.log(errors / prior.error) / prior.error_scatter
    log_prior = special.log_softmax(-(surprise**2) / 2)
    return log_chance + log_prior + log_likelihood, mean + moves, doubts


def _rounding(scale: ScoreScale) -> float:
    return 1 / (12 * (scale.size - 1) ** 2)
