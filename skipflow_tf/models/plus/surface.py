"""An essay's size and style in 38 numbers, computed inside the graph."""

import functools
import math

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.models.plus.ngrams import Counts
from skipflow_tf.text import english
from skipflow_tf.text.ragged import masked, row_ids, row_maxima, row_sums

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


class Lexicon(tf.Module):
    """A word -> log(1 + its count in general English), or a negative number if it is unlisted."""

    def __init__(self) -> None:
        super().__init__()
        words, commonness = _lexicon()
        entries = tf.lookup.KeyValueTensorInitializer(words, commonness)
        self.table = tf.lookup.StaticHashTable(entries, _UNLISTED)


@functools.cache
def _lexicon() -> tuple[list[str], np.ndarray]:
    counts = english.word_counts()
    words = sorted(english.listed_words())
    return words, np.log1p([counts.get(word, 0) for word in words]).astype(np.float32)


def surface_features(
    text: tf.Tensor,
    tokens: tf.RaggedTensor,
    sentence_lengths: tf.RaggedTensor,
    word_ngrams: Counts,
    lexicon: Lexicon,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Size [batch, 11], which grows with the essay, and style [batch, 27]."""
    words = masked(tokens, tf.strings.regex_full_match(tokens.values, r"[\pL\pM]+"))
    spellings, which = tf.unique(words.flat_values, tf.int64)
    width = tf.size(spellings, tf.int64) + 1
    keys, _, uses = tf.unique_with_counts(row_ids(words) * width + which)

    def total(values: tf.Tensor) -> tf.Tensor:
        """Over each essay's distinct words."""
        return tf.math.unsorted_segment_sum(_float(values), keys // width, tokens.nrows())

    def matches(pattern: str) -> tf.Tensor:
        marked = tf.strings.regex_replace(text, pattern, r"\0 ")
        return _float(tf.strings.length(marked) - tf.strings.length(text))

    uses = _float(uses)
    letters = _float(tf.gather(tf.strings.length(spellings, unit="UTF8_CHAR"), keys % width))
    commonness = tf.gather(lexicon.table.lookup(spellings), keys % width)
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
        log(word_ngrams.row_sums(tf.ones_like(word_ngrams.counts))),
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
