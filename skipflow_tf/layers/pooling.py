"""An essay's states [batch, time, units] -> one vector [batch, units]."""

from typing import Any

from skipflow_tf.backend import tf
from skipflow_tf.layers.base import SequenceReader, Shape, real_steps, serializable, weighted_sum
from skipflow_tf.layers.packing import batch_of, packed_sums


@serializable
class MeanOverTime(SequenceReader):
    """e = Σₜ hₜ / max(n, L), over a sequence's n real states. [batch, time, dim] -> [batch, dim].

    With `padded_length` L this is the paper's mean over a sequence padded to L with zero states,
    whatever the batch's own width. Without it, it is the mean of the real states alone.
    It takes packed states [slots, dim] too.
    """

    def __init__(self, padded_length: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.padded_length = padded_length

    def call(
        self, states: tf.Tensor, lengths: tf.Tensor | None = None, mask: tf.Tensor | None = None
    ) -> tf.Tensor:
        if states.shape.rank == 2:
            count = tf.cast(tf.maximum(lengths, self.padded_length or 1), states.dtype)
            return packed_sums(states, lengths) / count[:, None]
        real = tf.cast(real_steps(states, lengths, mask), states.dtype)  # [batch, time]
        count = tf.reduce_sum(real, axis=1, keepdims=True)
        return weighted_sum(real / tf.maximum(count, self.padded_length or 1), states)

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return batch_of(states_shape), states_shape[-1]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "padded_length": self.padded_length}


@serializable
class LastState(SequenceReader):
    """The state at the last real token, or zero if none. [batch, time, dim] -> [batch, dim]."""

    def call(
        self, states: tf.Tensor, lengths: tf.Tensor | None = None, mask: tf.Tensor | None = None
    ) -> tf.Tensor:
        real = tf.cast(real_steps(states, lengths, mask), states.dtype)
        none_later = tf.cumsum(real, axis=1, exclusive=True, reverse=True) < 1
        return weighted_sum(real * tf.cast(none_later, states.dtype), states)

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return states_shape[0], states_shape[2]


@serializable
class AttentionPooling(SequenceReader):
    """e = Σₜ αₜ hₜ, with α = softmaxₜ(vᵀ tanh(W hₜ)). [batch, time, dim] -> [batch, dim].

    With `padded_length` L the softmax takes in the padding too, as Taghipour and Ng's does. Each of
    the L − n zero states has a logit of 0, so a shorter sequence gets a shorter e.
    """

    def __init__(self, padded_length: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.padded_length = padded_length

    def build(self, states_shape: Shape) -> None:
        dim = states_shape[-1]
        self.w = self.add_weight(name="w", shape=(dim, dim), initializer="glorot_uniform")
        self.v = self.add_weight(name="v", shape=(dim, 1), initializer="glorot_uniform")

    def call(
        self, states: tf.Tensor, lengths: tf.Tensor | None = None, mask: tf.Tensor | None = None
    ) -> tf.Tensor:
        real = real_steps(states, lengths, mask)
        logits = tf.matmul(tf.tanh(tf.matmul(states, self.w)), self.v)[..., 0]  # [batch, time]
        count = tf.math.count_nonzero(real, axis=1, keepdims=True, dtype=logits.dtype)
        padding = tf.maximum((self.padded_length or 0) - count, 0)  # One logit stands for it all.
        logits = tf.concat([tf.where(real, logits, logits.dtype.min), tf.math.log(padding)], 1)
        return weighted_sum(tf.nn.softmax(logits)[:, :-1] * tf.cast(real, states.dtype), states)

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return states_shape[0], states_shape[2]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "padded_length": self.padded_length}
