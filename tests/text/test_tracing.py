"""A scorer's graphs run as they were traced, and no others do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from skipflow_tf.backend import tf
from skipflow_tf.text.graph import as_traced


def is_optimised():
    """Grappler adds up the constants first, and so saves the 1 that float32 would lose."""
    return bool(tf.function(lambda x: (x + 1e10) + -1e10, autograph=False)(tf.ones([])))


def test_only_this_thread_does_without_the_optimiser_and_only_for_the_while():
    options = tf.config.optimizer.get_experimental_options()
    with as_traced(), ThreadPoolExecutor(1) as other:
        with as_traced():
            assert not is_optimised()
        assert not is_optimised()
        assert other.submit(is_optimised).result()
        assert tf.config.optimizer.get_experimental_options() == options
    assert is_optimised()


def test_an_error_leaves_the_optimiser_on():
    with pytest.raises(ZeroDivisionError), as_traced():
        raise ZeroDivisionError
    assert is_optimised()


def test_a_program_that_turned_the_optimiser_off_keeps_it_off():
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    try:
        with as_traced():
            pass
        assert not is_optimised()
    finally:
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})


def test_threads_that_score_at_once_do_not_disturb_each_other():
    def in_and_out(_):
        with as_traced():
            inside = is_optimised()
        return inside, is_optimised()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(in_and_out, range(20))) == {(False, True)}
