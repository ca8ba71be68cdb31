"""A run that is under way goes on with the defaults that it was begun with."""

import dataclasses
import logging
from pathlib import Path

from skipflow_tf.config import Hardware
from skipflow_tf.data.essays import Dataset
from skipflow_tf.data.joint import JointDataset, apart
from skipflow_tf.models import kind_of
from skipflow_tf.recipes import SHARED
from skipflow_tf.run_folder import RunFolder
from skipflow_tf.settings_file import Choices

logger = logging.getLogger(__name__)


def as_stored(dataset: Dataset, output: Path, overwrite: bool) -> list[Dataset]:
    """Traits that were begun as runs of their own go on so, unless all of those are replaced."""
    if not isinstance(dataset, JointDataset):
        return [dataset]
    folder, names = output / dataset.name, {each.folder for each in dataset.members}
    stored = {run.path.name for run in RunFolder(folder).traits_apart()}
    if any(map(RunFolder.needs_name, names)):
        logger.info(f"{folder}: a trait has the name of a run's file, so each is fitted by itself.")
    elif stored and not (overwrite and stored <= names):
        logger.info(
            f"{folder}: holds a separate run for each trait, and goes on with those. To fit the "
            "traits together, name them all and add --overwrite."
        )
    else:
        return [dataset]
    return apart(dataset)


def as_begun(
    choices: Choices, model: str, dataset: Dataset, folder: Path, hardware: Hardware
) -> Choices:
    run, resumed = RunFolder(folder), choices
    if run.holds_work() and run.exists() and not run.is_being_replaced:
        stored = run.config()
        settings, named = stored.get("settings", {}), stored.get("named", ())
        unnamed = {name: value for name, value in settings.items() if name not in named}
        folds = [((model, dataset.prompt, fold), unnamed) for fold in range(len(dataset.folds))]
        resumed = choices.resuming(folds, folder, "add --overwrite")
    if hardware.strategy != "multi_worker":
        return resumed
    # Only the chief has the folder, and every worker must train alike.
    placement = kind_of(choices.config(model)).place(hardware)
    assert placement is not None
    (shared,) = placement.from_chief([resumed.recipe == SHARED])
    return dataclasses.replace(choices, recipe=SHARED) if shared else choices
