"""TensorFlow and Keras, started without their start-up messages.

Keras is imported only by the modules that ask for it: with the libraries that it loads, it takes
seconds, and neither `ridge` nor a SavedModel needs it.

Set TF_CPP_MIN_LOG_LEVEL=0 to see them, for example to learn why a GPU is not found.
"""

import contextlib
import importlib.util
import os
import re
import sys
import tempfile
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import keras

__all__ = ["keras", "tf"]


# The lines of C++'s log, which begin before it reads its level, and its libraries' warnings.
_START_UP_MESSAGE = re.compile(
    rb"^(?:(?:[IWEF]\d{4} |\d{4}-\d\d-\d\d )\d\d:\d\d:\d+\.\d+\W.*?\.(?:cc|h):\d+\]"
    rb"|WARNING: All log messages before absl|To enable the following instructions"
    rb"|.*\b(?:tensorflow|protobuf)\W\S*:\d+: \w*Warning: .*\n  ).*\n",
    re.MULTILINE,
)


@contextlib.contextmanager
def _start_up_messages_dropped() -> Iterator[None]:
    """They show on failure. Whatever else was written, as by other threads, always follows."""
    sys.stderr.flush()
    original, has_failed = os.dup(2), True
    with tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
            has_failed = False
        finally:
            os.dup2(original, 2)
            held.seek(0)
            with os.fdopen(original, "wb") as standard_error:
                text = held.read()
                standard_error.write(text if has_failed else _START_UP_MESSAGE.sub(b"", text))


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

with _start_up_messages_dropped() if _quiet else contextlib.nullcontext(), _keras_put_off():
    import tensorflow as tf

if _quiet:
    tf.get_logger().setLevel("ERROR")
