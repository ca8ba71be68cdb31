"""One process for each core or GPU of this machine."""

import contextlib
import dataclasses
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from concurrent.futures.process import BrokenProcessPool

from skipflow_tf.training.workers import available_cores, worker_pool

CELLS_PER_PROCESS = 8  # TensorFlow never frees all of a traced graph.


@dataclasses.dataclass
class _Slot:
    """A pool of one, so that a worker's death fails its own cell and no other."""

    gpu: str | None
    stack: contextlib.ExitStack = dataclasses.field(default_factory=contextlib.ExitStack)
    pool: Executor | None = None
    latest: Future | None = None
    cells: int = 0

    def submit(self, task: Callable) -> Future:
        if self.pool and self.cells < CELLS_PER_PROCESS:
            with contextlib.suppress(BrokenProcessPool):
                self.latest, self.cells = self.pool.submit(task), self.cells + 1
                return self.latest
        self.stack.close()
        self.pool = self.stack.enter_context(worker_pool(1))
        self.latest, self.cells = self.pool.submit(_start_on, self.gpu, task), 1
        return self.latest


class LocalWorkers:
    def __init__(self, slots: Sequence[_Slot]) -> None:
        self._slots = slots

    def capacity(self) -> int:
        return len(self._slots)

    def submit(self, task: Callable) -> Future:
        return next(s for s in self._slots if s.latest is None or s.latest.done()).submit(task)


@contextlib.contextmanager
def local_workers(devices: Sequence[str | None]) -> Iterator[LocalWorkers]:
    """One worker for each of `devices`: a value for CUDA_VISIBLE_DEVICES, or None for a core."""
    slots = [_Slot(gpu) for gpu in devices]
    with contextlib.ExitStack() as stack:
        for slot in slots:
            stack.enter_context(slot.stack)
        yield LocalWorkers(slots)


def devices_for(jobs: int | None, gpus: Sequence[str]) -> list[str | None]:
    if not gpus:
        return [None] * (jobs or available_cores())
    return [gpus[worker % len(gpus)] for worker in range(jobs or len(gpus))]


def usable_gpus() -> list[str]:
    """The GPUs that TensorFlow can use. A child process asks, so this one stays small."""
    if not shutil.which("nvidia-smi"):
        return []
    with worker_pool(1) as pool:
        return gpu_names(pool.submit(_count_gpus).result(), os.environ.get("CUDA_VISIBLE_DEVICES"))


def gpu_names(count: int, visible: str | None) -> list[str]:
    names = map(str, range(count)) if visible is None else visible.split(",")
    return [name.strip() for name in names][:count]


def _count_gpus() -> int:
    from skipflow_tf.backend import tf

    return len(tf.config.list_physical_devices("GPU"))


def _start_on(gpu: str | None, task: Callable) -> object:
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu  # Before the first cell imports TensorFlow.
    return task()
