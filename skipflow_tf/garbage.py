"""A setting for the processes that this package owns: its commands and their workers."""

import atexit
import gc


def collect_garbage_less_often() -> None:
    """Importing TensorFlow and tracing a graph make millions of objects, nearly all still in use.

    By default Python looks through them after every 700, and several times more as it exits.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
