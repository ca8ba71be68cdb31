"""Training speed. Each contender is credited with the better of one thread and one a core."""

import collections
import contextlib
import importlib.util
import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator

import joblib
import pandas as pd

from benchmarks import contenders
from benchmarks.contenders import BARE, OURS, STOCK, TORCH_PACKED, TORCH_PADDED
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.settings.variants import VARIANTS
from skipflow_tf.training.workers import worker_pool

CORES = joblib.cpu_count()
THREADS = sorted({1, CORES})
FEW_STEPS = 3  # Where whole epochs would take too long.
ROUNDS = 3

Timings = dict[str, list[float]]  # A contender's seconds an epoch, for each of `THREADS`.


def _race(
    steps: dict[str, int | None],
    models: list[str],
    dataset: Dataset,
    timer: Callable[..., float] = contenders.time_epoch,
) -> Iterator[Timings]:
    """For each model, medians over rounds. Contenders take turns, so a slow spell hits them all."""
    with contextlib.ExitStack() as stack:
        entrants = itertools.product(steps, THREADS)
        pools = {  # Each keeps its model between tasks.
            entrant: stack.enter_context(worker_pool(1)) for entrant in entrants
        }
        for model in models:
            seconds = collections.defaultdict(list)
            for _, ((name, threads), pool) in itertools.product(range(ROUNDS), pools.items()):
                timing = pool.submit(timer, name, threads, model, dataset, steps[name])
                seconds[name, threads].append(timing.result())
            yield {name: [statistics.median(seconds[name, t]) for t in THREADS] for name in steps}


def epoch(dataset: Dataset) -> pd.DataFrame:
    steps: dict[str, int | None] = {OURS: None, STOCK: None}
    if importlib.util.find_spec("torch"):
        steps |= {TORCH_PADDED: None, TORCH_PACKED: FEW_STEPS}
    return _table("One epoch", *_race(steps, [contenders.config_of().model], dataset))


def bare(dataset: Dataset) -> pd.DataFrame:
    models, timer = [contenders.config_of().model], contenders.time_whole_epoch
    (timings,) = _race({OURS: None, BARE: None}, models, dataset, timer)
    return _table("One epoch and its dev pass", timings)


def _table(title: str, timings: Timings) -> pd.DataFrame:
    rows = [
        [name, *seconds, min(seconds) / min(timings[OURS])] for name, seconds in timings.items()
    ]
    columns = [f"Seconds, {threads} thread{'s' * (threads > 1)}" for threads in THREADS]
    return pd.DataFrame(rows, columns=[title, *columns, "Best, against ours"])


def folds(dataset: Dataset, epochs: int) -> pd.DataFrame:
    count, measured = len(dataset.folds), []
    (timings,) = _race({OURS: FEW_STEPS, STOCK: FEW_STEPS}, [contenders.config_of().model], dataset)
    for name in (OURS, STOCK):
        # Those timings tell which is better: a process for each core, or one that has them all.
        one_thread, all_threads = timings[name][0], timings[name][-1]
        side_by_side = math.ceil(count / CORES) * one_thread <= count * all_threads
        processes, threads = (min(CORES, count), 1) if side_by_side or name == OURS else (1, CORES)
        started = time.perf_counter()
        with worker_pool(processes) as pool:
            futures = [
                pool.submit(contenders.train_fold, name, threads, dataset, fold, epochs)
                for fold in range(count)
            ]
            memory = max(future.result() for future in futures)
        measured.append((name, f"{processes} × {threads}", time.perf_counter() - started, memory))
    ours = measured[0][2]
    rows = [[name, layout, seconds, seconds / ours, mb] for name, layout, seconds, mb in measured]
    header = [f"Five folds of {epochs} epochs", "Processes × threads", "Seconds", "Against ours"]
    return pd.DataFrame(rows, columns=[*header, "Peak MB a process"])


def models(dataset: Dataset) -> pd.DataFrame:
    names, rows = [name for name, variant in VARIANTS.items() if variant.cell and variant.table], []
    race = _race({OURS: FEW_STEPS, STOCK: FEW_STEPS}, names, dataset)
    for name, timings in zip(names, race, strict=True):
        ours, stock = min(timings[OURS]), min(timings[STOCK])
        rows.append([name, ours, stock, stock / ours])
    return pd.DataFrame(rows, columns=["Model", "Seconds an epoch", "Stock Keras", "Times faster"])
