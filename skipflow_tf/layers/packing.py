"""A batch without its padding, for a recurrence or a convolution.

Rows are sorted by length, longest first, and time is cut into blocks of `BLOCK` steps. A block
keeps only the rows that reach into it, as [BLOCK, rows]. The packed batch is all the blocks,
flattened and joined, so a layer that acts on each token alone (Embedding) takes it as it is.

    lengths 5, 2, 3 and BLOCK = 2:    block 0     block 1    block 2
                                      a0 c0 b0    a2 c2      a4
                                      a1 c1 b1    a3 ·       ·

A slot marked · hangs over its row's end. What is computed there is never read.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Shape, serializable, to_rows, written_gradient

BLOCK = 16


def rows_per_block(lengths: tf.Tensor) -> tf.Tensor:
    """[blocks]: how many rows reach into each block."""
    starts = tf.range(0, tf.maximum(tf.reduce_max(lengths), 0), BLOCK)
    return tf.math.count_nonzero(lengths > starts[:, None], axis=1, dtype=tf.int32)


class _Slots(NamedTuple):
    """Where each slot of the packed batch comes from. Every field is [slots]."""

    row: tf.Tensor
    step: tf.Tensor
    real: tf.Tensor


def _true_at(mask: tf.Tensor) -> list[tf.Tensor]:
    """The two indices of each true value of a matrix."""
    return tf.unstack(tf.cast(tf.where(mask), tf.int32), num=2, axis=1)


def _slots(lengths: tf.Tensor) -> _Slots:
    live = tf.sequence_mask(tf.repeat(rows_per_block(lengths), BLOCK), tf.size(lengths))
    step, rank = _true_at(live)
    row = tf.gather(tf.argsort(lengths, direction="DESCENDING", stable=True), rank)
    return _Slots(row, step, step < tf.gather(lengths, row))


def _places(lengths: tf.Tensor, row: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
    """The slots of these tokens. A row has the same rank in every step."""
    first_slot = tf.cumsum(tf.repeat(rows_per_block(lengths), BLOCK), exclusive=True)
    rank = tf.math.invert_permutation(tf.argsort(lengths, direction="DESCENDING", stable=True))
    return tf.gather(first_slot, step) + tf.gather(rank, row)


def batch_of(states_shape: Shape) -> int | None:
    """The batch's size, as far as the shape of padded or packed states tells."""
    return states_shape[0] if len(states_shape) == 3 else None


def packed_sums(packed: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """[slots, dim] -> [batch, dim]: the sum over each row's tokens."""

    @written_gradient
    def sums(packed: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        def gradient(d_sums: tf.Tensor) -> tf.Tensor:
            slots, with_zeros = _slots(lengths), tf.pad(d_sums, [[1, 0], [0, 0]])
            return tf.gather(with_zeros, tf.where(slots.real, slots.row + 1, 0))

        row, step = _true_at(tf.sequence_mask(lengths))
        places = _places(lengths, row, step)
        return tf.sparse.segment_sum(packed, places, row, num_segments=tf.size(lengths)), gradient

    return sums(packed)


def states_at(states: tf.Tensor, lengths: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    """Each row's states at its `steps` [batch, k], and zeros past its end: [batch, k, dim].

    The states may be packed or padded.
    """
    is_packed, (width, dim) = states.shape.rank == 2, (tf.shape(states)[1], states.shape[-1])
    real = steps < (lengths if is_packed else tf.minimum(lengths, width))[:, None]
    row, column = _true_at(real)
    step = tf.boolean_mask(steps, real)
    places = _places(lengths, row, step) if is_packed else row * width + step
    # On flattened rows, because the gradient of a gather on axis 1 transposes all the states.
    picked = tf.gather(tf.reshape(states, [-1, dim]), places)
    return tf.scatter_nd(tf.stack([row, column], 1), picked, [*tf.unstack(tf.shape(steps), 2), dim])


@serializable
class Pack(keras.layers.Layer):
    """Right-padded [batch, time, ...] and lengths [batch] -> packed [slots, ...]."""

    def call(self, padded: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        slots = _slots(lengths)
        step = tf.where(slots.real, slots.step, 0)
        return tf.gather_nd(padded, tf.stack([slots.row, step], axis=1))

    def compute_output_spec(
        self, padded: keras.KerasTensor, lengths: keras.KerasTensor
    ) -> keras.KerasTensor:
        return keras.KerasTensor((None, *padded.shape[2:]), padded.dtype)


@serializable
class Unpack(keras.layers.Layer):
    """Packed [slots, dim] and lengths [batch] -> [batch, longest, dim], zero past each end."""

    def call(self, packed: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        return to_rows(packed, lengths, *_slots(lengths))

    def compute_output_shape(self, packed_shape: Shape, lengths_shape: Shape) -> Shape:
        return lengths_shape[0], None, packed_shape[-1]


@serializable
class ReversePacked(keras.layers.Layer):
    """Reverses each sequence of a packed batch, so that it starts at its last real token."""

    def call(self, packed: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        slots = _slots(lengths)
        mirrored = tf.where(slots.real, tf.gather(lengths, slots.row) - 1 - slots.step, slots.step)
        return tf.gather_nd(packed, _places(lengths, slots.row, mirrored)[:, None])

    def compute_output_shape(self, packed_shape: Shape) -> Shape:
        return packed_shape


# A batch as one long row, so that a convolution skips the padding.
#
#     lengths 3, 1, 2 and a gap of 1:    a0 a1 a2 · b0 · c0 c1 ·
#
# Once the gaps are zeroed, a filter that reaches at most `gap` steps reads what it would read in
# each row alone, padded with zeros.


class _Gapped(keras.layers.Layer):
    def __init__(self, gap: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gap = gap
        self.supports_jit = False  # The number of slots depends on the data.

    def slots(self, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each slot's row and step, and whether it holds a token. All are [slots]."""
        row, step = _true_at(tf.sequence_mask(lengths + self.gap))
        return row, step, step < tf.gather(lengths, row)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "gap": self.gap}


@serializable
class JoinRows(_Gapped):
    """Token ids [batch, time] and lengths [batch] -> [1, slots], with 0 in the gaps."""

    def call(self, tokens: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        row, step, _ = self.slots(lengths)
        padded = tf.pad(tokens, [[0, 0], [0, self.gap]])
        return tf.gather_nd(padded, tf.stack([row, step], axis=1))[None]

    def compute_output_spec(
        self, tokens: keras.KerasTensor, lengths: keras.KerasTensor
    ) -> keras.KerasTensor:
        return keras.KerasTensor((1, None), tokens.dtype)


@serializable
class ZeroGaps(_Gapped):
    """[1, slots, dim] and lengths [batch] -> the same, with zeros in the gaps."""

    def call(self, joined: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        return joined * tf.cast(self.slots(lengths)[2], joined.dtype)[:, None]

    def compute_output_shape(self, joined_shape: Shape) -> Shape:
        return joined_shape


@serializable
class SplitRows(_Gapped):
    """[1, slots, dim] and lengths [batch] -> [batch, longest, dim], zero past each end."""

    def call(self, joined: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        return to_rows(tf.squeeze(joined, 0), lengths, *self.slots(lengths))

    def compute_output_shape(self, joined_shape: Shape, lengths_shape: Shape) -> Shape:
        return lengths_shape[0], None, joined_shape[-1]
