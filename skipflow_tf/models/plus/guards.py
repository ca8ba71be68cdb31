"""Penalties for shuffling, repeating and padding an essay.

Each guard is a measure of suspicion, learnt from the training essays and edited copies of them.
Its penalty is zero up to a threshold that most real essays stay under, and then rises.
"""

import itertools
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from skipflow_tf.backend import tf
from skipflow_tf.data.dataset import Essays, Fold
from skipflow_tf.models.plus import filler
from skipflow_tf.models.plus.basis import Arrays
from skipflow_tf.models.plus.features import BUCKETS, AnyStructure, Counts, LazyStructure
from skipflow_tf.models.plus.mending import mended
from skipflow_tf.settings.config import Config
from skipflow_tf.text import edits
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.graph import row_ids, row_sums
from skipflow_tf.text.sentences import sentences

GUARDS = ("word_order", "sentence_order", "repetition", "filler")
FEW_TOKENS = 10.0  # Added to an essay's length, so that a few words prove nothing.
FILLER_SHARE = 0.25  # Of a padded essay's sentences.
MOST_LOG_ODDS = 3.0  # So that no one sentence convicts an essay.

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


class Guards(Arrays):
    @classmethod
    def side_by_side(cls, folds: Sequence["Guards"]) -> "Guards":
        """Guards whose `suspicions` are all the folds', [batch, folds, GUARDS], from one pass."""
        axes = {"bigram_odds": 1, "sentence_weights": 1, "filler_bias": 0}
        return cls({name: np.stack([f[name] for f in folds], axis) for name, axis in axes.items()})

    def suspicions(self, essays: AnyStructure) -> tf.Tensor:
        """[batch, GUARDS]: higher for an essay that is more like that guard's edited ones."""
        predicted = self.read_sentences(essays)
        return tf.stack([self.suspicion(guard, essays, predicted) for guard in GUARDS], -1)

    def suspicion(
        self, guard: str, essays: AnyStructure, predicted: tf.Tensor | None = None
    ) -> tf.Tensor:
        """[batch], for one guard. `predicted` is `read_sentences(essays)`, if that is at hand."""
        if guard == "repetition":
            return self._for_each_fold(essays.repeated) + tf.zeros(self["bigram_odds"].shape[1:])
        if guard == "word_order":
            tokens = essays.bigrams.row_sums(essays.bigrams.counts) + 1 + FEW_TOKENS
            return -essays.bigrams.dot(self["bigram_odds"]) / self._for_each_fold(tokens)

        lengths = essays.sentence_lengths
        predicted = self.read_sentences(essays) if predicted is None else predicted
        if guard == "filler":  # The log odds of "some of these sentences are" against "none is".
            each = tf.exp(tf.minimum(predicted[..., -1] + self["filler_bias"], MOST_LOG_ODDS))
            mixed = tf.math.log(1 - FILLER_SHARE + FILLER_SHARE * each)
            return row_sums(lengths.with_flat_values(mixed))
        # `places` sums to zero over an essay, so a shuffled one has an expected agreement of zero.
        agreement = tf.reduce_sum(predicted[..., :-1] * self._for_each_fold(places(lengths)), -1)
        count = tf.cast(tf.maximum(lengths.row_lengths(), 1), tf.float32)
        return -row_sums(lengths.with_flat_values(agreement)) / self._for_each_fold(count)

    def read_sentences(self, essays: AnyStructure) -> tf.Tensor:
        """[sentences, 4]: the three `places` that its words suggest, and how like filler it is."""
        return _sentence_terms(essays.sentences).dot(self["sentence_weights"])

    def penalty(self, suspicions: tf.Tensor) -> tf.Tensor:
        """[batch], as a fraction of the scale."""
        rise = tf.nn.relu(suspicions - self["thresholds"]) * self["slopes"]
        return tf.reduce_sum(tf.minimum(rise, self["limits"]), 1)

    def past_alarm(self, suspicions: tf.Tensor) -> tf.Tensor:
        """[batch]: above 0 for an essay that should raise the `filler` advisory."""
        return suspicions[:, GUARDS.index("filler")] - self["filler_alarm"]

    def _for_each_fold(self, values: tf.Tensor) -> tf.Tensor:
        """Adds the axis that guards `side_by_side` have."""
        return values[:, None] if self["bigram_odds"].shape.rank > 1 else values


def _sentence_terms(counts: Counts) -> Counts:
    """Which terms each sentence has, as a vector of length 1."""
    terms = counts.row_sums(tf.ones_like(counts.counts))
    return counts._replace(counts=tf.gather(tf.math.rsqrt(terms), counts.rows))


def places(lengths: tf.RaggedTensor) -> tf.Tensor:
    """[sentences, 3]: how late each is, and whether first or last, standardised in its essay."""
    essay = row_ids(lengths)
    n = tf.cast(tf.gather(lengths.row_lengths(), essay), tf.float32)
    i = tf.range(tf.size(essay, tf.int64)) - tf.gather(lengths.row_starts(), essay)
    i = tf.cast(i, tf.float32)
    late = tf.math.divide_no_nan(i - (n - 1) / 2, tf.sqrt((n**2 - 1) / 12))
    first, last = (
        tf.math.divide_no_nan(n * tf.cast(tf.equal(i, end), tf.float32) - 1, tf.sqrt(n - 1))
        for end in (0.0, n - 1)
    )
    return tf.stack([late, first, last], axis=1)


class FittedGuards(NamedTuple):
    guards: Guards
    dev_penalty: np.ndarray


def fit_guards(config: Config, essays: Essays, fold: Fold) -> FittedGuards:
    """Learns them from the training essays and edited copies, and sets them on the dev essays."""
    essays, dice = mended(essays), random.Random(config.seed)
    train, dev = essays.texts_at(fold.train), essays.texts_at(fold.dev)
    learnt = _learn(_sample(train, dice), dice)
    deviation = essays.scale.to_unit(essays.scores[fold.train]).std()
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
    terms = sparse.vstack([_sentence_terms(x.sentences).to_scipy() for x in (real, empty)], "csr")
    used = np.unique(terms.indices)
    terms, where = terms[:, used].astype(float), places(real.sentence_lengths).numpy()
    placer = Ridge(PLACE_PENALTY, fit_intercept=False, solver="lsqr", tol=1e-3)
    placer.fit(terms[: len(where)], where)
    spotter = LogisticRegression(C=FILLER_C, class_weight="balanced", max_iter=300)
    spotter.fit(terms, np.arange(terms.shape[0]) >= len(where))

    weights = np.zeros((BUCKETS, 4))
    weights[used] = np.concatenate([placer.coef_, spotter.coef_]).T
    return weights
