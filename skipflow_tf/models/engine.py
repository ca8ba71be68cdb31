"""What a scorer needs from a model of any kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from skipflow_tf.models.card import Card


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
