"""How `plus` mends an essay's spacing and repeats, before it is read.

Training uses `text.mending.mend`, which is the reference. The scorer has the same in core
TensorFlow ops, so that a SavedModel holds it.
"""

import dataclasses
import functools

from skipflow_tf.backend import tf
from skipflow_tf.data.dataset import Essays
from skipflow_tf.text import mending
from skipflow_tf.text.graph import TEXTS, joined, masked, row_ids, traced_once
from skipflow_tf.text.graph_tokens import lower, rewrite, visible
from skipflow_tf.text.mending import IGNORED, LAST_WORD, PARTING_REWRITES, RUN_WORDS, SPACES_REWRITE

_HASHES = 2**44 - 17  # A prime number of them for each essay. Two passages almost never share one.


def mended(essays: Essays) -> Essays:
    return dataclasses.replace(essays, texts=_mend_all(tuple(essays.texts)))


@functools.lru_cache(maxsize=1)  # A worker's folds have the same essays.
def _mend_all(texts: tuple[str, ...]) -> tuple[str, ...]:
    # An essay that needs no mending is not held twice.
    return tuple(text if (new := mending.mend(text)) == text else new for text in texts)


@traced_once(TEXTS)
def mend(texts: tf.Tensor) -> tf.Tensor:
    """string [batch] -> string [batch]"""
    texts = joined(tf.strings.split(rewrite(visible(texts), [SPACES_REWRITE, *PARTING_REWRITES])))
    words = tf.strings.split(texts, " ")
    keys = tf.strings.split(lower(tf.strings.regex_replace(texts, IGNORED, "")), " ")
    kept = ~_in_repeated_sentence(words, keys)
    words, keys = masked(words, kept), masked(keys, kept)
    return joined(masked(words, ~_in_repeated_run(keys)))


def _in_repeated_sentence(words: tf.RaggedTensor, keys: tf.RaggedTensor) -> tf.Tensor:
    """bool, for each of `words.flat_values`."""
    essays = row_ids(words)
    ends = tf.strings.regex_full_match(words.flat_values, rf"\C*{LAST_WORD}")
    ends |= tf.not_equal(essays, tf.concat([essays[1:], essays[-1:] + 1], 0))
    sentence_of = tf.cumsum(tf.cast(ends, tf.int64), exclusive=True)
    sentences = tf.RaggedTensor.from_value_rowids(keys.flat_values, sentence_of, validate=False)
    return tf.gather(_seen_before(_hashed(joined(sentences)), essays[ends]), sentence_of)


def _in_repeated_run(keys: tf.RaggedTensor) -> tf.Tensor:
    """bool, for each of `keys.flat_values`."""
    essays, size = row_ids(keys), tf.size(keys.flat_values, tf.int64)
    starts = tf.where(tf.range(size) + RUN_WORDS <= tf.gather(keys.row_limits(), essays))
    runs = starts + tf.range(RUN_WORDS, dtype=tf.int64)  # [runs, RUN_WORDS]
    # Σ 2ⁱ hash(wordᵢ) is much quicker than joining each run's words and hashing that.
    places = [2**place for place in range(RUN_WORDS)]
    hashes = tf.reduce_sum(tf.gather(_hashed(keys.flat_values), runs) * places, 1) % _HASHES
    again = tf.gather_nd(runs, tf.where(_seen_before(hashes, tf.gather_nd(essays, starts))))
    return tf.math.unsorted_segment_sum(tf.ones_like(again), again, size) > 0


def _hashed(passages: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(passages, _HASHES)


def _seen_before(hashes: tf.Tensor, essays: tf.Tensor) -> tf.Tensor:
    """Whether each passage has the hash of an earlier one of the same essay."""
    distinct, which = tf.unique(essays * _HASHES + hashes)
    positions = tf.range(tf.size(which))
    first = tf.math.unsorted_segment_min(positions, which, tf.size(distinct))
    return positions > tf.gather(first, which)
