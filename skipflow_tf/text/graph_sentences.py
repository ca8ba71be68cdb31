"""The one definition of a sentence.

It ends with a run of stops and any closing quotes or brackets among them, or with its essay.
"""

import re
from collections.abc import Iterable

from skipflow_tf.backend import tf
from skipflow_tf.text.ragged import row_ids
from skipflow_tf.text.spelling import CLOSERS, STOPS
from skipflow_tf.text.tracing import TOKENS, traced_once

_CLOSING_TOKENS = ("''", *CLOSERS)  # The first is the tokenizers' closing quote.


def split_sentences(tokens: tf.RaggedTensor, keep_closers: bool = True) -> tf.RaggedTensor:
    """string [batch, (tokens)] -> [batch, (sentences), (tokens)]

    Without `keep_closers`, a quote or bracket after a stop opens the next sentence.
    """
    return _with_closers(tokens) if keep_closers else _split(tokens, False)


@traced_once(TOKENS)
def _with_closers(tokens: tf.RaggedTensor) -> tf.RaggedTensor:
    return _split(tokens, True)


def _split(tokens: tf.RaggedTensor, keep_closers: bool) -> tf.RaggedTensor:
    flat = tokens.flat_values
    ending = _among(flat, STOPS)
    if keep_closers:  # A closer takes after the last token before it that is not one.
        decides = ~_among(flat, _CLOSING_TOKENS) | _opens_essay(tokens)
        ending = tf.gather(ending[decides], tf.cumsum(tf.cast(decides, tf.int32)) - 1)
    starts = tf.where(opens_sentence(tokens, ending))[:, 0]
    sentences = tf.RaggedTensor.from_row_starts(flat, starts, validate=False)
    owners = tf.gather(row_ids(tokens), starts)
    return tf.RaggedTensor.from_value_rowids(sentences, owners, tokens.nrows(), validate=False)


def opens_sentence(tokens: tf.RaggedTensor, is_stop: tf.Tensor) -> tf.Tensor:
    """`is_stop` and the result are bool, with a value for each of `tokens.flat_values`."""
    return _opens_essay(tokens) | (tf.concat([[False], is_stop], 0)[:-1] & ~is_stop)


def _opens_essay(tokens: tf.RaggedTensor) -> tf.Tensor:
    essays = row_ids(tokens)
    return tf.not_equal(essays, tf.concat([tf.constant([-1], tf.int64), essays], 0)[:-1])


def _among(tokens: tf.Tensor, wanted: Iterable[str]) -> tf.Tensor:
    return tf.strings.regex_full_match(tokens, "|".join(map(re.escape, wanted)))
