"""ATT-LSTM: TensorFlow 1's `AttentionCellWrapper` around an LSTM, as a cell and packed."""

from collections.abc import Callable
from typing import Any, NamedTuple

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Shape, Tensors, serializable, written_gradient
from skipflow_tf.layers.packing import BLOCK
from skipflow_tf.layers.recurrent import PackedRecurrence, flat, fused_weights, steps, transposed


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


@serializable
class PackedAttentionLSTM(PackedRecurrence):
    """`RNN(AttentionLSTMCell)` on a packed batch. That cell has the equations.

    W₁ is folded into the LSTM's kernel and K into W₃, so each output's key K y is computed once
    and kept, rather than at each of the `width` steps that attend to it.
    """

    def __init__(self, units: int, width: int = 10, **kwargs: Any) -> None:
        self.width = width
        super().__init__(units, **kwargs)

    def make_cell(self) -> keras.layers.Layer:
        return AttentionLSTMCell(self.units, self.width)

    def state_sizes(self) -> list[int]:
        return [*self.cell.state_size, self.width * self.units]  # h, c, a, Y, and Y's keys

    def block_weights(self) -> Tensors:
        w1, b1, w2, b2, w3, b3, k, v, kernel, recurrent_kernel, bias = super().block_weights()
        lstm = fused_weights(w1 @ kernel, recurrent_kernel, bias + (b1[None] @ kernel)[0])
        with_keys = [tf.concat([w3, w3 @ k], 1), tf.concat([b3, (b3[None] @ k)[0]], 0)]
        return [*lstm, w2, b2, *with_keys, v]

    def run_block(
        self, x: tf.Tensor, state: Tensors, weights: Tensors
    ) -> tuple[tf.Tensor, Tensors]:
        outputs, *state = _recur(flat(x), *state, *weights)
        return tf.reshape(outputs, [BLOCK, -1, self.units]), state

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width}


class _Kept(NamedTuple):
    """What the gradient needs from a step. Each is [rows, something]."""

    x_a: tf.Tensor
    h_prev: tf.Tensor
    cs_prev: tf.Tensor
    i: tf.Tensor
    f: tf.Tensor
    o: tf.Tensor
    ci: tf.Tensor
    co: tf.Tensor
    c_h: tf.Tensor
    energy: tf.Tensor  # tanh(K Yⱼ + W₂ [c; h] + b₂), for every j
    alpha: tf.Tensor
    window: tf.Tensor  # Y
    h_a: tf.Tensor


