"""Tools for the scorer's graph: ragged rows in bounded memory, and parts that are traced once.

TensorFlow's `value_rowids`, `boolean_mask` and ragged reductions go through `tf.repeat`, which
builds a dense [rows, longest row] on the way. One long essay then costs gigabytes. The memory of
those here follows the number of values.
"""

import contextlib
import functools
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from skipflow_tf.backend import tf

Function = TypeVar("Function", bound=Callable)

TEXTS = tf.TensorSpec([None], tf.string)
HASHES = tf.TensorSpec([None], tf.int64)
TOKENS = tf.RaggedTensorSpec([None, None], tf.string)  # [batch, (tokens)]
SENTENCES = tf.RaggedTensorSpec([None, None, None], tf.string)  # [batch, (sentences), (tokens)]

_TRACING = threading.RLock()  # Batches are scored on several threads.
_SWITCHING = threading.Lock()
_NO_OPTIMISER = "disable_meta_optimizer"


def traced_once(*specs: tf.TypeSpec) -> Callable[[Function], Function]:
    """Like `tf.function`, which would trace again for every SavedModel that holds the function."""

    def decorate(function: Function) -> Function:
        @functools.cache
        def graph() -> Callable:
            with tf.init_scope():
                return tf.function(function, specs, autograph=False).get_concrete_function()

        @functools.wraps(function)
        def call(*arguments: Any, **named: Any) -> Any:
            with _TRACING:
                traced = graph()
            with as_traced():
                return traced(*arguments, **named)

        return cast(Function, call)

    return decorate


@contextlib.contextmanager
def as_traced() -> Iterator[None]:
    """This thread runs graphs without Grappler, TensorFlow's optimiser.

    It takes seconds over a scorer's graph, which runs hardly faster for it. Its switch is global,
    and would reach the other threads, where a network may be training. But each thread keeps a
    copy of the options, and leaving `function_executor_type` puts back the copy that it found. So
    the switch is turned only for the microseconds that it takes to copy it.
    """
    if not tf.executing_eagerly():  # Or the setting would be saved with the graph.
        yield
        return
    optimiser, keeping_copy = tf.config.optimizer, tf.experimental.function_executor_type
    with contextlib.ExitStack() as stack:
        with _SWITCHING:
            stack.enter_context(keeping_copy(None))
            before = optimiser.get_experimental_options()[_NO_OPTIMISER]
            optimiser.set_experimental_options({_NO_OPTIMISER: True})
            with keeping_copy(None):
                optimiser.set_experimental_options({_NO_OPTIMISER: before})
        yield


def row_ids(rows: tf.RaggedTensor) -> tf.Tensor:
    """int64 [values]: the row of each."""
    return _row_ids(rows.row_splits)


@traced_once(tf.TensorSpec([None], tf.int64))  # A scorer calls it twenty times.
def _row_ids(splits: tf.Tensor) -> tf.Tensor:
    # Each row counts up from its number times 2³², which is far quicker than a cumulative sum.
    starts = tf.range(tf.size(splits, tf.int64) - 1) * 2**32
    counted = tf.ragged.range(starts, starts + splits[1:] - splits[:-1]).values
    return tf.bitwise.right_shift(counted, 32)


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


def find(values: tf.Tensor, among: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each value's place in `among`, and whether it is there. `among` ascends past them all."""
    places = tf.searchsorted(among, values)
    return places, tf.equal(tf.gather(among, places), values)


def lookup_table(entries: Mapping, default: int | str) -> tf.lookup.StaticHashTable:
    keys, values = tf.constant(list(entries)), tf.constant(list(entries.values()))
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


def word_table(
    words: Sequence[str], values: np.ndarray, default: float
) -> tf.lookup.StaticHashTable:
    """A long list of `words`, best sorted, -> float32. A SavedModel holds it compressed."""
    with tf.init_scope():  # It outlives the graph that first asks for it.
        return tf.lookup.StaticHashTable(_CompressedEntries(words, values), default)


class _CompressedEntries(tf.lookup.KeyValueTensorInitializer):
    def __init__(self, words: Sequence[str], values: np.ndarray) -> None:
        super().__init__(tf.constant([], tf.string), tf.constant([]))
        parts = " ".join(words).encode(), values.astype("<f4").tobytes()
        self._compressed = [zlib.compress(part, 4) for part in parts]

    def initialize(self, table: tf.lookup.StaticHashTable) -> tf.Operation:
        words, values = tf.unstack(tf.io.decode_compressed(self._compressed, "ZLIB"))
        keys, values = tf.strings.split(words), tf.io.decode_raw(values, tf.float32)
        return tf.lookup.KeyValueTensorInitializer(keys, values).initialize(table)
