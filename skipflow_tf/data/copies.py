"""Finds essays that are the same or nearly so, in time that grows linearly with their number.

An essay is reduced to its letters and digits, and then to the set of all its runs of 16 bytes,
which is three or four English words. Two essays are copies if they share most of those runs.
"""

import collections
import hashlib
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

LEAST_SHARED = 0.5  # Of the longer essay's runs.
FEWEST_RUNS = 40  # A shorter answer can be like another's by right.
# A run that more essays have than both of these is the task's wording, or a stock phrase.
MOST_COPIES, COMMON_SHARE = 10, 0.05

_SAMPLE_ESSAYS = 1000  # In which the common runs are counted.
# An essay's smallest hashes are a random sample of its runs, and its copy picks mostly the same.
_SKETCH, _FEWEST_MATCHES = 32, 4
_OTHER_MARKS = re.compile(r"[^\x00-\x7f\w]")
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)  # Any large odd numbers.


def fingerprint(text: str) -> str:
    """The same whatever the case, spacing and punctuation. The text cannot be read from it."""
    return hashlib.blake2b(_letters(text), digest_size=8).hexdigest()


def copies(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs of positions. A chain of these pairs links all the copies of one essay."""
    first_with: dict[str, int] = {}
    for row, key in enumerate(map(fingerprint, texts)):
        if (first := first_with.setdefault(key, row)) != row:
            yield first, row
    rows = list(first_with.values())
    for first, second in _near_copies([texts[row] for row in rows]):
        yield rows[first], rows[second]


def _near_copies(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    common = _common_runs(texts)

    def own_runs(row: int) -> np.ndarray:
        runs = _runs(texts[row])
        return runs[common[np.searchsorted(common[:-1], runs)] != runs]

    sketches = {
        row: runs[:_SKETCH].copy()
        for row in range(len(texts))
        if len(runs := own_runs(row)) >= FEWEST_RUNS
    }
    for pair in _likely_pairs(sketches):
        first, second = map(own_runs, pair)
        shared = np.intersect1d(first, second, assume_unique=True)
        if len(shared) >= LEAST_SHARED * max(len(first), len(second)):
            yield pair


def _likely_pairs(sketches: dict[int, np.ndarray]) -> list[tuple[int, int]]:
    """Each hash votes only for neighbours among the essays that have it, so the votes are few."""
    hashes = np.array(list(sketches.values()), np.uint64).ravel()
    order = np.argsort(hashes, kind="stable")
    rows = np.repeat(list(sketches), _SKETCH)[order].tolist()
    is_same = hashes[order][1:] == hashes[order][:-1]
    votes = collections.Counter(itertools.compress(itertools.pairwise(rows), is_same))
    return [pair for pair, count in votes.items() if count >= _FEWEST_MATCHES]


def _common_runs(texts: Sequence[str]) -> np.ndarray:
    """Ascending, with a 0 after them, on which a search beyond the last one lands."""
    sample, none = texts[:: len(texts) // _SAMPLE_ESSAYS + 1], np.zeros(1, np.uint64)
    runs, essays = np.unique(np.concatenate([none, *map(_runs, sample)]), return_counts=True)
    return np.append(runs[essays > max(MOST_COPIES, COMMON_SHARE * len(sample))], none)


def _runs(text: str) -> np.ndarray:
    """The hashes of its distinct runs, ascending."""
    letters = _letters(text)
    eights = np.ndarray(max(len(letters) - 7, 0), "<u8", letters, strides=(1,))
    mixed = eights[:-8] * _MIXERS[0] + eights[8:]
    hashes = np.sort((mixed ^ mixed >> np.uint64(29)) * _MIXERS[1])
    return np.concatenate([hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]]])


def _letters(text: str) -> bytes:
    if not text.isascii():
        text = _OTHER_MARKS.sub("", unicodedata.normalize("NFKC", text))
    return text.casefold().encode().translate(None, _ASCII_MARKS)
