"""Trains one network, and keeps the epoch with the best dev QWK."""

import dataclasses
import functools
import logging
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from skipflow_tf.backend import keras, tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.models.devices import Placement
from skipflow_tf.models.kind import Epoch
from skipflow_tf.models.network.bulk import BulkSkipFlow
from skipflow_tf.models.network.encoders import RecurrentPath
from skipflow_tf.models.network.network import (
    FEWEST_IN_BULK,
    assign_weights,
    statistics_of,
    weights_of,
)
from skipflow_tf.models.network.step import TOKENS, Trainer, squared_error
from skipflow_tf.models.skipflow import build_model
from skipflow_tf.settings.config import Config
from skipflow_tf.text.vocabulary import PADDING, without_outliers

logger = logging.getLogger(__name__)

DEV_BATCH = 128
MOST_PADDED_TOKENS = 2**18  # In a batch for scoring, unless it is a single essay.
_AGAINST_OVERFLOW = "Try a lower --learning_rate or --embedding_scale."


@dataclasses.dataclass(frozen=True, eq=False)
class Examples:
    """Essays as token ids, and the batches made from them."""

    tokens: Sequence[np.ndarray]  # One int32 array of ids for each essay.
    targets: np.ndarray  # Scores scaled to [0, 1].
    min_width: int = 1  # Batches are padded to their longest essay, or to this.

    def __len__(self) -> int:
        return len(self.tokens)

    def padded(self, rows: np.ndarray) -> np.ndarray:
        essays = [self.tokens[row] for row in rows]
        batch = np.full((len(rows), max(self.min_width, *map(len, essays))), PADDING, np.int32)
        for line, essay in zip(batch, essays, strict=True):
            line[: len(essay)] = essay
        return batch

    def shuffled(
        self, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Batches of similar lengths would be faster, but cost accuracy: length predicts score."""
        for rows in np.split(rng.permutation(len(self)), range(size, len(self), size)):
            yield self.padded(rows), self.targets[rows].astype(np.float32)

    def by_length(self, size: int) -> list[np.ndarray]:
        """The rows of each batch for scoring, where the order changes nothing."""
        lengths = np.array([len(essay) for essay in self.tokens])
        batches: list[list[int]] = [[]]
        for row in np.argsort(lengths, kind="stable"):
            rows = len(batches[-1])
            if rows == size or (rows and (rows + 1) * lengths[row] > MOST_PADDED_TOKENS):
                batches.append([])
            batches[-1].append(row)
        return [np.array(rows) for rows in batches if rows]


@dataclasses.dataclass(frozen=True, eq=False)
class Task:
    """What a network learns from. It holds no test essay."""

    train: Examples
    dev: Examples
    scale: ScoreScale
    embeddings: np.ndarray  # [vocabulary, dim], with standard deviation 1.
    loss: Callable[[tf.Tensor, tf.Tensor], tf.Tensor] = squared_error

    def new_model(self, config: Config, path: RecurrentPath) -> keras.Model:
        max_length = int(without_outliers(list(map(len, self.train.tokens))).max())  # L
        mean_score = float(self.train.targets.mean())
        model = build_model(config, len(self.embeddings), max_length, mean_score, path)
        model.get_layer("embedding").set_weights([self.embeddings * config.embedding_scale])
        return model


@dataclasses.dataclass(frozen=True, eq=False)
class Fit:
    model: keras.Model  # On the packed path, which runs on any device.
    best: Epoch
    dev_scores: np.ndarray  # In [0, 1].
    history: list[Epoch]


def fit(config: Config, task: Task, placement: Placement, on_epoch: Callable[[Epoch], None]) -> Fit:
    history: list[Epoch] = []
    for epoch, weights, scores in train_epochs(config, task, placement):
        history.append(epoch)
        on_epoch(epoch)
        best = best_of(history)
        if best is epoch:
            best_weights, best_scores = weights, scores
        if should_stop(history, config):
            break
    with tf.device("CPU"):
        model = task.new_model(config, "packed")
    assign_weights(model, best_weights)
    return Fit(model, best, best_scores, history)


def train_epochs(
    config: Config, task: Task, placement: Placement
) -> Iterator[tuple[Epoch, list[np.ndarray], np.ndarray]]:
    """After each epoch: its figures, the averaged weights, and their dev scores in [0, 1]."""
    keras.utils.set_random_seed(config.seed)
    rng = np.random.default_rng(config.seed)
    initial = task.new_model(config, "packed")  # So that a seed starts both paths alike.
    with placement.strategy.scope():
        model = task.new_model(config, placement.path)
    assign_weights(model, [w.numpy() for w in (*weights_of(initial), *statistics_of(initial))])
    steps = math.ceil(len(task.train) / config.batch_size)
    trainer = Trainer(model, config, steps, placement.strategy, task.loss)
    averaged = task.new_model(config, placement.path)
    predict = tf.function(_scoring(averaged, len(task.dev)), [TOKENS], autograph=False)

    def dev_scores(weights: list[np.ndarray]) -> np.ndarray:
        assign_weights(averaged, weights)
        scores = np.empty(len(task.dev))
        for rows in task.dev.by_length(DEV_BATCH):
            scores[rows] = predict(task.dev.padded(rows))
        return placement.from_chief(scores)  # So that all workers stop at the same epoch.

    last_sound, warn_once = None, functools.cache(logger.warning)
    for number in range(1, config.epochs + 1):
        started = time.perf_counter()
        batches = task.train.shuffled(config.batch_size, rng)
        losses, sizes = np.array([(trainer.step(x, y), len(y)) for x, y in batches]).T
        weights = trainer.averaged_weights() + [each.numpy() for each in statistics_of(model)]
        scores, learnt = dev_scores(weights), ~np.isnan(losses)

        if learnt.any() and np.isfinite(scores).all():
            last_sound = weights, scores, float(np.average(losses[learnt], weights=sizes[learnt]))
            if not learnt.all():
                warn_once("warning: a training step overflowed, and was left out.")
        elif last_sound:  # The weights themselves overflow, so no gradient can lead away from them.
            trainer.go_back_to(last_sound[0])
            warn_once(f"warning: an epoch overflowed, and was undone. {_AGAINST_OVERFLOW}")
        else:
            raise SkipFlowError(f"The loss overflowed in the first epoch. {_AGAINST_OVERFLOW}")

        weights, scores, loss = last_sound
        dev_loss = float(np.mean((scores - task.dev.targets) ** 2))
        human, system = task.scale.from_unit(task.dev.targets), task.scale.from_unit(scores)
        dev_qwk = quadratic_weighted_kappa(human, system, task.scale)
        seconds = time.perf_counter() - started
        yield Epoch(number, seconds, loss, dev_qwk, dev_loss, config.seed), weights, scores


def _scoring(model: keras.Model, essays: int) -> Callable[[tf.Tensor], tf.Tensor]:
    """Token ids [batch, time], the shortest essay first -> scores [batch]."""
    if essays >= FEWEST_IN_BULK and (bulk := BulkSkipFlow.of(model)):
        return lambda ids: bulk(tf.RaggedTensor.from_tensor(ids[::-1], padding=PADDING))[::-1]
    return lambda ids: model(ids)[:, 0]


def best_of(history: Sequence[Epoch]) -> Epoch:
    return max(history, key=lambda epoch: epoch.merit)


def should_stop(history: Sequence[Epoch], config: Config) -> bool:
    if not config.patience or history[-1].epoch - best_of(history).epoch < config.patience:
        return False
    if config.stopping == "best":
        return True
    # The long span sees a slow climb through the noise; the short one sees a climb just begun.
    return not any(_is_improving(history, span) for span in (max(config.patience // 2, 1), 1))


def _is_improving(history: Sequence[Epoch], span: int) -> bool:
    """Whether the last `span` epochs beat the `span` before them, in dev QWK or in dev loss.

    A network may dip after an early peak and then climb past it, far later than `patience` waits.
    """
    earlier, later = (
        [statistics.fmean(figures) for figures in zip(*(e.merit for e in part), strict=True)]
        for part in (history[-2 * span : -span], history[-span:])
    )
    return any(after > before for before, after in zip(earlier, later, strict=True))