@written_gradient
def _recur(x: tf.Tensor, *state_and_weights: tf.Tensor) -> tuple[Tensors, Callable]:
    """The gradient is written out so that each weight's takes one product a block."""
    h, c, a, window, keys, kernel, bias, w2, b2, w3, b3, v = state_and_weights
    dim, units = x.shape[1], v.shape[0]
    width, older = window.shape[1] // units, window.shape[1] - units
    zero = tf.zeros([units], x.dtype)
    lstm = {"w": kernel, "b": bias, "wci": zero, "wcf": zero, "wco": zero, "use_peephole": False}

    def by_position(side_by_side: tf.Tensor) -> tf.Tensor:
        return tf.reshape(side_by_side, [-1, width, units])

    outputs, history = [], []
    for x_t in steps(x):
        before = (tf.concat([x_t, a], 1), h, c)
        i, c, f, o, ci, co, h = tf.raw_ops.LSTMBlockCell(
            x=before[0], h_prev=h, cs_prev=c, forget_bias=0.0, cell_clip=-1.0, **lstm
        )
        c_h = tf.concat([c, h], 1)
        energy = tf.tanh(keys + tf.concat([tf.nn.bias_add(c_h @ w2, b2)] * width, 1))
        alpha = tf.nn.softmax(tf.reshape(tf.reshape(energy, [-1, units]) @ v, [-1, width]))
        a = tf.squeeze(tf.expand_dims(alpha, 1) @ by_position(window), 1)
        h_a = tf.concat([h, a], 1)
        y, key = tf.split(tf.nn.bias_add(h_a @ w3, b3), 2, axis=1)
        outputs.append(y)
        history.append(_Kept(*before, i, f, o, ci, co, c_h, energy, alpha, window, h_a))
        window, keys = tf.concat([window[:, units:], y], 1), tf.concat([keys[:, units:], key], 1)
    kept = _Kept(*(tf.concat(part, 0) for part in zip(*history, strict=True)))

    def gradient(d_outputs: tf.Tensor, *d_state: tf.Tensor) -> Tensors:
        d_h, d_c, d_a, d_window, d_keys = d_state
        w2_t, w3_t, v_t, recurrent_t = map(transposed, (w2, w3, v, kernel[dim:]))
        dropped, found = tf.zeros_like(d_h), []
        for d_y, *parts in [*zip(*map(steps, (d_outputs, *kept)), strict=True)][::-1]:
            step = _Kept(*parts)
            d_window, d_newest = tf.split(d_window, [older, units], axis=1)
            d_keys, d_key = tf.split(d_keys, [older, units], axis=1)
            d_y_key = tf.concat([d_y + d_newest, d_key], 1)
            d_h_by_y, d_a_by_y = tf.split(d_y_key @ w3_t, 2, axis=1)

            d_a = tf.expand_dims(d_a + d_a_by_y, 1)  # [rows, 1, units]
            d_alpha = tf.squeeze(tf.matmul(d_a, by_position(step.window), transpose_b=True), 1)
            d_logits = step.alpha * (d_alpha - tf.reduce_sum(step.alpha * d_alpha, 1, True))
            d_energy = tf.reshape(tf.reshape(d_logits, [-1, 1]) @ v_t, [-1, width * units])
            d_sum = tf.raw_ops.TanhGrad(y=step.energy, dy=d_energy)
            d_attended = tf.reshape(tf.expand_dims(step.alpha, 2) @ d_a, [-1, width * units])
            d_window = tf.concat([dropped, d_window], 1) + d_attended
            d_keys = tf.concat([dropped, d_keys], 1) + d_sum
            d_query = tf.reduce_sum(by_position(d_sum), 1)
            d_c_by_query, d_h_by_query = tf.split(d_query @ w2_t, 2, axis=1)

            gates = {name: getattr(step, name) for name in ("i", "f", "o", "ci", "co")}
            d_c, d_gates, *_ = tf.raw_ops.LSTMBlockCellGrad(
                x=step.x_a,
                h_prev=step.h_prev,
                cs_prev=step.cs_prev,
                cs=step.cs_prev,  # Read only for peepholes.
                cs_grad=d_c + d_c_by_query,
                h_grad=tf.add_n([d_h, d_h_by_y, d_h_by_query]),
                **gates,
                **lstm,
            )
            d_a, d_h = tf.split(d_gates @ recurrent_t, 2, axis=1)
            found.append((d_gates, d_query, d_y_key, d_logits))

        d_gates, d_query, d_y_key, d_logits = (
            tf.concat(part, 0) for part in zip(*found[::-1], strict=True)
        )
        return [
            tf.matmul(d_gates, kernel[:dim], transpose_b=True),
            *(d_h, d_c, d_a, d_window, d_keys),
            *_dense_gradients(tf.concat([kept.x_a, kept.h_prev], 1), d_gates),
            *_dense_gradients(kept.c_h, d_query),
            *_dense_gradients(kept.h_a, d_y_key),
            tf.transpose(tf.reshape(d_logits, [1, -1]) @ tf.reshape(kept.energy, [-1, units])),
        ]

    return [tf.concat(outputs, 0), h, c, a, window, keys], gradient


def _dense_gradients(inputs: tf.Tensor, d_outputs: tf.Tensor) -> Tensors:
    return tf.matmul(inputs, d_outputs, transpose_a=True), tf.reduce_sum(d_outputs, 0)
