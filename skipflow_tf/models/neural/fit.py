"""Trains one network, and keeps the epoch with the best dev QWK."""

import dataclasses
import logging
import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from skipflow_tf.backend import keras, tf
from skipflow_tf.config import Config
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.models.history import Epoch
from skipflow_tf.models.neural.batches import Examples
from skipflow_tf.models.neural.builder import assign_weights, build_model, statistics_of, weights_of
from skipflow_tf.models.neural.encoders import RecurrentPath
from skipflow_tf.models.neural.step import TOKENS, Trainer, squared_error
from skipflow_tf.models.neural.stopping import best_of, should_stop
from skipflow_tf.models.neural.strategies import Placement
from skipflow_tf.text.lengths import without_outliers

logger = logging.getLogger(__name__)

DEV_BATCH = 128


class Diverged(SkipFlowError):
    """The loss is no longer a finite number."""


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
    try:
        for epoch, weights, scores in train_epochs(config, task, placement):
            history.append(epoch)
            on_epoch(epoch)
            best = best_of(history)
            if best is epoch:
                best_weights, best_scores = weights, scores
            if should_stop(history, config):
                break
    except Diverged as error:
        if not history:
            raise
        logger.warning(f"warning: training stopped early and kept epoch {best.epoch}. {error}")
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
    predict = tf.function(lambda tokens: averaged(tokens)[:, 0], [TOKENS], autograph=False)

    for number in range(1, config.epochs + 1):
        started, total_loss = time.perf_counter(), 0.0
        for tokens, targets in task.train.shuffled(config.batch_size, rng):
            total_loss += _finite(trainer.step(tokens, targets), number) * len(targets)

        weights = trainer.averaged_weights() + [each.numpy() for each in statistics_of(model)]
        assign_weights(averaged, weights)
        scores = np.empty(len(task.dev))
        for rows in task.dev.by_length(DEV_BATCH):
            scores[rows] = predict(task.dev.padded(rows))
        scores = placement.from_chief(scores)  # So that all workers stop at the same epoch.
        dev_loss = _finite(float(np.mean((scores - task.dev.targets) ** 2)), number)
        human, system = task.scale.from_unit(task.dev.targets), task.scale.from_unit(scores)
        dev_qwk = quadratic_weighted_kappa(human, system, task.scale)
        seconds, loss = time.perf_counter() - started, total_loss / len(task.train)
        yield Epoch(number, seconds, loss, dev_qwk, dev_loss, config.seed), weights, scores


def _finite(loss: float, epoch: int) -> float:
    if not math.isfinite(loss):
        raise Diverged(
            f"The loss became {loss} in epoch {epoch}. "
            "Try a lower --learning_rate or --embedding_scale."
        )
    return loss
