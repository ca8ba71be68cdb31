"""Mending one word at a time, as a reference for the graph's."""

import itertools
import re
from collections.abc import Collection, Sequence

from skipflow_tf.text.task import (
    LABEL_WORDS,
    LAST_WORD,
    LONGEST_QUOTATION,
    OPENS_QUOTATION,
    RUN_WORDS,
    TASK_WORDS,
    _keys,
    _runs,
    _stretches,
    spaced_words,
)


def left_out(text, task, keep_last=False):
    given = found_in(task, words := spaced_words(text))
    rest = _without(given, range(len(words)))
    repeats = (rest[row] for row in repeated_words(_without(given, words), keep_last))
    return dict.fromkeys(given, "task") | dict.fromkeys(repeats, "repeat")


def mend(text, task):
    return " ".join(_without(left_out(text, task), spaced_words(text)))


def found_in(task, words):
    """The positions of those of an essay's `spaced_words` that are left out."""
    found: set[int] = set()
    fewest = list(map(task.runs.get, _runs(_keys(words), TASK_WORDS))) if task.runs else []
    for start, stop in _stretches(fewest):
        needed, stop = min(filter(None, fewest[start:stop])), stop + TASK_WORDS - 1
        is_first = start <= LABEL_WORDS
        is_quoted = not is_first and re.search(OPENS_QUOTATION, words[start])
        if stop - start >= (LONGEST_QUOTATION if is_quoted else needed):
            found.update(range(0 if is_first else start, stop))
    return found


def repeated_words(words: Sequence[str], keep_last: bool = False) -> set[int]:
    """The positions of the words in repeated sentences, and then in repeated runs of the rest.

    The first of the copies is not a repeat, or with `keep_last` the last.
    """
    keys, last = _keys(words), re.compile(LAST_WORD).search
    ends = [row for row, word in enumerate(words[:-1], 1) if not word.isalnum() and last(word)]
    spans = list(itertools.starmap(range, itertools.pairwise([0, *ends, len(words)])))
    sentences = [tuple(keys[span.start : span.stop]) for span in spans]
    again = {row for copy in _copies(sentences, keep_last) for row in spans[copy]}

    rest, runs = _without(again, range(len(words))), _runs(_without(again, keys), RUN_WORDS)
    return again.union(*(rest[copy : copy + RUN_WORDS] for copy in _copies(runs, keep_last)))


def _without(rows: Collection[int], items: Sequence) -> Sequence:
    return [item for row, item in enumerate(items) if row not in rows] if rows else items


def _copies(passages: Sequence[tuple[str, ...]], keep_last: bool) -> set[int]:
    if len(set(passages)) == len(passages):
        return set()
    rows = range(len(passages))
    kept = {passages[row]: row for row in (rows if keep_last else reversed(rows))}
    return set(rows) - set(kept.values())
