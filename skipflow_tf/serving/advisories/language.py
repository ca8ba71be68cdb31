"""Whether an essay uses the training essays' words, and in a likely order."""

import dataclasses
import functools

import numpy as np

from skipflow_tf.text.token_batch import Tokens

MIN_ESSAYS = 2  # A word that only one student wrote is not kept.
COMMON_WORDS = 300  # Word order is judged on these; all others count as one word.
_OTHER = "*"


@dataclasses.dataclass(frozen=True, eq=False)
class Language:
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
        codes, counts = np.unique(first * len(classes) + second, return_counts=True)
        names, pairs = list(classes), dict[str, dict[str, int]]()
        for code, count in zip(codes.tolist(), counts.tolist(), strict=True):
            pairs.setdefault(names[code // len(names)], {})[names[code % len(names)]] = count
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
    first = np.flatnonzero(tokens.owners[:-1] == tokens.owners[1:])
    return tokens.owners[first], of_token[first], of_token[first + 1]
