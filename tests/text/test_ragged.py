from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.backend import tf
from skipflow_tf.text import graph
from tests.graphs import repeats_in


@given(st.lists(st.lists(st.integers(0, 9), max_size=4), max_size=4))
def test_each_equals_tensorflows_own(lists):
    rows = tf.ragged.constant(lists, tf.int32, 1)
    words = tf.strings.as_string(rows)
    for ours, own in (
        (graph.row_ids(rows), rows.value_rowids()),
        (graph.row_sums(rows), tf.reduce_sum(rows, 1)),
        (graph.row_maxima(rows), tf.reduce_max(rows, 1)),
        (graph.joined(words), tf.strings.reduce_join(words, 1, separator=" ")),
    ):
        assert ours.numpy().tolist() == own.numpy().tolist()
    kept = graph.masked(rows, rows.values > 4).to_list()
    assert kept == tf.ragged.boolean_mask(rows, rows > 4).to_list()


def test_tensorflows_own_goes_through_a_dense_array_and_ours_does_not():
    rows = [tf.RaggedTensorSpec([None, None], tf.int32)]
    assert repeats_in(tf.function(lambda x: tf.reduce_sum(x, 1), rows, autograph=False))
    assert not repeats_in(tf.function(graph.row_sums, rows, autograph=False))
