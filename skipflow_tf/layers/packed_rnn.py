from collections.abc import Callable

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Tensors, serializable
from skipflow_tf.layers.packed_recurrence import PackedRecurrence, flat, steps, written_gradient
from skipflow_tf.layers.packing import BLOCK


@serializable
class PackedRNN(PackedRecurrence):
    """`keras.layers.SimpleRNN` on a packed batch: h' = tanh(W x + U h + b)."""

    def make_cell(self) -> keras.layers.Layer:
        return keras.layers.SimpleRNNCell(self.units)

    def run_block(
        self, x: tf.Tensor, state: Tensors, weights: Tensors
    ) -> tuple[tf.Tensor, Tensors]:
        kernel, recurrent_kernel, bias = weights
        driven = tf.nn.bias_add(tf.matmul(flat(x), kernel), bias)
        outputs = tf.reshape(_recur(driven, state[0], recurrent_kernel), [BLOCK, -1, self.units])
        return outputs, [outputs[-1]]


@written_gradient
def _recur(driven: tf.Tensor, first: tf.Tensor, u: tf.Tensor) -> tuple[tf.Tensor, Callable]:
    """The gradient is written out so that U's takes one product a block, not one a step."""
    h = [first]
    for step in steps(driven):
        h.append(tf.tanh(step + tf.matmul(h[-1], u)))
    outputs = tf.concat(h[1:], 0)

    def gradient(d_outputs: tf.Tensor) -> Tensors:
        d_h, d_steps = tf.zeros_like(first), []
        for output, d_output in zip(steps(outputs)[::-1], steps(d_outputs)[::-1], strict=True):
            d_steps.append(tf.raw_ops.TanhGrad(y=output, dy=d_output + d_h))
            d_h = tf.matmul(d_steps[-1], u, transpose_b=True)
        d_driven = tf.concat(d_steps[::-1], 0)
        before = tf.concat([first, outputs[: -tf.shape(first)[0]]], 0)
        return d_driven, d_h, tf.matmul(before, d_driven, transpose_a=True)

    return outputs, gradient
