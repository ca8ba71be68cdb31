"""A run that is under way goes on with the settings that it was begun with."""

import dataclasses
from pathlib import Path

from skipflow_tf.config import Hardware
from skipflow_tf.data.essays import Dataset
from skipflow_tf.models import kind_of
from skipflow_tf.recipes import SHARED
from skipflow_tf.run_folder import RunFolder
from skipflow_tf.settings_file import Choices


def as_begun(
    choices: Choices, model: str, dataset: Dataset, folder: Path, hardware: Hardware
) -> Choices:
    run, resumed = RunFolder(folder), choices
    if run.folds() and run.exists() and not run.is_being_replaced:
        stored = run.config()
        by_fold = stored.get("fold_settings") or {}
        folds = [
            ((model, dataset.prompt, fold), stored.get("settings", {}) | by_fold.get(str(fold), {}))
            for fold in range(len(dataset.folds))
        ]
        resumed = choices.resuming(folds, folder, "add --overwrite")
    if hardware.strategy != "multi_worker":
        return resumed
    # Only the chief has the folder, and every worker must train alike.
    placement = kind_of(choices.config(model)).place(hardware)
    assert placement is not None
    (shared,) = placement.from_chief([resumed.recipe == SHARED])
    return dataclasses.replace(choices, recipe=SHARED) if shared else choices
