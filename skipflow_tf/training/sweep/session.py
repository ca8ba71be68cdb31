"""A sweep from start to end: what is left to do, on which workers, and how it went."""

import collections
import contextlib
import dataclasses
import logging
import statistics
from collections.abc import Sequence
from pathlib import Path

from skipflow_tf.settings.config import NO_ENCODER
from skipflow_tf.settings.custom import is_custom
from skipflow_tf.training.cross_validation import check_inputs
from skipflow_tf.training.forecast import duration, rough_seconds, training_words
from skipflow_tf.training.sweep.dask_workers import dask_workers
from skipflow_tf.training.sweep.ledger import Ledger
from skipflow_tf.training.sweep.plan import Cell, Plan
from skipflow_tf.training.sweep.records import Record
from skipflow_tf.training.sweep.runner import Workers, run_sweep
from skipflow_tf.training.workers import default_jobs, usable_gpus, worker_pool

logger = logging.getLogger(__name__)

# How long the cells of a sweep will take.


def estimate(
    plan: Plan, cells: Sequence[Cell], timed: Sequence[Record]
) -> list[tuple[float, bool]]:
    """For each cell its seconds, and whether they come from `timed` cells of the same model."""
    words = {prompt: training_words(dataset) for prompt, dataset in plan.datasets.items()}
    peers = collections.defaultdict(list)
    for record in timed:
        if record.prompt in words and record.data_source == plan.datasets[record.prompt].source:
            peers[record.model].append(record)

    estimates = []
    for cell in cells:
        known = peers[cell.config.model]
        if known := [record for record in known if record.prompt == cell.prompt] or known:
            seconds = [_scaled(r, cell) * words[cell.prompt] / words[r.prompt] for r in known]
            estimates.append((statistics.mean(seconds), True))
        else:
            estimates.append((rough_seconds(cell.config, words[cell.prompt]), False))
    return estimates


def _scaled(record: Record, cell: Cell) -> float:
    """The seconds that `record` would have taken under the cell's limit on epochs."""
    config, settings = cell.config, record.settings
    if not record.epoch_seconds:
        return record.seconds
    members = settings.get("ensemble", 1)
    stops_alike = config.patience and config.patience == settings.get("patience")
    epochs = min(config.epochs, record.epochs / members) if stops_alike else config.epochs
    overhead = max(record.seconds - record.epochs * record.epoch_seconds, 0) / members
    return config.ensemble * (overhead + epochs * record.epoch_seconds)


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
