"""All that `skipflow_plus` reads from a batch of essays. No fold's training changes any of it."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from skipflow_tf.backend import tf
from skipflow_tf.models.plus import ngrams
from skipflow_tf.models.plus.ngrams import Counts
from skipflow_tf.models.plus.surface import Lexicon, surface_features
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.graph_sentences import split_sentences
from skipflow_tf.text.graph_tokens import as_tensor, tokenize
from skipflow_tf.text.ragged import row_ids
from skipflow_tf.text.tracing import SENTENCES, TEXTS, TOKENS, traced_once

REPEAT_SIZE = 4
ESSAYS_A_READING = 128  # The hash tables that count more essays' n-grams outgrow the CPU's cache.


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
    return _features_with(lexicon)(
        text, tokens, split_sentences(tokens) if split is None else split
    )


@functools.cache
def _features_with(lexicon: Lexicon) -> Callable[..., Features]:
    @traced_once(TEXTS, TOKENS, SENTENCES)
    def features(text: tf.Tensor, tokens: tf.RaggedTensor, split: tf.RaggedTensor) -> Features:
        words, lengths = ngrams.word_ngrams(tokens, [1, 2]), _sentence_lengths(split)
        size, style = surface_features(text, tokens, lengths, words, lexicon)
        return Features(words, ngrams.character_ngrams(tokens), size, style)

    return features


def structure_of(tokens: tf.RaggedTensor, split: tf.RaggedTensor | None = None) -> Structure:
    split = split_sentences(tokens) if split is None else split
    return Structure(_bigrams(tokens), _repeated(tokens), _terms(split), _sentence_lengths(split))


@traced_once(TOKENS)
def _bigrams(tokens: tf.RaggedTensor) -> Counts:
    return ngrams.word_ngrams(tokens, 2)


@traced_once(TOKENS)
def _repeated(tokens: tf.RaggedTensor) -> tf.Tensor:
    runs = ngrams.word_ngrams(tokens, REPEAT_SIZE)
    return tf.math.divide_no_nan(runs.row_sums(runs.counts - 1), runs.row_sums(runs.counts))


@traced_once(SENTENCES)
def _terms(split: tf.RaggedTensor) -> Counts:
    """Each sentence's words, and its first word and first two words with a mark before them."""
    sentences = split.values
    words, starts, each = sentences.values, sentences.row_starts(), tf.range(sentences.nrows())
    first = tf.gather(words, starts)
    second = tf.gather(words, tf.minimum(starts + 1, sentences.row_limits() - 1))
    opening = tf.where(sentences.row_lengths() > 1, first + " " + second, first)
    terms = tf.concat([words, "^" + first, "^ " + opening], 0)
    rows = tf.concat([row_ids(sentences), each, each], 0)
    buckets = tf.strings.to_hash_bucket_fast(terms, ngrams.BUCKETS)
    return Counts.of_pairs(rows, buckets, sentences.nrows())


def _sentence_lengths(split: tf.RaggedTensor) -> tf.RaggedTensor:
    return split.with_values(split.values.row_lengths())


class LazyStructure:
    """A `Structure` whose parts are read when they are first used: a guard needs only its own."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._tokens = [tokenize(as_tensor(some)) for some in in_batches(texts, ESSAYS_A_READING)]

    @functools.cached_property
    def bigrams(self) -> Counts:
        return Counts.stacked(list(map(_bigrams, self._tokens)))

    @functools.cached_property
    def repeated(self) -> tf.Tensor:
        return tf.concat(list(map(_repeated, self._tokens)), 0)

    @functools.cached_property
    def sentences(self) -> Counts:
        return Counts.stacked(list(map(_terms, self._splits)))

    @functools.cached_property
    def sentence_lengths(self) -> tf.RaggedTensor:
        return tf.concat(list(map(_sentence_lengths, self._splits)), 0)

    @functools.cached_property
    def _splits(self) -> list[tf.RaggedTensor]:
        return list(map(split_sentences, self._tokens))


AnyStructure = Structure | LazyStructure


class Reader:
    """Runs the same graphs outside a scorer, so that training sees what serving will."""

    def __init__(self) -> None:
        self.lexicon = Lexicon()

    def features(self, texts: Sequence[str]) -> Features:
        text = as_tensor(texts)
        return features_of(text, tokenize(text), self.lexicon)

    def structure(self, texts: Sequence[str]) -> Structure:
        return structure_of(tokenize(as_tensor(texts)))


shared_reader = functools.cache(Reader)  # Tracing takes seconds, and a worker trains many folds.
