from skipflow_tf.backend import tf
from skipflow_tf.layers.base import SequenceReader, Shape, real_steps, serializable, weighted_sum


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
