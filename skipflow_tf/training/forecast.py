"""How long training will take, judged before it starts by the amount of text."""

import heapq
from collections.abc import Sequence

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.settings.config import Config

# Rough figures for one core.
_SECONDS_PER_WORD = 4e-6  # For one epoch of a 50-unit LSTM.
_SECONDS_TO_TRACE = 6.0
_LAYER_COST = {None: 0.4, "rnn": 0.5, "gru": 1.0, "lstm": 1.0, "att_lstm": 5.0}
_FEATURE_EPOCHS = 10  # A model on features costs about as much as this many of the LSTM's epochs.


def training_words(dataset: Dataset) -> int:
    """In one fold. The others have about as many."""
    return sum(len(text.split()) for text in dataset.essays.texts_at(dataset.folds[0].train))


def rough_seconds(config: Config, words: int) -> float:
    """For one fold, if it runs all its epochs."""
    epoch, variant = words * _SECONDS_PER_WORD, config.variant
    on_features = _FEATURE_EPOCHS * epoch
    if not variant.neural:
        return on_features
    layers = variant.depth * (1 + variant.bidirectional)
    epoch *= _LAYER_COST[variant.cell] * layers * (config.units / 50) ** 1.3
    network = config.ensemble * (_SECONDS_TO_TRACE + config.epochs * epoch)
    return network + on_features * variant.blended


def side_by_side(seconds: Sequence[float], processes: int) -> float:
    """When the last task ends, if each process takes the next one as soon as it is free."""
    free_at = [0.0] * processes
    for each in seconds:
        heapq.heapreplace(free_at, free_at[0] + each)
    return max(free_at)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
