"""The workers of a Dask cluster. Each cell carries its essays, so they need no data files."""

import contextlib
import functools
import itertools
import logging
import multiprocessing
import os
import platform
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import filelock

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files
from skipflow_tf.training.workers import usable_gpus, worker_pool

logger = logging.getLogger(__name__)

_one_at_a_time = threading.Lock()  # A Dask worker may have threads.


class DaskWorkers:
    on_gpu = False  # Each worker uses what its own machine has.

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._address = address
        self._warn_once = functools.cache(logger.warning)

    def capacity(self) -> int:
        """Asked anew for each cell, since workers may join and leave."""
        with self._connected():
            threads = self._client.nthreads().values()
        if not threads:
            self._warn_once(f"warning: {self._address} has no workers. Waiting for one.")
        elif max(threads) > 1:
            self._warn_once(
                "warning: a Dask worker trains one cell at a time. To use every core, start them "
                "with `dask worker --nworkers=CORES --nthreads=1`."
            )
        return max(1, len(threads))

    def submit(self, task: Callable) -> Future:
        with self._connected():
            return self._executor.submit(_in_new_process, task)

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        lost = SkipFlowError(
            f"--scheduler={self._address}: the Dask scheduler no longer answers. The finished "
            "cells are recorded. Start it again, and run the same command to resume."
        )
        while self._client.status == "connecting":  # Dask tries again for half a minute.
            time.sleep(0.1)
        if self._client.status != "running":
            raise lost
        try:
            yield
        except (OSError, RuntimeError) as error:
            raise lost from error


@contextlib.contextmanager
def dask_workers(address: str) -> Iterator[DaskWorkers]:
    try:
        from distributed import Client
    except ImportError:
        raise SkipFlowError('--scheduler needs an extra: pip install ".[dask]".') from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SkipFlowError(f"--scheduler={address}: no Dask scheduler answers: {error}") from error
    with client:
        yield DaskWorkers(client, address)


def _in_new_process(task: Callable) -> object:
    """Dask never replaces a worker, and pauses one whose memory has grown, as TensorFlow's does.

    A worker also outlives the sweep, so it would go on with a module that has since been edited.
    """
    multiprocessing.current_process().daemon = False  # A daemon may not start a process.
    with _one_at_a_time:
        _claim_gpu()
        with worker_pool(1) as pool:
            return pool.submit(task).result()


@functools.cache
def _claim_gpu() -> filelock.BaseFileLock | None:
    """Takes the GPU that the fewest workers of this machine have, until this process ends."""
    gpus, folder = usable_gpus(), files.cache_dir() / "gpus" / platform.node()
    if len(gpus) > 1:
        folder.mkdir(parents=True, exist_ok=True)
        for place, gpu in enumerate(itertools.cycle(gpus)):
            name = f"{gpu.replace('/', '_')}_{place // len(gpus)}.lock"
            lock = filelock.FileLock(folder / name, thread_local=False)
            with contextlib.suppress(filelock.Timeout):
                lock.acquire(blocking=False)
                os.environ["CUDA_VISIBLE_DEVICES"] = gpu  # Each cell's process inherits it.
                return lock
    return None
