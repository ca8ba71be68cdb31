"""What a scorer knows besides its weights: its scale, its limits and its uncertainty."""

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from skipflow_tf import files
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.run_folder import FORMAT_VERSION, read_versioned
from skipflow_tf.text.lengths import without_outliers

MAX_CHARACTERS = 100_000  # About 18,000 words. A longer text is flagged and not scored.
COVERAGE = 0.9
GUARDED_MODELS = ("skipflow_plus", "ridge")  # Those that take penalties off a score.

EXTRAS = "assets.extra"  # Where TensorFlow lets a SavedModel carry other files.
CARD_FILE = f"{EXTRAS}/scorer.json"
CHECKS_FILE = f"{EXTRAS}/advisories.json"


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

    def of_trait(self, trait: str) -> "Card":
        return dataclasses.replace(self, **vars(self.traits[trait]), traits={})

    def write(self, folder: Path) -> None:
        card = {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}
        if not self.traits:
            del card["traits"]
        files.write_json(folder / CARD_FILE, card)

    @classmethod
    def read(cls, folder: Path) -> "Card":
        stored = read_versioned(folder / CARD_FILE)
        del stored["format_version"]
        try:
            traits = {k: TraitCard(**_with_scale(v)) for k, v in stored.pop("traits", {}).items()}
            card = cls(**_with_scale(stored), traits=traits)
            for each in (card, *map(card.of_trait, traits)):
                float(each.fewest_words + each.most_words + each.margin + (each.most_spread or 0))
        except (AttributeError, KeyError, TypeError, SkipFlowError) as error:
            raise SkipFlowError(f"{folder / CARD_FILE}: is damaged: {error}") from error
        return card


def named_for(trait: str, outputs: Mapping[str, Any]) -> dict[str, Any]:
    """One trait's part of a signature. Its own numbers go by their columns' names: `style_low`."""
    own = ("score", "raw_score", "low", "high", "spread", "penalty")
    return {f"{trait}_{name}" if name in own else name: x for name, x in outputs.items()}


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
