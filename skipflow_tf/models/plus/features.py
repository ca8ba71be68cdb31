"""All that `plus` reads from a batch of essays. No fold's training changes any of it.

It is all computed inside the graph, so training sees what serving will. N-grams are hashed, which
keeps students' phrases out of a model.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skipflow_tf.backend import tf
from skipflow_tf.text import english
from skipflow_tf.text.graph import (
    HASHES,
    SENTENCES,
    TEXTS,
    TOKENS,
    row_ids,
    row_maxima,
    row_sums,
    traced_once,
    word_table,
)
from skipflow_tf.text.graph_tokens import as_tensor, tokenize
from skipflow_tf.text.sentences import lengths_of, split_sentences

_BITS = 18
BUCKETS = 2**_BITS
MOST_LETTERS = 24  # The rest of a longer token gives no character n-grams.
ESSAYS_A_READING = 128  # The hash tables that count more essays' n-grams outgrow the CPU's cache.
_PARTS = 8

# The columns that rest on a list of English words, or on the word "I".
ENGLISH_COLUMNS = {"size": [4, 5, 6, 7], "style": [5, 6, 21], "usage": [0, 1, 2, 3, 4]}

_UNLISTED = -1.0
_RARE = math.log(20)  # Fewer uses than this in a million words of general English.

# Each gives the feature log(1 + matches).
_MARKS = (
    '["“”]',
    r"\?",
    "!",
    "[;:]",
    r"\(",
    "-",
    r"\bi\b",
    r"[,.]\pL| [,.]",  # Punctuation with the space on the wrong side.
    # ASAP's stand-ins for names and numbers, or the real ones.
    r"@[A-Z]|[\p{Ll},] \p{Lu}\p{Ll}",
    r"@CAPS",
    r"@(?:NUM|PERCENT|MONEY)|\b\d+",
    r"@(?:PERSON|DR|ORG|LOC)",
)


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
        """Each pair of a row and a bucket counts once, or so many `times`. The rows ascend."""
        times = tf.ones_like(rows, tf.float32) if times is None else times
        keys, counts = _counted(rows * BUCKETS + buckets, times, height)
        bits = tf.bitwise  # Dividing integers is slow.
        return cls(
            bits.right_shift(keys, _BITS), bits.bitwise_and(keys, BUCKETS - 1), counts, height
        )

    def row_sums(self, values: tf.Tensor) -> tf.Tensor:
        """[entries, ...] -> [height, ...]"""
        return tf.math.unsorted_segment_sum(values, self.rows, self.height)

    def matrix(self) -> tf.SparseTensor:
        where = tf.stack([self.rows, self.buckets], 1)
        return tf.SparseTensor(where, self.counts, tf.stack([self.height, BUCKETS]))

    def to_scipy(self) -> sparse.csr_array:
        where = (np.asarray(self.rows, np.int32), np.asarray(self.buckets, np.int32))
        return sparse.csr_array((np.asarray(self.counts), where), (int(self.height), BUCKETS))


@traced_once(HASHES, tf.TensorSpec([None]), tf.TensorSpec([], tf.int64))
def _counted(keys: tf.Tensor, times: tf.Tensor, height: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A few rows at a time, which is three times as quick: their hash table stays in the cache."""
    first_rows = tf.range(_PARTS + 1, dtype=tf.int64) * height // _PARTS
    edges = tf.searchsorted(keys, first_rows * BUCKETS)
    distinct, counts, sizes = [], [], edges[1:] - edges[:-1]
    for some, own in zip(*(tf.split(x, sizes, num=_PARTS) for x in (keys, times)), strict=True):
        found, which = tf.unique(some)
        distinct.append(found)
        counts.append(tf.math.unsorted_segment_sum(own, which, tf.size(found)))
    return tf.concat(distinct, 0), tf.concat(counts, 0)


def dot(matrix: tf.SparseTensor, weights: tf.Tensor) -> tf.Tensor:
    """[height, BUCKETS], [BUCKETS, ...] -> [height, ...]"""
    products = tf.sparse.sparse_dense_matmul(matrix, tf.reshape(weights, [BUCKETS, -1]))
    return tf.reshape(products, tf.concat([[-1], tf.shape(weights)[1:]], 0))


class Uses(NamedTuple):
    """A batch's distinct tokens, each to be worked on once, and the essays that have them."""

    spellings: tf.Tensor  # string [distinct]
    which: tf.Tensor  # int64 [tokens]: each one's place in `spellings`.
    # These have an entry for each distinct token of each essay.
    essays: tf.Tensor  # int64
    tokens: tf.Tensor  # int64: places in `spellings`.
    times: tf.Tensor  # float32


_INDICES = tf.TensorSpec([None], tf.int64)
USES = Uses(TEXTS, _INDICES, _INDICES, _INDICES, tf.TensorSpec([None]))


class Features(NamedTuple):
    """For the ridge model, with a row for each essay."""

    words: Counts  # 1- and 2-grams.
    characters: Counts  # 3- and 4-grams.
    size: tf.Tensor
    style: tf.Tensor
    usage: tf.Tensor | None = None  # See `usage.py`.
    encoded: tf.Tensor | None = None  # By a frozen transformer, if there is one.


def read_features(texts: Sequence[str]) -> Features:
    text = as_tensor(texts)
    tokens = tokenize(text)
    return features_of(text, tokens, split_sentences(tokens), uses_of(tokens))


