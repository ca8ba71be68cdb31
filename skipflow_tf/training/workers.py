"""The pool of worker processes behind runs, sweeps and studies, and how many the machine holds."""

import atexit
import contextlib
import functools
import gc
import logging
import logging.handlers
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from skipflow_tf.storage import scratch

# A setting for the processes that this package owns: its commands and their workers.


def collect_garbage_less_often() -> None:
    """Importing TensorFlow and tracing a graph make millions of objects, nearly all still in use.

    By default Python looks through them after every 700, and several times more as it exits.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


# The cores, memory and GPUs that this process may use.

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_COUNT_GPUS = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"


def available_cores() -> int:
    """Allowing for affinity and a container's quota."""
    import joblib

    return joblib.cpu_count()


def available_memory() -> int:
    """The bytes left for other processes, allowing for a container's or a batch job's limit."""
    import psutil

    own = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(limit - own for limit in _memory_limits())])


def _memory_limits() -> Iterator[int]:
    """Of Linux's control groups, versions 2 and 1: ours, and those that it lies in."""
    places = {"": "memory.max", "memory": "memory.limit_in_bytes"}
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents) if controller in places else ():
            with contextlib.suppress(OSError, ValueError):  # Not visible from here, or "max".
                yield int((_GROUPS / controller / folder / places[controller]).read_text())


def usable_gpus() -> list[str]:
    """The GPUs that TensorFlow can use. Another process asks, so this one can still choose one."""
    if not shutil.which("nvidia-smi"):
        return []
    answer = subprocess.run([sys.executable, "-c", _COUNT_GPUS], capture_output=True).stdout
    return gpu_names(int(answer or 0), os.environ.get("CUDA_VISIBLE_DEVICES"))


def gpu_names(count: int, visible: str | None) -> list[str]:
    """As CUDA_VISIBLE_DEVICES takes them."""
    names = map(str, range(count)) if visible is None else visible.split(",")
    return [name.strip() for name in names][:count]


TASKS_PER_PROCESS = 8  # TensorFlow never frees all of a traced graph.

# A worker's memory: the peaks of `experiments/benchmark.py --parts=memory`, with room to grow.
_BYTES_AT_LEAST = 1.5e9
_BYTES_PER_CHARACTER = 100
# `ridge` fits its costly parts to samples, and keeps only compact features of the other essays.
# These are from `--parts=large`.
_RIDGE_SAMPLE_BYTES, _RIDGE_BYTES_PER_CHARACTER = 1e9, 10

_to_parent: Any = None  # The pipe, in a worker.


def default_jobs(threads: int = 1, characters: int = 0, is_ridge: bool = False) -> int:
    """The workers that the cores and the memory allow. `characters` is the largest dataset's."""
    for_essays: float = _BYTES_PER_CHARACTER * characters
    if is_ridge:
        for_essays = min(for_essays, _RIDGE_SAMPLE_BYTES + _RIDGE_BYTES_PER_CHARACTER * characters)
    fit = int(available_memory() // (_BYTES_AT_LEAST + for_essays))
    return max(min(available_cores() // threads, fit), 1)


@contextlib.contextmanager
def worker_pool(
    jobs: int,
    on_message: Callable[[Any], None] = lambda message: None,
    gpus: Sequence[str] = (),
    tasks_per_process: float = TASKS_PER_PROCESS,
) -> Iterator["Pool"]:
    """`on_message` gets what workers pass to `tell_parent`. An exception stops them at once.

    The workers take `gpus` in turn. They do not import `__main__`, so a script needs no guard.
    """
    hear = functools.partial(_hear, on_message, set(), threading.Lock())
    devices = [gpus[number % len(gpus)] if gpus else None for number in range(jobs)]
    pool = Pool([_Worker(gpu, hear, tasks_per_process) for gpu in devices])
    try:
        yield pool
        pool.shutdown()
    except BaseException:
        pool.shutdown(cancel_futures=True)
        raise


def tell_parent(message: Any) -> None:
    _to_parent.send(message)


class Pool(Executor):
    """A thread waits on each worker, so a worker's death fails its own task and no other."""

    def __init__(self, workers: Sequence["_Worker"]) -> None:
        self._workers, self._threads = workers, ThreadPoolExecutor(len(workers))
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        for worker in reversed(workers):
            self._idle.put(worker)

    def capacity(self) -> int:
        return len(self._workers)

    def submit(self, task: Callable, *arguments: Any, **keywords: Any) -> Future:  # type: ignore[override]
        return self._threads.submit(self._run, functools.partial(task, *arguments, **keywords))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """With `cancel_futures`, running tasks are killed too."""
        self._threads.shutdown(not cancel_futures, cancel_futures=cancel_futures)
        for worker in self._workers:
            worker.close(kill=cancel_futures)

    def _run(self, task: Callable) -> Any:
        worker = self._idle.get()
        try:
            return worker.run(task)
        finally:
            self._idle.put(worker)


class _Worker:
    """One process at a time: started for its first task, replaced when dead or worn."""

    def __init__(self, gpu: str | None, hear: Callable[[Any], None], tasks: float) -> None:
        self._environment = {scratch.SHARED: str(scratch.root())}
        self._environment |= {} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu}
        self._hear, self._tasks, self._tasks_left = hear, tasks, 0.0
        self._process: Any = None
        self._lock, self._closed = threading.Lock(), False

    def run(self, task: Callable) -> Any:
        try:
            with self._lock:
                if self._closed:
                    raise CancelledError
                if not self._tasks_left:
                    self._stop()
                    self._start()
                self._tasks_left -= 1
                future = self._process.submit(task)
            return future.result()
        except BrokenExecutor:
            self._tasks_left = 0
            raise

    def close(self, kill: bool) -> None:
        with self._lock:
            self._closed = True
            self._stop(kill)

    def _start(self) -> None:
        from joblib.externals import loky  # It never forks, which TensorFlow would not survive.

        reader, self._writer = loky.backend.get_context().Pipe(duplex=False)
        self._listener = threading.Thread(target=_listen, args=(reader, self._hear), daemon=True)
        self._listener.start()
        self._tasks_left, setting = self._tasks, (self._writer, os.getpid(), sys.path)
        self._process = loky.ProcessPoolExecutor(
            1, initializer=_set_up, initargs=setting, env=self._environment
        )

    def _stop(self, kill: bool = False) -> None:
        if self._process:
            self._process.shutdown(kill_workers=kill)
            self._writer.close()
            self._listener.join()
            self._process = None


def _listen(reader: Any, hear: Callable[[Any], None]) -> None:
    with reader, contextlib.suppress(EOFError, OSError):
        while True:
            hear(reader.recv())


def _hear(on_message: Callable[[Any], None], said: set, turn: threading.Lock, message: Any) -> None:
    with turn:
        if not isinstance(message, logging.LogRecord):
            on_message(message)
        elif message.msg not in said:  # Every fold gives the same notices.
            said.add(message.msg)
            logging.getLogger(message.name).log(message.levelno, message.msg)


class _Forward(logging.handlers.QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        tell_parent(record)


def _set_up(pipe: Any, parent: int, path: list[str]) -> None:
    from joblib.externals.loky import process_executor

    global _to_parent
    _to_parent, sys.path[:] = pipe, path
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize  # It would take a model for a leak.
    collect_garbage_less_often()
    logger = logging.getLogger("skipflow_tf")
    logger.handlers, logger.propagate = [_Forward(pipe)], False
    logger.setLevel(logging.INFO)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
