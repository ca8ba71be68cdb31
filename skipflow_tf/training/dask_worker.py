"""How a Dask worker carries out a sweep's task. experiments/ has the client's side."""

import contextlib
import functools
import itertools
import multiprocessing
import os
import platform
import threading
from collections.abc import Callable

import filelock

from skipflow_tf.storage import files
from skipflow_tf.training.workers import usable_gpus, worker_pool

_one_at_a_time = threading.Lock()  # A Dask worker may have threads.


def in_new_process(task: Callable) -> object:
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