@traced_once(TOKENS)
def uses_of(tokens: tf.RaggedTensor) -> Uses:
    spellings, which = tf.unique(tokens.flat_values, tf.int64)
    bits = tf.bitwise  # Dividing integers is slow.
    pairs, _, times = tf.unique_with_counts(bits.left_shift(row_ids(tokens), 32) + which)
    essays, own = bits.right_shift(pairs, 32), bits.bitwise_and(pairs, 2**32 - 1)
    return Uses(spellings, which, essays, own, _float(times))


@traced_once(TEXTS, TOKENS, SENTENCES, USES)
def features_of(
    text: tf.Tensor, tokens: tf.RaggedTensor, split: tf.RaggedTensor, uses: Uses
) -> Features:
    """`split` is the tokens in their sentences."""
    words = word_ngrams(tokens, [1, 2])
    size, style = _surface_features(text, uses, lengths_of(split), words)
    return Features(words, character_ngrams(uses, tokens.nrows()), size, style)


def hashed(strings: tf.RaggedTensor) -> tf.RaggedTensor:
    return strings.with_flat_values(tf.strings.to_hash_bucket_fast(strings.flat_values, BUCKETS))


def word_ngrams(tokens: tf.RaggedTensor, sizes: int | list[int]) -> Counts:
    return Counts.of(hashed(tf.strings.ngrams(tokens, sizes)))


def character_ngrams(uses: Uses, height: tf.Tensor) -> Counts:
    """The 3- and 4-grams of each token between two spaces, which a misspelling mostly keeps."""
    spaced = " " + tf.strings.substr(uses.spellings, 0, MOST_LETTERS, unit="UTF8_CHAR") + " "
    letters = tf.strings.unicode_split(spaced, "UTF-8")
    of_distinct = hashed(tf.strings.ngrams(letters, [3, 4], separator=""))

    # An essay's uses of one token are taken together, which halves the n-grams to count.
    starts, stops = (tf.gather(of_distinct.row_splits, uses.tokens + end) for end in (0, 1))
    grams = tf.ragged.range(starts, stops)
    pair, buckets = row_ids(grams), tf.gather(of_distinct.values, grams.values)
    essays, times = tf.gather(uses.essays, pair), tf.gather(uses.times, pair)
    return Counts.of_pairs(essays, buckets, height, times)


@functools.cache
def shared_lexicon() -> tf.lookup.StaticHashTable:
    """A word -> log(1 + its count in general English), or a negative number if it is unlisted."""
    counts, words = english.word_counts(), sorted(english.listed_words())
    return word_table(words, np.log1p([counts.get(word, 0) for word in words]), _UNLISTED)


def _surface_features(
    text: tf.Tensor, used: Uses, sentence_lengths: tf.RaggedTensor, ngrams: Counts
) -> tuple[tf.Tensor, tf.Tensor]:
    """Size [batch, 11], which grows with the essay, and style [batch, 27]."""
    is_word = tf.strings.regex_full_match(used.spellings, r"[\pL\pM]+")
    owners = tf.where(tf.gather(is_word, used.tokens), used.essays, -1)  # A sum leaves out -1.

    def total(values: tf.Tensor) -> tf.Tensor:
        """Over each essay's distinct words."""
        return tf.math.unsorted_segment_sum(_float(values), owners, ngrams.height)

    def matches(pattern: str) -> tf.Tensor:
        marked = tf.strings.regex_replace(text, pattern, r"\0 ")
        return _float(tf.strings.length(marked) - tf.strings.length(text))

    letters = _float(tf.gather(tf.strings.length(used.spellings, unit="UTF8_CHAR"), used.tokens))
    uses, commonness = used.times, tf.gather(shared_lexicon().lookup(used.spellings), used.tokens)
    listed = commonness > _UNLISTED
    n, distinct, spelled_right = total(uses) + 1, total(tf.ones_like(uses)), total(listed)
    mean_letters = total(uses * letters) / n

    lengths = _float(sentence_lengths)
    sentences = tf.maximum(_float(lengths.row_lengths()), 1)
    mean_length = row_sums(lengths) / sentences
    commas, log = matches(","), tf.math.log1p

    size = [
        log(n),
        tf.sqrt(n),
        log(total(uses * letters)),
        log(distinct),
        log(spelled_right),
        log(total(listed & (letters > 6))),
        log(total(listed & (letters > 8))),
        log(total(listed & (commonness < _RARE))),
        log(ngrams.row_sums(tf.ones_like(ngrams.counts))),
        log(sentences),
        log(commas),
    ]
    style = [
        mean_letters,
        _deviation(mean_letters, total(uses * letters**2) / n),
        total(uses * _float(letters > 6)) / n,
        distinct / tf.sqrt(n),
        distinct / n,
        tf.sqrt((distinct - spelled_right) / n),
        total(tf.nn.relu(commonness)) / (spelled_right + 1),
        log(mean_length),
        log(_deviation(mean_length, row_sums(lengths**2) / sentences)),
        log(tf.nn.relu(row_maxima(lengths))),
        tf.sqrt(commas / n),
        tf.sqrt(matches("['’]") / n),
        tf.sqrt(matches(r"\p{Lu}\p{Ll}") / n),
        matches(r"[.?!] +\p{Ll}") / sentences,
        _float(tf.strings.regex_full_match(text, r"""\C*[.?!"”]\s*""")),
        *(log(matches(pattern)) for pattern in _MARKS),
    ]
    return tf.stack(size, axis=1), tf.stack(style, axis=1)


def _deviation(mean: tf.Tensor, mean_square: tf.Tensor) -> tf.Tensor:
    # The 1 keeps the root from magnifying rounding errors.
    return tf.sqrt(1 + tf.nn.relu(mean_square - mean**2))


def _float(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(values, tf.float32)
