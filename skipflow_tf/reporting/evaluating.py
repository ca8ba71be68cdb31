"""The two ways to a report: from scores in memory, and from a table in a file."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skipflow_tf.data.scores import ScaleLike, as_scale
from skipflow_tf.data.tables import CellValue, Row, Source, Table
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.reporting.report import Report
from skipflow_tf.reporting.score_columns import Columns
from skipflow_tf.reporting.score_table import read_parts, read_score_table

Column = Iterable[Any]


def evaluate(
    human: Column,
    system: Column | Mapping[str, Column] | pd.DataFrame,
    scale: ScaleLike | None = None,
    *,
    second_rater: Column | None = None,
    groups: Column | Mapping[str, Column] | pd.DataFrame | None = None,
    prompts: Column | None = None,
    texts: Column | None = None,
    ids: Column | None = None,
    unscored: CellValue | Sequence[CellValue] = (),
    title: str = "Scores",
    hide_text: bool = False,
) -> Report:
    """Judges a system's scores against human ones, as the `report` command does.

    Each of the columns is a list, an array or a Series with one entry for each essay, in the same
    order. Scores are numbers or labels, and None or NaN is a missing one.

    system         Its scores. Several by name are compared, each with the first.
    scale          "1:6", (1, 6), (1, 6, 0.5), or labels, lowest first. Inferred if None.
    second_rater   An independent second rating of some or all essays.
    groups         Subgroups to check for fairness: one column, or several by name.
    prompts        Gives each prompt its own scale and verdict.
    texts, ids     For the length-only baseline, and the file of the largest disagreements.
    unscored       Codes that mean "no score".
    hide_text      Makes `save` leave that file out.
    """
    if groups is None or not isinstance(groups, Mapping | pd.DataFrame):
        groups = {} if groups is None else {getattr(groups, "name", None) or "group": groups}
    roles = {"human": human, "second_rater": second_rater}
    roles |= {"prompts": prompts, "texts": texts, "ids": ids}
    named = system if isinstance(system, Mapping | pd.DataFrame) else {"system": system}
    systems = {f"{name}{' system' * (name in roles)}": each for name, each in named.items()}
    if not systems:
        raise SkipFlowError("There is no system to evaluate.")
    (first, *rivals), roles = systems, {"human": human} | systems | roles
    given = {role: column for role, column in roles.items() if column is not None}
    by_group = {f"{name}{' group' * (name in roles)}": each for name, each in groups.items()}
    second, text, essay_id, prompt = (
        role if role in given else None for role in ("second_rater", "texts", "ids", "prompts")
    )
    columns = Columns(
        "human", first, second, text, essay_id, prompt, None, (*by_group,), (*rivals,)
    )
    table, codes = _table(title, given | by_group), np.ravel(np.array(unscored, object)).tolist()
    scale = None if scale is None else as_scale(scale)
    parts = read_parts(table, title, {"": columns}, scale, codes, split=True)
    return Report(title, parts, hide_text)


def evaluate_table(
    path: Source | Sequence[Source],
    columns: Columns | None = None,
    scale: ScaleLike | None = None,
    *,
    hide_text: bool = False,
    unscored: Sequence[CellValue] = (),
    encoding: str | None = None,
) -> Report:
    """Judges the scores in a table, or in a run's folder. Columns not given are inferred."""
    scale = None if scale is None else as_scale(scale)
    title, parts = read_score_table(path, columns or Columns(), scale, unscored, encoding)
    return Report(title, parts, hide_text)


def _table(name: str, given: dict[str, Any]) -> Table:
    """Its rows are numbered from 0, as the caller's are."""
    cells = {role: _cells(role, column) for role, column in given.items()}
    essays = len(cells["human"])
    for role, column in cells.items():
        if len(column) != essays:
            raise SkipFlowError(f"{role} has {len(column):,} entries, but human has {essays:,}.")
    if not essays:
        raise SkipFlowError("There are no scores to evaluate.")
    indexes = [(role, each.index) for role, each in given.items() if isinstance(each, pd.Series)]
    for role, index in indexes[1:]:
        if not index.equals(indexes[0][1]) and set(index) == set(indexes[0][1]):
            raise SkipFlowError(
                f"{indexes[0][0]} and {role} have the same index in different orders. Align them "
                "with reindex(), or pair them by position with to_numpy()."
            )
    rows = [Row(row, {role: each[row] for role, each in cells.items()}) for row in range(essays)]
    return Table(name, list(cells), rows.__iter__)


def _cells(role: str, column: Any) -> list[CellValue]:
    is_column = isinstance(column, Iterable) and not isinstance(column, str | Mapping | set)
    values = np.array(column if hasattr(column, "shape") or not is_column else [*column], object)
    if values.ndim == 0 or values.size != len(values):  # Keras predicts [essays, 1].
        raise SkipFlowError(f"{role} must be a list, array or Series with an entry for each essay.")
    return [None if pd.isna(value) else value for value in values.ravel().tolist()]
