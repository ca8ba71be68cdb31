"""A scorer's graphs run as they were traced, and no others do."""

from concurrent.futures import ThreadPoolExecutor

from tensorflow.python.eager import context

from skipflow_tf.backend import tf
from skipflow_tf.text.graph import as_traced


def is_optimised():
    """Grappler takes out a product with one."""
    with context.collect_graphs(optimized=True) as graphs:
        tf.function(lambda x: tf.exp(tf.sin(x) * 1.0))(tf.ones(3))
    return "Mul" not in {node.op for node in graphs[-1].node}


def test_only_this_thread_does_without_the_optimiser_and_only_for_the_while():
    with as_traced(), ThreadPoolExecutor(1) as other:
        assert not is_optimised()
        assert other.submit(is_optimised).result()
    assert is_optimised()
