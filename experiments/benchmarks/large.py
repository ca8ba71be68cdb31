"""A whole run of `ridge` on far more essays than ASAP has."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.commands import command
from benchmarks.runs import recombined, write_essays
from skipflow_tf.data.dataset import Dataset


def run(dataset: Dataset, count: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        write_essays(path := Path(scratch, "essays.csv"), recombined(dataset.essays), count)
        characters = pd.read_csv(path)["essay"].str.len().sum()
        cost = command("run", "--model=ridge", "--data=essays.csv", folder=scratch)
    row = {
        "Essays": count,
        "Million characters": characters / 1e6,
        "Minutes": cost.seconds / 60,
        "Minutes of CPU, all processes": cost.cpu_seconds / 60,
        "Peak MB a process": cost.megabytes,
    }
    return pd.DataFrame([row])
