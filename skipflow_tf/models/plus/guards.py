"""Guards against shuffled words, repetition and padding.

Each measures how suspicious an essay is, and raises its advisory past a threshold that nearly all
real essays stay under. The first two then also take points off. Padding costs nothing, since an
honest digression looks the same: it only sends the essay to a person. No guard uses the scores.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.models.card import Outputs
from skipflow_tf.models.plus import padding
from skipflow_tf.models.plus.basis import Arrays
from skipflow_tf.models.plus.features import BUCKETS, word_ngrams
from skipflow_tf.models.plus.usage import FEW_TOKENS, pair_hashes
from skipflow_tf.text.graph import TOKENS, row_ids, row_sums, traced_once
from skipflow_tf.text.task import REPEAT_SIZE

GUARDS = ("word_order", "filler", "repeated_text")  # Each is named for its advisory.

# The share of real essays that each spares. Chosen, like the rest, on ASAP's fold 0's dev essays.
SPARED = {"word_order": 0.997, "filler": 0.972, "repeated_text": 0.997}
SHUFFLE_COST, DOUBLING_COST = 1.5, 2.0  # In standard deviations of the human scores.
MOST_COSTS = 1.5  # No penalty passes this multiple of its cost.
LEAST_REPEATED, DOUBLED = 0.15, 0.5  # Shares of an essay's 4-grams that repeat an earlier one.
MOST_TOKENS = 1_000_000  # Of training essays. More would change little.

_PAIR_BUCKETS = 262_139  # The largest prime below BUCKETS.
_ROWS = tf.RaggedTensorSpec([None, None], tf.int64)
_EACH = tf.TensorSpec([None])


class Structure(NamedTuple):
    """What the guards read of each essay."""

    hashes: tf.RaggedTensor  # [batch, (tokens)]
    is_word: tf.RaggedTensor  # [batch, (tokens)]: whether it is an English word.
    sentence_lengths: tf.RaggedTensor  # [batch, (sentences)]
    repeated: tf.Tensor  # [batch]

    def at(self, rows: np.ndarray) -> "Structure":
        return Structure(*(tf.gather(field, rows.astype(np.int64)) for field in self))

    def sample(self, rows: np.ndarray) -> "Structure":
        rows = np.random.default_rng(0).permutation(rows)
        tokens = np.cumsum(self.hashes.row_lengths().numpy()[rows])
        return self.at(rows[: 1 + np.searchsorted(tokens, MOST_TOKENS)])


@traced_once(TOKENS)
def repeated_share(tokens: tf.RaggedTensor) -> tf.Tensor:
    """[batch]: the share of an essay's 4-grams that repeat an earlier one."""
    runs = word_ngrams(tokens, REPEAT_SIZE)
    return tf.math.divide_no_nan(runs.row_sums(runs.counts - 1), runs.row_sums(runs.counts))


class Ramp(NamedTuple):
    """A penalty that rises from a threshold up to a limit. By default, a guard that is off."""

    threshold: float = np.inf
    slope: float = 0.0
    limit: float = 0.0

    @classmethod
    def costing(cls, cost: float, threshold: float, gap: float) -> "Ramp":
        """`cost` is due at `gap` past the threshold."""
        return cls(threshold, cost / gap, MOST_COSTS * cost)

    def penalty(self, suspicion: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(suspicion - self.threshold, 0) * self.slope, self.limit)


def against_repetition(threshold: float, deviation: float = 1.0) -> Ramp:
    threshold = max(threshold, LEAST_REPEATED)
    return Ramp.costing(DOUBLING_COST * deviation, threshold, DOUBLED - LEAST_REPEATED)


class Guards(Arrays):
    @classmethod
    def of(
        cls, shuffled_odds: np.ndarray | float = 0, padding_odds: np.ndarray | float = 0, **on: Ramp
    ) -> "Guards":
        """The odds are logarithms, for each bucket of pairs and of words. `on` names GUARDS."""
        tables = {"shuffled_odds": shuffled_odds, "padding_odds": padding_odds}
        ramps = np.transpose([on.get(name, Ramp()) for name in GUARDS])
        return cls({k: np.broadcast_to(x, BUCKETS) for k, x in tables.items()} | {"ramps": ramps})

    @classmethod
    def mean_of(cls, folds: Sequence["Guards"]) -> "Guards":
        """So that a run has one verdict on an essay, for its penalty and its advisory alike."""
        each = [guards.numpy() for guards in folds]
        return cls({name: np.mean([own[name] for own in each], axis=0) for name in each[0]})

    def inspect(self, essays: Structure) -> Outputs:
        """Which essays raise each of GUARDS; `penalty`, as a fraction of the scale; `stretches`."""
        hashes, is_word, lengths, repeated = essays
        shuffled, out_of_order = _shuffled(hashes, lengths, self["shuffled_odds"])
        odds = tf.gather(self["padding_odds"], hashes.values % BUCKETS)
        padded, padded_stretch = _padded(hashes, odds, is_word.values, lengths)
        thresholds, slopes, limits = tf.unstack(self["ramps"], len(Ramp._fields))
        excess = tf.nn.relu(tf.stack([shuffled, padded, repeated], 1) - thresholds)
        return dict(zip(GUARDS, tf.unstack(excess > 0, len(GUARDS), 1), strict=True)) | {
            "penalty": tf.reduce_sum(tf.minimum(excess * slopes, limits), 1),
            "stretches": tf.stack([out_of_order, padded_stretch], 1),
        }


