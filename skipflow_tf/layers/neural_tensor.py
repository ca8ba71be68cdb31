from typing import Any

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Shape, serializable, shared_width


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
