"""What an essay's words show: runs that it repeats or copies, its language and its topic."""

import collections
import dataclasses
import functools
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skipflow_tf.text.batches import Tokens
from skipflow_tf.text.english import word_counts
from skipflow_tf.text.spelling import tidy, visible
from skipflow_tf.text.task import REPEAT_SIZE

COPY_SIZE = 5
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Any large odd number.

MIN_ESSAYS = 2  # A word that only one student wrote is not kept.
COMMON_WORDS = 300  # Word order is judged on these; all others count as one word.
_OTHER = "*"

STEM_LETTERS = 4  # Crude, but it suits many languages, and survives most misspellings.
RARE = 1e-5  # Added to rates, as the rate of a stem never seen.
KEYWORD_RATIO = 2.0  # A keyword has log(r / q) above this. See `TopicWords`.
# The next three were chosen on the training and dev essays of ASAP's fold 0.
SIGNAL_WEIGHTS = np.array([2.0, 1.0, 1.0])  # Of keywords, vocabulary and strays.
LENGTH_WEIGHT = 3.0
CERTAINTY = 0.05


def words_of(text: str) -> list[str]:
    """Lower-case runs of letters and digits. In an unspaced script, each character is a word."""
    if text.isascii():
        return text.translate(_ascii_table()).split()
    text = unicodedata.normalize("NFC", visible(text))
    return text.translate({ord(c): _rewrite(c) for c in set(text)}).split()


def tokenize(texts: Sequence[str]) -> Tokens:
    return Tokens.of([words_of(text) for text in texts])


def repeated_share(tokens: Tokens) -> np.ndarray:
    """The share of each essay's word 4-grams that repeat an earlier one."""
    starts, hashes = _hashed_ngrams(tokens, REPEAT_SIZE)
    owners = tokens.owners[starts]
    again = pd.Index(hashes + owners.astype(np.uint64)).duplicated()
    ngrams = np.bincount(owners, minlength=tokens.essays)
    return np.bincount(owners, again, tokens.essays) / np.maximum(ngrams, 1)


def copied_share(tokens: Tokens, source: Tokens) -> np.ndarray:
    """The share of each essay's words that lie in a 5-gram of `source`."""
    if not len(source.ids):
        return np.zeros(tokens.essays)
    starts, hashes = _hashed_ngrams(tokens, COPY_SIZE)
    shared = pd.Index(hashes).isin(_hashed_ngrams(source, COPY_SIZE)[1])
    copied = np.zeros(len(tokens.ids), bool)
    copied[starts[shared, None] + np.arange(COPY_SIZE)] = True
    return np.bincount(tokens.owners, copied, tokens.essays) / np.maximum(tokens.lengths(), 1)


def _hashed_ngrams(tokens: Tokens, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each n-gram starts, and a 64-bit hash of its words."""
    words = pd.util.hash_array(tokens.words, categorize=False)[tokens.ids]
    count = max(len(words) - size + 1, 0)
    hashes = words[:count]
    for offset in range(1, size):
        hashes = hashes * _MIXER + words[offset : offset + count]
    starts = np.flatnonzero(tokens.owners[:count] == tokens.owners[size - 1 :])
    return starts, hashes[starts]


@functools.lru_cache(maxsize=1 << 14)
def _rewrite(character: str) -> str:
    tidied = tidy(f"a{character}a")[1:-1]
    if tidied == "'":  # So that "don't" is "dont".
        return ""
    return tidied.casefold() if unicodedata.category(character)[0] in "LMN" else " "


@functools.cache
def _ascii_table() -> dict[int, str | None]:
    # str.translate keeps to its fast path only if a deletion is written None.
    return {code: _rewrite(chr(code)) or None for code in range(128)}


@dataclasses.dataclass(frozen=True, eq=False)
class Language:
    """Whether an essay uses the training essays' words, and in a likely order."""

    words: list[str]  # The commonest first.
    pairs: dict[str, dict[str, int]]  # How often one common word is followed by another.

    @classmethod
    def fit(cls, tokens: Tokens, fewest_essays: int) -> "Language":
        unigrams = tokens.ngrams(1, 1)
        essays = unigrams.essays_with(np.ones(tokens.essays, bool)).tolist()
        ranked = sorted(zip(essays, unigrams.names, strict=True), reverse=True)
        words = [word for count, word in ranked if count >= max(MIN_ESSAYS, fewest_essays)]
        classes = _classes(words)
        _, first, second = _adjacent(tokens, classes)
        names, size = np.array(list(classes), object), len(classes)
        seen = np.bincount(first * size + second, minlength=size**2).reshape(size, size)
        pairs = {
            name: dict(zip(names[row > 0].tolist(), row[row > 0].tolist(), strict=True))
            for name, row in zip(classes, seen, strict=True)
            if row.any()
        }
        return cls(words, pairs)

    def unknown_share(self, tokens: Tokens) -> np.ndarray:
        return 1 - tokens.total(self._known.__contains__) / np.maximum(tokens.lengths(), 1)

    def word_order(self, tokens: Tokens) -> np.ndarray:
        """sum(PMI of adjacent words) / sqrt(words): above 0 for prose, below for shuffled words."""
        owners, first, second = _adjacent(tokens, _classes(self.words))
        total = np.bincount(owners, self._pmi[first, second], tokens.essays)
        return total / np.sqrt(np.maximum(tokens.lengths(), 1))

    @functools.cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.words)

    @functools.cached_property
    def _pmi(self) -> np.ndarray:
        """log(times seen / times expected in a random order), smoothed. [classes, classes]"""
        classes = _classes(self.words)
        seen = np.zeros((len(classes), len(classes)))
        for first, followers in self.pairs.items():
            seen[classes[first], [classes[word] for word in followers]] = list(followers.values())
        expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / max(seen.sum(), 1)
        return np.log((seen + 0.5) / (expected + 0.5))


