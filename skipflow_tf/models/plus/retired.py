"""Joins folds that were stored with the retired guards, so that they keep their scores.

Those guards also penalised filler and the order of sentences, and raised no advisory for it.
Nothing is trained with them any more.
"""

from collections.abc import Sequence

from skipflow_tf.backend import tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.models.card import Outputs
from skipflow_tf.models.network.saving import Tensors
from skipflow_tf.models.plus import mending
from skipflow_tf.models.plus.basis import Arrays
from skipflow_tf.models.plus.engine import Blend, PlusEngine
from skipflow_tf.models.plus.features import BUCKETS, Counts, dot, features_of, uses_of, word_ngrams
from skipflow_tf.models.plus.guards import repeated_share
from skipflow_tf.text.graph import row_ids, row_sums
from skipflow_tf.text.graph_tokens import tokenize
from skipflow_tf.text.sentences import split_sentences


class RetiredEngine(PlusEngine):
    mends = False  # Each member may, for itself.

    def __init__(self, members: Sequence[Blend], scales: Sequence[ScoreScale]) -> None:
        super().__init__(members, scales)
        self._family = None  # Its graph has a part for each member.

    def as_read(self, essay: str) -> str:
        return super().as_read(essay) if self._members[0].mends else essay

    def _answer(self, text: tf.Tensor) -> tuple[tf.Tensor, Outputs]:
        return text, {}

    def _join_guards(self, members: Sequence[Blend]) -> Arrays:
        each = [member.guards for member in members]
        return Arrays({name: tf.stack([own[name] for own in each]) for name in each[0]})

    def _score(
        self, text: tf.Tensor, tokens: tf.RaggedTensor, arrays: Tensors
    ) -> tuple[tf.Tensor, Outputs]:
        readings = {}
        for mends in {member.mends for member in self._members}:
            own_text = mending.mend(text, self._task)[0] if mends else text
            own = tokenize(own_text) if mends else tokens
            split = split_sentences(own, keep_closers=mends)
            features = features_of(own_text, own, split, uses_of(own))
            unguarded = self._unguarded(own_text, own, features, arrays)
            readings[mends] = unguarded, _Structure(own, split)

        each, penalties, past_alarm = [], [], []
        for place, member in enumerate(self._members):
            unguarded, structure = readings[member.mends]
            guards = Arrays({name: arrays[name][place] for name in member.guards})
            suspicions = structure.suspicions(guards)
            rise = tf.nn.relu(suspicions - guards["thresholds"]) * guards["slopes"]
            each.append(unguarded[place])
            penalties.append(tf.reduce_sum(tf.minimum(rise, guards["limits"]), 1))
            past_alarm.append(suspicions[:, -1] - guards["filler_alarm"])
        scores, taken = self._points(tf.stack(each), tf.stack(penalties), arrays)
        filler = tf.reduce_mean(past_alarm, axis=0) > 0
        return scores, {"filler": filler, "penalty": taken}


class _Structure:
    def __init__(self, tokens: tf.RaggedTensor, split: tf.RaggedTensor) -> None:
        self._bigrams, self._repeated = word_ngrams(tokens, 2), repeated_share(tokens)
        self._terms, self._split, self._places = _terms(split.values), split, _places(split)

    def suspicions(self, guards: Arrays) -> tf.Tensor:
        """[batch, 4]: of word order, sentence order, repetition and filler."""
        bigrams, split = self._bigrams, self._split
        tokens = bigrams.row_sums(bigrams.counts) + 11
        word_order = -dot(bigrams.matrix(), guards["bigram_odds"]) / tokens
        predicted = dot(self._terms, guards["sentence_weights"])  # Three `_places`, and filler.
        agreement = row_sums(split.with_values(tf.reduce_sum(predicted[:, :3] * self._places, 1)))
        sentence_order = -agreement / tf.cast(tf.maximum(split.row_lengths(), 1), tf.float32)
        odds = tf.exp(tf.minimum(predicted[:, 3] + guards["filler_bias"], 3.0))
        filler = row_sums(split.with_values(tf.math.log(0.75 + 0.25 * odds)))
        return tf.stack([word_order, sentence_order, self._repeated, filler], 1)


def _terms(sentences: tf.RaggedTensor) -> tf.SparseTensor:
    """Which words and which opening each sentence has, as a vector of length 1."""
    words, starts, each = sentences.values, sentences.row_starts(), tf.range(sentences.nrows())
    first = tf.gather(words, starts)
    second = tf.gather(words, tf.minimum(starts + 1, sentences.row_limits() - 1))
    opening = tf.where(sentences.row_lengths() > 1, first + " " + second, first)
    terms = tf.concat([words, "^" + first, "^ " + opening], 0)
    rows = tf.concat([row_ids(sentences), each, each], 0)
    counts = Counts.of_pairs(
        rows, tf.strings.to_hash_bucket_fast(terms, BUCKETS), sentences.nrows()
    )
    sizes = counts.row_sums(tf.ones_like(counts.counts))
    return counts.matrix().with_values(tf.gather(tf.math.rsqrt(sizes), counts.rows))


def _places(split: tf.RaggedTensor) -> tf.Tensor:
    """[sentences, 3]: how late each is, and whether first or last, standardised in its essay."""
    essay = row_ids(split)
    n = tf.cast(tf.gather(split.row_lengths(), essay), tf.float32)
    i = tf.range(tf.size(essay, tf.int64)) - tf.gather(split.row_starts(), essay)
    i = tf.cast(i, tf.float32)
    late = tf.math.divide_no_nan(i - (n - 1) / 2, tf.sqrt((n**2 - 1) / 12))
    first, last = (
        tf.math.divide_no_nan(n * tf.cast(tf.equal(i, end), tf.float32) - 1, tf.sqrt(n - 1))
        for end in (0.0, n - 1)
    )
    return tf.stack([late, first, last], axis=1)
