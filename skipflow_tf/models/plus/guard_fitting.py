"""Learns the guards from training essays and edited copies, and sets them on the dev essays."""

import dataclasses
import functools
import itertools
import logging
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from skipflow_tf.data.dataset import Essays, Fold
from skipflow_tf.models.plus import filler
from skipflow_tf.models.plus.features import BUCKETS, LazyStructure
from skipflow_tf.models.plus.guards import GUARDS, Guards, places, sentence_terms
from skipflow_tf.settings.config import Config
from skipflow_tf.text import edits
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.english import NOT_ENGLISH, PLAIN_WORD, listed_words
from skipflow_tf.text.mending import mend
from skipflow_tf.text.sentences import sentences

logger = logging.getLogger(__name__)

# Training reads the essays as the scorer's graph will.


def mended(essays: Essays) -> Essays:
    return dataclasses.replace(essays, texts=_mend_all(tuple(essays.texts)))


@functools.lru_cache(maxsize=1)  # A worker's folds have the same essays.
def _mend_all(texts: tuple[str, ...]) -> tuple[str, ...]:
    # An essay that needs no mending is not held twice.
    return tuple(text if (new := mend(text)) == text else new for text in texts)


# Which end of a scale is the better one. A count of errors, or a German mark, is best when low.
#
# A penalty would improve such a score, so the guards take nothing off it. Nor do they add to it,
# which would reward padding wherever this file is wrong.

_SAMPLE_ESSAYS = 1000
_WEAK = 0.1  # A correlation that says nothing.


def falls_with_quality(
    texts: Sequence[str], scores: np.ndarray, names: Sequence[str | None] = (None,)
) -> np.ndarray:
    """bool [traits], from the training essays' `scores`, [essays, traits], which may hold NaN."""
    step = len(texts) // _SAMPLE_ESSAYS + 1
    length, misspelt = _length_and_misspelt_share(texts[::step])
    traits = _standardised(pd.DataFrame(scores[::step]))
    with np.errstate(all="ignore"):  # A correlation with what does not vary is NaN.
        # Better essays are longer, and better spelt.
        with_quality = traits.corrwith(length - misspelt).fillna(0)
        # Errors mount up with length, but among essays of one length they go against merit.
        beyond_length = traits - np.outer(length, traits.corrwith(length).fillna(0))
        with_best = beyond_length.corrwith(beyond_length[with_quality.idxmax()])
    falls = ((with_quality < 0) | (with_best < -_WEAK)).to_numpy()
    for name in np.array(names)[falls]:
        what = f"score of {name!r}" if name else "score"
        logger.info(f"A lower {what} seems to be the better one, so it gets no penalties.")
    return falls


def _length_and_misspelt_share(texts: Sequence[str]) -> tuple[pd.Series, pd.Series]:
    listed = listed_words()
    words = [PLAIN_WORD.findall(text) for text in texts]
    misspelt = [sum(word not in listed for word in own) / (len(own) + 1) for own in words]
    table = pd.DataFrame({"length": np.log1p(list(map(len, texts))), "misspelt": misspelt})
    table["misspelt"] *= table["misspelt"].median() < NOT_ENGLISH
    table = _standardised(table)
    return table["length"], table["misspelt"]


def _standardised(table: pd.DataFrame) -> pd.DataFrame:
    return (table - table.mean()) / (table.std() + 1e-9)


MOST_CHARACTERS = 3_000_000  # Of training essays, and of dev essays. More would change little.
FILLER_SENTENCES = 6000
HOLLOWED_SENTENCES = 3000
FILLER_C = 3.0
EVEN_ODDS = 0.93  # A sentence more like filler than this share of real text is more likely so.
PLACE_PENALTY = 3.0
MOST_COSTS = 1.5  # No penalty passes this multiple of its cost.


class Rule(NamedTuple):
    spared: float  # This share of real essays has no penalty.
    cost: float  # A penalty, in standard deviations of the human scores,
    span: float | None = None  # due this far past the threshold, else at the median edited essay.
    least_threshold: float = -np.inf


# Chosen on the dev essays of ASAP's fold 0.
RULES = {
    "word_order": Rule(0.98, 1.5),
    "sentence_order": Rule(0.5, 0.2),
    "repetition": Rule(0.99, 2.0, least_threshold=0.15),
    # Real essays have empty sentences too, so this penalty is light, and clear cases are flagged.
    # Unseen filler is less obvious than ours, so ours cannot set the slope.
    "filler": Rule(0.9, 0.3, span=1.0),
}
UNFLAGGED = 0.985  # The share of real essays that the filler advisory spares.
LEAST_ALARM = 0.5


