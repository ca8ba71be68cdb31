"""Faster recurrent layers with the weights and states of Keras's own. Most skip the padding."""

from collections.abc import Callable
from typing import Any

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Shape, Tensors, serializable, written_gradient
from skipflow_tf.layers.packing import BLOCK, rows_per_block


class PackedRecurrence(keras.layers.Layer):
    """Runs a cell over a packed batch, block by block. [slots, dim] -> [slots, units].

    The weights belong to `self.cell`, an ordinary Keras cell, so they have the shapes, order and
    initial values of the stock layer's. A subclass supplies a fast way through one block.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.cell = self.make_cell()
        self.supports_jit = False  # So that `compile` does not choose XLA on a GPU.

    def make_cell(self) -> keras.layers.Layer:
        raise NotImplementedError

    def run_block(
        self, x: tf.Tensor, state: Tensors, weights: Tensors
    ) -> tuple[tf.Tensor, Tensors]:
        """x: [BLOCK, rows, dim] -> the outputs [BLOCK, rows, units] and the state after them."""
        raise NotImplementedError

    def block_weights(self) -> Tensors:
        """The weights as `run_block` wants them, prepared once for the whole batch."""
        return [tf.convert_to_tensor(weight) for weight in self.cell.weights]

    def state_sizes(self) -> list[int]:
        return tf.nest.flatten(self.cell.state_size)

    def build(self, packed_shape: Shape) -> None:
        self.cell.build(packed_shape)

    def call(self, packed: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        rows, dim, weights = rows_per_block(lengths), packed.shape[-1], self.block_weights()
        count, sizes = tf.size(rows), self.state_sizes()

        def blocks_of(width: int) -> tf.TensorArray:
            return tf.TensorArray(
                packed.dtype, count, element_shape=[None, width], infer_shape=False
            )

        inputs = blocks_of(dim).split(packed, rows * BLOCK)

        def advance(block: tf.Tensor, state: Tensors, outputs: tf.TensorArray) -> tuple:
            x = tf.reshape(inputs.read(block), [BLOCK, -1, dim])
            y, state = self.run_block(x, [part[: rows[block]] for part in state], weights)
            state = [tf.reshape(part, [-1, size]) for part, size in zip(state, sizes, strict=True)]
            return block + 1, state, outputs.write(block, tf.reshape(y, [-1, self.units]))

        # No block is ever empty, which matters: BlockLSTM's gradient is garbage on no rows.
        zeros = [tf.zeros([tf.size(lengths), size], packed.dtype) for size in sizes]
        shrinking = [tf.TensorShape([None, size]) for size in sizes]
        *_, outputs = tf.while_loop(
            lambda block, *_: block < count,
            advance,
            (0, zeros, blocks_of(self.units)),
            shape_invariants=(tf.TensorShape([]), shrinking, tf.TensorShape(None)),
            parallel_iterations=4,  # A second thread can take a block's weight gradients.
        )
        return tf.reshape(outputs.concat(), [-1, self.units])

    def compute_output_shape(self, packed_shape: Shape) -> Shape:
        return packed_shape[0], self.units

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}


def flat(block: tf.Tensor) -> tf.Tensor:
    """[BLOCK, rows, dim] -> [BLOCK * rows, dim], so that one product serves all the steps."""
    return tf.reshape(block, [-1, block.shape[-1]])


def steps(flattened: tf.Tensor) -> list[tf.Tensor]:
    """[BLOCK * rows, dim] -> BLOCK of [rows, dim]."""
    return tf.split(flattened, BLOCK)


def transposed(matrix: tf.Tensor) -> tf.Tensor:
    """A transposed copy. On a few rows, a product with it is faster than `transpose_b=True`.

    The shape check keeps TensorFlow's graph optimiser from folding the copy back into the product.
    """
    return tf.ensure_shape(tf.transpose(matrix), matrix.shape[::-1])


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
        outputs = tf.reshape(
            _rnn_steps(driven, state[0], recurrent_kernel), [BLOCK, -1, self.units]
        )
        return outputs, [outputs[-1]]


@written_gradient
def _rnn_steps(driven: tf.Tensor, first: tf.Tensor, u: tf.Tensor) -> tuple[tf.Tensor, Callable]:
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


@serializable
class PackedGRU(PackedRecurrence):
    """`keras.layers.GRU` on a packed batch.

    p = W x + b and q = U h + b', each in three parts;  z = σ(p₁ + q₁);  r = σ(p₂ + q₂)
    n = tanh(p₃ + r q₃);  h' = n + z (h − n)
    """

    def make_cell(self) -> keras.layers.Layer:
        return keras.layers.GRUCell(self.units)

    def run_block(
        self, x: tf.Tensor, state: Tensors, weights: Tensors
    ) -> tuple[tf.Tensor, Tensors]:
        kernel, recurrent_kernel, biases = weights
        driven = tf.nn.bias_add(tf.matmul(flat(x), kernel), biases[0])
        outputs = _gru_steps(driven, state[0], recurrent_kernel, biases[1])
        outputs = tf.reshape(outputs, [BLOCK, -1, self.units])
        return outputs, [outputs[-1]]


@written_gradient
def _gru_steps(
    driven: tf.Tensor, first: tf.Tensor, u: tf.Tensor, bias: tf.Tensor
) -> tuple[tf.Tensor, Callable]:
    """The gradient is written out so that all but the recurrence is done once for a block."""
    h, kept = [first], []
    for p1, p2, p3 in zip(*map(steps, tf.split(driven, 3, axis=1)), strict=True):
        q1, q2, q3 = tf.split(tf.nn.bias_add(tf.matmul(h[-1], u), bias), 3, axis=1)
        z, r = tf.sigmoid(p1 + q1), tf.sigmoid(p2 + q2)
        n = tf.tanh(p3 + r * q3)
        kept.append((h[-1], z, r, n, q3))
        h.append(n + z * (h[-1] - n))
    before, z, r, n, q3 = (tf.concat(part, 0) for part in zip(*kept, strict=True))

    def gradient(d_outputs: tf.Tensor) -> Tensors:
        # ∂h'/∂p₃, then ∂h'/∂q₁, ∂h'/∂q₂ and ∂h'/∂q₃. They act elementwise.
        by_p3 = tf.raw_ops.TanhGrad(y=n, dy=1 - z)
        by_q1 = tf.raw_ops.SigmoidGrad(y=z, dy=before - n)
        by_q2 = tf.raw_ops.SigmoidGrad(y=r, dy=by_p3 * q3)
        by_q = tf.concat([by_q1, by_q2, by_p3 * r], 1)

        u_t, d_h, d_after, d_q = transposed(u), tf.zeros_like(first), [], []
        for d_output, z_t, by_q_t in [*zip(*map(steps, (d_outputs, z, by_q)), strict=True)][::-1]:
            d_after.append(d_h := d_output + d_h)
            d_q.append(tf.concat([d_h] * 3, 1) * by_q_t)
            d_h = d_h * z_t + d_q[-1] @ u_t

        all_d_q, gates = tf.concat(d_q[::-1], 0), 2 * u.shape[0]
        d_driven = tf.concat([all_d_q[:, :gates], tf.concat(d_after[::-1], 0) * by_p3], 1)
        d_u = tf.matmul(before, all_d_q, transpose_a=True)
        return d_driven, d_h, d_u, tf.reduce_sum(all_d_q, 0)

    return tf.concat(h[1:], 0), gradient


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
        outputs, h, c = _lstm_steps(x, *state, *weights)
        return outputs, [h, c]


def fused_weights(kernel: tf.Tensor, recurrent_kernel: tf.Tensor, bias: tf.Tensor) -> Tensors:
    """Keras's weights as BlockLSTM wants them: one kernel, and gates in the order i, g, f, o."""

    def reordered(weight: tf.Tensor) -> tf.Tensor:
        i, f, g, o = tf.split(weight, 4, axis=-1)
        return tf.concat([i, g, f, o], axis=-1)

    return [reordered(tf.concat([kernel, recurrent_kernel], 0)), reordered(bias)]


@written_gradient
def _lstm_steps(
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


class CudnnRNN(keras.layers.Layer):
    """`keras.layers.SimpleRNN` for training on a GPU. [batch, time, dim] -> [batch, time, units].

    cuDNN has a kernel for it, but Keras uses those of the LSTM and the GRU only.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = keras.layers.SimpleRNNCell(units)

    def build(self, input_shape: Shape) -> None:
        self.cell.build(input_shape)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        w, u, bias = map(tf.convert_to_tensor, self.cell.weights)
        # cuDNN takes one vector: Wᵀ, Uᵀ, and a bias for each of the two products.
        parts = tf.transpose(w), tf.transpose(u), bias, tf.zeros_like(bias)
        batch, time = tf.shape(x)[0], tf.shape(x)[1]
        start = tf.zeros([batch, 1, self.cell.units])
        return tf.raw_ops.CudnnRNNV3(
            input=x,
            input_h=start,
            input_c=start,  # Read only for an LSTM.
            params=tf.concat([tf.reshape(part, [-1]) for part in parts], 0),
            sequence_lengths=tf.fill([batch], time),
            rnn_mode="rnn_tanh",
            time_major=False,
        ).output

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return *input_shape[:2], self.cell.units
