"""TensorFlow and Keras, started without their start-up messages.

Keras is imported only by the modules that ask for it: with the libraries that it loads, it takes
seconds, and neither `ridge` nor a SavedModel needs it.

Set TF_CPP_MIN_LOG_LEVEL=0 to see them, for example to learn why a GPU is not found.
"""

import contextlib
import importlib.util
import os
import sys
import tempfile
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import keras

__all__ = ["keras", "tf"]


@contextlib.contextmanager
def _standard_error_held_back() -> Iterator[None]:
    """Some of the messages come from C++ before it reads its log level. They show on failure."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        except BaseException:
            held.seek(0)
            os.write(original, held.read())
            raise
        finally:
            os.dup2(original, 2)
            os.close(original)


@contextlib.contextmanager
def _keras_put_off() -> Iterator[None]:
    """TensorFlow imports Keras as it starts, but goes on if it finds the package empty."""
    empty = types.ModuleType("keras")
    empty.__spec__ = importlib.util.find_spec("keras")  # TensorFlow notes where it lies.
    sys.modules.setdefault("keras", empty)
    try:
        yield
    finally:
        if sys.modules["keras"] is empty:
            del sys.modules["keras"]


def __getattr__(name: str) -> Any:
    if name != "keras":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import keras

    return keras


_quiet = os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "3"
os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # Or the first op takes all its memory.

with _standard_error_held_back() if _quiet else contextlib.nullcontext(), _keras_put_off():
    import tensorflow as tf

if _quiet:
    tf.get_logger().setLevel("ERROR")
