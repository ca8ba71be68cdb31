"""`mending.mend` from core TensorFlow ops, so that a SavedModel holds it. That is the reference."""

from skipflow_tf.backend import tf
from skipflow_tf.text.graph_spelling import lower, rewrite, visible
from skipflow_tf.text.mending import IGNORED, LAST_WORD, PARTING_REWRITES, RUN_WORDS, SPACES_REWRITE
from skipflow_tf.text.ragged import joined, masked, row_ids

_HASHES = 2**44  # For each essay. Two of its passages almost never share one.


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
    return tf.gather(_seen_before(joined(sentences), essays[ends]), sentence_of)


def _in_repeated_run(keys: tf.RaggedTensor) -> tf.Tensor:
    """bool, for each of `keys.flat_values`."""
    runs = tf.strings.ngrams(keys, RUN_WORDS)
    starts = tf.ragged.range(keys.row_starts(), keys.row_starts() + runs.row_lengths()).flat_values
    starts = starts[_seen_before(runs.flat_values, row_ids(runs))]
    covered = starts[:, None] + tf.range(RUN_WORDS, dtype=tf.int64)
    size = tf.size(keys.flat_values, tf.int64)
    return tf.math.unsorted_segment_sum(tf.ones_like(covered), covered, size) > 0


def _seen_before(passages: tf.Tensor, essays: tf.Tensor) -> tf.Tensor:
    """Whether each passage equals an earlier one of the same essay."""
    distinct, which = tf.unique(
        essays * _HASHES + tf.strings.to_hash_bucket_fast(passages, _HASHES)
    )
    positions = tf.range(tf.size(which))
    first = tf.math.unsorted_segment_min(positions, which, tf.size(distinct))
    return positions > tf.gather(first, which)
