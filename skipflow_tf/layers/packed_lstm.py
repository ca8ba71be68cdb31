from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Tensors, serializable
from skipflow_tf.layers.packed_recurrence import PackedRecurrence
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
        (h, c), (kernel, bias) = state, weights
        no_peephole = tf.zeros([self.units], x.dtype)
        # Not BlockLSTMV2, which has Keras's gate order but a wrong registered gradient.
        block = tf.raw_ops.BlockLSTM(
            seq_len_max=tf.constant(BLOCK, tf.int64),
            x=x,
            cs_prev=c,
            h_prev=h,
            w=kernel,
            b=bias,
            wci=no_peephole,
            wcf=no_peephole,
            wco=no_peephole,
            forget_bias=0.0,
            cell_clip=-1.0,
        )
        return block.h, [block.h[-1], block.cs[-1]]


def fused_weights(kernel: tf.Tensor, recurrent_kernel: tf.Tensor, bias: tf.Tensor) -> Tensors:
    """Keras's weights as BlockLSTM wants them: one kernel, and gates in the order i, g, f, o."""

    def reordered(weight: tf.Tensor) -> tf.Tensor:
        i, f, g, o = tf.split(weight, 4, axis=-1)
        return tf.concat([i, g, f, o], axis=-1)

    return [reordered(tf.concat([kernel, recurrent_kernel], 0)), reordered(bias)]
