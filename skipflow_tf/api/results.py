"""What `train` returns."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skipflow_tf.models.across import AcrossFolder
from skipflow_tf.serving import loading
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.training.description import describe
from skipflow_tf.training.run import Run


class Result:
    """What `train` made: a run for each prompt and trait. Printing it shows each fold's QWK.

    qwk            Test QWK: the mean over the folds, and then over the runs.
    metrics        The run's metrics.json. With several runs, each one's is under "runs".
    predictions    A row for each essay, scored by the fold that held it out.
    folder         The run's folder, or the folder that holds the runs.
    scorer         What `load` gives for these runs.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        self._trained, self.runs = runs, [part for run in runs for part in run.traits or [run]]
        self.folder = Path(os.path.commonpath([run.folder for run in runs]))
        by_name = {run.dataset.name: run.files.metrics() for run in self.runs}
        self.metrics = _joined(by_name, ("qwk", "dev_qwk"))
        self.qwk = float(np.array(self.metrics["qwk"], float))  # NaN if it is undefined.
        self.predictions = pd.concat(map(self._predictions_of, self.runs), ignore_index=True)
        self._text = "\n\n".join(map(describe, runs))

    @functools.cached_property
    def scorer(self) -> Scorer:
        if len(self._trained) <= 1:
            return loading.load(self.folder)
        return loading.route_between([run.files for run in self.runs], self.folder)

    def _predictions_of(self, run: Run) -> pd.DataFrame:
        route = {"prompt": run.dataset.prompt, "trait": run.dataset.trait}
        shown = {name: value for name, value in route.items() if value and len(self.runs) > 1}
        return run.files.predictions().assign(**shown)

    def __repr__(self) -> str:
        return self._text


class AcrossResult(Result):
    """What `train(across_prompts=True)` made. Each prompt is tested as a new one.

    `qwk` is with no anchors, and `metrics["anchored_qwk"]` with ten. Each trait has a folder, and
    with several, `load` opens one of them at a time.
    """

    def __init__(self, folders: Sequence[AcrossFolder], text: str) -> None:
        self._trained, self.runs, self._text = (), [], text
        self.folder = Path(os.path.commonpath([folder.path for folder in folders]))
        by_name = {folder.path.name: folder.metrics() for folder in folders}
        self.metrics = _joined(by_name, ("qwk", "anchored_qwk"))
        self.qwk = float(np.array(self.metrics["qwk"], float))
        tables = [folder.predictions() for folder in folders]
        if len(folders) > 1:
            tables = [t.assign(trait=name) for t, name in zip(tables, by_name, strict=True)]
        self.predictions = pd.concat(tables, ignore_index=True)


def _joined(by_name: dict[str, dict[str, Any]], averaged: Sequence[str]) -> dict[str, Any]:
    """The only run's metrics; or their means, with each one's under "runs"."""
    if len(by_name) == 1:
        return next(iter(by_name.values()))
    means = {
        name: float(np.array([each[name] for each in by_name.values()], float).mean())
        for name in averaged
    }
    return {**means, "runs": by_name}
