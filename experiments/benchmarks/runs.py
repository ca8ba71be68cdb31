"""Whole runs of `ridge`, against the scikit-learn pipeline in `peer.py`."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import peer
from benchmarks.commands import Cost, command, python, scratch_folder
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.readers import table_writer

OURS, PEER = "`ridge`", "scikit-learn"
ESSAYS = 1000
TURNS = 3


class Finished(NamedTuple):
    folder: Path
    cost: Cost


def table(dataset: Dataset, turns: int = TURNS) -> pd.DataFrame:
    runs, rows = finished(dataset, turns), []
    for label, (folder, cost) in runs.items():
        scores = pd.read_csv(folder / "predictions.csv")[["human_score", "raw_score"]].to_numpy()
        row = {
            f"Five folds of {len(scores):,} essays": label,
            "Test QWK": quadratic_weighted_kappa(scores[:, 0], scores[:, 1], dataset.essays.scale),
            "Seconds": cost.seconds,
            "Speed against scikit-learn": runs[PEER].cost.seconds / cost.seconds,
            "Folder, MB": sum(file.stat().st_size for file in folder.rglob("*")) / 1e6,
        }
        rows.append(row)
    return pd.DataFrame(rows)


@functools.cache
def finished(dataset: Dataset, turns: int) -> dict[str, Finished]:
    essays, scratch = dataset.essays, scratch_folder()
    write_essays(scratch / "essays.csv", zip(essays.texts, essays.scores, strict=True), ESSAYS)

    def ours(turn: int) -> Cost:
        flags = "--model=ridge", "--data=essays.csv", f"--output_dir=ours_{turn}"
        return command("run", *flags, folder=scratch)

    def theirs(turn: int) -> Cost:
        return python(peer.__file__, "run", "essays.csv", f"theirs_{turn}", folder=scratch)

    folders = {OURS: scratch / "ours_0/ridge/essays", PEER: scratch / "theirs_0"}
    costs = in_turns({OURS: ours, PEER: theirs}, turns)
    return {label: Finished(folders[label], cost) for label, cost in costs.items()}


def in_turns(contenders: Mapping[str, Callable[[int], Cost]], turns: int) -> dict[str, Cost]:
    """Each one's median cost. They take turns, since a machine's speed drifts."""
    costs = [[measure(turn) for measure in contenders.values()] for turn in range(turns)]
    return dict(zip(contenders, map(Cost._make, np.median(costs, axis=0)), strict=True))


def write_essays(path: Path, essays: Iterable[tuple[str, float]], most: int) -> None:
    with table_writer(path, ["id", "essay", "score"]) as writer:
        for number, (text, score) in enumerate(itertools.islice(essays, most)):
            writer.write([number, text, score])
