"""Hashed n-grams, counted inside the graph. Hashing keeps students' phrases out of a model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skipflow_tf.backend import tf
from skipflow_tf.text.ragged import row_ids

_BITS = 18
BUCKETS = 2**_BITS
MOST_LETTERS = 24  # The rest of a longer token gives no character n-grams.


class Counts(NamedTuple):
    """A sparse matrix [height, BUCKETS], with one entry for each bucket that a row has."""

    rows: tf.Tensor  # int64 [entries]
    buckets: tf.Tensor  # int64 [entries]
    counts: tf.Tensor  # float32 [entries]
    height: tf.Tensor

    @classmethod
    def of(cls, buckets: tf.RaggedTensor) -> "Counts":
        return cls.of_pairs(row_ids(buckets), buckets.flat_values, buckets.nrows())

    @classmethod
    def of_pairs(
        cls, rows: tf.Tensor, buckets: tf.Tensor, height: tf.Tensor, times: tf.Tensor | None = None
    ) -> "Counts":
        """Each pair of a row and a bucket counts once, or so many `times`."""
        keys, which = tf.unique(rows * BUCKETS + buckets)
        times = tf.ones_like(which, tf.float32) if times is None else times
        counts = tf.math.unsorted_segment_sum(times, which, tf.size(keys))
        bits = tf.bitwise  # Dividing integers is slow.
        return cls(
            bits.right_shift(keys, _BITS), bits.bitwise_and(keys, BUCKETS - 1), counts, height
        )

    @classmethod
    def stacked(cls, parts: Sequence["Counts"]) -> "Counts":
        """One below the other."""
        tops = np.cumsum([0, *(part.height for part in parts)])
        entries = [(p.rows + top, p.buckets, p.counts) for p, top in zip(parts, tops, strict=False)]
        rows, buckets, counts = (tf.concat(field, 0) for field in zip(*entries, strict=True))
        return cls(rows, buckets, counts, tf.constant(tops[-1]))

    def row_sums(self, values: tf.Tensor) -> tf.Tensor:
        """[entries, ...] -> [height, ...]"""
        return tf.math.unsorted_segment_sum(values, self.rows, self.height)

    def dot(self, weights: tf.Tensor) -> tf.Tensor:
        """[BUCKETS, ...] -> [height, ...]"""
        where, shape = tf.stack([self.rows, self.buckets], 1), tf.stack([self.height, BUCKETS])
        products = tf.raw_ops.SparseTensorDenseMatMul(
            a_indices=where,
            a_values=self.counts,
            a_shape=shape,
            b=tf.reshape(weights, [BUCKETS, -1]),
        )
        return tf.reshape(products, [-1, *weights.shape[1:]])

    def to_scipy(self) -> sparse.csr_array:
        where = (np.asarray(self.rows, np.int32), np.asarray(self.buckets, np.int32))
        return sparse.csr_array((np.asarray(self.counts), where), (int(self.height), BUCKETS))


def hashed(strings: tf.RaggedTensor) -> tf.RaggedTensor:
    return strings.with_flat_values(tf.strings.to_hash_bucket_fast(strings.flat_values, BUCKETS))


def word_ngrams(tokens: tf.RaggedTensor, sizes: int | list[int]) -> Counts:
    return Counts.of(hashed(tf.strings.ngrams(tokens, sizes)))


def character_ngrams(tokens: tf.RaggedTensor) -> Counts:
    """The 3- and 4-grams of each token between two spaces, which a misspelling mostly keeps."""
    distinct, which = tf.unique(tokens.flat_values, tf.int64)
    spaced = " " + tf.strings.substr(distinct, 0, MOST_LETTERS, unit="UTF8_CHAR") + " "
    letters = tf.strings.unicode_split(spaced, "UTF-8")
    of_distinct = hashed(tf.strings.ngrams(letters, [3, 4], separator=""))

    # An essay's uses of one token are taken together, which halves the n-grams to count.
    width, splits = tf.size(distinct, tf.int64) + 1, of_distinct.row_splits
    pairs, _, uses = tf.unique_with_counts(row_ids(tokens) * width + which)
    essay, token = pairs // width, pairs % width
    grams = tf.ragged.range(tf.gather(splits, token), tf.gather(splits, token + 1))
    pair, buckets = row_ids(grams), tf.gather(of_distinct.values, grams.values)
    times = tf.gather(tf.cast(uses, tf.float32), pair)
    return Counts.of_pairs(tf.gather(essay, pair), buckets, tokens.nrows(), times)
