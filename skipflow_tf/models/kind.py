"""What the rest of the package needs from a kind of model, and what training a fold gives."""

import abc
import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from skipflow_tf.data.dataset import Dataset, Fold, ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import TEXT_RULES
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.storage import files, migrate
from skipflow_tf.storage.run_folder import FORMAT_VERSION, read_versioned
from skipflow_tf.text.vocabulary import without_outliers

if TYPE_CHECKING:
    from skipflow_tf.models.network.devices import Placement

# What training reports after each epoch.


@dataclasses.dataclass(frozen=True)
class Epoch:
    epoch: int  # Counted from 1.
    seconds: float  # Training and the dev pass.
    loss: float
    dev_qwk: float
    dev_loss: float
    seed: int  # Tells an ensemble's members apart.

    @property
    def merit(self) -> tuple[float, float]:
        """Early on, every rounded score can be the same; the dev loss breaks such ties."""
        return -1.0 if math.isnan(self.dev_qwk) else self.dev_qwk, -self.dev_loss


# What a scorer knows besides its weights: its scale, its limits and its uncertainty.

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


# What a scorer needs from a model of any kind.


class Readings(NamedTuple):
    """One value for each essay."""

    raw_score: np.ndarray  # The members' mean. NaN for a blank or oversized essay.
    spread: np.ndarray  # The standard deviation of the members' raw scores.
    words: np.ndarray  # Tokens, punctuation included. 0 for a blank or oversized essay.
    filler: np.ndarray | None = None  # Whether it seems padded. Only skipflow_plus can tell.
    penalty: np.ndarray | None = None  # The points that guards took off the raw score.


class Engine(Protocol):
    def read(self, texts: Sequence[str]) -> Readings: ...


class TrainedEngine(Engine, Protocol):
    def export(self, folder: Path, card: Card) -> None: ...


def mends(engine: Engine) -> bool:
    """Whether it reads each essay as `text.mending` leaves it. One that does says so."""
    return bool(getattr(engine, "mends", False))


Member = TypeVar("Member")  # One fold's model, as it is read back from its folder.
EngineType = TypeVar("EngineType", bound=TrainedEngine, covariant=True)
OnEpoch = Callable[[Epoch], None]


@dataclasses.dataclass(frozen=True, eq=False)
class Trained(Generic[EngineType]):
    engine: EngineType
    dev_scores: np.ndarray  # Raw scores of the dev essays: [essays], or [essays, traits].
    train_words: np.ndarray  # The training essays' lengths, as the engine counts them.
    parameters: int
    history: list[Epoch] = dataclasses.field(default_factory=list)
    best_epochs: list[int] = dataclasses.field(default_factory=list)
    coverage: float | None = None
    save: Callable[[Path], None] = lambda folder: None  # Writes what `ModelKind.load` reads.
    embedding_parameters: int = 0  # The part of `parameters` that is word vectors.


class ModelKind(abc.ABC, Generic[Member]):
    """Each method imports what it needs, so that one kind never waits for another's libraries."""

    exported_as: Literal["saved_model", "ease"] = "saved_model"
    reads_prompt_text = False
    fits_traits_together = False  # Whether `train` takes a `JointDataset`.

    def place(self, hardware: Hardware) -> "Placement | None":
        """Sets up the devices, if it trains on any but this process's CPU."""
        return None

    def most_epochs(self, config: Config) -> int:
        """How many steps a fold has on the progress bar."""
        return 1

    def prepare(self, configs: Sequence[Config], datasets: Sequence[Dataset]) -> None:
        """Fetches and checks what training needs: once, and before any worker starts."""
        return

    def open_exported(self, folder: Path) -> TrainedEngine:
        from skipflow_tf.models.network.engine import SavedEngine

        return SavedEngine(folder)

    @abc.abstractmethod
    def train(
        self, config: Config, dataset: Dataset, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
    ) -> Trained[TrainedEngine]:
        """Learns from the fold's training and dev essays, and writes nothing."""

    @abc.abstractmethod
    def load(self, folder: Path, config: Config) -> Member:
        """Reads a fold's model from its folder."""

    @abc.abstractmethod
    def join(self, members: Sequence[Member], scale: ScoreScale) -> TrainedEngine:
        """An engine that gives the mean of the folds' scores."""
