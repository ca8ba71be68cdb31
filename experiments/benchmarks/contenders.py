"""The same model and batches, in each implementation. Each runs in a process of its own."""

import dataclasses
import math
import resource
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.training.workers import worker_pool

OURS, STOCK = "skipflow_tf", "Stock Keras, padded to L"
BARE = "A bare Keras LSTM, padded to L"
TORCH_PADDED, TORCH_PACKED = "PyTorch, padded to the batch's longest", "PyTorch, packed"


def config_of(model: str = Config.model, **settings: Any) -> Config:
    """The defaults, but for the word vectors, whose values take no time."""
    return Config.create(model, embeddings="random", embedding_scale=1.0, **settings)


def in_new_process(function: Callable, *arguments: Any, gpu: str | None = None) -> Any:
    """Thread counts are fixed once in a process, and its peak memory never falls."""
    with worker_pool(1, gpu=gpu) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes(usage: resource.struct_rusage | None = None) -> float:
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def set_up(contender: str, threads: int, config: Config, dataset: Dataset, fold: int = 0) -> tuple:
    """The task, with its batches padded as the contender takes them; its words; the devices."""
    from skipflow_tf.models.devices import place
    from skipflow_tf.models.network.fold import prepare

    placement = place(Hardware("single", None, "keras" if contender == STOCK else "auto", threads))
    task, vocabulary, _ = prepare(config, dataset.essays, dataset.folds[fold])
    if contender == STOCK:
        width = max(map(len, task.train.tokens))
        train, dev = (dataclasses.replace(part, min_width=width) for part in (task.train, task.dev))
        task = dataclasses.replace(task, train=train, dev=dev)
    return task, vocabulary, placement


_loaded: dict[str, Any] = {}  # In a worker, from one `time_epoch` to the next.


def _load_model(contender: str, threads: int, model: str, dataset: Dataset) -> None:
    config = config_of(model)
    task, _, placement = set_up(contender, threads, config, dataset)
    batches = list(task.train.shuffled(config.batch_size, np.random.default_rng(0)))
    step: Callable[[np.ndarray, np.ndarray], float]
    if contender in (OURS, STOCK):
        from skipflow_tf.models.network.step import Trainer

        network = task.new_model(config, placement.path)
        step = Trainer(network, config, len(batches), placement.strategy).step
    else:
        from benchmarks.pytorch import training_step

        step = training_step(config, task, contender == TORCH_PACKED, threads)
    step(*batches[0])  # Tracing is not timed.
    _loaded.update(what=(contender, model), step=step, batches=batches, essays=len(task.train))


def time_epoch(
    contender: str, threads: int, model: str, dataset: Dataset, steps: int | None
) -> float:
    """The seconds of an epoch's steps, or as scaled up from the first `steps` of them."""
    if _loaded.get("what") != (contender, model):
        _load_model(contender, threads, model, dataset)
    batches, started = _loaded["batches"][:steps], time.perf_counter()
    losses = [_loaded["step"](*batch) for batch in batches]
    seconds = time.perf_counter() - started
    assert all(map(math.isfinite, losses))
    return seconds * _loaded["essays"] / sum(len(targets) for _, targets in batches)


def time_whole_epoch(contender: str, threads: int, model: str, dataset: Dataset, _: None) -> float:
    """The seconds of an epoch and its dev pass."""
    if "epochs" not in _loaded:
        from skipflow_tf.models.network.fit import train_epochs

        config = config_of(model)
        task, _vocabulary, placement = set_up(
            STOCK if contender == BARE else contender, threads, config, dataset
        )
        own = contender == OURS
        _loaded["epochs"] = train_epochs(config, task, placement) if own else _bare(config, task)
        next(_loaded["epochs"])  # Tracing is not timed.
    started = time.perf_counter()
    next(_loaded["epochs"])
    return time.perf_counter() - started


def _bare(config: Config, task: Any) -> Iterator[object]:
    """The epochs of what a user would write first: no pairs, no hidden layer and no dropout."""
    from skipflow_tf.backend import keras

    layers = [
        keras.layers.Embedding(*task.embeddings.shape),
        keras.layers.LSTM(config.units, return_sequences=True),
        keras.layers.GlobalAveragePooling1D(),
        keras.layers.Dense(1, "sigmoid"),
    ]
    (model := keras.Sequential(layers)).compile("adam", "mse")
    train, dev = ((x.padded(np.arange(len(x))), x.targets) for x in (task.train, task.dev))
    while True:
        yield model.fit(*train, config.batch_size, validation_data=dev, verbose=0)


def train_fold(contender: str, threads: int, dataset: Dataset, fold: int, epochs: int) -> float:
    """Trains with a dev pass after each epoch, and returns the peak memory."""
    from skipflow_tf.models.network.fit import fit

    config = config_of(epochs=epochs, patience=0)
    task, _, placement = set_up(contender, threads, config, dataset, fold)
    fit(config, task, placement, lambda epoch: None)
    return peak_megabytes()