def _classes(words: list[str]) -> dict[str, int]:
    return {word: number for number, word in enumerate([_OTHER, *words[:COMMON_WORDS]])}


def _adjacent(tokens: Tokens, classes: dict[str, int]) -> tuple[np.ndarray, ...]:
    """For each two adjacent words: their essay, the first's class and the second's."""
    of_token = np.array([classes.get(word, 0) for word in tokens.words], int)[tokens.ids]
    is_pair = tokens.owners[:-1] == tokens.owners[1:]
    return tokens.owners[1:][is_pair], of_token[:-1][is_pair], of_token[1:][is_pair]


@dataclasses.dataclass(frozen=True, eq=False)
class TopicWords:
    """Whether an essay is about what the training essays are about.

    With no essays from other prompts to compare with, general English stands in for them. An essay
    of n words has a stem c times. The stem makes up r of the training essays' words and q of
    general English, and a share d of the training essays have it.
    """

    rates: dict[str, float]  # r
    lifts: dict[str, float]  # log(r / q)
    keywords: dict[str, float]  # -log(1 - d) (log(r / q) - KEYWORD_RATIO)

    @classmethod
    def fit(cls, tokens: Tokens, fewest_essays: int) -> "TopicWords":
        stems, english = _stems(tokens).ngrams(1, 1), _english_rates()
        essays = stems.essays_with(np.ones(tokens.essays, bool))
        r = stems.counts.sum(axis=0) / max(stems.counts.sum(), 1)
        q = np.array([english.get(stem, 0) for stem in stems.names])
        lifts = np.log((r + RARE) / (q + RARE))
        keywords = -np.log1p(-essays / (tokens.essays + 1)) * (lifts - KEYWORD_RATIO)

        def table(values: np.ndarray, wanted: np.ndarray) -> dict[str, float]:
            greatest_first = [i for i in np.argsort(-values, kind="stable") if wanted[i]]
            return {stems.names[i]: float(f"{values[i]:.4g}") for i in greatest_first}

        kept = essays >= max(MIN_ESSAYS, fewest_essays)
        return cls(table(r, kept), table(lifts, kept), table(keywords, kept & (keywords > 0)))

    def signals(self, tokens: Tokens) -> np.ndarray:
        """[essays, 4]: keywords, vocabulary and strays, each higher when on topic; and log n."""
        stems = _stems(tokens).ngrams(1, 1)
        entries = stems.counts.tocoo()
        essay, c = entries.row, entries.data
        n = np.maximum(stems.counts.sum(axis=1), 1)

        def of_entries(table: dict[str, float]) -> np.ndarray:
            return np.array([table.get(stem, 0) for stem in stems.names], float)[entries.col]

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(essay, values, tokens.essays)

        keywords = np.sqrt(total(np.log1p(c) * of_entries(self.keywords)) / np.sqrt(n))
        vocabulary = total(c * of_entries(self.lifts)) / n
        # The Poisson deviance of stems that the essay repeats more than the training essays do.
        expected = n[essay] * (of_entries(self.rates) + RARE)
        deviance = c * np.log(c / expected) - c + expected
        strays = -total(deviance * (c > np.maximum(expected, 1))) / n
        return np.column_stack([keywords, vocabulary, strays, np.log(n)])


@dataclasses.dataclass(frozen=True, eq=False)
class TopicNorms:
    """The mean and standard deviation of each signal, over essays that the words did not see."""

    means: list[float]
    deviations: list[float]

    @classmethod
    def fit(cls, signals: np.ndarray) -> "TopicNorms":
        return cls(signals.mean(axis=0).tolist(), np.maximum(signals.std(axis=0), 0.01).tolist())

    def score(self, signals: np.ndarray) -> np.ndarray:
        """Near 0 for a usual essay, and far below for one on another topic."""
        z = (signals - self.means) / self.deviations
        length = z[:, 3].clip(-3, 3)
        # Stories for two prompts can share most words, and differ mainly in how long they run.
        # An odd length counts against an essay only if it is also short of keywords.
        odd_length = np.maximum(np.abs(length) - 1, 0) * (-z[:, 0]).clip(0, 1)
        evidence = z[:, :3] @ SIGNAL_WEIGHTS - LENGTH_WEIGHT * odd_length
        return evidence * np.exp(CERTAINTY * length)  # A short essay's signals are noisier.


def _stems(tokens: Tokens) -> Tokens:
    """Numbers, and tags such as @CAPS1, say nothing of the topic."""
    of_words = [None if word[-1].isdigit() else word[:STEM_LETTERS] for word in tokens.words]
    codes, stems = pd.factorize(np.array(of_words, object))  # None gets -1.
    kept = (ids := codes[tokens.ids]) >= 0
    return Tokens(stems, ids[kept], tokens.owners[kept], tokens.essays)


@functools.cache
def _english_rates() -> dict[str, float]:
    counts = collections.Counter[str]()
    for word, count in word_counts().items():
        counts[word[:STEM_LETTERS]] += count
    total = counts.total()
    return {stem: count / total for stem, count in counts.items()}
