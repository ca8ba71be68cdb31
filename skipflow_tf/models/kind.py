"""What the rest of the package needs from a kind of model: to train a fold, and to read essays."""

import abc
import dataclasses
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from skipflow_tf.data.dataset import Dataset, Fold, ScoreScale
from skipflow_tf.models.card import Card, EngineName
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.text.reading import Reading

if TYPE_CHECKING:
    from skipflow_tf.models.devices import Placement

MAX_CHARACTERS = 100_000  # About 18,000 words. A longer text is flagged and not scored.


class Readings(NamedTuple):
    """What a model makes of some essays. Only one with guards has more than the first three."""

    raw_score: np.ndarray  # [essays, traits]: the members' mean. NaN if blank or oversized.
    spread: np.ndarray  # [essays, traits]: the standard deviation of the members' raw scores.
    words: np.ndarray  # [essays]: tokens, punctuation included. 0 if blank or oversized.
    filler: np.ndarray | None = None  # [essays]: whether it seems padded.
    penalty: np.ndarray | None = None  # [essays, traits]: the points taken off the raw score.
    word_order: np.ndarray | None = None  # [essays]: whether its words seem shuffled.
    repeated_text: np.ndarray | None = None  # [essays]: whether it repeats itself, though mended.
    # [essays, 2, 2]: for word_order and for filler, the sentences of the mended essay that are the
    # most suspect, as a start and a stop.
    stretches: np.ndarray | None = None
    task_words: np.ndarray | None = None  # [essays]: how many were left out as the task's.


class Reader(Protocol):
    def read(self, texts: Sequence[str]) -> Readings: ...


class Engine(Reader, Protocol):
    """The mean of one or more folds' models, its members, which can be kept as a scorer."""

    def export(self, folder: Path, card: Card) -> None:
        """Writes what `serving.loading` opens."""

    @property
    def guarded(self) -> bool:
        """Whether its readings have a penalty."""

    @property
    def mends(self) -> bool:
        """Whether it reads each essay as `text.mending` leaves it."""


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


Member = TypeVar("Member")  # One fold's model, as it is read back from its folder.
EngineType = TypeVar("EngineType", bound=Reader, covariant=True)
OnEpoch = Callable[[Epoch], None]


@dataclasses.dataclass(frozen=True, eq=False)
class Trained(Generic[EngineType]):
    engine: EngineType
    dev_scores: np.ndarray  # [dev essays, traits]: raw scores.
    train_words: np.ndarray  # The training essays' lengths, as the engine counts them.
    parameters: int
    history: list[Epoch] = dataclasses.field(default_factory=list)
    best_epochs: list[int] = dataclasses.field(default_factory=list)
    coverage: float | None = None
    save: Callable[[Path], None] = lambda folder: None  # Writes what `ScorerKind.load` reads.
    embedding_parameters: int = 0  # The part of `parameters` that is word vectors.
    vocabulary_size: int | None = None  # A network's. The setting of that name is only a limit.


class ModelKind(abc.ABC):
    """Each method imports what it needs, so that one kind never waits for another's libraries."""

    reads_prompt_text = False
    fits_traits_together = False  # If not, `train` is given one trait at a time.

    @abc.abstractmethod
    def train(
        self, config: Config, reading: Reading, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
    ) -> Trained:
        """Learns from the fold's training and dev essays, and writes nothing."""

    def is_light(self, config: Config) -> bool:
        """Whether reading the essays is much of the work, and a fold is fitted to bounded samples.

        Then the folds of a small dataset run on threads, and share one `Reading`.
        """
        return False

    def prepare(self, configs: Sequence[Config], datasets: Sequence[Dataset]) -> None:
        """Fetches and checks what training needs: once, and before any worker starts."""
        return


class ScorerKind(ModelKind, Generic[Member]):
    """A kind that trains an `Engine`, so that its runs leave a scorer besides their predictions."""

    exported_as: EngineName = "saved_model"

    @abc.abstractmethod
    def load(self, folder: Path, config: Config) -> Member:
        """Reads a fold's model from its folder."""

    @abc.abstractmethod
    def join(self, members: Sequence[Member], scales: Sequence[ScoreScale]) -> Engine:
        """An engine that gives the mean of the folds' scores. Each trait has a scale."""


def placement_of(config: Config, hardware: Hardware) -> "Placement | None":
    """Sets up the devices for a model's network. Without one, it trains on this process's CPU."""
    if not config.variant.neural:
        return None
    from skipflow_tf.models.devices import place

    return place(hardware)
