"""ATT-LSTM: TensorFlow 1's `AttentionCellWrapper` around an LSTM."""

from typing import Any

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Shape, Tensors, serializable


@serializable
class AttentionLSTMCell(keras.layers.Layer):
    """A cell for `keras.layers.RNN`. Its state is h, c, a context a and the last outputs Y.

    1. x' = W₁ [x; a] + b₁
    2. c, h = LSTM(x', c, h)
    3. αⱼ = softmaxⱼ(vᵀ tanh(K Yⱼ + W₂ [c; h] + b₂));  a = Σⱼ αⱼ Yⱼ
    4. y = W₃ [h; a] + b₃ is the output. Y drops its oldest row and gains y.
    """

    def __init__(self, units: int, width: int = 10, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = self.output_size = units
        self.width = width
        self.state_size = [units, units, units, width * units]
        self.lstm = keras.layers.LSTMCell(units)

    def build(self, input_shape: Shape) -> None:
        dim, units = input_shape[-1] or 0, self.units

        def matrix(name: str, rows: int, columns: int) -> keras.Variable:
            return self.add_weight(name=name, shape=(rows, columns), initializer="glorot_uniform")

        def bias(name: str, size: int) -> keras.Variable:
            return self.add_weight(name=name, shape=(size,), initializer="zeros")

        self.w1, self.b1 = matrix("w1", dim + units, dim), bias("b1", dim)
        self.w2, self.b2 = matrix("w2", 2 * units, units), bias("b2", units)
        self.w3, self.b3 = matrix("w3", 2 * units, units), bias("b3", units)
        self.k, self.v = matrix("k", units, units), matrix("v", units, 1)
        self.lstm.build(input_shape)

    def call(self, x: tf.Tensor, states: Tensors) -> tuple[tf.Tensor, Tensors]:
        h, c, a, window = states
        _, (h, c) = self.lstm(tf.concat([x, a], 1) @ self.w1 + self.b1, [h, c])
        outputs = tf.reshape(window, [-1, self.width, self.units])  # Y
        query = tf.concat([c, h], 1) @ self.w2 + self.b2
        alpha = tf.nn.softmax(tf.tanh(outputs @ self.k + query[:, None]) @ self.v, axis=1)
        a = tf.reduce_sum(alpha * outputs, axis=1)
        y = tf.concat([h, a], 1) @ self.w3 + self.b3
        return y, [h, c, a, tf.concat([window[:, self.units :], y], 1)]

    def limit_gain(self, most: float) -> None:
        """Caps the singular values of the rows of W₃ that multiply a.

        a is a mean of earlier outputs, so ‖y‖ ≤ C + most · max ‖Yⱼ‖. Below 1, that keeps ‖y‖ under
        C / (1 − most) at any length. Above 1, the outputs can grow with each word and overflow.
        """
        by_h, by_a = tf.split(self.w3.value, 2)
        gains, u, v = tf.linalg.svd(by_a)
        limited = tf.matmul(u * tf.minimum(gains, most), v, transpose_b=True)
        self.w3.assign(tf.concat([by_h, limited], 0))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "width": self.width}
