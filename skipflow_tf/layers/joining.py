"""A batch as one long row, so that a convolution skips the padding.

    lengths 3, 1, 2 and a gap of 1:    a0 a1 a2 · b0 · c0 c1 ·

Once the gaps are zeroed, a filter that reaches at most `gap` steps reads what it would read in
each row alone, padded with zeros.
"""

from typing import Any

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Shape, serializable, to_rows


class _Gapped(keras.layers.Layer):
    def __init__(self, gap: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gap = gap
        self.supports_jit = False  # The number of slots depends on the data.

    def slots(self, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each slot's row and step, and whether it holds a token. All are [slots]."""
        places = tf.where(tf.sequence_mask(lengths + self.gap))
        row, step = tf.unstack(tf.cast(places, tf.int32), num=2, axis=1)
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