class FittedGuards(NamedTuple):
    guards: Guards
    dev_penalty: np.ndarray


def fit_guards(config: Config, essays: Essays, fold: Fold) -> FittedGuards:
    essays, dice = mended(essays), random.Random(config.seed)
    train, dev = essays.texts_at(fold.train), essays.texts_at(fold.dev)
    learnt = _learn(_sample(train, dice), dice)
    scores = essays.scale.to_unit(essays.scores[fold.train])
    deviation = 0 if falls_with_quality(train, scores[:, None])[0] else scores.std()
    guards = _set(learnt, _sample(dev, dice), config.guard_strength * deviation, dice)
    suspicions = [guards.suspicions(LazyStructure(some)) for some in in_batches(dev)]
    return FittedGuards(guards, guards.penalty(np.concatenate(suspicions)).numpy())


def _learn(train: Sequence[str], dice: random.Random) -> dict[str, np.ndarray]:
    real = LazyStructure(train)
    shuffled = LazyStructure([edits.shuffle_words(text, dice) for text in train])
    hollow = (part for text in filler.hollowed(train, dice) for part in sentences(text))
    made_up = itertools.islice(filler.sentences(dice), FILLER_SENTENCES)
    empty = LazyStructure([*made_up, *itertools.islice(hollow, HOLLOWED_SENTENCES)])
    return {
        "bigram_odds": _bigram_odds(real, shuffled),
        "sentence_weights": _sentence_weights(real, empty),
    }


def _set(
    learnt: dict[str, np.ndarray], dev: Sequence[str], deviation: float, dice: random.Random
) -> Guards:
    """Adds the thresholds and slopes, from essays that `_learn` did not see."""
    padding = filler.sentences(dice)
    edit: dict[str, Callable[[], list[str]]] = {
        "word_order": lambda: [edits.shuffle_words(text, dice) for text in dev],
        "sentence_order": lambda: edits.shuffle_sentences_of_each(dev, dice),
        "repetition": lambda: list(map(edits.double, dev)),
        "filler": lambda: [edits.pad(text, padding) for text in dev],
    }
    held_out = LazyStructure(dev)
    likeness = np.repeat(
        Guards(learnt).read_sentences(held_out)[:, -1], held_out.sentence_lengths.flat_values
    )
    learnt = {**learnt, "filler_bias": -np.quantile(likeness, EVEN_ODDS)}

    unset = Guards(learnt)
    usual, ramps = unset.suspicions(held_out).numpy(), []
    for column, name in enumerate(GUARDS):
        rule, edited = RULES[name], LazyStructure(edit[name]())
        threshold = max(np.quantile(usual[:, column], rule.spared), rule.least_threshold)
        gap, cost = np.median(unset.suspicion(name, edited)) - threshold, rule.cost * deviation
        # A guard that cannot tell the edit from real essays, as with one-sentence answers, is off.
        ramps.append((threshold, cost / (rule.span or gap) if gap > 0.01 else 0, MOST_COSTS * cost))
    thresholds, slopes, limits = np.transpose(ramps)
    alarm = max(np.quantile(usual[:, GUARDS.index("filler")], UNFLAGGED), LEAST_ALARM)
    ramp = {"thresholds": thresholds, "slopes": slopes, "limits": limits}
    return Guards({**learnt, **ramp, "filler_alarm": alarm})


def _sample(texts: Sequence[str], dice: random.Random) -> list[str]:
    shuffled = dice.sample(list(texts), len(texts))
    return shuffled[: 1 + np.searchsorted(np.cumsum(list(map(len, shuffled))), MOST_CHARACTERS)]


def _bigram_odds(real: LazyStructure, shuffled: LazyStructure) -> np.ndarray:
    """The log odds that a pair of tokens comes from a real essay rather than a shuffled one."""
    a, b = (np.bincount(x.bigrams.buckets, x.bigrams.counts, BUCKETS) for x in (real, shuffled))
    return np.log((a + 1) / (b + 1))


def _sentence_weights(real: LazyStructure, empty: LazyStructure) -> np.ndarray:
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
    return weights
