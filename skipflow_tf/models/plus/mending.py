"""`text.mending.mend` in core TensorFlow ops, so that a SavedModel holds it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.text.graph import (
    HASHES,
    TEXTS,
    find,
    joined,
    masked,
    row_ids,
    row_sums,
    traced_once,
)
from skipflow_tf.text.graph_tokens import as_tensor, lower, rewrite, visible
from skipflow_tf.text.mending import (
    IGNORED,
    LABEL_WORDS,
    LAST_WORD,
    LONGEST_QUOTATION,
    OPENS_QUOTATION,
    PARTING_REWRITES,
    RUN_WORDS,
    SPACES_REWRITE,
    TASK_WORDS,
    Task,
)

_PRIME = 2**44 - 17  # Of hashes for each essay. Two passages almost never share one.


class HashedTask(NamedTuple):
    """A `Task`'s runs, the length that each asks of a passage, and its words, for `find`."""

    runs: tf.Tensor
    fewest: tf.Tensor
    words: tf.Tensor

    @classmethod
    def of(cls, task: Task) -> "HashedTask":
        keys = as_tensor([key for run in task.runs for key in run])
        runs = np.append(_hashed_runs(tf.reshape(hashed(keys), [-1, TASK_WORDS])), _PRIME)
        order, fewest = np.argsort(runs), np.array([*task.runs.values(), 0], np.int64)
        return cls(tf.constant(runs[order]), tf.constant(fewest[order]), _hashed_set(task.words))


def mend(texts: tf.Tensor, task: HashedTask) -> tuple[tf.Tensor, tf.Tensor]:
    """string [batch] -> the same, and how many of each one's words were the task's."""
    return _mend(texts, task.runs, task.fewest)


def hashed(strings: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(strings, _PRIME)


@traced_once(TEXTS, HASHES, HASHES)
def _mend(texts: tf.Tensor, runs: tf.Tensor, fewest: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    texts = joined(tf.strings.split(rewrite(visible(texts), [SPACES_REWRITE, *PARTING_REWRITES])))
    words = tf.strings.split(texts, " ")
    keys = tf.strings.split(lower(tf.strings.regex_replace(texts, IGNORED, "")), " ")
    given = _in_task(words, keys, runs, fewest)
    task_words = row_sums(words.with_flat_values(tf.cast(given, tf.int32)))
    words, keys = masked(words, ~given), masked(keys, ~given)
    kept = ~_in_repeated_sentence(words, keys)
    words, keys = masked(words, kept), masked(keys, kept)
    return joined(masked(words, ~_in_repeated_run(keys))), task_words


def _in_task(
    words: tf.RaggedTensor, keys: tf.RaggedTensor, runs: tf.Tensor, fewest: tf.Tensor
) -> tf.Tensor:
    """bool, for each of `words.flat_values`."""
    positions, hashes = _runs(keys, TASK_WORDS)
    places, is_copied = find(hashes, runs)
    copied = positions[:, 0][is_copied]
    # Copied runs that begin at neighbouring words make one passage.
    opens = tf.not_equal(copied, tf.concat([copied[:1], copied + 1], 0)[:-1])
    passage = tf.cumsum(tf.cast(opens, tf.int64))
    start, stop = tf.math.segment_min(copied, passage), tf.math.segment_max(copied, passage)
    stop += TASK_WORDS
    needed = tf.math.segment_min(tf.gather(fewest, places[is_copied]), passage)

    top = tf.gather(keys.row_starts(), tf.gather(row_ids(keys), start))
    is_first, opening = start - top <= LABEL_WORDS, tf.gather(words.flat_values, start)
    is_quoted = ~is_first & tf.strings.regex_full_match(opening, rf"{OPENS_QUOTATION}\C*")
    is_given = stop - start >= tf.where(is_quoted, np.int64(LONGEST_QUOTATION), needed)
    size = tf.size(keys.flat_values, tf.int64) + 1
    opened, closed = (
        tf.math.unsorted_segment_sum(tf.cast(is_given, tf.int32), ends, size)
        for ends in (tf.where(is_first, top, start), stop)
    )
    return tf.cumsum(opened - closed)[:-1] > 0


def _in_repeated_sentence(words: tf.RaggedTensor, keys: tf.RaggedTensor) -> tf.Tensor:
    """bool, for each of `words.flat_values`."""
    essays = row_ids(words)
    ends = tf.strings.regex_full_match(words.flat_values, rf"\C*{LAST_WORD}")
    ends |= tf.not_equal(essays, tf.concat([essays[1:], essays[-1:] + 1], 0))
    sentence_of = tf.cumsum(tf.cast(ends, tf.int64), exclusive=True)
    sentences = tf.RaggedTensor.from_value_rowids(keys.flat_values, sentence_of, validate=False)
    return tf.gather(_seen_before(hashed(joined(sentences)), essays[ends]), sentence_of)


def _in_repeated_run(keys: tf.RaggedTensor) -> tf.Tensor:
    """bool, for each of `keys.flat_values`."""
    (runs, hashes), size = _runs(keys, RUN_WORDS), tf.size(keys.flat_values, tf.int64)
    again = tf.gather_nd(runs, tf.where(_seen_before(hashes, tf.gather(row_ids(keys), runs[:, 0]))))
    return tf.math.unsorted_segment_sum(tf.ones_like(again), again, size) > 0


def _runs(keys: tf.RaggedTensor, length: int) -> tuple[tf.Tensor, tf.Tensor]:
    """The positions of each run of words within an essay, [runs, length], and its hash."""
    positions = tf.range(tf.size(keys.flat_values, tf.int64))
    starts = tf.where(positions + length <= tf.gather(keys.row_limits(), row_ids(keys)))
    runs = starts + tf.range(length, dtype=tf.int64)
    return runs, _hashed_runs(tf.gather(hashed(keys.flat_values), runs))


def _hashed_runs(hashes: tf.Tensor) -> tf.Tensor:
    """Σ 2ⁱ hash(wordᵢ) is much quicker than joining each run's words and hashing that."""
    return tf.reduce_sum(hashes * [2**place for place in range(hashes.shape[1])], 1) % _PRIME


def _hashed_set(words: Collection[str]) -> tf.Tensor:
    return tf.constant(np.sort(np.append(hashed(as_tensor(list(words))), _PRIME)))


def _seen_before(hashes: tf.Tensor, essays: tf.Tensor) -> tf.Tensor:
    """Whether each passage has the hash of an earlier one of the same essay."""
    distinct, which = tf.unique(essays * _PRIME + hashes)
    positions = tf.range(tf.size(which))
    first = tf.math.unsorted_segment_min(positions, which, tf.size(distinct))
    return positions > tf.gather(first, which)
