"""Learns the guards from training essays and edited copies, and sets them on the dev essays."""

import itertools
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from skipflow_tf.models.plus.features import Reader, Structure
from skipflow_tf.models.plus.guards import GUARDS, Guards, places, sentence_terms
from skipflow_tf.models.plus.ngrams import BUCKETS
from skipflow_tf.text import edits, filler

MOST_CHARACTERS = 3_000_000  # Of training essays, and of dev essays. More would change little.
FILLER_SENTENCES = 3000
FILLER_C = 3.0
PLACE_PENALTY = 3.0
MOST_COSTS = 1.5  # No penalty passes this multiple of its cost.


class Rule(NamedTuple):
    spared: float  # This share of real essays has no penalty.
    cost: float  # The median edited essay's penalty, in standard deviations of the human scores.
    least_threshold: float = -np.inf


# Chosen on the dev essays of ASAP's fold 0.
RULES = {
    "word_order": Rule(0.98, 1.5),
    "sentence_order": Rule(0.5, 0.2),
    "repetition": Rule(0.99, 2.0, 0.15),
    "filler": Rule(0.9, 2.0, 0.03),
}


def fit_guards(
    reader: Reader, train: Sequence[str], dev: Sequence[str], deviation: float, seed: int
) -> Guards:
    """`deviation` is that of the human scores, as a fraction of the scale. No score is read."""
    dice = random.Random(seed)
    train, dev, padding = _sample(train, dice), _sample(dev, dice), filler.sentences(dice)
    edit: dict[str, Callable[[str], str]] = {
        "word_order": lambda text: edits.shuffle_words(text, dice),
        "sentence_order": lambda text: edits.shuffle_sentences(text, dice),
        "repetition": edits.double,
        "filler": lambda text: edits.pad(text, padding),
    }
    real = reader.structure(train)
    shuffled = reader.structure([edit["word_order"](text) for text in train])
    empty = reader.structure(list(itertools.islice(padding, FILLER_SENTENCES)))
    learnt = {"bigram_odds": _bigram_odds(real, shuffled), **_sentence_weights(real, empty)}

    suspicions = Guards(learnt).suspicions
    usual, ramps = suspicions(reader.structure(dev)).numpy(), []
    for column, name in enumerate(GUARDS):
        rule, edited = RULES[name], reader.structure([edit[name](text) for text in dev])
        threshold = max(np.quantile(usual[:, column], rule.spared), rule.least_threshold)
        gap, cost = np.median(suspicions(edited)[:, column]) - threshold, rule.cost * deviation
        # A guard that cannot tell the edit from real essays, as with one-sentence answers, is off.
        ramps.append((threshold, cost / gap if gap > 0.01 else 0, MOST_COSTS * cost))
    thresholds, slopes, limits = np.transpose(ramps)
    return Guards({**learnt, "thresholds": thresholds, "slopes": slopes, "limits": limits})


def _sample(texts: Sequence[str], dice: random.Random) -> list[str]:
    shuffled = dice.sample(list(texts), len(texts))
    return shuffled[: 1 + np.searchsorted(np.cumsum(list(map(len, shuffled))), MOST_CHARACTERS)]


def _bigram_odds(real: Structure, shuffled: Structure) -> np.ndarray:
    """The log odds that a pair of tokens comes from a real essay rather than a shuffled one."""
    a, b = (np.bincount(x.bigrams.buckets, x.bigrams.counts, BUCKETS) for x in (real, shuffled))
    return np.log((a + 1) / (b + 1))


def _sentence_weights(real: Structure, empty: Structure) -> dict[str, np.ndarray]:
    """From a sentence's words: where in an essay it belongs, and the odds that it is filler."""
    terms = sparse.vstack([sentence_terms(x.sentences).to_scipy() for x in (real, empty)], "csr")
    used = np.unique(terms.indices)
    terms, where = terms[:, used].astype(float), places(real.sentence_lengths).numpy()
    placer = Ridge(PLACE_PENALTY, fit_intercept=False, solver="lsqr", tol=1e-3)
    placer.fit(terms[: len(where)], where)
    spotter = LogisticRegression(C=FILLER_C, class_weight="balanced", max_iter=300)
    spotter.fit(terms, np.arange(terms.shape[0]) >= len(where))

    weights = np.zeros((BUCKETS, 4))
    weights[used] = np.concatenate([placer.coef_, spotter.coef_]).T
    return {"sentence_weights": weights, "filler_bias": spotter.intercept_[0]}
