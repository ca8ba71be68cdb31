"""Hashed n-grams, counted inside the graph. Hashing keeps students' phrases out of a model."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skipflow_tf.backend import tf
from skipflow_tf.text.ragged import row_ids

BUCKETS = 2**18
MOST_LETTERS = 24  # The rest of a longer token gives no character n-grams.


class Counts(NamedTuple):
    """A sparse matrix [height, BUCKETS], with one entry for each bucket that a row has."""

    rows: tf.Tensor  # int64 [entries]
    buckets: tf.Tensor  # int64 [entries]
    counts: tf.Tensor  # float32 [entries]
    height: tf.Tensor

    @classmethod
    def of(cls, buckets: tf.RaggedTensor) -> "Counts":
        keys = row_ids(buckets) * BUCKETS + buckets.flat_values
        keys, _, counts = tf.unique_with_counts(keys)
        return cls(keys // BUCKETS, keys % BUCKETS, tf.cast(counts, tf.float32), buckets.nrows())

    def row_sums(self, values: tf.Tensor) -> tf.Tensor:
        """[entries, ...] -> [height, ...]"""
        return tf.math.unsorted_segment_sum(values, self.rows, self.height)

    def dot(self, weights: tf.Tensor) -> tf.Tensor:
        """[BUCKETS] -> [height], or [BUCKETS, n] -> [height, n]"""
        counts = self.counts if weights.shape.rank == 1 else self.counts[:, None]
        return self.row_sums(counts * tf.gather(weights, self.buckets))

    def to_scipy(self) -> sparse.csr_array:
        where = (np.asarray(self.rows, np.int32), np.asarray(self.buckets, np.int32))
        return sparse.csr_array((np.asarray(self.counts), where), (int(self.height), BUCKETS))


def hashed(strings: tf.RaggedTensor) -> tf.RaggedTensor:
    return strings.with_flat_values(tf.strings.to_hash_bucket_fast(strings.flat_values, BUCKETS))


def word_ngrams(tokens: tf.RaggedTensor, sizes: int | list[int]) -> Counts:
    return Counts.of(hashed(tf.strings.ngrams(tokens, sizes)))


def character_ngrams(tokens: tf.RaggedTensor) -> Counts:
    """The 3- and 4-grams of each token between two spaces, which a misspelling mostly keeps."""
    distinct, which = tf.unique(tokens.flat_values)
    spaced = " " + tf.strings.substr(distinct, 0, MOST_LETTERS, unit="UTF8_CHAR") + " "
    letters = tf.strings.unicode_split(spaced, "UTF-8")
    of_distinct = hashed(tf.strings.ngrams(letters, [3, 4], separator=""))
    return Counts.of(tokens.with_flat_values(tf.gather(of_distinct, which)).merge_dims(1, 2))
