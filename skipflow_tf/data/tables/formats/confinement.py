"""Reads in another process, for a library that a small file can keep busy without end."""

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
_ONE_AT_A_TIME = threading.Lock()
_deadline = float("inf")


def confined(read: Callable[[Path, str], str], path: Path, name: str) -> str:
    with _ONE_AT_A_TIME:  # Or one file would fail those that wait behind it.
        if multiprocessing.current_process().daemon:  # A pool's worker may start no process.
            return read(path, name)
        try:
            return _worker().submit(_timed, read, path.absolute(), name, MOST_SECONDS).result()
        except loky.BrokenProcessPool as error:
            _worker.cache_clear()
            limit = f"{MOST_SECONDS} seconds or {MOST_BYTES >> 20:,} MB"
            raise SkipFlowError(f"{name}: takes over {limit} to read, the limit.") from error


@functools.cache
def _worker() -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(1, initializer=_start_watching, initargs=(os.getpid(),))


def _timed(read: Callable[[Path, str], str], path: Path, name: str, seconds: float) -> str:
    global _deadline
    _deadline = time.process_time() + seconds
    try:
        return read(path, name)
    finally:
        _deadline = float("inf")


def _start_watching(parent_id: int) -> None:
    def watch() -> None:
        own, parent = psutil.Process(), psutil.Process(parent_id)
        while (
            parent.is_running()
            and time.process_time() < _deadline
            and own.memory_info().rss < MOST_BYTES
        ):
            time.sleep(0.05)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=watch, daemon=True).start()
