"""A sweep from start to end: what is left to do, on which workers, and how it went."""

import contextlib
import dataclasses
import logging
from pathlib import Path

from skipflow_tf.config import NO_ENCODER
from skipflow_tf.custom import is_custom
from skipflow_tf.sweep.dask_workers import dask_workers
from skipflow_tf.sweep.estimate import estimate
from skipflow_tf.sweep.ledger import Ledger
from skipflow_tf.sweep.plan import Cell, Plan
from skipflow_tf.sweep.runner import Workers, run_sweep
from skipflow_tf.training.forecast import duration
from skipflow_tf.training.machine import usable_gpus
from skipflow_tf.training.preflight import check_inputs
from skipflow_tf.training.workers import default_jobs, worker_pool

logger = logging.getLogger(__name__)


def complete(
    plan: Plan, path: Path, jobs: int | None = None, scheduler: str | None = None
) -> dict[Cell, str]:
    """Trains the cells that `path` lacks. Returns those that failed, with their causes."""
    ledger = Ledger(path, plan)
    _check(plan, cells := _unrecorded(plan, ledger), scheduler)
    ledger.settle()
    if borrowed := [r for key, r in plan.borrowable.items() if key not in ledger.records()]:
        ledger.add(*borrowed)
        logger.info(
            f"Copied {len(borrowed)} cells already trained with the same settings and data."
        )
    if not cells:
        logger.info(f"All {len(plan.cells)} cells are already in {path}.")
        return {}
    with workers_for(plan, jobs, scheduler) as workers:
        logger.info(_outlook(plan, ledger, _estimates(plan, ledger, cells), workers.capacity()))
        failures = run_sweep(plan, ledger, workers)
    if failures:
        lines = "".join(f"\n  {cell}: {cause}" for cell, cause in failures.items())
        logger.error(
            f"error: {len(failures)} of {len(cells)} cells failed. Run again to retry.{lines}"
        )
    return failures


def preview(plan: Plan, path: Path, jobs: int | None = None, scheduler: str | None = None) -> str:
    """The cells that `complete` would train, in order, with their times. Writes nothing."""
    ledger = Ledger(path, plan)
    cells = _unrecorded(plan, ledger)
    estimates = _estimates(plan, ledger, cells)
    lines = [
        f"{cell}: {duration(seconds)}{'' if timed else ' (rough)'}"
        for cell, (seconds, timed) in zip(cells, estimates, strict=True)
    ]
    with workers_for(plan, jobs, scheduler) as workers:
        return "\n".join([*lines, _outlook(plan, ledger, estimates, workers.capacity())])


def workers_for(
    plan: Plan, jobs: int | None = None, scheduler: str | None = None
) -> contextlib.AbstractContextManager[Workers]:
    """By default one for each GPU, or else for each core, as far as the memory allows."""
    if scheduler:
        return dask_workers(scheduler)
    characters = max(sum(map(len, dataset.essays.texts)) for dataset in plan.datasets.values())
    most, gpus = default_jobs(characters=characters), usable_gpus()
    return worker_pool(jobs or min(len(gpus) or most, most), gpus=gpus)


def _check(plan: Plan, cells: list[Cell], scheduler: str | None) -> None:
    planned = [(cell.config, plan.datasets[cell.prompt]) for cell in cells]
    if scheduler:  # Its workers download for themselves, so only a user's layers are tried here.
        planned = [
            (dataclasses.replace(config, embeddings="random", encoder=NO_ENCODER), dataset)
            for config, dataset in planned
            if is_custom(config.model)
        ]
    check_inputs(planned)


def _unrecorded(plan: Plan, ledger: Ledger) -> list[Cell]:
    recorded = ledger.records() | plan.borrowable
    return [cell for cell in plan.cells if cell.key not in recorded]


def _estimates(plan: Plan, ledger: Ledger, cells: list[Cell]) -> list[tuple[float, bool]]:
    """A model's cells in this file were timed here, so they come before those from elsewhere."""
    own = list(ledger.records().values())
    models = {record.model for record in own}
    return estimate(plan, cells, own + [r for r in plan.timed if r.model not in models])


def _outlook(plan: Plan, ledger: Ledger, estimates: list[tuple[float, bool]], workers: int) -> str:
    left, timed = len(estimates), sum(timed for _, timed in estimates)
    counts = f"{left} of {len(plan.cells)} cells to train, into {ledger.path}."
    if not left:
        return counts
    seconds = [seconds for seconds, _ in estimates]
    total = duration(max(sum(seconds) / workers, *seconds))
    bases = [f"recorded times for {timed}"] * bool(timed)
    bases += [f"rough relative costs on a CPU for {left - timed}"] * (timed < left)
    return f"{counts} About {total}, {workers} at a time, from {' and '.join(bases)}."
