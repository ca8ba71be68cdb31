"""An essay with ordinary spacing and without its repeats.

`models/plus/mending.py` does the same in the graph, so the patterns keep to the syntax that
Python's `re` and TensorFlow's RE2 share.
"""

import functools
import itertools
import re
from collections.abc import Sequence

from skipflow_tf.text import spelling

RUN_WORDS = 12  # Shorter phrases recur in many real essays.
_LONGEST_REMEMBERED = 30  # Characters of a word.

_STOPS = re.escape(spelling.STOPS.replace(".", ""))  # The period has rules of its own.
_CLOSERS = re.escape(spelling.CLOSERS) + "”’"
_PUNCTUATION = rf"!-/:-@\[-`{{-~“‘…{_STOPS}{_CLOSERS}"
# Two characters before a period tell it from those of "U.S.A." and "e.g.".
_GLUED = (
    rf"""((?:[^ .][^ .]\.|[{_STOPS},;:])[{_CLOSERS}]*)(["“‘(@]*[^ 0-9{_PUNCTUATION}])""",
    r"\1 \2",
)
SPACES_REWRITE = (f"[{spelling.SPACES}]", " ")
PARTING_REWRITES = (
    _GLUED,
    _GLUED,  # A match takes the next word's first letter, which that word's own stop may need.
    (r"([^ ]\.)([A-Z][a-z])", r"\1 \2"),
    (rf"([^ .][^ .0-9]\.|[{_STOPS}])([0-9])", r"\1 \2"),
)
IGNORED = f"[{_PUNCTUATION}]"  # When words are compared, as is their case.
LAST_WORD = rf"""(?:^\.|[^.]\.|[{_STOPS}])["'{_CLOSERS}]*$"""  # Of a sentence.


def mend(text: str) -> str:
    """What `skipflow_plus` reads in place of `text`."""
    words = spaced_words(text)
    again = repeated_words(words)
    return " ".join(_without(again, words))


def spaced_words(text: str) -> list[str]:
    """What spaces part, with their punctuation, once "end.Next" has become "end. Next"."""
    words: list[str] = []
    for word in re.sub(*SPACES_REWRITE, spelling.visible(text)).split():
        if word[:-1].isalnum() or len(word) == 1:  # Most are, and the rewrites are slow.
            words.append(word)
        else:
            words += (_parted if len(word) > _LONGEST_REMEMBERED else _remembered)(word)
    return words


def _parted(word: str) -> tuple[str, ...]:
    return tuple(spelling.rewrite(word, PARTING_REWRITES).split())


_remembered = functools.lru_cache(maxsize=1 << 14)(_parted)  # "don't" and "@CAPS1" keep coming.


def repeated_words(words: Sequence[str], keep_last: bool = False) -> set[int]:
    """The positions of the words in repeated sentences, and then in repeated runs of the rest.

    The first of the copies is not a repeat, or with `keep_last` the last.
    """
    keys = re.sub(IGNORED, "", " ".join(words)).lower().split(" ")
    last = re.compile(LAST_WORD).search
    ends = [row for row, word in enumerate(words[:-1], 1) if not word.isalnum() and last(word)]
    spans = list(itertools.starmap(range, itertools.pairwise([0, *ends, len(words)])))
    sentences = [tuple(keys[span.start : span.stop]) for span in spans]
    again = {row for copy in _copies(sentences, keep_last) for row in spans[copy]}

    rest, left = _without(again, range(len(words))), _without(again, keys)
    runs = list(zip(*(left[start:] for start in range(RUN_WORDS)), strict=False))
    return again.union(*(rest[copy : copy + RUN_WORDS] for copy in _copies(runs, keep_last)))


def _without(rows: set[int], items: Sequence) -> Sequence:
    return [item for row, item in enumerate(items) if row not in rows] if rows else items


def _copies(passages: Sequence[tuple[str, ...]], keep_last: bool) -> set[int]:
    if len(set(passages)) == len(passages):
        return set()
    rows = range(len(passages))
    kept = {passages[row]: row for row in (rows if keep_last else reversed(rows))}
    return set(rows) - set(kept.values())
