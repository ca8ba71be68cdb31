"""What a sweep's worker does with a cell, which is one model on one prompt and fold.

The sweeps are in experiments/. This part is not, since a Dask worker has only the package.
"""

import dataclasses
import hashlib
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import calibrated, correlation
from skipflow_tf.models import kind_of
from skipflow_tf.models.kind import placement_of
from skipflow_tf.settings import custom
from skipflow_tf.settings.config import Config, Hardware, variant_of
from skipflow_tf.text.reading import in_worker
from skipflow_tf.text.vectors import inputs_checksum
from skipflow_tf.training.fold import FinishedFold, qwk_of, run_fold

_HARDWARE = Hardware(strategy="single")

# The training code is all that a cell imports, but for these parts. Any module that is not named
# here counts, so that a new one cannot be overlooked.
_PARTS_LEFT_OUT = (
    # They choose a cell's settings and data, which are compared by value.
    r"api|commands|settings|readers|data\.(asap\w*|own|sample\w*|sources)",
    # They store and show cells, or use a model after its test essays have been scored.
    r"errors|storage|training\.choices|serving|reporting|server",
)
# The modules `skipflow_tf` and `models` only list what is below them, such as each kind of model.
_DECIDES_NO_FIGURE = rf"skipflow_tf(\.models|\.({'|'.join(_PARTS_LEFT_OUT)})(\..*)?)?"


class Checksums(NamedTuple):
    code_checksum: str
    inputs_checksum: str  # Of the local files that the settings name.

    def edit_since(self, before: "Checksums") -> str:
        """What has changed, in words. Empty if nothing has."""
        if self.inputs_checksum != before.inputs_checksum:
            return "the files of word vectors or of the encoder"
        return "the training code" if self.code_checksum != before.code_checksum else ""


def checksums_of(model: str, settings: Mapping[str, Any]) -> Checksums:
    return Checksums(code_checksum(model), inputs_checksum(settings))


def code_checksum(model: str, *others: ModuleType) -> str:
    """Of the model's parts, and of all that its training and the `others` import."""
    variant = dataclasses.replace(variant_of(model), label="", table=None)
    code = custom.meaning_of(code_files(model, *others))
    return hashlib.sha256(repr([variant.plain_parts, code]).encode()).hexdigest()


def code_files(model: str, *others: ModuleType) -> list[Path]:
    kind = sys.modules[type(kind_of(Config.create(model))).__module__]
    modules = sys.modules[__name__], kind, *custom.modules_of(model), *others
    return custom.imported_files(modules, _DECIDES_NO_FIGURE)


def if_unedited(since: Checksums, train: Callable, config: Config, *arguments: Any) -> Any:
    """`train(config, *arguments)`, unless that would mix two versions in one table."""
    if edit := checksums_of(config.model, config.settings()).edit_since(since):
        raise SkipFlowError(f"its worker has another version of {edit} than the sweep began with.")
    return train(config, *arguments)


def train_cell(config: Config, dataset: Dataset, fold: int, score_test: bool) -> dict[str, Any]:
    """The columns of a record that are measured."""
    finished = run_fold(config, in_worker(dataset), fold, _HARDWARE, score_test=score_test)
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
        "vocabulary_size": result.vocabulary_size,
        "device": "gpu" if placement and placement.on_gpu else "cpu",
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
