"""What a scorer knows besides its weights: its scales, its limits and its uncertainty."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import TEXT_RULES
from skipflow_tf.readers.sheet import column_name
from skipflow_tf.storage import files, migrate
from skipflow_tf.storage.run_folder import FORMAT_VERSION, read_versioned
from skipflow_tf.text.vocabulary import without_outliers

COVERAGE = 0.9
NEAR_ESSAYS = 50  # The fewest that set one score's margin. Chosen on ASAP's fold 0.
MOST_MARGINS = 101

EXTRAS = "assets.extra"  # Where TensorFlow lets a SavedModel carry other files.
CARD_FILE = f"{EXTRAS}/scorer.json"
LEARNT_FILE = f"{EXTRAS}/learnt.json"

BY_TRAIT = ("raw_score", "spread", "penalty")  # The readings that are [essays, traits].

EngineName = Literal["saved_model", "ease"]  # Also the name of the scorer's folder.
Outputs = dict[str, Any]  # Arrays or tensors, by name.


@dataclasses.dataclass(frozen=True)
class TraitCard:
    name: str | None  # None if it is the scorer's only one.
    scale: ScoreScale
    margin: float  # COVERAGE of the held-out human scores were within this of the raw score.
    most_spread: float | None  # Between the folds' raw scores. None for a single model.
    # The same as `margin`, for scores that are evenly spaced from the bottom to the top.
    margins: Sequence[float] = ()


@dataclasses.dataclass(frozen=True)
class Card:
    model: str
    engine: EngineName
    traits: tuple[TraitCard, ...]  # In the order of the engine's columns.
    synthetic: bool
    fewest_words: int
    most_words: int
    guarded: bool = False  # As its engine is.
    mends: bool = False  # Likewise.
    task: Sequence[str] = ()  # The texts of the `Task` that its engine leaves out.
    shared_answers: Sequence[str] = ()  # And its `answers`.
    text_rules: int = TEXT_RULES  # By which it cleans an essay, for as long as it is used.
    # The fingerprints of the essays that it learnt from. None if they are not known.
    learnt: frozenset[str] | None = dataclasses.field(default=None, repr=False)

    def only(self, column: int) -> "Card":
        """For a scorer that gives just that trait."""
        trait = dataclasses.replace(self.traits[column], name=None)
        return dataclasses.replace(self, traits=(trait,))

    def signature(
        self, readings: Mapping[str, Any], judged: Callable[[Any, TraitCard], Outputs]
    ) -> Outputs:
        """A SavedModel's outputs: each trait's readings, and their raw scores `judged`.

        A single score has plain names, and no axis for traits. With several, each one's numbers
        are named like `style_low`, and the readings are there whole too.
        """
        outputs = {}
        for column, trait in enumerate(self.traits):
            own = {name: x[:, column] if name in BY_TRAIT else x for name, x in readings.items()}
            for name, values in (own | judged(own["raw_score"], trait)).items():
                is_number = name in (*BY_TRAIT, "score", "low", "high")
                outputs[column_name(trait.name, name) if is_number else name] = values
        return outputs | dict(readings) if len(self.traits) > 1 else outputs

    def write(self, folder: Path) -> None:
        card = dataclasses.asdict(dataclasses.replace(self, learnt=None))
        del card["learnt"]
        files.write_json(folder / CARD_FILE, {"format_version": FORMAT_VERSION, **card})
        if self.learnt is not None:
            files.write_json(folder / LEARNT_FILE, sorted(self.learnt))

    @classmethod
    def read(cls, folder: Path) -> "Card":
        extras = [path.name for path in (folder / EXTRAS).glob("*")]
        from_1 = functools.partial(migrate.card_from_1, files_beside=extras)
        stored = read_versioned(folder / CARD_FILE, from_1)
        del stored["format_version"]
        try:
            if (folder / LEARNT_FILE).exists():
                stored["learnt"] = frozenset(files.read_json(folder / LEARNT_FILE))
            traits = [each | {"scale": ScoreScale(**each["scale"])} for each in stored["traits"]]
            stored["traits"] = tuple(TraitCard(**each) for each in traits)
            card = cls(**stored)
            if stored["text_rules"] not in range(TEXT_RULES + 1):
                raise SkipFlowError("this release does not know its text_rules.")
            if not card.traits:
                raise SkipFlowError("it has no traits.")
            for trait in card.traits:  # So that damage shows now, and not halfway through a batch.
                float(card.fewest_words + card.most_words + trait.margin + (trait.most_spread or 0))
                judge(np.zeros(1), trait)
        except (AttributeError, KeyError, TypeError, ValueError, SkipFlowError) as error:
            raise SkipFlowError(f"{folder / CARD_FILE}: is damaged: {error}") from error
        return card


def judge(raw_score: Any, trait: TraitCard, margins: Any = None, xp: Any = np) -> Outputs:
    """The nearest point of the scale, and an interval.

    In a graph, `xp` is TensorFlow's NumPy, and the trait's `margins` are a tensor.
    """
    margins = np.array(trait.margins or [trait.margin], float) if margins is None else margins
    scale, raw, top = trait.scale, xp.asarray(raw_score, "float64"), trait.scale.size - 1
    steps = xp.where(xp.isnan(raw), 0.0, (raw - scale.minimum) / scale.step)
    nearest, last = xp.around(steps), xp.sum(xp.ones_like(margins)) - 1
    place = xp.around(xp.clip(nearest, 0, top) * (last / top))
    margin = xp.take(margins, xp.asarray(place, "int32"), axis=0) / scale.step

    def point(rank: Any) -> Any:
        points = xp.around(scale.minimum + scale.step * xp.clip(rank, 0, top), 10)
        return xp.where(xp.isnan(raw), raw, points)

    return {
        "score": point(nearest),
        "raw_score": raw,
        # The points of the scale within the margin, and always the score itself.
        "low": point(xp.minimum(nearest, xp.ceil(steps - margin))),
        "high": point(xp.maximum(nearest, xp.floor(steps + margin))),
    }


def judge_length(words: Any, oversized: Any, fewest_words: Any, most_words: Any) -> Outputs:
    """The advisories that follow from an essay's length, for arrays or tensors."""
    return {
        "blank": (words == 0) & ~oversized,
        "too_short": (words > 0) & (words < fewest_words),
        "too_long": oversized | (words > most_words),
    }


