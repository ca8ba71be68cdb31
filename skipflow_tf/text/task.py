"""The task's text that students leave in their essays, and how words are compared to find it.

The patterns keep to the syntax that Python's `re` and TensorFlow's RE2 share.
"""

import collections
import dataclasses
import functools
import itertools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.text import spelling

RUN_WORDS = 12  # Shorter phrases recur in many real essays.
REPEAT_SIZE = 4  # The share of such runs that recur measures the repetition that is left.
TASK_WORDS = 4  # The task's text is recognised by runs of this many.
LONGEST_QUOTATION = 100  # In words. Chosen on the dev essays of ASAP's fold 0.
LABEL_WORDS = 3  # As in "Question 2:". So few before the task's text go with it.
OPENS_QUOTATION = "^[\"“‘'«„]"
FEWEST_TO_SHARE = 10  # Essays. Among fewer, a passage that most have may be a coincidence.
_FEWEST_OWN_WORDS, _LONGER_THAN_A_PHRASE = 10, 25
_MOST_SCORES, _LEAST_CORRELATION = 400, 0.15  # For `_goes_with_score`.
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


@dataclasses.dataclass(frozen=True)
class Task:
    """Text that students are given, and may leave in what they hand in."""

    texts: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()  # What most essays share too, but is scored, like a definition.

    @functools.cached_property
    def runs(self) -> dict[tuple[str, ...], int]:
        """Each run of its words -> how long a copied passage with that run must be, to be left out.

        A shorter one is a quotation. The question stands in the first paragraph or in the last, so
        either is left out when it is copied whole. A title is not, since students cite it.
        """
        runs: dict[tuple[str, ...], int] = {}
        for text in self.texts:
            words = spaced_words(text)
            own = _runs(_keys(words), TASK_WORDS)
            runs = dict.fromkeys(own, LONGEST_QUOTATION) | runs
            if own:
                lines = list(filter(None, map(spaced_words, text.splitlines())))
                first = lines[0] if re.search(LAST_WORD, lines[0][-1]) else words
                for run, paragraph in ((own[0], first), (own[-1], lines[-1])):
                    whole = min(max(len(paragraph), 2 * TASK_WORDS), len(words))
                    runs[run] = min(runs[run], whole)
        return runs

    @functools.cached_property
    def words(self) -> frozenset[str]:
        """They count as spelled right."""
        return frozenset(re.findall("[a-z]+", " ".join(self.texts).lower()))


NO_TASK = Task()


def task_of(dataset: Dataset) -> Task:
    """Its `prompt_text`, and any passages that most essays share and that earn them nothing."""
    shared = shared_passages(dataset.essays.texts, 200)
    answers = tuple(passage for passage in shared if _goes_with_score(passage, dataset))
    texts = (text for text in (dataset.prompt_text, *shared) if text and text not in answers)
    return Task(tuple(texts), answers)


def _goes_with_score(passage: str, dataset: Dataset) -> bool:
    """All the folds leave out the same, so the first one's training essays decide."""
    rows = np.random.default_rng(0).permutation(dataset.folds[0].train)[:_MOST_SCORES]
    wanted = set(_runs(_keys(passage.split()), TASK_WORDS))
    essays = (_runs(_keys(spaced_words(t)), TASK_WORDS) for t in dataset.essays.texts_at(rows))
    shares = pd.Series([len(wanted.intersection(own)) / len(wanted) for own in essays])
    has = (shares > 0.5).astype(float)  # Not all of it, since students mistype it.
    with np.errstate(all="ignore"):  # NaN if every essay has it.
        correlations = pd.DataFrame(dataset.scores[rows]).corrwith(has).abs()
    return correlations.max() > max(2 / len(rows) ** 0.5, _LEAST_CORRELATION)  # Beyond chance.


def shared_passages(texts: Sequence[str], sample: int) -> list[str]:
    """Those that stand in over half of the essays, as judged by a `sample` of so many.

    One sentence may be a phrase that the class was taught, so counts only if most open with it.
    """
    distinct = list(dict.fromkeys(text for text in texts if text.strip()))
    essays = list(map(spaced_words, distinct[:: len(distinct) // sample + 1]))
    if len(essays) < FEWEST_TO_SHARE:
        return []
    runs = [_runs(_keys(words), 2 * TASK_WORDS) for words in essays]
    having = collections.Counter(itertools.chain.from_iterable(map(set, runs)))
    common = {run for run, count in having.items() if count > len(essays) / 2}
    shared = [len(common.intersection(own)) for own in runs] if common else [0]
    # Where they are nearly all that is written, they are the right answer to a short question.
    rests = sorted(len(own) - count for own, count in zip(runs, shared, strict=False) if count)
    if not rests or rests[len(rests) // 2] < _FEWEST_OWN_WORDS:
        return []

    fullest, passages = shared.index(max(shared)), []
    for start, stop in _stretches([run in common for run in runs[fullest]]):
        words = essays[fullest][start : stop + 2 * TASK_WORDS - 1]
        # Most answers may begin alike too, so the passage ends with its last sentence.
        ends = [row for row, word in enumerate(words, 1) if re.search(f"{LAST_WORD}|:$", word)]
        opening = sum(runs[fullest][start] in own[: LABEL_WORDS + 1] for own in runs)
        fewest = 2 * TASK_WORDS if opening > len(essays) / 2 else _LONGER_THAN_A_PHRASE
        if len(words := words[: max(ends, default=None)]) >= fewest:
            passages.append(" ".join(words))
    return passages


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


def recurring_words(words: Sequence[str]) -> set[int]:
    """The positions of the words in short runs that repeat an earlier one."""
    again = np.flatnonzero(pd.Series(_runs(_keys(words), REPEAT_SIZE)).duplicated())
    return set((again[:, None] + np.arange(REPEAT_SIZE)).ravel().tolist())


def _keys(words: Sequence[str]) -> list[str]:
    return re.sub(IGNORED, "", " ".join(words)).lower().split(" ")


def _runs(keys: Sequence[str], size: int) -> list[tuple[str, ...]]:
    return list(zip(*(keys[start:] for start in range(size)), strict=False))


def _stretches(values: Sequence) -> list[tuple[int, int]]:
    """The start and the stop of each stretch of true values."""
    rows = set(itertools.compress(itertools.count(), values))
    starts, lasts = (sorted(row for row in rows if row + step not in rows) for step in (-1, 1))
    return [(start, last + 1) for start, last in zip(starts, lasts, strict=True)]
