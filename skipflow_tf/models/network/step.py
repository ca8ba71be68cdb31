"""One step of Adam on the mean squared error, the same on one replica or many.

`Model.fit` is not: it weights an uneven batch wrongly and clips before the all-reduce.
"""

import ctypes
import platform
from collections.abc import Callable, Sequence

import numpy as np

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers import AttentionLSTMCell
from skipflow_tf.layers.recurrent import PackedRecurrence
from skipflow_tf.models.network.network import assign_weights, weights_of
from skipflow_tf.settings.config import Config

TOKENS = tf.TensorSpec([None, None], tf.int32)
TARGETS = tf.TensorSpec([None], tf.float32)


def squared_error(scores: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    return tf.square(scores - targets)  # Eq. 5


class Trainer:
    """Trains `model`, which was built in `strategy`'s scope, and averages its weights."""

    def __init__(
        self,
        model: keras.Model,
        config: Config,
        steps_per_epoch: int,
        strategy: tf.distribute.Strategy,
        loss: Callable[[tf.Tensor, tf.Tensor], tf.Tensor] = squared_error,
    ) -> None:
        """`loss` takes a replica's scores and targets, and gives a value for each essay."""
        self._loss = loss
        self._model, self._strategy, self._clip_norm = model, strategy, config.clip_norm
        self._weights, self._attention_gain = weights_of(model), config.attention_gain
        self._memory = max(config.average_epochs * steps_per_epoch, 1.0)  # In steps.
        with strategy.scope():
            self._optimizer = keras.optimizers.Adam(config.learning_rate)
            self._optimizer.build(self._weights)
            self._averages = [tf.Variable(w.numpy(), trainable=False) for w in self._weights]
        if strategy.num_replicas_in_sync > 1:
            tf.function(lambda: strategy.run(_seed_replica_apart, (model,)), autograph=False)()
        self._step = tf.function(self._all_replicas, [TOKENS, TARGETS], autograph=False)
        self._executor = _executor_for(model, strategy)
        _keep_freed_memory()

    def step(self, tokens: np.ndarray, targets: np.ndarray) -> float:
        """Trains on one batch and returns its loss. Every worker passes the whole batch.

        A batch whose loss or gradient overflows teaches nothing, and its loss is NaN.
        """
        with tf.experimental.function_executor_type(self._executor):
            return float(self._step(tokens, targets))

    def averaged_weights(self) -> list[np.ndarray]:
        """In the order of `weights_of`. With no averaging, the weights themselves."""
        return [average.numpy() for average in self._averages]

    def go_back_to(self, weights: Sequence[np.ndarray]) -> None:
        """`weights` are as `assign_weights` takes them."""
        assign_weights(self._model, weights)
        for average, weight in zip(self._averages, weights, strict=False):
            average.assign(weight)

    def _all_replicas(self, tokens: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        losses = self._strategy.run(self._one_replica, (tokens, targets))
        for cell in (getattr(layer, "cell", None) for layer in self._model.layers):
            if self._attention_gain and isinstance(cell, AttentionLSTMCell):
                cell.limit_gain(self._attention_gain)
        self._update_averages()
        return self._strategy.experimental_local_results(losses)[0]

    def _one_replica(self, tokens: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        context = tf.distribute.get_replica_context()
        batch, replicas = tf.size(targets), context.num_replicas_in_sync
        # A replica left without a row repeats one at weight 0, since cuDNN takes no empty batch.
        rows = tf.range(context.replica_id_in_sync_group, tf.maximum(batch, replicas), replicas)
        share = tf.cast(rows < batch, tf.float32) / tf.cast(batch, tf.float32)
        rows = tf.minimum(rows, batch - 1)

        with tf.GradientTape() as tape:
            scores = self._model(tf.gather(tokens, rows), training=True)[:, 0]
            loss = tf.reduce_sum(share * self._loss(scores, tf.gather(targets, rows)))
            loss += sum(self._model.losses) / replicas  # Only a user's layer has regularizers.
        # Dense, because a sparse gradient's repeated rows would give the wrong norm.
        gradients = map(tf.convert_to_tensor, tape.gradient(loss, self._weights, None, "zero"))
        loss, *gradients = context.all_reduce("SUM", [loss, *gradients])
        gradients, norm = tf.clip_by_global_norm(gradients, self._clip_norm)
        is_finite = tf.math.is_finite(loss + norm)
        # The optimizer sums over the replicas once more.
        shares = [tf.where(is_finite, gradient / replicas, 0.0) for gradient in gradients]
        self._optimizer.apply(shares, self._weights)
        return tf.where(is_finite, loss, np.nan)

    def _update_averages(self) -> None:
        """An exponential average, corrected like Adam's so that the initial weights leave it."""
        decay = 1 - 1 / self._memory
        share = (1 - decay) / (1 - decay ** tf.cast(self._optimizer.iterations, tf.float32))
        for average, weight in zip(self._averages, self._weights, strict=True):
            average.assign((1 - share) * average + share * weight.value)


def _executor_for(model: keras.Model, strategy: tf.distribute.Strategy) -> str:
    """A packed recurrence is thousands of small ops, and to schedule them takes time.

    On one CPU they run in a fixed order instead, on the caller's thread.
    """
    is_packed = any(isinstance(layer, PackedRecurrence) for layer in model.layers)
    gpus = tf.config.get_visible_devices("GPU")
    on_one_cpu = strategy is tf.distribute.get_strategy() and not gpus
    return "SINGLE_THREADED_EXECUTOR" if is_packed and on_one_cpu else ""


def _keep_freed_memory() -> None:
    """glibc would hand a step's arrays back to the system, which clears them for the next step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 256 * 2**20)
        mallopt(mmap_threshold, 32 * 2**20)


def _seed_replica_apart(model: keras.Model) -> None:
    """Keras gives every replica a copy of a layer's seed, so all would drop the same values."""
    replica = tf.distribute.get_replica_context().replica_id_in_sync_group
    for state in model.non_trainable_variables:
        if state.name == "seed_generator_state":
            state.assign(state + tf.cast(replica, state.dtype) * [1_000_003, 0])
