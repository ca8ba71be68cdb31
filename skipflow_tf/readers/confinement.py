"""Reads a file in another process, for a library that a small file can keep busy without end."""

import functools
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from joblib.externals import loky

from skipflow_tf.errors import SkipFlowError

MOST_SECONDS = 10  # Of the processor's time, so a busy machine refuses no more than an idle one.
MOST_BYTES = 2**30

_ONE_AT_A_TIME = threading.Lock()  # Or one file would fail those that wait behind it.
_deadline = float("inf")  # In the worker.


def confined(read: Callable[[Path, str], str], path: Path, name: str) -> str:
    """`read(path, name)`, unless that takes more time or memory than the limits."""
    with _ONE_AT_A_TIME:
        if multiprocessing.current_process().daemon:  # A pool's worker may start no process.
            return read(path, name)
        try:
            return _worker().submit(_timed, read, path.absolute(), name, MOST_SECONDS).result()
        except loky.BrokenProcessPool as error:
            _worker.cache_clear()
            limit = f"{MOST_SECONDS} seconds or {MOST_BYTES >> 20:,} MB"
            raise SkipFlowError(f"{name}: takes over {limit} to read, the limit.") from error


def end_with_parent(parent_id: int, or_when: Callable[[], bool] = lambda: False) -> None:
    """Makes this worker exit once its parent has gone, however the parent ended."""

    def watch() -> None:
        try:
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE and not or_when():
                time.sleep(0.05)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=watch, daemon=True).start()


@functools.cache
def _worker() -> loky.ProcessPoolExecutor:
    watched = (os.getpid(), _is_over_a_limit)
    return loky.ProcessPoolExecutor(1, initializer=end_with_parent, initargs=watched)


def _timed(read: Callable[[Path, str], str], path: Path, name: str, seconds: float) -> str:
    global _deadline
    _deadline = time.process_time() + seconds
    try:
        return read(path, name)
    finally:
        _deadline = float("inf")


def _is_over_a_limit() -> bool:
    return time.process_time() > _deadline or psutil.Process().memory_info().rss > MOST_BYTES
