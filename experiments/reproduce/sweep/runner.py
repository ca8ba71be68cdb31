"""Trains the cells that a ledger lacks, and records each as it finishes."""

import concurrent.futures
import functools
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from typing import Any

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import Config
from skipflow_tf.training.cell import if_unedited, train_cell
from skipflow_tf.training.workers import Pool, may_lack_memory

from . import logger
from .ledger import BaseLedger
from .plan import Cell, Plan
from .schedule import Workers, queues

Train = Callable[[Config, Dataset, int, bool], Any]  # What it returns is the ledger's to keep.
_POLL_SECONDS = 1.0


def run_sweep(
    plan: Plan, ledger: BaseLedger, pools: Sequence[Workers], train: Train = train_cell
) -> dict[Cell, str]:
    """Returns the cells that failed, each with its cause. Running again retries them."""
    keys, failures = {cell.key for cell in plan.cells}, {}
    for cell, future in _Dispatcher(plan, ledger, pools, train).outcomes():
        try:
            ledger.vet(measured := future.result())
        except Exception as error:  # Whatever stops one cell must not stop the rest.
            failures[cell] = _cause(error)
            logger.warning(f"warning: {cell} failed: {failures[cell]}")
        else:
            summary = ledger.enter(cell, measured)
            logger.info(f"[{len(ledger.finished() & keys)}/{len(keys)}] {cell}: {summary}")
        ledger.release(cell)
    return failures


class _Dispatcher:
    """Keeps every pool full, and gives a cell another go if it may only have lacked memory.

    A pool that runs out is halved. A cell that fails by itself on a GPU goes to the cores, and one
    that fails by itself there has failed.
    """

    def __init__(
        self, plan: Plan, ledger: BaseLedger, pools: Sequence[Workers], train: Train
    ) -> None:
        self._plan, self._ledger, self._pools, self._train = plan, ledger, pools, train
        self._queues = queues(plan, plan.cells, pools)
        self._waiting = {cell.key for cell in plan.cells}
        self._running: dict[Future, tuple[Cell, Workers]] = {}
        self._resizing: dict[Workers, int] = {}  # A pool starts again once its tasks have ended.

    def outcomes(self) -> Iterator[tuple[Cell, Future]]:
        say_once = functools.cache(logger.info)
        while True:
            self._waiting -= self._ledger.finished()
            if not (self._waiting or self._running):
                return
            for pool in self._pools:
                self._fill(pool)
            if not self._running:
                say_once(
                    f"Waiting for cells that another sweep is training into {self._ledger.path}."
                )
                time.sleep(_POLL_SECONDS)
            done, _ = concurrent.futures.wait(self._running, _POLL_SECONDS, "FIRST_COMPLETED")
            for future in done:
                cell, pool = self._running.pop(future)
                if self._gets_another_go(cell, pool, future):
                    self._ledger.release(cell)
                    self._waiting.add(cell.key)
                else:
                    yield cell, future

    def _fill(self, pool: Workers) -> None:
        busy = sum(other is pool for _, other in self._running.values())
        if isinstance(pool, Pool) and pool in self._resizing:
            if busy:
                return
            pool.stop()
            pool.start(self._resizing.pop(pool))
        waiting = (cell for cell in self._queues[pool.on_gpu] if cell.key in self._waiting)
        claimed = filter(self._ledger.claim, waiting)
        for cell in itertools.islice(claimed, max(pool.capacity() - busy, 0)):
            # All of it is the package's, since a Dask worker cannot import this folder.
            what = cell.config, self._plan.datasets[cell.prompt], cell.fold, self._plan.score_test
            task = functools.partial(if_unedited, cell.checksums, self._train, *what)
            self._running[pool.submit(task)] = cell, pool
            self._waiting.remove(cell.key)

    def _gets_another_go(self, cell: Cell, pool: Workers, future: Future) -> bool:
        if not isinstance(pool, Pool) or not may_lack_memory(future.exception(), pool.on_gpu):
            return False
        if pool.capacity() > 1:
            if pool not in self._resizing:
                self._resizing[pool] = half = pool.capacity() // 2
                logger.warning(
                    f"warning: a worker on {'a GPU' if pool.on_gpu else 'the cores'} failed, "
                    f"perhaps for want of memory. Trying again with {half} at a time there."
                )
            return True
        self._resizing[pool] = pool.jobs  # It was this cell, and not the number of workers.
        if pool.on_gpu and False in self._queues:
            self._queues[True] = [other for other in self._queues[True] if other is not cell]
            self._queues[False].insert(0, cell)
            return True
        return False


def _cause(error: Exception) -> str:
    if isinstance(error, BrokenExecutor):
        return "its process was killed, perhaps for want of memory."
    if isinstance(error, CancelledError):
        return "the connection to its scheduler was lost."
    text = " ".join(str(error).split())
    return text if isinstance(error, SkipFlowError) else f"{type(error).__name__}: {text}"
