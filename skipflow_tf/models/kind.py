"""What the rest of the package needs from a kind of model, and what training a fold gives."""

import abc
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

import numpy as np

from skipflow_tf.config import Config, Hardware
from skipflow_tf.data.essays import Dataset, Fold
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.models.engine import TrainedEngine
from skipflow_tf.models.history import Epoch

if TYPE_CHECKING:
    from skipflow_tf.models.neural.strategies import Placement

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
        from skipflow_tf.models.neural.engine import SavedEngine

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
