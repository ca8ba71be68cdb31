"""Finds essays that are the same or nearly so, in time that grows linearly with their number.

An essay is reduced to its letters and digits, and then to the set of all its runs of 16 bytes,
which is three or four English words. Two essays are copies if they share most of those runs.
"""

import collections
import hashlib
import os
import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

LEAST_SHARED = 0.5  # Of the longer essay's runs.
FEWEST_RUNS = 40  # A shorter answer can be like another's by right.
FEWEST_RUNS_TO_NAME = 150  # About forty words.
# A run that more essays have than both of these is the task's wording, or a stock phrase.
MOST_COPIES, COMMON_SHARE = 10, 0.05
MOST_NAMED = 30  # Or one essay that thousands hand in would take their square.

_LEAST_ANSWER = 1 / 3  # Of the usual length.
_SAMPLE_ESSAYS = 1000  # In which the common runs are counted.
# An essay's smallest hashes are a random sample of its runs, and its copy picks mostly the same.
_SKETCH, _FEWEST_MATCHES = 32, 4
_OTHER_MARKS = re.compile(r"[^\x00-\x7f\w]")
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)  # Any large odd numbers.


def fingerprint(text: str) -> str:
    """The same whatever the case, spacing and punctuation. The text cannot be read from it."""
    return hashlib.blake2b(letters_of(text), digest_size=8).hexdigest()


def copies(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs of positions. A chain of these pairs links all the copies of one essay."""
    rows, repeats = _distinct(range(len(texts)), texts)
    yield from repeats
    yield from _near_copies(texts, rows, _common_runs(texts, rows), FEWEST_RUNS)


def copies_of(
    texts: Sequence[str], owners: Sequence[Hashable] = (), tasks: Sequence[str] = ()
) -> dict[int, list[int]]:
    """For each essay that is nearly the same as others, their positions: the first MOST_NAMED.

    This points at students, so it asks for more words of their own than `copies` does. Essays with
    the same owner, other than None, are one piece of work, such as a group's, and the first stands
    for it. The wording of `tasks` is nobody's own.
    """
    firsts: dict[Hashable, int] = {}
    work = [
        row if owner is None else firsts.setdefault(owner, row)
        for row, owner in enumerate(owners or [None] * len(texts))
    ]
    rows, repeats = _distinct(dict.fromkeys(work), texts)
    common = _common_runs(texts, rows, *map(_runs, [*tasks, *_shared_openings(texts, rows)]))
    pairs = [p for p in repeats if len(_own_runs(texts[p[0]], common)) >= FEWEST_RUNS_TO_NAME]
    pairs += _near_copies(texts, rows, common, FEWEST_RUNS_TO_NAME)
    if not pairs:
        return {}
    links = sparse.coo_array((np.ones(len(pairs)), np.transpose(pairs)), (len(work), len(work)))
    set_of, sets = csgraph.connected_components(links)[1], collections.defaultdict(list)
    for row in sorted({row for pair in pairs for row in pair}):
        sets[set_of[row]].append(row)
    return {
        row: [other for other in alike[: MOST_NAMED + 1] if other != own][:MOST_NAMED]
        for row, own in enumerate(work)
        if (alike := sets.get(set_of[own]))
    }


class Spooled(Sequence[str]):
    """Texts that wait in a file, since they need not fit in memory. Only their letters are kept."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._ends = file, [0]

    def append(self, text: str) -> None:
        self._file.seek(self._ends[-1])
        self._ends.append(self._ends[-1] + self._file.write(letters_of(text)))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, row: Any) -> Any:
        self._file.seek(self._ends[row])
        return self._file.read(self._ends[row + 1] - self._ends[row]).decode()


def _distinct(rows: Iterable[int], texts: Sequence[str]) -> tuple[list[int], list[tuple[int, int]]]:
    """The first row with each text; and each later one, paired with that first."""
    first_with: dict[str, int] = {}
    pairs = [(first_with.setdefault(fingerprint(texts[row]), row), row) for row in rows]
    return list(first_with.values()), [(first, row) for first, row in pairs if first != row]


