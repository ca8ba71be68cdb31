"""All that `skipflow_plus` reads from a batch of essays. No fold's training changes any of it."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from skipflow_tf.backend import tf
from skipflow_tf.models.plus import ngrams
from skipflow_tf.models.plus.ngrams import Counts
from skipflow_tf.models.plus.surface import Lexicon, surface_features
from skipflow_tf.text import graph_tokens
from skipflow_tf.text.graph_sentences import split_sentences
from skipflow_tf.text.graph_tokens import as_tensor
from skipflow_tf.text.ragged import joined

REPEAT_SIZE = 4


class Features(NamedTuple):
    """For the ridge model, with a row for each essay."""

    words: Counts  # 1- and 2-grams.
    characters: Counts  # 3- and 4-grams.
    size: tf.Tensor
    style: tf.Tensor
    encoded: tf.Tensor | None = None  # By a frozen transformer, if there is one.


class Structure(NamedTuple):
    """For the guards."""

    bigrams: Counts  # A row for each essay.
    repeated: tf.Tensor  # The share of each essay's 4-grams that repeat an earlier one.
    sentences: Counts  # A row for each sentence: its words and its opening.
    sentence_lengths: tf.RaggedTensor  # [batch, (sentences)]


def features_of(
    text: tf.Tensor, tokens: tf.RaggedTensor, lexicon: Lexicon, split: tf.RaggedTensor | None = None
) -> Features:
    """`split` is `split_sentences(tokens)`, from a caller that has it already."""
    nested = split_sentences(tokens) if split is None else split
    words, lengths = ngrams.word_ngrams(tokens, [1, 2]), nested.row_lengths(axis=2)
    size, style = surface_features(text, tokens, lengths, words, lexicon)
    return Features(words, ngrams.character_ngrams(tokens), size, style)


def structure_of(tokens: tf.RaggedTensor, split: tf.RaggedTensor | None = None) -> Structure:
    nested = split_sentences(tokens) if split is None else split
    sentences = nested.values
    opening = joined(sentences[:, :2])
    marked = tf.RaggedTensor.from_tensor(tf.stack(["^ " + opening], axis=1))
    terms = tf.concat([sentences, tf.strings.join(["^", sentences[:, :1]]), marked], axis=1)

    runs = ngrams.word_ngrams(tokens, REPEAT_SIZE)
    repeated = tf.math.divide_no_nan(runs.row_sums(runs.counts - 1), runs.row_sums(runs.counts))
    return Structure(
        ngrams.word_ngrams(tokens, 2),
        repeated,
        Counts.of(ngrams.hashed(terms)),
        nested.row_lengths(axis=2),
    )


class Reader:
    """Runs the same graphs outside a scorer, so that training sees what serving will."""

    def __init__(self) -> None:
        self.lexicon = Lexicon()
        self._features = _traced(lambda text, tokens: features_of(text, tokens, self.lexicon))
        self._structure = _traced(lambda _, tokens: structure_of(tokens))

    def features(self, texts: Sequence[str]) -> Features:
        return self._features(as_tensor(texts))

    def structure(self, texts: Sequence[str]) -> Structure:
        return self._structure(as_tensor(texts))


shared_reader = functools.cache(Reader)  # Tracing takes seconds, and a worker trains many folds.


def _traced(function: Callable[[tf.Tensor, tf.RaggedTensor], NamedTuple]) -> Callable:
    text = tf.TensorSpec([None], tf.string)
    return tf.function(lambda t: function(t, graph_tokens.tokenize(t)), [text], autograph=False)
