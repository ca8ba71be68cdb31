"""Trains the cells that a ledger lacks, and records each as it finishes."""

import concurrent.futures
import functools
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Protocol

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import Config
from skipflow_tf.training.sweep.cell import train_cell
from skipflow_tf.training.sweep.checksums import checksums_of
from skipflow_tf.training.sweep.ledger import BaseLedger
from skipflow_tf.training.sweep.plan import Cell, Plan

logger = logging.getLogger(__name__)

Train = Callable[[Config, Dataset, int, bool], Any]  # What it returns is the ledger's to keep.
_POLL_SECONDS = 1.0


class Workers(Protocol):
    def capacity(self) -> int: ...

    def submit(self, task: Callable) -> Future: ...


def run_sweep(
    plan: Plan, ledger: BaseLedger, workers: Workers, train: Train = train_cell
) -> dict[Cell, str]:
    """Returns the cells that failed, each with its cause. Running again retries them."""
    keys, failures = {cell.key for cell in plan.cells}, {}
    for cell, future in _finished(plan, ledger, workers, train):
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


def _finished(
    plan: Plan, ledger: BaseLedger, workers: Workers, train: Train
) -> Iterator[tuple[Cell, Future]]:
    waiting = {cell.key: cell for cell in plan.cells}
    running: dict[Future, Cell] = {}
    said_waiting = False
    while True:
        for key in waiting.keys() & ledger.finished():
            del waiting[key]
        if not (waiting or running):
            return
        capacity = workers.capacity()
        for key, cell in list(waiting.items()):
            if len(running) >= capacity:
                break
            if ledger.claim(cell):
                arguments = train, cell, plan.datasets[cell.prompt], plan.score_test
                running[workers.submit(functools.partial(_train, *arguments))] = waiting.pop(key)
        if not running:
            if not said_waiting:
                logger.info(f"Waiting for cells that another sweep is training into {ledger.path}.")
            said_waiting = True
            time.sleep(_POLL_SECONDS)
            continue
        done, _ = concurrent.futures.wait(running, _POLL_SECONDS, "FIRST_COMPLETED")
        for future in done:
            yield running.pop(future), future


def _train(train: Train, cell: Cell, dataset: Dataset, score_test: bool) -> Any:
    if edit := checksums_of(cell.config.model, cell.config.settings()).edit_since(cell.checksums):
        raise SkipFlowError(f"its worker has another version of {edit} than the sweep began with.")
    return train(cell.config, dataset, cell.fold, score_test)


def _cause(error: Exception) -> str:
    if isinstance(error, BrokenProcessPool):
        return "its process was killed, perhaps for want of memory. Try fewer workers."
    if isinstance(error, CancelledError):
        return "the connection to its scheduler was lost."
    text = " ".join(str(error).split())
    return text if isinstance(error, SkipFlowError) else f"{type(error).__name__}: {text}"
