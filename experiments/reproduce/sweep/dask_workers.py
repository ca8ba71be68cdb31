"""The workers of a Dask cluster. Each cell carries its essays, so they need no data files."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.training.dask_worker import in_new_process

from . import logger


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
            return self._executor.submit(in_new_process, task)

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
