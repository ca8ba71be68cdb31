"""The sweep's own pool, which is now everyone's."""

import contextlib
from collections.abc import Sequence
from typing import Any

from skipflow_tf.training import workers
from skipflow_tf.training.machine import gpu_names, usable_gpus  # noqa: F401

CELLS_PER_PROCESS = workers.TASKS_PER_PROCESS


class LocalWorkers(workers.Pool):
    def __init__(self, slots: Sequence[Any]) -> None:
        super().__init__(slots)


def local_workers(devices: Sequence[Any]) -> contextlib.AbstractContextManager[workers.Pool]:
    return workers.worker_pool(len(devices), gpus=devices)


def devices_for(jobs: int | None, gpus: Sequence[str]) -> list[str | None]:
    count = jobs or len(gpus) or workers.default_jobs()
    return [gpus[worker % len(gpus)] if gpus else None for worker in range(count)]
