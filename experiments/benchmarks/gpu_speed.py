"""How fast the rows of Table 2 train on a machine with a GPU, and on its cores alone."""

import contextlib
import dataclasses
import functools
import statistics
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import filelock
import joblib
import pandas as pd

from benchmarks.contenders import OURS, STOCK, time_epoch
from benchmarks.gpu_checks import Row
from reproduce.experiment import COMMITTED_TABLE2, FOLDS
from reproduce.sweep import session
from reproduce.sweep.plan import Arm, Plan
from reproduce.sweep.records import Record, read_records
from reproduce.sweep.schedule import timetable
from skipflow_tf import paper
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import SAMPLE
from skipflow_tf.settings.variants import VARIANTS
from skipflow_tf.text.nltk_tokens import tokenize_all
from skipflow_tf.training.choices import Choices
from skipflow_tf.training.forecast import JOBS_A_GPU
from skipflow_tf.training.workers import NO_GPU, worker_pool

STEPS = 3  # An epoch's time is scaled up from so many.
DEVICES = ("auto", "cpu")
SHORT_EPOCHS, SHORT_FOLDS = 8, [0, 1]


def epochs(
    datasets: Mapping[int, Dataset], models: Sequence[str]
) -> tuple[pd.DataFrame, list[Row]]:
    """On prompt 1, like the paper's Table 4."""
    dataset, cores = datasets[1], joblib.cpu_count()
    networks = [model for model in models if VARIANTS[model].neural]
    tokenize_all(dataset.essays.texts, is_public=True)  # Cached once for all the workers.
    with worker_pool(min(cores, len(networks)), gpu=NO_GPU) as pool:
        on_a_core = pool.map(functools.partial(_epoch, OURS, dataset, None), networks)
    sharing = min(cores, JOBS_A_GPU)
    with worker_pool(sharing) as pool, tempfile.TemporaryDirectory() as folder:
        ours, stock = (
            pool.map(functools.partial(_epoch, name, dataset, Path(folder) / "turn"), networks)
            for name in (OURS, STOCK)
        )
        crowd = pool.map(functools.partial(_crowded_epoch, dataset), networks[-1:] * sharing)
    crowding = statistics.median(crowd) / ours[-1]

    table = pd.DataFrame(
        {
            "Seconds an epoch": networks,
            "On the GPU": ours,
            "On a core": on_a_core,
            "Stock Keras on the GPU": stock,
            "Published": [paper.TABLE_4.get(model, [None])[0] for model in networks],
        }
    )
    rows = [Row(f"Times as long for an epoch, with {sharing} jobs on the GPU", crowding)]
    if dataset.source != SAMPLE:
        measured = {
            model: {"cpu": core, "gpu": gpu * crowding}
            for model, core, gpu in zip(networks, on_a_core, ours, strict=True)
        }
        with_gpu, without = _hours(datasets, measured)
        rows.append(Row("Hours for the networks of Table 2, estimated", with_gpu, without))
    return table, rows


def _epoch(contender: str, dataset: Dataset, turn: Path | None, model: str) -> float:
    """Workers trace side by side, but take turns to be timed on a GPU."""
    some_steps = functools.partial(time_epoch, contender, 1, model, dataset, STEPS)
    time_epoch(contender, 1, model, dataset, 1)
    with filelock.FileLock(turn) if turn else contextlib.nullcontext():
        seconds, until = list[float](), time.perf_counter() + 1
        while not seconds or (len(seconds) < 4 and time.perf_counter() < until):
            seconds.append(some_steps())
    return min(seconds)


def _crowded_epoch(dataset: Dataset, model: str) -> float:
    """The median leaves out the start and the end, when the other jobs may not be running."""
    return statistics.median(time_epoch(OURS, 1, model, dataset, None) for _ in range(5))


def _hours(datasets: Mapping[int, Dataset], measured: Mapping[str, Mapping]) -> list[float]:
    """The committed cells, at this machine's pace, played through the sweep's own schedule."""
    committed = [r for r in read_records(COMMITTED_TABLE2) if r.model in measured]
    pace = {  # Of the machine that trained them.
        model: statistics.fmean(
            r.epoch_seconds or 0 for r in committed if (r.model, r.prompt) == (model, 1)
        )
        for model in measured
    }

    def here(record: Record, device: str) -> Record:
        training = record.epochs * (record.epoch_seconds or 0)
        on, other = measured[record.model], record.seconds - training
        seconds = (training * on[device] + other * on["cpu"]) / pace[record.model]
        return dataclasses.replace(record, device=device, seconds=seconds, epoch_seconds=None)

    timed = [here(record, device) for record in committed for device in ("cpu", "gpu")]
    plan, hours = Plan([Arm(model) for model in measured], dict(datasets.items()), FOLDS), []
    for device in DEVICES:
        with session.workers_for(plan, session.Machines(device=device)) as pools:
            bookings = timetable(plan, plan.cells, pools, timed)
        hours.append(max(each.start + each.seconds for each in bookings) / 3600)
    return hours


def sweep(dataset: Dataset, models: Sequence[str], folder: Path) -> list[Row]:
    epochs, folds = (1, [0]) if dataset.source == SAMPLE else (SHORT_EPOCHS, SHORT_FOLDS)
    choices = Choices(flags={"epochs": epochs, "embeddings": "random"})
    plan, rates = Plan([Arm(model) for model in models], {3: dataset}, folds, choices), []
    for device in DEVICES:
        started = time.perf_counter()
        if session.complete(plan, folder / f"{device}.csv", session.Machines(device=device)):
            raise SkipFlowError(f"Cells failed with --device={device}.")
        rates.append(3600 * len(plan.cells) / (time.perf_counter() - started))
    return [Row(f"Cells an hour, of {epochs} epochs on prompt 3", rates[0], rates[1])]
