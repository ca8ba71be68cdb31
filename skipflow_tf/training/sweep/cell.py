"""What a worker does with one cell."""

import functools
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

import skipflow_tf
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.evaluation.kappa import calibrated, correlation
from skipflow_tf.models.kind import placement_of
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.training.fold import FinishedFold, qwk_of, run_fold

_HARDWARE = Hardware(strategy="single")


def train_cell(config: Config, dataset: Dataset, fold: int, score_test: bool) -> dict[str, Any]:
    """The columns of a record that are measured."""
    commit = commit_of(Path(skipflow_tf.__file__).parent)
    finished = run_fold(config, dataset, fold, _HARDWARE, score_test=score_test)
    result, placement = finished.result, placement_of(config, _HARDWARE)
    return {
        "dev_qwk": round(float(result.dev_qwk), 6),
        "test_qwk": None if result.test_qwk is None else round(float(result.test_qwk), 6),
        "epochs": result.epochs,
        "best_epoch": " ".join(map(str, result.best_epochs)),
        "seconds": round(result.seconds, 1),
        "epoch_seconds": None if result.epoch_seconds is None else round(result.epoch_seconds, 4),
        "parameters": int(result.parameters),
        "embedding_parameters": int(finished.trained.embedding_parameters),
        "device": "gpu" if placement and placement.on_gpu else "cpu",
        "commit": commit,
        # Each trait's test QWK, in a column of its own.
        "notes": {trait: f"{each.test_qwk:.6f}" for trait, each in finished.traits.items()},
        **_ranking(finished, dataset, fold),
    }


def _ranking(finished: FinishedFold, dataset: Dataset, fold: int) -> dict[str, float]:
    """How well the test essays are ranked, whatever the level and spread of their scores."""
    if finished.test is None or finished.traits:
        return {}
    essays, rows, raw = dataset.essays, dataset.folds[fold], finished.test.raw_score[:, 0]
    stretched = calibrated(raw, finished.trained.dev_scores[:, 0], essays.scores[rows.dev])
    scored = ~np.isnan(raw)
    return {
        "test_correlation": round(correlation(essays.scores[rows.test][scored], raw[scored]), 6),
        "test_qwk_calibrated": round(float(qwk_of(essays, rows.test, stretched)), 6),
    }


@functools.cache
def commit_of(package: Path, *files: Path) -> str:
    """The checkout's commit, with "-dirty" if `package` differs from it; else the version.

    If `files` are given, only they count.
    """

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(package), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        git("ls-files", "--error-unmatch", "__init__.py")  # Not installed inside another project.
        changes = git("status", "--porcelain", *map(str, files or [package]))
        return git("rev-parse", "HEAD") + ("-dirty" if changes else "")
    except (OSError, subprocess.CalledProcessError):
        return f"v{skipflow_tf.__version__}"
