from collections.abc import Callable
from typing import Any

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.attention_lstm import AttentionLSTMCell
from skipflow_tf.layers.base import Tensors, serializable
from skipflow_tf.layers.packed_lstm import fused_lstm, fused_weights
from skipflow_tf.layers.packed_recurrence import PackedRecurrence


@serializable
class PackedAttentionLSTM(PackedRecurrence):
    """`RNN(AttentionLSTMCell)` on a packed batch.

    W₁ is folded into the LSTM's kernel, and each output's key K y is computed once and kept,
    rather than at each of the `width` steps that attend to it.
    """

    def __init__(self, units: int, width: int = 10, **kwargs: Any) -> None:
        self.width = width
        super().__init__(units, **kwargs)

    def make_cell(self) -> keras.layers.Layer:
        return AttentionLSTMCell(self.units, self.width)

    def state_sizes(self) -> list[int]:
        return [self.units] * (3 + 2 * self.width)  # h, c, a, the outputs, their keys

    def block_weights(self) -> Tensors:
        w1, b1, w2, b2, w3, b3, k, v, kernel, recurrent_kernel, bias = super().block_weights()
        lstm = fused_weights(w1 @ kernel, recurrent_kernel, bias + (b1[None] @ kernel)[0])
        return [*lstm, w2, b2, w3, b3, k, v]

    def run_block(
        self, x: tf.Tensor, state: Tensors, weights: Tensors
    ) -> tuple[tf.Tensor, Tensors]:
        kernel, bias, w2, b2, w3, b3, k, v = weights
        h, c, a, *window = state
        outputs, keys, width = window[: self.width], window[self.width :], self.width
        for x_t in tf.unstack(x):
            h, c = fused_lstm(tf.concat([x_t, a], 1)[None], h, c, kernel, bias)
            h, c = tf.squeeze(h, 0), tf.squeeze(c, 0)
            query = tf.nn.bias_add(tf.concat([c, h], 1) @ w2, b2)
            a = _attend(query, tf.stack(keys[-width:]), tf.stack(outputs[-width:], 1), v)
            outputs.append(tf.nn.bias_add(tf.concat([h, a], 1) @ w3, b3))
            keys.append(outputs[-1] @ k)
        return tf.stack(outputs[width:]), [h, c, a, *outputs[-width:], *keys[-width:]]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width}


@tf.custom_gradient
def _attend(
    query: tf.Tensor, keys: tf.Tensor, outputs: tf.Tensor, v: tf.Tensor
) -> tuple[tf.Tensor, Callable]:
    """query: [rows, units], keys: [width, rows, units], outputs: [rows, width, units] -> a.

    Written, with its gradient, to avoid broadcasting, which is slow on a CPU.
    """
    width, units = keys.shape[0], keys.shape[2]
    energy = tf.reshape(tf.tanh(keys + tf.stack([query] * width)), [-1, units])
    alpha = tf.nn.softmax(tf.transpose(tf.reshape(energy @ v, [width, -1])))  # [rows, width]

    def gradient(d_a: tf.Tensor) -> Tensors:
        d_alpha = tf.squeeze(outputs @ d_a[..., None], 2)
        d_logits = alpha * (d_alpha - tf.reduce_sum(alpha * d_alpha, 1, keepdims=True))
        d_logits = tf.reshape(tf.transpose(d_logits), [-1, 1])  # [width * rows, 1]
        d_keys = tf.raw_ops.TanhGrad(y=energy, dy=tf.matmul(d_logits, v, transpose_b=True))
        d_keys = tf.reshape(d_keys, [width, -1, units])
        d_v = tf.matmul(energy, d_logits, transpose_a=True)
        return tf.reduce_sum(d_keys, 0), d_keys, alpha[..., None] @ d_a[:, None], d_v

    return tf.squeeze(alpha[:, None] @ outputs, 1), gradient
