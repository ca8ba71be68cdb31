"""What the layers share: registration, explicit lengths in place of masks, and a fast dropout."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from skipflow_tf.backend import keras, tf

Shape = tuple[int | None, ...]
Tensors = Sequence[tf.Tensor]

serializable = keras.saving.register_keras_serializable(package="skipflow_tf")
_FORWARD_ONLY = contextvars.ContextVar("forward_only", default=False)


def written_gradient(function: Callable[..., tuple[Any, Callable]]) -> Callable[..., Any]:
    """`tf.custom_gradient`, except within `forward_only`."""
    with_gradient = tf.custom_gradient(function)

    @functools.wraps(function)
    def call(*tensors: tf.Tensor) -> Any:
        return function(*tensors)[0] if _FORWARD_ONLY.get() else with_gradient(*tensors)

    return call


@contextlib.contextmanager
def forward_only() -> Iterator[None]:
    """For a graph that only scores. TensorFlow warns of each custom gradient in a SavedModel."""
    token = _FORWARD_ONLY.set(True)
    try:
        yield
    finally:
        _FORWARD_ONLY.reset(token)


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


@serializable
class TokenLengths(keras.layers.Layer):
    """Token ids [batch, time], padded on the right with 0 -> lengths [batch].

    Keras layers can drop a mask with only a warning, so the models pass lengths and use no mask.
    """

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


@serializable
class ByteDropout(keras.layers.Layer):
    """Dropout that draws one random byte for each value, where Keras draws four.

    Drawing the numbers is otherwise a tenth of a training step. The rate is rounded to a multiple
    of 1/256, and the scaling uses the rounded rate, so the mean is kept exactly.
    """

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = rate
        self.seed_generator = keras.random.SeedGenerator()

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        dropped = min(round(self.rate * 256), 255)
        if not training or not dropped:
            return x
        seed, size = tf.cast(self.seed_generator.next(), tf.int32), tf.size(x)
        words = tf.random.stateless_uniform([size // 4 + 1], seed, None, None, tf.int32)
        draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.uint8), [-1])[:size], tf.shape(x))
        return x * (tf.cast(draws >= dropped, x.dtype) * (256 / (256 - dropped)))

    def compute_output_shape(self, x_shape: Shape) -> Shape:
        return x_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rate": self.rate}
