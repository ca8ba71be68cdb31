"""What carries over from prompt to prompt: how to rank a batch, and how scales tend to be used."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import FEATURES
from skipflow_tf.models.across.level import Prompt

if TYPE_CHECKING:  # It imports TensorFlow, which a model does not need until it meets a batch.
    from skipflow_tf.models.across.batch import Batch

PENALTY = 0.003  # However many essays there are, the next prompt will differ from theirs.
PRIOR_ESSAYS = 3.0  # Adds to the penalty where the essays are few.
HALF_WEIGHT_ESSAYS = 100  # A prompt with this many counts half as much as a very large one.


class Variances(NamedTuple):
    """How much of a new prompt's variance in scores each block may explain, beyond the ranking."""

    standing: float = 0.01
    table: float = 0.01
    surface: float = 0.05
    themes: float = 0.07
    noise: float = 0.3


class Lesson(NamedTuple):
    """All that training needs from one prompt. x is a row of its table, y a standardised score."""

    xx: np.ndarray  # The mean of x xᵀ.
    xy: np.ndarray  # The mean of x y.
    essays: int
    prompt: Prompt

    @classmethod
    def of(cls, batch: "Batch", scores: np.ndarray, scale: ScoreScale) -> "Lesson":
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
    variances: Variances | None  # None if marks are to set only the level and the spread.

    @classmethod
    def fit(cls, lessons: Sequence[Lesson]) -> "AcrossModel":
        held_out = [
            lesson.correlation(_ridge([*lessons[:k], *lessons[k + 1 :]] or lessons))
            for k, lesson in enumerate(lessons)
        ]
        prompts = [lesson.prompt for lesson in lessons]
        return cls(_ridge(lessons), float(np.mean(held_out)), prompts, Variances())

    def standing(self, batch: "Batch") -> np.ndarray:
        """How many deviations each of the batch's rows stands above its mean."""
        return batch.table @ batch.scaled(self.weights)

    def to_json(self) -> dict[str, Any]:
        return {
            "weights": self.weights.tolist(),
            "correlation": self.correlation,
            "prompts": [prompt._asdict() for prompt in self.prompts],
            "variances": self.variances and self.variances._asdict(),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "AcrossModel":
        """Raises KeyError, TypeError or ValueError if it is damaged."""
        weights = np.array(stored["weights"], float).reshape(FEATURES)
        prompts = [Prompt(*(float(each[n]) for n in Prompt._fields)) for each in stored["prompts"]]
        variances = stored["variances"] and Variances(**stored["variances"])
        positive = [*(prompt.deviation for prompt in prompts), *(variances or ())]
        correlation = float(stored["correlation"])
        numbers = [*weights, *np.ravel(prompts), correlation, *positive]
        if not (prompts and np.isfinite(numbers).all() and min(positive) > 0):
            raise ValueError("a number is out of range")
        return cls(weights, correlation, prompts, variances)


def _ridge(lessons: Sequence[Lesson]) -> np.ndarray:
    essays = np.array([lesson.essays for lesson in lessons])
    shares = essays / (essays + HALF_WEIGHT_ESSAYS)
    xx = np.average([lesson.xx for lesson in lessons], axis=0, weights=shares)
    xy = np.average([lesson.xy for lesson in lessons], axis=0, weights=shares)
    return np.linalg.solve(xx + (PENALTY + PRIOR_ESSAYS / essays.sum()) * np.eye(len(xy)), xy)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class StoredModel:
    """A model, with what its folder says of it."""

    model: AcrossModel
    synthetic: bool
    prompt_name: str | None  # The column that named the training essays' prompts.
    text_rules: int
    checksum: str
    is_built_in: bool = False  # That one knows only English.
