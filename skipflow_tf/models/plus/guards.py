"""Penalties for shuffling, repeating and padding an essay.

Each guard is a measure of suspicion, learnt from the training essays and edited copies of them.
Its penalty is zero up to a threshold that most real essays stay under, and then rises.
"""

from collections.abc import Sequence

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.models.plus.basis import Arrays
from skipflow_tf.models.plus.features import AnyStructure, Counts
from skipflow_tf.text.graph import row_ids, row_sums

GUARDS = ("word_order", "sentence_order", "repetition", "filler")
FEW_TOKENS = 10.0  # Added to an essay's length, so that a few words prove nothing.
FILLER_SHARE = 0.25  # Of a padded essay's sentences.
MOST_LOG_ODDS = 3.0  # So that no one sentence convicts an essay.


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
        sentences = tf.cast(tf.maximum(lengths.row_lengths(), 1), tf.float32)
        return -row_sums(lengths.with_flat_values(agreement)) / self._for_each_fold(sentences)

    def read_sentences(self, essays: AnyStructure) -> tf.Tensor:
        """[sentences, 4]: the three `places` that its words suggest, and how like filler it is."""
        return sentence_terms(essays.sentences).dot(self["sentence_weights"])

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


def sentence_terms(sentences: Counts) -> Counts:
    """Which terms each sentence has, as a vector of length 1."""
    terms = sentences.row_sums(tf.ones_like(sentences.counts))
    return sentences._replace(counts=tf.gather(tf.math.rsqrt(terms), sentences.rows))


def places(sentences: tf.RaggedTensor) -> tf.Tensor:
    """[sentences, 3]: how late each is, and whether first or last, standardised in its essay."""
    essay = row_ids(sentences)
    n = tf.cast(tf.gather(sentences.row_lengths(), essay), tf.float32)
    i = tf.range(tf.size(essay, tf.int64)) - tf.gather(sentences.row_starts(), essay)
    i = tf.cast(i, tf.float32)
    late = tf.math.divide_no_nan(i - (n - 1) / 2, tf.sqrt((n**2 - 1) / 12))
    first, last = (
        tf.math.divide_no_nan(n * tf.cast(tf.equal(i, end), tf.float32) - 1, tf.sqrt(n - 1))
        for end in (0.0, n - 1)
    )
    return tf.stack([late, first, last], axis=1)
