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
        outputs = _recur(driven, state[0], recurrent_kernel, biases[1])
        outputs = tf.reshape(outputs, [BLOCK, -1, self.units])
        return outputs, [outputs[-1]]


@written_gradient
def _recur(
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
