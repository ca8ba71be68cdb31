"""The one definition of a sentence: in the graph, and in the essay's own characters.

It ends with a run of stops and any closing quotes or brackets among them, or with its essay.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.graph import TEXTS, TOKENS, joined, row_ids, traced_once
from skipflow_tf.text.graph_tokens import as_tensor, tokenize
from skipflow_tf.text.spelling import CLOSERS, STOPS, tidy

_CLOSING_TOKENS = ("''", *CLOSERS)  # The first is the tokenizers' closing quote.
_MARK = re.compile(f"[{re.escape(STOPS + CLOSERS)}'`]")


def sentences(text: str) -> list[str]:
    """Each keeps the space that follows it, so that joining them gives `text` again."""
    return sentences_of_each([text])[0]


def sentences_of_each(texts: Sequence[str]) -> list[list[str]]:
    found = (each for some in in_batches(texts) for each in _spelled_out(as_tensor(some)).to_list())
    return list(map(_cut, texts, found))


@traced_once(TOKENS)
def split_sentences(tokens: tf.RaggedTensor) -> tf.RaggedTensor:
    """string [batch, (tokens)] -> [batch, (sentences), (tokens)]"""
    flat = tokens.flat_values
    # A closer takes after the last token before it that is not one.
    decides = ~_among(flat, _CLOSING_TOKENS) | _opens_essay(tokens)
    ending = tf.gather(_among(flat, STOPS)[decides], tf.cumsum(tf.cast(decides, tf.int32)) - 1)
    starts = tf.where(opens_sentence(tokens, ending))[:, 0]
    sentences = tf.RaggedTensor.from_row_starts(flat, starts, validate=False)
    owners = tf.gather(row_ids(tokens), starts)
    return tf.RaggedTensor.from_value_rowids(sentences, owners, tokens.nrows(), validate=False)


def lengths_of(split: tf.RaggedTensor) -> tf.RaggedTensor:
    """[batch, (sentences), (tokens)] -> int64 [batch, (sentences)]"""
    return split.with_values(split.values.row_lengths())


def opens_sentence(tokens: tf.RaggedTensor, is_stop: tf.Tensor) -> tf.Tensor:
    """`is_stop` and the result are bool, with a value for each of `tokens.flat_values`."""
    return _opens_essay(tokens) | (tf.concat([[False], is_stop], 0)[:-1] & ~is_stop)


def _opens_essay(tokens: tf.RaggedTensor) -> tf.Tensor:
    essays = row_ids(tokens)
    return tf.not_equal(essays, tf.concat([tf.constant([-1], tf.int64), essays], 0)[:-1])


def _among(tokens: tf.Tensor, wanted: Iterable[str]) -> tf.Tensor:
    return tf.strings.regex_full_match(tokens, "|".join(map(re.escape, wanted)))


@traced_once(TEXTS)
def _spelled_out(texts: tf.Tensor) -> tf.RaggedTensor:
    split = split_sentences(tokenize(texts))
    return split.with_values(joined(split.values))


def _cut(text: str, found: Sequence[bytes]) -> list[str]:
    # Tokenizing changes letters and spaces but keeps every mark, and a sentence ends in a mark.
    marks_before = np.cumsum([len(_MARK.findall(sentence.decode())) for sentence in found[:-1]])
    last_marks = np.searchsorted(np.cumsum(list(map(_marks_made_of, text))), marks_before)
    starts = [len(text) - len(text[mark + 1 :].lstrip()) for mark in last_marks]
    return [text[a:b] for a, b in itertools.pairwise([0, *starts, len(text)])]


@functools.lru_cache(maxsize=1 << 14)
def _marks_made_of(character: str) -> int:
    """In the tokens, a double quote is two marks and an ellipsis three."""
    return len(_MARK.findall(tidy(character).replace('"', "''")))
