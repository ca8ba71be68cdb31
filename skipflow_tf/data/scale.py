"""The scale that essays are scored on."""

import dataclasses
import math

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.errors import SkipFlowError


@dataclasses.dataclass(frozen=True)
class ScoreScale:
    """Evenly spaced scores. With ordered `labels`, the scores are their ranks 0, 1, 2, ..."""

    minimum: float
    maximum: float
    step: float = 1.0
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", tuple(self.labels))  # JSON gives a list.
        steps = (self.maximum - self.minimum) / self.step if self.step > 0 else math.nan
        if not (math.isfinite(steps) and round(steps) >= 1 and abs(steps - round(steps)) < 1e-6):
            raise SkipFlowError(
                f"A scale cannot go from {self.minimum:g} up to {self.maximum:g} "
                f"in steps of {self.step:g}."
            )

    @property
    def size(self) -> int:
        return round((self.maximum - self.minimum) / self.step) + 1

    @property
    def points(self) -> np.ndarray:
        # Rounding makes the third step of 0.1 read 0.3.
        return np.round(self.minimum + self.step * np.arange(self.size, dtype=float), 10)

    def to_unit(self, scores: ArrayLike) -> np.ndarray:
        return (np.asarray(scores, float) - self.minimum) / (self.maximum - self.minimum)

    def from_unit(self, fractions: ArrayLike) -> np.ndarray:
        return self.minimum + np.asarray(fractions, float) * (self.maximum - self.minimum)

    def ranks(self, scores: ArrayLike) -> np.ndarray:
        """The index of each score's nearest point; halves go to the even index."""
        steps = (np.asarray(scores, float) - self.minimum) / self.step
        return np.clip(np.rint(steps), 0, self.size - 1).astype(int)

    def nearest(self, scores: ArrayLike) -> np.ndarray:
        """Each score's nearest point. A missing score stays missing."""
        scores = np.asarray(scores, float)
        return np.where(np.isnan(scores), np.nan, self.points[self.ranks(np.nan_to_num(scores))])

    def labels_of(self, scores: np.ndarray) -> list[str | None]:
        """Each score's label, or None where the score is missing."""
        return [None if np.isnan(score) else self.labels[self.ranks(score)] for score in scores]

    def __str__(self) -> str:
        if self.labels:
            return " < ".join(self.labels)
        steps = "" if self.step == 1 else f" in steps of {self.step:g}"
        return f"{self.minimum:g} to {self.maximum:g}{steps}"
