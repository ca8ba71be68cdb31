"""Mending, in core TensorFlow ops so that a SavedModel holds it. Python asks through `mending`."""

import functools
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.text.graph import HASHES, TEXTS, find, row_ids, traced_once
from skipflow_tf.text.graph_tokens import as_tensor, lower, rewrite, visible
from skipflow_tf.text.task import (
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
    @functools.lru_cache(maxsize=32)
    def of(cls, task: Task) -> "HashedTask":
        keys = as_tensor([key for run in task.runs for key in run])
        runs = np.append(_hashed_runs(hashed(keys), TASK_WORDS)[::TASK_WORDS], _PRIME)
        order, fewest = np.argsort(runs), np.array([*task.runs.values(), 0], np.int64)
        return cls(tf.constant(runs[order]), tf.constant(fewest[order]), _hashed_set(task.words))


class Mended(NamedTuple):
    texts: tf.Tensor  # [batch]
    task_words: tf.Tensor  # [batch]: how many of each one's words were the task's.
    # [words left out, 2]: each one's essay, and its place among that essay's `spaced_words`.
    given: tf.Tensor
    repeats: tf.Tensor


def mend(texts: tf.Tensor, task: HashedTask, keep_last: bool = False) -> Mended:
    """Of several copies of a passage it keeps the first, or else the last."""
    return _mend(texts, task.runs, task.fewest, tf.constant(-1 if keep_last else 1))


def hashed(strings: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(strings, _PRIME)


class _Words(NamedTuple):
    """A batch's words, in order. Each distinct one is worked on once."""

    essays: tf.Tensor  # [words]: whose each is,
    which: tf.Tensor  # its place among the distinct ones,
    places: tf.Tensor  # and where it stood before any was left out.

    def without(self, dropped: tf.Tensor) -> "_Words":
        kept = tf.squeeze(tf.where(~dropped), 1)
        return _Words(*(tf.gather(field, kept) for field in self))

    def take(self, of_distinct: tf.Tensor) -> tf.Tensor:
        return tf.gather(of_distinct, self.which)

    def runs(self, hashes: tf.Tensor, length: int) -> tuple[tf.Tensor, tf.Tensor]:
        """Where each run of words within an essay starts, and its hash."""
        starts = tf.squeeze(tf.where(self.essays[: 1 - length] == self.essays[length - 1 :]), 1)
        return starts, tf.gather(_hashed_runs(self.take(hashes), length), starts)


@traced_once(TEXTS, HASHES, HASHES, tf.TensorSpec([], tf.int32))
def _mend(texts: tf.Tensor, runs: tf.Tensor, fewest: tf.Tensor, order: tf.Tensor) -> Mended:
    split = tf.strings.split(rewrite(visible(texts), [SPACES_REWRITE, *PARTING_REWRITES]))
    spellings, which = tf.unique(split.values)
    keys = lower(tf.strings.regex_replace(spellings, IGNORED, ""))
    hashes, count, tops = hashed(keys), split.nrows(), split.row_starts()
    written = _Words(row_ids(split), which, tf.range(tf.size(which, tf.int64)))

    given = _in_task(written, spellings, hashes, tops, runs, fewest)
    answer = written.without(given)
    again = _in_repeated_sentence(answer, spellings, keys, order)
    rest = answer.without(again)
    in_run = _in_repeated_run(rest, hashes, order)
    kept = rest.without(in_run)

    def located(places: tf.Tensor) -> tf.Tensor:
        essays = tf.gather(written.essays, places)
        return tf.stack([essays, places - tf.gather(tops, essays)], 1)

    mended = tf.strings.unsorted_segment_join(kept.take(spellings), kept.essays, count, " ")
    return Mended(
        tf.ensure_shape(mended, [None]),
        tf.math.unsorted_segment_sum(tf.cast(given, tf.int32), written.essays, count),
        located(written.places[given]),
        located(tf.concat([answer.places[again], rest.places[in_run]], 0)),
    )


def _in_task(
    words: _Words,
    spellings: tf.Tensor,
    hashes: tf.Tensor,
    tops: tf.Tensor,
    runs: tf.Tensor,
    fewest: tf.Tensor,
) -> tf.Tensor:
    """bool [words]. `tops` are the positions of the essays' first words."""
    starts, own = words.runs(hashes, TASK_WORDS)
    places, is_copied = find(own, runs)
    copied = starts[is_copied]
    # Copied runs that begin at neighbouring words make one passage.
    opens = tf.not_equal(copied, tf.concat([copied[:1], copied + 1], 0)[:-1])
    passage = tf.cumsum(tf.cast(opens, tf.int64))
    start, stop = tf.math.segment_min(copied, passage), tf.math.segment_max(copied, passage)
    stop += TASK_WORDS
    needed = tf.math.segment_min(tf.gather(fewest, places[is_copied]), passage)

    top = tf.gather(tops, tf.gather(words.essays, start))
    is_first = start - top <= LABEL_WORDS
    opening = tf.gather(spellings, tf.gather(words.which, start))
    is_quoted = ~is_first & tf.strings.regex_full_match(opening, rf"{OPENS_QUOTATION}\C*")
    is_given = stop - start >= tf.where(is_quoted, np.int64(LONGEST_QUOTATION), needed)
    size = tf.size(words.which) + 1
    opened, closed = (
        tf.math.unsorted_segment_sum(tf.cast(is_given, tf.int32), ends, size)
        for ends in (tf.where(is_first, top, start), stop)
    )
    return tf.cumsum(opened - closed)[:-1] > 0


def _in_repeated_sentence(
    words: _Words, spellings: tf.Tensor, keys: tf.Tensor, order: tf.Tensor
) -> tf.Tensor:
    """bool [words]"""
    essays = words.essays
    ends = words.take(tf.strings.regex_full_match(spellings, rf"\C*{LAST_WORD}"))
    ends |= tf.not_equal(essays, tf.concat([essays[1:], essays[-1:] + 1], 0))
    sentence_of, owners = tf.cumsum(tf.cast(ends, tf.int32), exclusive=True), essays[ends]
    # The op's own separator would leave out an empty key at the start.
    sentences = tf.strings.unsorted_segment_join(
        words.take(keys + " "), sentence_of, tf.size(owners)
    )
    return tf.gather(_seen_before(hashed(sentences), owners, order), sentence_of)


def _in_repeated_run(words: _Words, hashes: tf.Tensor, order: tf.Tensor) -> tf.Tensor:
    """bool [words]"""
    starts, own = words.runs(hashes, RUN_WORDS)
    is_again = _seen_before(own, tf.gather(words.essays, starts), order)
    again = tf.gather(starts, tf.where(is_again))
    again += tf.range(RUN_WORDS, dtype=tf.int64)
    return tf.math.unsorted_segment_sum(tf.ones_like(again), again, tf.size(words.which)) > 0


def _hashed_runs(hashes: tf.Tensor, length: int) -> tf.Tensor:
    """Σ 2ⁱ hash(wordᵢ) from each word on: much quicker than joining the words and hashing that."""
    return tf.add_n([tf.roll(hashes, -place, 0) * 2**place for place in range(length)]) % _PRIME


def _hashed_set(words: Collection[str]) -> tf.Tensor:
    return tf.constant(np.sort(np.append(hashed(as_tensor(list(words))), _PRIME)))


def _seen_before(hashes: tf.Tensor, essays: tf.Tensor, order: tf.Tensor) -> tf.Tensor:
    """Whether each has the hash of an earlier one of its essay, in the `order` 1 or -1."""
    distinct, which = tf.unique(essays * _PRIME + hashes)
    positions = order * tf.range(tf.size(which))
    first = tf.math.unsorted_segment_min(positions, which, tf.size(distinct))
    return positions > tf.gather(first, which)
