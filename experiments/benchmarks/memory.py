"""The peak memory of a worker that trains one fold. The default --jobs rests on it."""

import dataclasses
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.contenders import config_of, in_new_process, peak_megabytes
from benchmarks.scoring import train_briefly
from skipflow_tf.data.dataset import Dataset, Essays, Fold

# The largest network, and the default for a user's own essays; each on so many essays.
CASES = [("lstm_300", 1800), *(("skipflow_plus", count) for count in (450, 1800, 5400))]


def peaks(dataset: Dataset) -> pd.DataFrame:
    rows = []
    for model, count in CASES:
        resized = _resized(dataset, count)
        characters, peak = (
            sum(map(len, resized.essays.texts)),
            in_new_process(_peak, model, resized),
        )
        rows.append([model, count, characters / 1e6, peak])
    return pd.DataFrame(rows, columns=["Model", "Essays", "Million characters", "Peak MB"])


def _resized(dataset: Dataset, count: int) -> Dataset:
    """Essays are repeated as needed, each with a number that makes its text its own."""
    rows, old = np.arange(count), dataset.essays
    texts = tuple(f"{old.texts[row % len(old)]} {row}" for row in rows)
    essays = Essays(tuple(map(str, rows)), texts, old.scores[rows % len(old)], old.scale)
    fold = Fold(*np.split(rows, [3 * count // 5, 4 * count // 5]))
    return dataclasses.replace(dataset, folds=(fold,)).with_essays(essays)


def _peak(model: str, dataset: Dataset) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        train_briefly(config_of(model, epochs=1), dataset, Path(scratch, "fold_0"))
    return peak_megabytes()
