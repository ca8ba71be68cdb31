"""The paper's experiments, as plain data."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skipflow_tf.config import PAPER_GRID, Config, settings_of
from skipflow_tf.settings_file import Choices
from skipflow_tf.variants import TABLE_2

PROMPTS = (1, 2, 3, 4, 5, 6, 7, 8)
FOLDS = (0, 1, 2, 3, 4)

CHECKOUT = Path(__file__).parents[2]
COMMITTED = Path("experiments/results")  # In the checkout. Only --results ever writes there.


class Arm(NamedTuple):
    """A model, with the settings that an experiment fixes for it."""

    model: str
    settings: Mapping[str, Any] = {}


@dataclasses.dataclass(frozen=True)
class Experiment:
    name: str  # Of its results file.
    models: tuple[str, ...] = ()  # The default of --models, if the command has that flag.
    prompts: tuple[int, ...] = PROMPTS
    folds: tuple[int, ...] = FOLDS
    varied: tuple[str, ...] = ()  # The settings in which two arms of one model may differ.
    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    score_test: bool = True
    jobs: int | None = None


TABLE2 = Experiment("table2", TABLE_2)
SEARCH = Experiment("search", ("skipflow_tensor",), varied=tuple(PAPER_GRID), score_test=False)


def config_of(arm: Arm, choices: Choices, prompt: int, fold: int) -> Config:
    """A flag reaches only the models that use it."""
    used = settings_of(arm.model)
    flags = {name: value for name, value in choices.flags.items() if name in used}
    chosen = dataclasses.replace(choices, flags={**flags, **arm.settings})
    return chosen.config(arm.model, str(prompt), fold)
