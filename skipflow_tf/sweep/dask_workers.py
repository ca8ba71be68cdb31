"""The workers of a Dask cluster. Each cell carries its essays, so they need no data files."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from skipflow_tf.errors import SkipFlowError

logger = logging.getLogger(__name__)


class DaskWorkers:
    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)

    def capacity(self) -> int:
        """Asked anew for each cell, since workers may join and leave."""
        return max(1, len(self._client.nthreads()))

    def submit(self, task: Callable) -> Future:
        return self._executor.submit(task)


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