@traced_once(_ROWS, _ROWS, _EACH)
def _shuffled(
    hashes: tf.RaggedTensor, sentence_lengths: tf.RaggedTensor, table: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The mean log odds that an essay's pairs of tokens are shuffled ones; the worst stretch."""
    odds = tf.gather(table, pair_hashes(hashes) % _PAIR_BUCKETS)
    tokens = tf.cast(hashes.row_lengths(), tf.float32) + FEW_TOKENS
    stretch = padding.best_stretch(odds, sentence_lengths)[1]
    return row_sums(hashes.with_values(odds)) / tokens, stretch


@traced_once(_ROWS, _EACH, tf.TensorSpec([None], tf.bool), _ROWS)
def _padded(
    hashes: tf.RaggedTensor, odds: tf.Tensor, is_word: tf.Tensor, sentence_lengths: tf.RaggedTensor
) -> tuple[tf.Tensor, tf.Tensor]:
    return padding.suspicion(hashes.with_values(odds), is_word, sentence_lengths)


def fit_guards(
    essays: Structure, train: np.ndarray, dev: np.ndarray, deviation: float, is_english: bool
) -> Guards:
    """From the rows `train` and `dev`. `deviation` is the unit of the penalties."""
    shuffled_odds, word_order = _fit_word_order(essays.sample(train), essays.sample(dev), deviation)
    real = essays.sample(np.concatenate([train, dev]))
    padding_odds, filler = _fit_padding(real) if is_english else (0, Ramp())
    repetition = against_repetition(_threshold(real.repeated, "repeated_text"), deviation)
    return Guards.of(
        shuffled_odds, padding_odds, word_order=word_order, filler=filler, repeated_text=repetition
    )


def _fit_word_order(train: Structure, dev: Structure, deviation: float) -> tuple[np.ndarray, Ramp]:
    real, shuffled = (
        np.bincount(pair_hashes(hashes).numpy() % _PAIR_BUCKETS, minlength=BUCKETS)
        for hashes in (train.hashes, _shuffle(train.hashes))
    )
    odds = np.log((shuffled + 1) / (real + 1), dtype=np.float32)
    usual, edited = (
        _shuffled(hashes, dev.sentence_lengths, tf.constant(odds))[0]
        for hashes in (dev.hashes, _shuffle(dev.hashes))
    )
    # A small dev set may have no poorly ordered essay, so the threshold is also never nearer to
    # the real essays than to the shuffled ones.
    threshold = max(_threshold(usual, "word_order"), (np.median(usual) + np.median(edited)) / 2)
    gap = np.median(edited) - threshold
    # A guard that cannot tell the two apart, as with answers of one word, is off.
    return odds, Ramp.costing(SHUFFLE_COST * deviation, threshold, gap) if gap > 0.01 else Ramp()


def _shuffle(hashes: tf.RaggedTensor) -> tf.RaggedTensor:
    essays = row_ids(hashes).numpy()
    order = np.argsort(essays + np.random.default_rng(0).random(len(essays)))
    return hashes.with_values(tf.gather(hashes.values, order))


def _fit_padding(real: Structure) -> tuple[np.ndarray, Ramp]:
    """The threshold is set on the same essays, each judged by the words of the others."""
    buckets, is_word = real.hashes.values.numpy() % BUCKETS, real.is_word.values.numpy()
    uses, total = np.bincount(buckets, is_word, BUCKETS), max(is_word.sum(), 1)
    keys = row_ids(real.hashes).numpy() * BUCKETS + buckets
    distinct, which = np.unique(keys, return_inverse=True)
    by_others = uses[buckets] - np.bincount(which, is_word)[which]
    odds = tf.constant(padding.log_odds(by_others / total, buckets))
    suspicions = _padded(real.hashes, odds, real.is_word.values, real.sentence_lengths)[0]
    # What only one student wrote is not stored.
    uses *= np.bincount(distinct % BUCKETS, minlength=BUCKETS) > 1
    return padding.log_odds(uses / total), Ramp(_threshold(suspicions, "filler"))


def _threshold(suspicions: tf.Tensor, guard: str) -> float:
    return float(np.quantile(suspicions, SPARED[guard], method="higher"))
