"""SkipFlow's own layers: pairs of states δ apart, and how alike each pair is (Eq. 2)."""

from typing import Any

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import (
    SequenceReader,
    Shape,
    real_steps,
    right_padded_lengths,
    serializable,
    shared_width,
)
from skipflow_tf.layers.packing import batch_of, states_at


@serializable
class SkipFlowPairs(SequenceReader):
    """The pairs (hᵢ, hᵢ₊δ), (hᵢ₊δ, hᵢ₊₂δ), ... [batch, time, dim] -> two of [batch, pairs, dim].

    Positions run from `start` in steps of `delta` while below `max_length` L, and each is paired
    with (position + δ) mod L. A state past its sequence's end is zero, so the batch may be
    narrower or wider than L. The states may also be packed, as [slots, dim].

    Those zeros reveal a sequence's length. With `wrap_at_own_length` there are as many pairs, but
    positions are taken mod the sequence's own length, so that every state is a real one.
    """

    def __init__(
        self,
        delta: int,
        max_length: int,
        start: int = 3,
        wrap_at_own_length: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if delta < 1 or not 0 <= start < max_length:
            raise ValueError(
                f"Need delta >= 1 and 0 <= start < max_length; got {delta=}, {start=}, "
                f"{max_length=}."
            )
        self.delta = delta
        self.max_length = max_length
        self.start = start
        self.wrap_at_own_length = wrap_at_own_length

    @property
    def positions(self) -> tuple[list[int], list[int]]:
        """Where the first and the second member of each pair lie, counted from 0."""
        first = list(range(self.start, self.max_length, self.delta))
        return first, [(position + self.delta) % self.max_length for position in first]

    def positions_in(self, length: int) -> tuple[list[int], list[int]]:
        """`positions`, for a sequence of this length."""
        first, second = self.positions
        if not self.wrap_at_own_length:
            return first, second
        return [i % length for i in first], [(i + self.delta) % length for i in first]

    def call(
        self, states: tf.Tensor, lengths: tf.Tensor | None = None, mask: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        if lengths is None:
            lengths = right_padded_lengths(real_steps(states, None, mask))
        lengths, (first, second) = tf.cast(lengths, tf.int32), self.positions
        if self.wrap_at_own_length:
            unwrapped = tf.constant(first + [position + self.delta for position in first])
            positions = unwrapped % tf.maximum(lengths, 1)[:, None]  # [batch, 2 * pairs]
        else:
            positions = tf.tile([first + second], [tf.size(lengths), 1])
        a, b = tf.split(states_at(states, lengths, positions), 2, axis=1)
        return a, b

    def compute_output_shape(self, states_shape: Shape) -> tuple[Shape, Shape]:
        shape = (batch_of(states_shape), len(self.positions[0]), states_shape[-1])
        return shape, shape

    def get_config(self) -> dict[str, Any]:
        settings = ("delta", "max_length", "start", "wrap_at_own_length")
        return {**super().get_config(), **{name: getattr(self, name) for name in settings}}


@serializable
class NeuralTensorLayer(keras.layers.Layer):
    """Eq. 2: s(a, b) = σ(uᵀ f(aᵀ M[1:k] b + V [a; b] + bias)). a, b: [..., dim] -> s: [...]."""

    def __init__(self, slices: int = 4, activation: Any = "tanh", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if slices < 1:
            raise ValueError(f"Need at least one slice; got {slices}.")
        self.slices = slices
        self.activation = keras.activations.get(activation)

    def build(self, a_shape: Shape, b_shape: Shape) -> None:
        dim, k = shared_width(a_shape, b_shape), self.slices
        self.m = self.add_weight(name="m", shape=(k, dim, dim), initializer="glorot_uniform")
        self.v = self.add_weight(name="v", shape=(2 * dim, k), initializer="glorot_uniform")
        self.bias = self.add_weight(name="bias", shape=(k,), initializer="zeros")
        self.u = self.add_weight(name="u", shape=(k, 1), initializer="glorot_uniform")

    def call(self, a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        k, dim, _ = self.m.shape
        leading_axes = tf.shape(a)[:-1]
        a, b = tf.reshape(a, [-1, dim]), tf.reshape(b, [-1, dim])  # [n, dim]
        # All slices in one product: tf.einsum is far slower here on a CPU.
        slices_side_by_side = tf.reshape(tf.transpose(self.m, [1, 0, 2]), [dim, k * dim])
        a_m_b = tf.matmul(a, slices_side_by_side) * tf.concat([b] * k, axis=1)
        bilinear = tf.reduce_sum(tf.reshape(a_m_b, [-1, k, dim]), axis=2)  # [n, k]
        linear = tf.matmul(tf.concat([a, b], axis=1), self.v)  # [n, k]
        hidden = self.activation(bilinear + linear + self.bias)
        return tf.reshape(tf.sigmoid(tf.matmul(hidden, self.u)), leading_axes)

    def compute_output_shape(self, a_shape: Shape, b_shape: Shape) -> Shape:
        return tuple(a_shape[:-1])

    def get_config(self) -> dict[str, Any]:
        activation = keras.activations.serialize(self.activation)
        return {**super().get_config(), "slices": self.slices, "activation": activation}


@serializable
class BilinearLayer(keras.layers.Layer):
    """s(a, b) = aᵀ M b. a, b: [..., dim] -> s: [...]."""

    def build(self, a_shape: Shape, b_shape: Shape) -> None:
        dim = shared_width(a_shape, b_shape)
        self.m = self.add_weight(name="m", shape=(dim, dim), initializer="glorot_uniform")

    def call(self, a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.matmul(a, self.m) * b, axis=-1)

    def compute_output_shape(self, a_shape: Shape, b_shape: Shape) -> Shape:
        return tuple(a_shape[:-1])
