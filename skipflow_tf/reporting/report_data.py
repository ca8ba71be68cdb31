"""What a report is made from."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files
from skipflow_tf.storage.run_folder import RunFolder

# What a run's folder adds to its predictions.


@dataclasses.dataclass(frozen=True, eq=False)
class RunFacts:
    scale: ScoreScale | None = None
    groups: tuple[str, ...] = ()
    synthetic: bool = False
    histories: dict[int, pd.DataFrame] = dataclasses.field(default_factory=dict)


def read_run_facts(run: RunFolder) -> RunFacts:
    config = files.read_json(run.config_file)
    try:
        scale, data = ScoreScale(**config["scale"]), config["data"]
        groups, synthetic = tuple(map(str, data.get("groups") or ())), data["source"] == "sample"
    except (AttributeError, KeyError, TypeError, SkipFlowError) as error:
        raise SkipFlowError(
            f"{run.config_file}: is damaged, or is not a run's config ({error!r}). "
            "Copy the predictions to another folder to report on them alone."
        ) from error
    return RunFacts(scale, groups, synthetic, run.histories())


@dataclasses.dataclass(frozen=True, eq=False)
class ReportData:
    """Scores on one scale. Every sequence has one entry for each essay; NaN is a missing score."""

    title: str
    scale: ScoreScale
    ids: Sequence[str]
    human: np.ndarray
    raw: np.ndarray  # The system's scores, unrounded.
    second: np.ndarray | None = None  # An independent second rating on the same scale.
    groups: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    words: np.ndarray | None = None
    folds: np.ndarray | None = None  # The fold that held each essay out.
    texts: Sequence[str] | None = None
    # For each fold, a row an epoch: epoch, seconds, loss, dev_qwk.
    histories: Mapping[int, pd.DataFrame] = dataclasses.field(default_factory=dict)
    facts: Mapping[str, str] = dataclasses.field(default_factory=dict)  # Model, data, versions.
    synthetic: bool = False
    # Columns that have no other use. Any of them may turn out to name the essays' tasks.
    other_columns: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    prompts: Sequence[str] | None = None  # Each essay's, if several share a rubric and a verdict.
    doubts: Sequence[str] = ()  # About the scores as read. Any of them holds back a pass.
    flagged: np.ndarray | None = None  # 1 where the system asked for review.
    priority: np.ndarray | None = None  # Higher for an essay that a person should read sooner.
    system: str = ""  # Its name, where systems are compared.
    part: str = ""  # Its prompt or trait, where a report has several.
    # What the table had besides: rows that the system learnt from, and prompts with no score.
    in_training: int = 0
    unscored_prompts: Sequence[str] = ()
    # Of the groups and prompts that the report calls by an alias.
    real_names: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("human", "raw", "second", "words", "flagged", "priority"):
            if (numbers := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.asarray(numbers, float))
        columns = [(name, getattr(self, name)) for name in _PER_ESSAY]
        for name, column in (*columns, *self.groups.items(), *self.other_columns.items()):
            if column is not None and len(column) != len(self.ids):
                raise ValueError(f"{name} has {len(column)} entries for {len(self.ids)} essays.")

    @property
    def label(self) -> str:
        """What tells it from the other parts of its report."""
        return self.part if self.part and not self.system else self.title

    def take(self, rows: np.ndarray) -> "ReportData":
        """The essays at these indices."""

        def pick(column: Sequence | np.ndarray | None) -> list | np.ndarray | None:
            if isinstance(column, np.ndarray):
                return column[rows]
            return None if column is None else [column[row] for row in rows]

        changes: dict = {name: pick(getattr(self, name)) for name in _PER_ESSAY}
        for kind in ("groups", "other_columns"):
            changes[kind] = {name: pick(column) for name, column in getattr(self, kind).items()}
        return dataclasses.replace(self, **changes)


_PER_ESSAY = (
    "ids",
    "human",
    "raw",
    "second",
    "words",
    "folds",
    "texts",
    "prompts",
    "flagged",
    "priority",
)
