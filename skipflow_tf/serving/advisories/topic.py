"""Whether an essay is about what the training essays are about.

With no essays from other prompts to compare with, general English stands in for them. Below, an
essay of n words has a stem c times; the stem makes up r of the training essays' words and q of
general English, and a share d of the training essays have it.
"""

import collections
import dataclasses
import functools

import numpy as np

from skipflow_tf.serving.advisories.language import MIN_ESSAYS
from skipflow_tf.text.english import word_counts
from skipflow_tf.text.token_batch import Tokens

STEM_LETTERS = 4  # Crude, but it suits many languages, and survives most misspellings.
RARE = 1e-5  # Added to rates, as the rate of a stem never seen.
KEYWORD_RATIO = 2.0  # A keyword has log(r / q) above this.
# The next three were chosen on the training and dev essays of ASAP's fold 0.
SIGNAL_WEIGHTS = np.array([2.0, 1.0, 1.0])  # Of keywords, vocabulary and strays.
LENGTH_WEIGHT = 3.0
CERTAINTY = 0.05


@dataclasses.dataclass(frozen=True, eq=False)
class TopicWords:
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
    return tokens.replace(lambda word: () if word[-1].isdigit() else (word[:STEM_LETTERS],))


@functools.cache
def _english_rates() -> dict[str, float]:
    counts = collections.Counter[str]()
    for word, count in word_counts().items():
        counts[word[:STEM_LETTERS]] += count
    total = counts.total()
    return {stem: count / total for stem, count in counts.items()}
