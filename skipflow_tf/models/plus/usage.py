"""How an essay uses English: its misspellings, its slips of grammar, and how rare its words are."""

import functools
from typing import Any

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.models.plus.features import USES, Uses
from skipflow_tf.text import english, graph_mending
from skipflow_tf.text.graph import (
    HASHES,
    TEXTS,
    TOKENS,
    find,
    row_sums,
    traced_once,
    word_table,
)
from skipflow_tf.text.graph_tokens import as_tensor

# These three were chosen on the dev essays of ASAP's fold 0.
SLIP_WEIGHT = 1.5  # Beside a misspelling. Only some slips are found, so each stands for more.
FEW_TOKENS = 10.0  # Added to an essay's length, so that a few words prove nothing.
_RARE = -11.0  # The logarithm of a word's share of general English.

_RAREST, _NO_WORD = 1e-9, 0.0
_WORD_HASHES = 2**31


def error_rate(usage: Any) -> Any:
    """[batch]: errors for each token, from `usage_of`'s features as a tensor or an array."""
    return usage[:, 0] ** 2 + SLIP_WEIGHT * usage[:, 1] ** 2


@traced_once(TEXTS, TOKENS, USES, HASHES)
def usage_of(
    text: tf.Tensor, tokens: tf.RaggedTensor, uses: Uses, task_words: tf.Tensor
) -> tuple[tf.Tensor, tf.RaggedTensor, tf.Tensor]:
    """The features, [batch, 5]; and for the guards, each token's hash and whether it is a word."""
    hashes = tokens.with_flat_values(tf.gather(word_hashes(uses.spellings), uses.which))
    of_spellings = shared_dictionary().lookup(uses.spellings)
    commonness = tf.gather(of_spellings, uses.tokens)
    is_word = commonness < _NO_WORD
    is_slip = find(pair_hashes(hashes), _hashed_slips())[1]

    def total(values: tf.Tensor, weights: tf.Tensor | float = 1.0) -> tf.Tensor:
        """Over each essay's distinct tokens."""
        weighted = tf.cast(values, tf.float32) * weights
        return tf.math.unsorted_segment_sum(weighted, uses.essays, tokens.nrows())

    n = tf.cast(tokens.row_lengths(), tf.float32) + FEW_TOKENS
    features = [
        tf.sqrt(_misspelt(text, task_words) / n),
        tf.sqrt(row_sums(tokens.with_values(tf.cast(is_slip, tf.float32))) / n),
        tf.math.divide_no_nan(total(commonness, uses.times), total(is_word, uses.times)),
        tf.math.divide_no_nan(total(commonness), total(is_word)),
        tf.math.log1p(total(commonness < _RARE)),
    ]
    return tf.stack(features, 1), hashes, tf.gather(of_spellings < _NO_WORD, uses.which)


def word_hashes(words: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(words, _WORD_HASHES)


def pair_hashes(hashes: tf.RaggedTensor) -> tf.Tensor:
    """For each token, of it and the one before it in its essay."""
    flat, starts = hashes.flat_values, hashes.row_splits[:, None]
    before = tf.concat([tf.zeros(1, tf.int64), flat], 0)
    before = tf.tensor_scatter_nd_update(before, starts, tf.zeros_like(hashes.row_splits))
    return before[:-1] * _WORD_HASHES + flat


@functools.cache
def shared_dictionary() -> tf.lookup.StaticHashTable:
    """A word -> the logarithm of its share of general English."""
    words = sorted(shares := english.frequencies())
    logarithms = np.log(np.fromiter(map(shares.get, words), np.float32) + _RAREST)
    return word_table(words, logarithms, _NO_WORD)


def _misspelt(text: tf.Tensor, task_words: tf.Tensor) -> tf.Tensor:
    """[batch]: how many `english.misspellings` each essay has."""
    words = tf.strings.split(
        tf.strings.regex_replace(text, rf"[^\pL\pN{english.IN_A_WORD} ]+", " ")
    )
    spellings, which = tf.unique(words.flat_values)
    is_wrong = tf.strings.regex_full_match(spellings, "[a-z]+")
    for form in (spellings, tf.strings.regex_replace(spellings, *english.SINGULAR)):
        is_wrong &= tf.equal(shared_dictionary().lookup(form), _NO_WORD)
    is_wrong &= ~find(graph_mending.hashed(spellings), task_words)[1]
    return row_sums(words.with_flat_values(tf.gather(tf.cast(is_wrong, tf.float32), which)))


def _hashed_slips() -> np.ndarray:
    with tf.init_scope():
        words = as_tensor(" ".join(english.slips()).split())
        first, second = word_hashes(words).numpy().reshape(-1, 2).T
        return np.append(np.sort(first * _WORD_HASHES + second), _WORD_HASHES**2)
