"""What training a fold gives, whatever the kind of model."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np

from skipflow_tf.serving.engine import TrainedEngine
from skipflow_tf.training.history import Epoch


@dataclasses.dataclass(frozen=True, eq=False)
class Trained:
    engine: TrainedEngine
    dev_scores: np.ndarray  # Raw scores of the dev essays.
    train_words: np.ndarray  # The training essays' lengths, as the engine counts them.
    parameters: int
    history: list[Epoch] = dataclasses.field(default_factory=list)
    best_epochs: list[int] = dataclasses.field(default_factory=list)
    coverage: float | None = None
    save: Callable[[Path], None] = lambda folder: None  # Files besides the exported scorer.
