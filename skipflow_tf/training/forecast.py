"""How long training will take, judged before it starts by the amount of text."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.settings.config import NO_ENCODER, Config

# Rough figures for one core.
_SECONDS_PER_WORD = 4e-6  # For one epoch of a 50-unit LSTM.
_SECONDS_TO_TRACE = 6.0
_LAYER_COST = {None: 0.4, "rnn": 0.5, "gru": 1.0, "lstm": 1.0, "att_lstm": 5.0}
_FEATURE_EPOCHS = 10  # A model on features costs about as much as this many of the LSTM's epochs.
_SECONDS_TO_START_CUDA = 3.0
# cuDNN spends its time between small kernels, so a layer's width and kind hardly matter, and a
# batch costs as much as its longest essay. These are shares of the core's time for a word.
_ON_GPU_ALONE, _ON_GPU_FOR_EACH_JOB = 0.27, 0.11
JOBS_A_GPU = 3  # Two fill it while the third is tracing or scoring. More would idle on their cores.
MOST_FOLDS_A_GPU = 5  # In a run, which has no other work for the cores.


class Words(NamedTuple):
    """In the training essays of one fold. The others have about as many."""

    real: float
    padded: float  # If each is as long as the longest of a batch.

    @classmethod
    def of(cls, dataset: Dataset) -> "Words":
        lengths = [len(text.split()) for text in dataset.essays.texts_at(dataset.folds[0].train)]
        return cls(sum(lengths), len(lengths) * float(np.quantile(lengths, 0.97)))


def needs_gpu(config: Config) -> bool:
    """Whether it has a pretrained encoder or a user's, which may be of any size."""
    return config.encoder != NO_ENCODER or config.variant.encoder is not None


def suits_gpu(config: Config) -> bool:
    """ATT-LSTM has no cuDNN kernel, and cuDNN stops to tune a convolution for each new width."""
    variant = config.variant
    return needs_gpu(config) or (variant.cell in ("rnn", "gru", "lstm") and not variant.convolution)


def rough_seconds(config: Config, words: Words, sharing_gpu: int = 0) -> float:
    """For one fold, if it runs all its epochs: on a core, or as one of so many jobs on a GPU."""
    epoch, variant = words.real * _SECONDS_PER_WORD, config.variant
    on_features = _FEATURE_EPOCHS * epoch
    if not variant.neural:
        return on_features
    layers = variant.depth * (1 + variant.bidirectional)
    epoch *= _LAYER_COST[variant.cell] * layers * (config.units / 50) ** 1.3
    if sharing_gpu and suits_gpu(config):
        share = max(_ON_GPU_ALONE, _ON_GPU_FOR_EACH_JOB * sharing_gpu)
        epoch = share * words.padded * _SECONDS_PER_WORD * layers
    network = config.ensemble * (_SECONDS_TO_TRACE + config.epochs * epoch)
    return network + on_features * variant.blended + _SECONDS_TO_START_CUDA * bool(sharing_gpu)


def seconds_of(folds: Sequence[tuple[Config, Dataset]], processes: int, on_gpu: bool) -> float:
    words = {dataset: Words.of(dataset) for dataset in {dataset for _, dataset in folds}}
    each = [rough_seconds(config, words[dataset], processes * on_gpu) for config, dataset in folds]
    return side_by_side(each, processes)


def cores_beat_gpus(folds: Sequence[tuple[Config, Dataset]], cores: int, gpus: int) -> bool:
    """Several GPUs mirror one fold at a time, which takes as long as on one of them."""
    config = folds[0][0]
    if needs_gpu(config) or not suits_gpu(config):
        return not needs_gpu(config)
    sharing = min(cores, MOST_FOLDS_A_GPU) if gpus == 1 else 1
    return seconds_of(folds, cores, on_gpu=False) < seconds_of(folds, sharing, on_gpu=True)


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
