"""Operations on [rows, (values)] whose memory follows the number of values.

TensorFlow's `value_rowids`, `boolean_mask` and reductions go through `tf.repeat`, which builds a
dense [rows, longest row] on the way. One long essay then costs gigabytes.
"""

from skipflow_tf.backend import tf


def row_ids(rows: tf.RaggedTensor) -> tf.Tensor:
    """int64 [values]: the row of each."""
    splits = rows.row_splits
    rows_ending = tf.math.unsorted_segment_sum(tf.ones_like(splits[1:]), splits[1:], splits[-1] + 1)
    return tf.cumsum(rows_ending)[:-1]


def row_sums(rows: tf.RaggedTensor) -> tf.Tensor:
    return tf.math.unsorted_segment_sum(rows.values, row_ids(rows), rows.nrows())


def row_maxima(rows: tf.RaggedTensor) -> tf.Tensor:
    return tf.math.unsorted_segment_max(rows.values, row_ids(rows), rows.nrows())


def joined(rows: tf.RaggedTensor) -> tf.Tensor:
    """string [rows]: each row's values, with spaces between them."""
    return tf.strings.unsorted_segment_join(rows.values, row_ids(rows), rows.nrows(), " ")


def masked(rows: tf.RaggedTensor, kept: tf.Tensor) -> tf.RaggedTensor:
    """`kept` is bool [values]."""
    kept_before = tf.concat([[0], tf.cumsum(tf.cast(kept, tf.int64))], 0)
    splits = tf.gather(kept_before, rows.row_splits)
    return tf.RaggedTensor.from_row_splits(
        tf.boolean_mask(rows.values, kept), splits, validate=False
    )
