"""What a report is made from: one system's scores on one scale, and what is known about them."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from skipflow_tf.data.dataset import ScoreScale

_NUMBERS = ("human", "raw", "second", "words", "flagged", "priority", "inside")
_PER_ESSAY = (*_NUMBERS, "ids", "folds", "texts", "prompts", "ratings", "scorers")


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
    cautions: Sequence[str] = ()  # To give beside the verdict, which they do not change.
    flagged: np.ndarray | None = None  # 1 where the system asked for review.
    priority: np.ndarray | None = None  # Higher for an essay that a person should read sooner.
    inside: np.ndarray | None = None  # 1 where the human score lies within the system's interval.
    ratings: Sequence[Mapping[str, float]] | None = None  # Each human score, under its rater.
    scorers: Sequence[str] | None = None  # The checksum of the scorer that gave each score.
    system: str = ""  # Its name, where systems are compared.
    is_run: bool = False  # Whether that system is a run, to be compared by the QWK that it printed.
    part: str = ""  # Its prompt or trait, where a report has several.
    prompt: str = ""  # This and the next pair it with a part of another input.
    trait: str = ""
    # What the table had besides: rows that the system learnt from, and prompts with no score.
    in_training: int = 0
    unscored_prompts: Sequence[str] = ()
    # Of the groups and prompts that the report calls by an alias.
    real_names: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in _NUMBERS:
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

    @property
    def scorer_counts(self) -> dict[str, int]:
        """The number of essays that each scorer scored. Empty if no scorer is known."""
        counts = collections.Counter(self.scorers if any(self.scorers or ()) else ())
        return {name or "(not recorded)": count for name, count in counts.most_common()}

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


def part_name(**kinds: str) -> str:
    """As in "Trait: style, Prompt: 2". What is empty is left out."""
    return ", ".join(f"{kind}: {name}" for kind, name in kinds.items() if name)
