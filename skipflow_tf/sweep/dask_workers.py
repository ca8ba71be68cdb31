"""The workers of a Dask cluster. Each cell carries its essays, so they need no data files."""

import contextlib
import functools
import itertools
import logging
import os
import platform
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import filelock

from skipflow_tf import files
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.training.machine import usable_gpus

logger = logging.getLogger(__name__)

_choosing = threading.Lock()  # A Dask worker may have threads.


class DaskWorkers:
    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)

    def capacity(self) -> int:
        """Asked anew for each cell, since workers may join and leave."""
        return max(1, len(self._client.nthreads()))

    def submit(self, task: Callable) -> Future:
        return self._executor.submit(_on_own_gpu, task)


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
        threads = client.nthreads().values()
        if not threads:
            logger.warning(f"warning: {address} has no workers yet. Waiting for one.")
        elif max(threads) > 1:
            logger.warning(
                "warning: a Dask worker trains one cell at a time. To use every core, start them "
                "with `dask worker --nworkers=CORES --nthreads=1`."
            )
        yield DaskWorkers(client)


def _on_own_gpu(task: Callable) -> object:
    with _choosing:
        _claim_gpu()
    return task()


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
                os.environ["CUDA_VISIBLE_DEVICES"] = gpu  # Before a cell imports TensorFlow.
                return lock
    return None
