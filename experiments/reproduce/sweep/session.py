"""A sweep from start to end: what is left to do, on which workers, and how it went."""

import contextlib
import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import NO_ENCODER
from skipflow_tf.settings.custom import is_custom
from skipflow_tf.training.cross_validation import check_inputs
from skipflow_tf.training.forecast import JOBS_A_GPU, duration, suits_gpu
from skipflow_tf.training.workers import NO_GPU, default_jobs, usable_gpus, worker_pool

from . import logger
from .dask_workers import dask_workers
from .ledger import Ledger
from .plan import Cell, Plan
from .runner import run_sweep
from .schedule import Booking, Workers, timetable


@dataclasses.dataclass(frozen=True)
class Machines:
    """Where a sweep may train."""

    jobs: int | None = None  # By default, as many as the cores and the memory allow.
    scheduler: str | None = None  # Of a Dask cluster, in place of this machine.
    device: str = "auto"  # Or "cpu" or "gpu", to keep to one kind.


def complete(plan: Plan, path: Path, machines: Machines) -> dict[Cell, str]:
    """Trains the cells that `path` lacks. Returns those that failed, with their causes."""
    ledger = Ledger(path, plan)
    _check(plan, cells := _unrecorded(plan, ledger), machines.scheduler)
    ledger.settle()
    if borrowed := [r for key, r in plan.borrowable.items() if key not in ledger.records()]:
        ledger.add(*borrowed)
        logger.info(
            f"Copied {len(borrowed)} cells already trained with the same settings and data."
        )
    if not cells:
        logger.info(f"All {len(plan.cells)} cells are already in {path}.")
        return {}
    with workers_for(plan, machines) as pools:
        logger.info(_outlook(plan, ledger, _timetable(plan, ledger, pools), pools))
        failures = run_sweep(plan, ledger, pools)
    if failures:
        lines = "".join(f"\n  {cell}: {cause}" for cell, cause in failures.items())
        logger.error(
            f"error: {len(failures)} of {len(cells)} cells failed. Run again to retry.{lines}"
        )
    return failures


def preview(plan: Plan, path: Path, machines: Machines) -> str:
    """The cells that `complete` would train, in order, with their times. Writes nothing."""
    ledger = Ledger(path, plan)
    with workers_for(plan, machines) as pools:
        bookings = _timetable(plan, ledger, pools)
        outlook = _outlook(plan, ledger, bookings, pools)
    lines = [
        f"{each.cell}: {duration(each.seconds)}{' on a GPU' * each.on_gpu}"
        f"{'' if each.is_timed else ' (rough)'}"
        for each in bookings
    ]
    return "\n".join([*lines, outlook])


@contextlib.contextmanager
def workers_for(plan: Plan, machines: Machines) -> Iterator[list[Workers]]:
    """A pool for each GPU, and one for the cores."""
    with contextlib.ExitStack() as stack:
        if machines.scheduler:
            yield [stack.enter_context(dask_workers(machines.scheduler))]
        else:
            shares = _shares(plan, machines).items()
            yield [stack.enter_context(worker_pool(jobs, gpu=gpu)) for gpu, jobs in shares]


def _shares(plan: Plan, machines: Machines) -> Counter[str]:
    """The number of workers on each GPU, and under `NO_GPU` on the cores. Each needs a core."""
    characters = max(sum(map(len, dataset.essays.texts)) for dataset in plan.datasets.values())
    jobs = min(machines.jobs or default_jobs(characters=characters), len(plan.cells))
    if machines.device == "gpu":
        if not (gpus := usable_gpus()):
            raise SkipFlowError("--device=gpu, but TensorFlow finds no GPU. See docs/install.md.")
        on_gpus = jobs if machines.jobs else min(jobs, JOBS_A_GPU * len(gpus))
        return Counter(itertools.islice(itertools.cycle(gpus), on_gpus))
    suited = sum(suits_gpu(cell.config) for cell in plan.cells)
    gpus = usable_gpus() if suited and machines.device == "auto" else []
    on_gpus = min(JOBS_A_GPU * len(gpus), suited, jobs - (suited < len(plan.cells)))
    shares = Counter(itertools.islice(itertools.cycle(gpus), on_gpus))
    return shares + Counter({NO_GPU: jobs - on_gpus})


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


def _timetable(plan: Plan, ledger: Ledger, pools: list[Workers]) -> list[Booking]:
    """A model's cells in this file were timed here, so they come before those from elsewhere."""
    own = list(ledger.records().values())
    timed_here = {(record.model, record.device) for record in own}
    others = [record for record in plan.timed if (record.model, record.device) not in timed_here]
    return timetable(plan, _unrecorded(plan, ledger), pools, own + others)


def _outlook(plan: Plan, ledger: Ledger, bookings: list[Booking], pools: list[Workers]) -> str:
    left, timed = len(bookings), sum(each.is_timed for each in bookings)
    counts = f"{left} of {len(plan.cells)} cells to train, into {ledger.path}."
    if not left:
        return counts
    total = duration(max(each.start + each.seconds for each in bookings))
    at_once = f"{sum(pool.capacity() for pool in pools)} at a time"
    if on_gpus := [pool.capacity() for pool in pools if pool.on_gpu]:
        at_once += f" ({sum(on_gpus)} on {len(on_gpus)} GPU{'s' * (len(on_gpus) > 1)})"
    bases = [f"recorded times for {timed}"] * bool(timed)
    bases += [f"rough relative costs for {left - timed}"] * (timed < left)
    return f"{counts} About {total}, {at_once}, from {' and '.join(bases)}."
