"""Sentences inside the graph. Each ends at the last of a run of stops, or with its essay."""

from skipflow_tf.backend import tf

_STOP = r"[.?!。！？؟۔।።]"


def split_sentences(tokens: tf.RaggedTensor) -> tf.RaggedTensor:
    """string [batch, (tokens)] -> [batch, (sentences), (tokens)]"""
    flat = tokens.flat_values
    starts = tf.where(opens_sentence(tokens, tf.strings.regex_full_match(flat, _STOP)))[:, 0]
    sentences = tf.RaggedTensor.from_row_starts(flat, starts, validate=False)
    owners = tf.gather(tokens.value_rowids(), starts)
    return tf.RaggedTensor.from_value_rowids(sentences, owners, tokens.nrows(), validate=False)


def opens_sentence(tokens: tf.RaggedTensor, is_stop: tf.Tensor) -> tf.Tensor:
    """`is_stop` and the result are bool, with a value for each of `tokens.flat_values`."""
    essays = tokens.value_rowids()
    opens_essay = tf.not_equal(essays, tf.concat([tf.constant([-1], tf.int64), essays], 0)[:-1])
    return opens_essay | (tf.concat([[False], is_stop], 0)[:-1] & ~is_stop)
