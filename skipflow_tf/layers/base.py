"""What the layers share."""

from collections.abc import Sequence
from typing import Any

from skipflow_tf.backend import keras, tf

Shape = tuple[int | None, ...]
Tensors = Sequence[tf.Tensor]

serializable = keras.saving.register_keras_serializable(package="skipflow_tf")


class SequenceReader(keras.layers.Layer):
    """A layer that reads padded states [batch, time, dim] and leaves no time axis to mask.

    It learns where each sequence ends from `lengths` [batch], or else from a Keras mask.
    Prefer `lengths`: Keras's recurrent layers can drop a mask with only a warning.
    """

    def compute_mask(self, inputs: Any, previous_mask: Any = None) -> None:
        return None


def real_steps(states: tf.Tensor, lengths: tf.Tensor | None, mask: tf.Tensor | None) -> tf.Tensor:
    """[batch, time]: true where a state belongs to its sequence rather than to the padding."""
    if lengths is not None:
        return tf.sequence_mask(lengths, tf.shape(states)[1])
    if mask is not None:
        return tf.cast(mask, tf.bool)
    return tf.ones(tf.shape(states)[:2], tf.bool)


def right_padded_lengths(real: tf.Tensor) -> tf.Tensor:
    """bool [batch, time] -> lengths [batch]. It fails if padding comes before a real step."""
    lengths = tf.math.count_nonzero(real, axis=1, dtype=tf.int32)
    is_right = tf.reduce_all(tf.equal(real, tf.sequence_mask(lengths, tf.shape(real)[1])))
    advice = "Token ids must be padded on the right: give pad_sequences padding='post'."
    with tf.control_dependencies([tf.debugging.Assert(is_right, [advice])]):
        return tf.identity(lengths)


def weighted_sum(weights: tf.Tensor, states: tf.Tensor) -> tf.Tensor:
    """[batch, time], [batch, time, dim] -> [batch, dim], with no temporary of the states' size."""
    return tf.squeeze(tf.matmul(weights[:, None, :], states), 1)


def to_rows(
    states: tf.Tensor, lengths: tf.Tensor, row: tf.Tensor, step: tf.Tensor, real: tf.Tensor
) -> tf.Tensor:
    """[slots, dim] -> [batch, longest, dim]: each real slot at its row and step, and zeros."""
    batch, width = tf.size(lengths), tf.maximum(tf.reduce_max(lengths), 1)
    target = tf.where(real, row * width + step, -1)  # -1 is dropped.
    padded = tf.math.unsorted_segment_sum(states, target, batch * width)
    return tf.reshape(padded, [batch, width, states.shape[-1]])


def shared_width(a_shape: Shape, b_shape: Shape) -> int:
    width = a_shape[-1]
    if width is None or width != b_shape[-1]:
        raise ValueError(f"The last axes must be known and equal; got {a_shape} and {b_shape}.")
    return width
