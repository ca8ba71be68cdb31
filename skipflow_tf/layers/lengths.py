"""Explicit lengths. Keras layers can drop a mask with only a warning, so the models use none."""

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Shape, real_steps, right_padded_lengths, serializable


@serializable
class TokenLengths(keras.layers.Layer):
    """Token ids [batch, time], padded on the right with 0 -> lengths [batch]."""

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        return right_padded_lengths(tf.not_equal(tokens, 0))

    def compute_output_spec(self, tokens: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(tokens.shape[:1], "int32")


@serializable
class ZeroPastEnd(keras.layers.Layer):
    """Zeroes the padding of states [batch, time, dim], as TensorFlow 1's dynamic RNN did."""

    def call(self, states: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        return states * tf.cast(real_steps(states, lengths, None), states.dtype)[..., None]

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return states_shape


@serializable
class ReversePadded(keras.layers.Layer):
    """Reverses each sequence of [batch, time, dim], leaving its padding on the right."""

    def call(self, states: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        return tf.reverse_sequence(states, lengths, seq_axis=1)

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return states_shape