def _near_copies(
    texts: Sequence[str], rows: list[int], common: np.ndarray, fewest_runs: int
) -> Iterator[tuple[int, int]]:
    sketches = np.empty((len(rows), _SKETCH), np.uint64)
    sketched: list[int] = []
    for row in rows:
        if len(runs := _own_runs(texts[row], common)) >= fewest_runs:
            sketches[len(sketched)] = runs[:_SKETCH]
            sketched.append(row)
    for places in _likely_pairs(sketches[: len(sketched)]):
        pair = sketched[places[0]], sketched[places[1]]
        first, second = (_own_runs(texts[row], common) for row in pair)
        shared = np.intersect1d(first, second, assume_unique=True)
        if len(shared) >= LEAST_SHARED * max(len(first), len(second)):
            yield pair


def _likely_pairs(sketches: np.ndarray) -> list[tuple[int, int]]:
    """Each hash votes only for neighbours among the essays that have it, so the votes are few."""
    order = np.argsort(sketches, axis=None, kind="stable")
    hashes, count = sketches.ravel()[order], len(sketches)
    same = np.flatnonzero(hashes[1:] == hashes[:-1])
    codes = order[same] // _SKETCH * count + order[same + 1] // _SKETCH
    pairs, votes = np.unique(codes, return_counts=True)
    return [divmod(pair, count) for pair in pairs[votes >= _FEWEST_MATCHES].tolist()]


def _common_runs(texts: Sequence[str], rows: list[int], *known: np.ndarray) -> np.ndarray:
    """Ascending, with a 0 after them, on which a search beyond the last one lands."""
    sample, none = rows[:: len(rows) // _SAMPLE_ESSAYS + 1], np.zeros(1, np.uint64)
    found = np.concatenate([none, *(_runs(texts[row]) for row in sample)])
    runs, essays = np.unique(found, return_counts=True)
    common = runs[essays > max(MOST_COPIES, COMMON_SHARE * len(sample))]
    return np.append(np.unique(np.concatenate([common, *known])), none)


def _shared_openings(texts: Sequence[str], rows: list[int]) -> Iterator[str]:
    """What three essays start with before each gives an answer: the task, even in a small class.

    If they add far less than the rest of the class writes, what they share is their essay.
    """
    starting = collections.defaultdict(list)
    for row in rows:
        letters = letters_of(texts[row])
        starting[hash(letters[:FEWEST_RUNS])].append((row, len(letters)))
    usual = np.median([size for few in starting.values() if not few[2:] for _, size in few] or 0)
    for alike in (each for each in starting.values() if each[2:]):
        ordered = sorted(letters_of(texts[row]) for row, _ in alike[:MOST_COPIES])
        for three in zip(ordered, ordered[1:], ordered[2:], strict=False):
            shared = len(os.path.commonprefix(three))
            least, _, most = sorted(len(letters) - shared for letters in three)
            if least >= FEWEST_RUNS and most >= _LEAST_ANSWER * usual:
                yield three[0][:shared].decode(errors="ignore")


def _own_runs(text: str, common: np.ndarray) -> np.ndarray:
    runs = _runs(text)
    return runs[common[np.searchsorted(common[:-1], runs)] != runs]


def _runs(text: str) -> np.ndarray:
    """The hashes of its distinct runs, ascending."""
    letters = letters_of(text)
    eights = np.ndarray(max(len(letters) - 7, 0), "<u8", letters, strides=(1,))
    mixed = eights[:-8] * _MIXERS[0] + eights[8:]
    hashes = np.sort((mixed ^ mixed >> np.uint64(29)) * _MIXERS[1])
    return np.concatenate([hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]]])


def letters_of(text: str) -> bytes:
    if not text.isascii():
        text = _OTHER_MARKS.sub("", unicodedata.normalize("NFKC", text))
    return text.casefold().encode().translate(None, _ASCII_MARKS)
