"""Training speed. Each contender is credited with the better of one thread and one a core."""

import functools
import importlib.util
import math
import time

from benchmarks import contenders
from benchmarks.contenders import OURS, STOCK, TORCH_PACKED, TORCH_PADDED, in_new_process
from skipflow_tf.data.essays import Dataset
from skipflow_tf.sweep.sheet import Sheet
from skipflow_tf.training.workers import available_cores, worker_pool
from skipflow_tf.variants import VARIANTS

CORES = available_cores()
THREADS = sorted({1, CORES})
FEW_STEPS = 6  # Where whole epochs would take too long.


def epoch(dataset: Dataset) -> Sheet:
    peers = [STOCK, *[TORCH_PADDED, TORCH_PACKED] * bool(importlib.util.find_spec("torch"))]
    timings = {name: _epochs(name, dataset) for name in (OURS, *peers)}
    ours = min(seconds for seconds, _ in timings[OURS])
    rows = [
        [name, *(f"{seconds:.2f}" for seconds, _ in runs), f"{min(runs)[0] / ours:.2f}"]
        for name, runs in timings.items()
    ]
    columns = [f"Seconds, {threads} thread{'s' * (threads > 1)}" for threads in THREADS]
    return Sheet(["One epoch", *columns, "Best, against ours"], rows)


@functools.cache
def _epochs(contender: str, dataset: Dataset) -> list[tuple[float, float]]:
    steps, repeats = (FEW_STEPS, 1) if contender == TORCH_PACKED else (None, 3)
    model = contenders.config_of().model
    return [
        in_new_process(contenders.time_epoch, contender, threads, model, dataset, steps, repeats)
        for threads in THREADS
    ]


def folds(dataset: Dataset, epochs: int) -> Sheet:
    count, measured = len(dataset.folds), []
    for name in (OURS, STOCK):
        # The epoch timings tell which is better: a process for each core, or one that has them all.
        one_thread, all_threads = _epochs(name, dataset)[0][0], _epochs(name, dataset)[-1][0]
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
    rows = [
        [n, layout, f"{s:.0f}", f"{s / ours:.2f}", f"{mb:.0f}"] for n, layout, s, mb in measured
    ]
    header = [f"Five folds of {epochs} epochs", "Processes × threads", "Seconds", "Against ours"]
    return Sheet([*header, "Peak MB a process"], rows)


def models(dataset: Dataset) -> Sheet:
    names = [name for name, variant in VARIANTS.items() if variant.cell]

    def best(contender: str) -> list[float]:
        runs = [
            in_new_process(contenders.time_models, contender, threads, names, dataset, FEW_STEPS)
            for threads in THREADS
        ]
        return [min(seconds) for seconds in zip(*runs, strict=True)]

    rows = [
        [name, f"{ours:.2f}", f"{stock:.2f}", f"{stock / ours:.2f}"]
        for name, ours, stock in zip(names, best(OURS), best(STOCK), strict=True)
    ]
    return Sheet(["Model", "Seconds an epoch", "Stock Keras", "Times faster"], rows)
