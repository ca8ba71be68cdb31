from collections.abc import Callable

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Tensors, serializable
from skipflow_tf.layers.packed_recurrence import (
    PackedRecurrence,
    flat,
    steps,
    transposed,
    written_gradient,
)
from skipflow_tf.layers.packing import BLOCK


@serializable
class PackedLSTM(PackedRecurrence):
    """`keras.layers.LSTM` on a packed batch, with each block in one fused op.

    i, f, g, o = split(W x + U h + b);  c' = σ(f) c + σ(i) tanh(g);  h' = σ(o) tanh(c')
    """

    def make_cell(self) -> keras.layers.Layer:
        return keras.layers.LSTMCell(self.units)

    def block_weights(self) -> Tensors:
        return fused_weights(*super().block_weights())

    def run_block(
        self, x: tf.Tensor, state: Tensors, weights: Tensors
    ) -> tuple[tf.Tensor, Tensors]:
        outputs, h, c = _recur(x, *state, *weights)
        return outputs, [h, c]


def fused_weights(kernel: tf.Tensor, recurrent_kernel: tf.Tensor, bias: tf.Tensor) -> Tensors:
    """Keras's weights as BlockLSTM wants them: one kernel, and gates in the order i, g, f, o."""

    def reordered(weight: tf.Tensor) -> tf.Tensor:
        i, f, g, o = tf.split(weight, 4, axis=-1)
        return tf.concat([i, g, f, o], axis=-1)

    return [reordered(tf.concat([kernel, recurrent_kernel], 0)), reordered(bias)]


@written_gradient
def _recur(
    x: tf.Tensor, first_h: tf.Tensor, first_c: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
) -> tuple[Tensors, Callable]:
    """BlockLSTM's own gradient takes three products a step. This takes one, and two a block."""
    dim, units = x.shape[-1], first_h.shape[-1]
    no_peephole = tf.zeros([units], x.dtype)
    block = tf.raw_ops.BlockLSTM(
        seq_len_max=tf.constant(BLOCK, tf.int64),
        x=x,
        h_prev=first_h,
        cs_prev=first_c,
        w=kernel,
        b=bias,
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        forget_bias=0.0,
        cell_clip=-1.0,
    )

    def gradient(d_outputs: tf.Tensor, d_h: tf.Tensor, d_c: tf.Tensor) -> Tensors:
        i, f, o, g, tanh_c = map(flat, (block.i, block.f, block.o, block.ci, block.co))
        h_before = tf.concat([first_h, flat(block.h[:-1])], 0)
        c_before = tf.concat([first_c, flat(block.cs[:-1])], 0)
        # ∂h'/∂c', then ∂c' by the first three gates' inputs and ∂h' by the last's: all elementwise.
        h_by_c = tf.raw_ops.TanhGrad(y=tanh_c, dy=o)
        by_i = tf.raw_ops.SigmoidGrad(y=i, dy=g)
        by_g = tf.raw_ops.TanhGrad(y=g, dy=i)
        by_f = tf.raw_ops.SigmoidGrad(y=f, dy=c_before)
        by_o = tf.raw_ops.SigmoidGrad(y=o, dy=tanh_c)
        parts = map(steps, (flat(d_outputs), h_by_c, tf.concat([by_i, by_g, by_f, by_o], 1), f))

        recurrent_t, d_gates = transposed(kernel[dim:]), []
        for d_output, h_by_c_t, by_gates, f_t in [*zip(*parts, strict=True)][::-1]:
            d_h += d_output
            d_c += d_h * h_by_c_t
            d_gates.append(tf.concat([d_c, d_c, d_c, d_h], 1) * by_gates)
            d_h, d_c = d_gates[-1] @ recurrent_t, d_c * f_t

        d_all = tf.concat(d_gates[::-1], 0)
        d_x = tf.reshape(tf.matmul(d_all, kernel[:dim], transpose_b=True), tf.shape(x))
        d_kernel = tf.matmul(tf.concat([flat(x), h_before], 1), d_all, transpose_a=True)
        return d_x, d_h, d_c, d_kernel, tf.reduce_sum(d_all, 0)

    return [block.h, block.h[-1], block.cs[-1]], gradient
