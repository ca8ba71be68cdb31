"""Writes SavedModels that are small, and that share one graph if only their arrays differ.

A run of `ridge` leaves six scorers. Tracing and saving a graph takes longer than fitting a fold,
and their hashed tables are nearly all zeros.
"""

import contextlib
import functools
import logging
import threading
import zlib
from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path

from skipflow_tf.backend import tf
from skipflow_tf.models.card import Outputs

Tensors = Mapping[str, tf.Tensor]
Serve = Callable[[tf.Tensor, Tensors], Outputs]  # From the essays and the arrays.

GRAPH_FILE, VARIABLES = "saved_model.pb", "variables/variables"
_TEXT = tf.TensorSpec([None], tf.string, name="text")
_SAVING = threading.Lock()


def save(
    folder: Path, serve: Serve, arrays: Tensors, resources: list, family: Hashable | None = None
) -> None:
    """`resources` are the variables and tables that `serve` uses besides the `arrays`.

    Models of one `family` must differ in nothing but the values and the sizes of their arrays.
    """
    kinds = tuple((name, array.dtype, array.shape.rank) for name, array in arrays.items())
    try:
        with _SAVING, no_absl_messages():
            writer = _Writer(kinds) if family is None else _writer_of(family, kinds)
            writer.write(folder, serve, arrays, resources)
    except tf.errors.OpError as error:  # As on a full disk.
        raise OSError(error.message.strip().partition("\n")[0]) from error


@contextlib.contextmanager
def no_absl_messages() -> Iterator[None]:
    """Saving and loading remark on gradients, which a scorer has no use for."""
    logger = logging.getLogger("absl")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


class _Writer:
    """The arrays' variables are saved empty, beside one that has them all compressed."""

    def __init__(self, kinds: tuple) -> None:
        self._module, self._graph = tf.Module(), b""
        with tf.device("CPU"):
            self._compressed = tf.Variable([""] * len(kinds), trainable=False)
            self._variables = {
                name: tf.Variable(tf.zeros([0] * rank, dtype), False, shape=[None] * rank)
                for name, dtype, rank in kinds
            }
        variables = list(self._variables.values())
        self._module.arrays = self._compressed, variables, _Filler(self._compressed, variables)

    def write(self, folder: Path, serve: Serve, arrays: Tensors, resources: list) -> None:
        serialised = (tf.io.serialize_tensor(arrays[name]).numpy() for name in self._variables)
        self._compressed.assign([zlib.compress(each, 1) for each in serialised])
        if self._graph:
            tf.train.Checkpoint(self._module).write(str(folder / VARIABLES))
            (folder / GRAPH_FILE).write_bytes(self._graph)
            return

        @tf.function(input_signature=[_TEXT], autograph=False)
        def score(text: tf.Tensor) -> Outputs:
            return serve(text, {name: each.value() for name, each in self._variables.items()})

        self._module.resources, self._module.serve = resources, score
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(self._module, str(folder), score, options)
        self._graph = (folder / GRAPH_FILE).read_bytes()


@functools.lru_cache(maxsize=1)
def _writer_of(family: Hashable, kinds: tuple) -> _Writer:
    return _Writer(kinds)


class _Filler(tf.saved_model.experimental.TrackableResource):
    """Whatever loads the SavedModel runs `_initialize`, as it does to fill a table.

    These two methods are the ones that TensorFlow documents for a subclass to write.
    """

    def __init__(self, compressed: tf.Variable, variables: list[tf.Variable]) -> None:
        super().__init__("CPU")
        self._compressed, self._variables = compressed, variables

    def _create_resource(self) -> tf.Tensor:
        return tf.constant(0)  # The variables have their own handles.

    def _initialize(self) -> None:
        serialised = tf.unstack(tf.io.decode_compressed(self._compressed, "ZLIB"))
        for variable, value in zip(self._variables, serialised, strict=True):
            variable.assign(tf.io.parse_tensor(value, variable.dtype))
