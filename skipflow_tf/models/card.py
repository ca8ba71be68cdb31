"""What a scorer knows besides its weights: its scale, its limits and its uncertainty."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from skipflow_tf import files, migrate
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.data.tables import TEXT_RULES
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.run_folder import FORMAT_VERSION, read_versioned
from skipflow_tf.text.lengths import without_outliers

MAX_CHARACTERS = 100_000  # About 18,000 words. A longer text is flagged and not scored.
COVERAGE = 0.9
GUARDED_MODELS = ("skipflow_plus", "ridge")  # Those that take penalties off a score.

EXTRAS = "assets.extra"  # Where TensorFlow lets a SavedModel carry other files.
CARD_FILE = f"{EXTRAS}/scorer.json"
CHECKS_FILE = f"{EXTRAS}/advisories.json"
LEARNT_FILE = f"{EXTRAS}/learnt.json"


@dataclasses.dataclass(frozen=True)
class TraitCard:
    """Those of `Card`'s fields in which the traits of one scorer differ."""

    scale: ScoreScale
    margin: float
    most_spread: float | None


@dataclasses.dataclass(frozen=True)
class Card:
    model: str
    engine: Literal["saved_model", "ease"]  # Also the name of the scorer's folder.
    scale: ScoreScale
    synthetic: bool
    fewest_words: int
    most_words: int
    margin: float  # 90% of held-out human scores were within this of the raw score.
    most_spread: float | None  # Between the folds' raw scores. None for a single model.
    # Of a scorer that gives several, in the order of its columns. They replace its own figures.
    traits: dict[str, TraitCard] = dataclasses.field(default_factory=dict, hash=False)
    text_rules: int = TEXT_RULES  # By which it cleans an essay, for as long as it is used.
    # The fingerprints of the essays that it learnt from. None if they are not known.
    learnt: frozenset[str] | None = dataclasses.field(default=None, repr=False)

    def of_trait(self, trait: str) -> "Card":
        return dataclasses.replace(self, **vars(self.traits[trait]), traits={})

    def write(self, folder: Path) -> None:
        card = dataclasses.asdict(dataclasses.replace(self, learnt=None))
        del card["learnt"]
        files.write_json(folder / CARD_FILE, {"format_version": FORMAT_VERSION, **card})
        if self.learnt is not None:
            files.write_json(folder / LEARNT_FILE, sorted(self.learnt))

    @classmethod
    def read(cls, folder: Path) -> "Card":
        has_norms = any((folder / EXTRAS).glob("norms*.json"))
        from_1 = functools.partial(migrate.card_from_1, has_norms=has_norms)
        stored = read_versioned(folder / CARD_FILE, from_1)
        del stored["format_version"]
        try:
            traits = {k: TraitCard(**_with_scale(v)) for k, v in stored.pop("traits", {}).items()}
            card = cls(
                **_with_scale(stored), traits=traits, learnt=_read_learnt(folder / LEARNT_FILE)
            )
            if stored["text_rules"] not in range(TEXT_RULES + 1):
                raise SkipFlowError("this release does not know its text_rules.")
            for each in (card, *map(card.of_trait, traits)):
                float(each.fewest_words + each.most_words + each.margin + (each.most_spread or 0))
        except (AttributeError, KeyError, TypeError, SkipFlowError) as error:
            raise SkipFlowError(f"{folder / CARD_FILE}: is damaged: {error}") from error
        return card


def named_for(trait: str, outputs: Mapping[str, Any]) -> dict[str, Any]:
    """One trait's part of a signature. Its own numbers go by their columns' names: `style_low`."""
    own = ("score", "raw_score", "low", "high", "spread", "penalty")
    return {f"{trait}_{name}" if name in own else name: x for name, x in outputs.items()}


def _read_learnt(path: Path) -> frozenset[str] | None:
    return frozenset(files.read_json(path)) if path.exists() else None


def _with_scale(stored: dict[str, Any]) -> dict[str, Any]:
    return {**stored, "scale": ScoreScale(**stored["scale"])}


def length_limits(words: np.ndarray) -> tuple[int, int]:
    """The fewest and the most words of an ordinary essay, from the training essays' counts."""
    words = without_outliers(words)
    return int(np.percentile(words, 0.5, method="lower")), int(1.5 * np.percentile(words, 99))


def margin_of(human: np.ndarray, raw: np.ndarray) -> float:
    """The split-conformal quantile of the absolute residuals of held-out essays."""
    residuals = np.sort(np.abs(human - raw)[~np.isnan(raw)])
    rank = min(math.ceil(COVERAGE * (len(residuals) + 1)), len(residuals))
    return float(residuals[rank - 1])