def length_limits(words: np.ndarray) -> tuple[int, int]:
    """The fewest and the most words of an ordinary essay, from the training essays' counts."""
    words = without_outliers(words)
    return int(np.percentile(words, 0.5, method="lower")), int(1.5 * np.percentile(words, 99))


def margin_of(human: np.ndarray, raw: np.ndarray) -> float:
    """The split-conformal quantile of the absolute residuals, of essays that have both scores."""
    residuals = np.abs(human - raw)
    residuals = np.sort(residuals[~np.isnan(residuals)])
    rank = min(math.ceil(COVERAGE * (len(residuals) + 1)), len(residuals))
    return float(residuals[rank - 1])


def margins_of(human: np.ndarray, raw: np.ndarray, scale: ScoreScale) -> list[float]:
    """For each score, from the essays that were given it, or else from the nearest ones.

    Errors are larger at some scores than at others, above all where most essays have one score.
    None is below the margin of all the essays, as a few may have small errors by chance.
    """
    known = ~np.isnan(human - raw)
    human, raw, margins = human[known], raw[known], []
    for point in np.linspace(scale.minimum, scale.maximum, min(scale.size, MOST_MARGINS)):
        distances = np.abs(raw.clip(scale.minimum, scale.maximum) - point)
        near = distances <= max(np.sort(distances)[:NEAR_ESSAYS][-1], scale.step / 2)
        margins.append(margin_of(human[near], raw[near]))
    return np.maximum(margins, margin_of(human, raw)).tolist()
