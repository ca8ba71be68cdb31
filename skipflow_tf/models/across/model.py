"""What carries over from prompt to prompt: how to rank a batch, and how scales tend to be used."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across.batch import FEATURES, Batch, Yardstick
from skipflow_tf.models.across.level import Level, Prompt, level_of
from skipflow_tf.models.plus.engine import PlusEngine

ANCHORS = 10
PENALTY = 0.003  # However many essays there are, the next prompt will differ from theirs.
PRIOR_ESSAYS = 3.0  # Adds to the penalty where the essays are few.
HALF_WEIGHT_ESSAYS = 100  # A prompt with this many counts half as much as a very large one.

Anchors = Mapping[int, float]  # An essay's position in the batch -> its human score.


class Lesson(NamedTuple):
    """All that training needs from one prompt. x is a row of its table, y a standardised score."""

    xx: np.ndarray  # The mean of x xᵀ.
    xy: np.ndarray  # The mean of x y.
    essays: int
    prompt: Prompt

    @classmethod
    def of(cls, batch: Batch, scores: np.ndarray, scale: ScoreScale) -> "Lesson":
        kept = batch.places >= 0
        x, y = batch.table[batch.places[kept]], scale.to_unit(scores[kept])
        if y.min() == y.max():
            raise SkipFlowError("Every essay has the same score, so there is nothing to learn.")
        prompt = Prompt(y.mean(), y.std(), np.log(scale.size - 1), batch.log_length)
        x, y = x - x.mean(axis=0), (y - y.mean()) / y.std()
        return cls(x.T @ x / len(y), x.T @ y / len(y), len(y), prompt)

    def correlation(self, weights: np.ndarray) -> float:
        return float(weights @ self.xy / max(weights @ self.xx @ weights, 1e-12) ** 0.5)


@dataclasses.dataclass(frozen=True, eq=False)
class AcrossModel:
    weights: np.ndarray  # [FEATURES]
    correlation: float  # With the scores of each training prompt, when that one is held out.
    prompts: Sequence[Prompt]

    @classmethod
    def fit(cls, lessons: Sequence[Lesson]) -> "AcrossModel":
        held_out = [
            lesson.correlation(_ridge([*lessons[:k], *lessons[k + 1 :]] or lessons))
            for k, lesson in enumerate(lessons)
        ]
        return cls(_ridge(lessons), float(np.mean(held_out)), [each.prompt for each in lessons])

    def standing(self, batch: Batch) -> np.ndarray:
        """How many deviations each of the batch's rows stands above its mean."""
        return batch.table @ batch.scaled(self.weights)

    def pick_anchors(self, batch: Batch, count: int = ANCHORS) -> list[int]:
        """The essay in the middle of each of `count` equal parts of the ranking, weakest first."""
        if count not in range(1, len(batch.table) + 1):
            raise SkipFlowError(
                f"--pick_anchors must be from 1 to {len(batch.table):,}, the number of different "
                f"essays, not {count}."
            )
        ranked = np.argsort(self.standing(batch), kind="stable")
        middles = ranked[((np.arange(count) + 0.5) * len(ranked) / count).astype(int)]
        rows, first_essays = np.unique(batch.places, return_index=True)
        return first_essays[np.searchsorted(rows, middles)].tolist()

    def level(self, batch: Batch, scale: ScoreScale, anchors: Anchors) -> Level:
        z = self.standing(batch)[batch.places[list(anchors)]]
        y = scale.to_unit(list(anchors.values()))
        return level_of(self.prompts, self.correlation, scale.size - 1, batch.log_length, (z, y))

    def raw_scores(self, batch: Batch, scale: ScoreScale, level: Level) -> np.ndarray:
        """What `engine` gives for the batch's own essays, without reading them again."""
        fractions = np.minimum(level.mean + level.spread * self.standing(batch), 1)
        fractions = np.maximum(fractions - batch.penalties(self._deviation(batch, level)), 0)
        return batch.of_essays(scale.from_unit(fractions))

    def engine(
        self, batch: Batch, yardstick: Yardstick, scale: ScoreScale, level: Level
    ) -> PlusEngine:
        weights = level.spread * batch.scaled(self.weights)
        blend = yardstick.blend(weights, level.mean, batch.ramps(self._deviation(batch, level)))
        return PlusEngine([blend], [scale])

    def _deviation(self, batch: Batch, level: Level) -> float:
        """The unit of the penalties. There are none if low scores are the better ones."""
        return level.spread if self.standing(batch) @ np.log1p(batch.words) >= 0 else 0.0

    def to_json(self) -> dict[str, Any]:
        prompts = [prompt._asdict() for prompt in self.prompts]
        return {
            "weights": self.weights.tolist(),
            "correlation": self.correlation,
            "prompts": prompts,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "AcrossModel":
        """Raises KeyError, TypeError or ValueError if it is damaged."""
        weights = np.array(stored["weights"], float).reshape(FEATURES)
        prompts = [Prompt(*(float(each[n]) for n in Prompt._fields)) for each in stored["prompts"]]
        numbers = [*weights, *np.ravel(prompts), correlation := float(stored["correlation"])]
        if not np.isfinite(numbers).all() or min(each.deviation for each in prompts) <= 0:
            raise ValueError("a number is out of range")
        return cls(weights, correlation, prompts)


def _ridge(lessons: Sequence[Lesson]) -> np.ndarray:
    essays = np.array([lesson.essays for lesson in lessons])
    shares = essays / (essays + HALF_WEIGHT_ESSAYS)
    xx = np.average([lesson.xx for lesson in lessons], axis=0, weights=shares)
    xy = np.average([lesson.xy for lesson in lessons], axis=0, weights=shares)
    return np.linalg.solve(xx + (PENALTY + PRIOR_ESSAYS / essays.sum()) * np.eye(len(xy)), xy)
