"""The pool of worker processes behind runs, sweeps and studies, and how many the machine holds."""

import atexit
import collections
import contextlib
import gc
import logging
import logging.handlers
import os
import pickle
import re
import shutil
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import scratch

# A worker's memory: the peaks of `experiments/benchmark.py --parts=memory`, with room to grow.
_BYTES_AT_LEAST = 1.5e9
_BYTES_PER_CHARACTER = 100
# A light model fits its costly parts to samples, and keeps compact features of the other essays.
# These are from `--parts=large`.
_LIGHT_SAMPLE_BYTES, _LIGHT_BYTES_PER_CHARACTER = 1e9, 10
_CGROUP = Path("/sys/fs/cgroup")
_CGROUP_FILES = (  # Versions 2 and 1.
    ("memory.max", "memory.current", "memory.stat"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
)
# A library that finds no room for its own handle says only that it could not start.
_NO_GPU_MEMORY = re.compile(
    r"(?i)resource.?exhausted|\bOOM\b|out.of.memory|alloc(ation)?.failed|failed to allocate"
    r"|not.initialized|initialization.failed|no blas support|CUDNN_STATUS_INTERNAL_ERROR"
)
_PIECE_BYTES = 400  # POSIX keeps a write of 512 bytes whole.

_COUNT_GPUS = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"
NO_GPU = ""  # As CUDA_VISIBLE_DEVICES.

_to_parent: Connection  # In a worker.


class Pool:
    """loky's pool, which never forks or imports `__main__`, and replaces a worker that has grown.

    If a worker is killed, every task fails with `BrokenExecutor` until the pool is started again.
    """

    def __init__(self, jobs: int, gpu: str | None, pipe: Connection) -> None:
        self.jobs, self.on_gpu, self._pipe = jobs, bool(gpu), pipe
        self._environment = {scratch.SHARED: str(scratch.root())}
        if gpu is not None:
            self._environment["CUDA_VISIBLE_DEVICES"] = gpu
        self.start(jobs)

    def start(self, capacity: int) -> None:
        """The processes themselves start with the first task."""
        from joblib.externals import loky

        # It says so of each worker that it replaces. TensorFlow never frees all of a graph.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        self._capacity, setting = capacity, (self._pipe, os.getpid(), sys.path)
        self._executor = loky.ProcessPoolExecutor(
            capacity, initializer=_set_up_worker, initargs=setting, env=self._environment
        )
        # Tasks wait here, since loky prints a traceback if it is killed with a backlog of its own.
        self._queue = ThreadPoolExecutor(capacity)

    def stop(self, kill: bool = False) -> None:
        self._queue.shutdown(wait=not kill, cancel_futures=kill)
        self._executor.shutdown(kill_workers=kill)

    def capacity(self) -> int:
        return self._capacity

    def submit(self, task: Callable, *arguments: Any) -> Future:
        return self._queue.submit(lambda: self._executor.submit(task, *arguments).result())

    def map(self, task: Callable, items: Iterable) -> list:
        return [future.result() for future in [self.submit(task, item) for item in items]]


@contextlib.contextmanager
def worker_pool(
    jobs: int, on_message: Callable[[Any], None] = lambda message: None, gpu: str | None = None
) -> Iterator[Pool]:
    """`on_message` gets what workers pass to `tell_parent`. An exception stops them at once.

    With `gpu`, the workers see only that GPU, or none if it is `NO_GPU`.
    """
    from joblib.externals import loky

    reader, writer = loky.backend.get_context().Pipe(duplex=False)
    listener = threading.Thread(target=_listen, args=(reader, on_message), daemon=True)
    listener.start()
    pool = Pool(jobs, gpu, writer)
    try:
        yield pool
        pool.stop()
    finally:
        pool.stop(kill=True)
        writer.close()
        listener.join()


def tell_parent(message: Any) -> None:
    """In pieces that a pipe keeps whole. A lock would be lost with a worker that is killed."""
    data, sender = pickle.dumps(message), (os.getpid(), threading.get_ident())
    for start in range(0, len(data), _PIECE_BYTES):
        end = start + _PIECE_BYTES
        _to_parent.send((sender, data[start:end], end >= len(data)))


def default_jobs(threads: int = 1, characters: int = 0, is_light: bool = False) -> int:
    """The workers that the cores and the memory allow. `characters` is the largest dataset's."""
    import joblib

    for_essays: float = _BYTES_PER_CHARACTER * characters
    if is_light:
        for_essays = min(for_essays, _LIGHT_SAMPLE_BYTES + _LIGHT_BYTES_PER_CHARACTER * characters)
    fit = int(_free_memory() // (_BYTES_AT_LEAST + for_essays))
    return max(min(joblib.cpu_count() // threads, fit), 1)


def _free_memory() -> int:
    """The host's, or what is left of a container's limit. Idle cached files count as free."""
    import psutil

    free = psutil.virtual_memory().available
    for limit, used, statistics in _CGROUP_FILES:
        with contextlib.suppress(OSError, ValueError):  # No such version, or a limit of "max".
            most, taken = (int((_CGROUP / name).read_text()) for name in (limit, used))
            idle = re.findall(r"inactive_file (\d+)", (_CGROUP / statistics).read_text())
            free = min(free, most - taken + max(map(int, idle), default=0))
    return free


def may_lack_memory(error: BaseException | None, on_gpu: bool) -> bool:
    """The system kills a process that takes too much. CUDA's libraries each have their words."""
    is_gpus = on_gpu and not isinstance(error, SkipFlowError)
    said = f"{type(error).__name__}: {error}"
    return isinstance(error, BrokenExecutor) or bool(is_gpus and _NO_GPU_MEMORY.search(said))


def may_have_gpu() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") != NO_GPU and bool(shutil.which("nvidia-smi"))


def usable_gpus() -> list[str]:
    """The GPUs that TensorFlow can use, named as CUDA_VISIBLE_DEVICES takes them.

    Another process asks, so that this one can still choose among them.
    """
    if not may_have_gpu():
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = int(
        subprocess.run([sys.executable, "-c", _COUNT_GPUS], capture_output=True).stdout or 0
    )
    names = map(str, range(count)) if visible is None else visible.split(",")
    return [name.strip() for name in names][:count]


def collect_garbage_less_often() -> None:
    """Importing TensorFlow and tracing a graph make millions of objects, nearly all still in use.

    By default Python looks through them after every 700, and several times more as it exits.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _listen(reader: Connection, on_message: Callable[[Any], None]) -> None:
    said = set()
    begun: dict[tuple, bytearray] = collections.defaultdict(bytearray)  # By sender.
    with reader, contextlib.suppress(EOFError, OSError):
        while True:
            sender, piece, is_last = reader.recv()
            begun[sender] += piece
            if not is_last:
                continue
            message = pickle.loads(begun.pop(sender))
            if not isinstance(message, logging.LogRecord):
                on_message(message)
            elif message.msg not in said:  # Every fold gives the same notices.
                said.add(message.msg)
                logging.getLogger(message.name).log(message.levelno, message.msg)


class _Forward(logging.handlers.QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        tell_parent(record)


def _set_up_worker(pipe: Any, parent: int, path: list[str]) -> None:
    from skipflow_tf.readers.confinement import end_with_parent

    global _to_parent
    _to_parent, sys.path[:] = pipe, path
    end_with_parent(parent)
    collect_garbage_less_often()
    logger = logging.getLogger("skipflow_tf")
    logger.handlers, logger.propagate = [_Forward(pipe)], False
    logger.setLevel(logging.INFO)
