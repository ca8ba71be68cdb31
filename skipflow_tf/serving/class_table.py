"""The part of `score_file` for a scorer across prompts: the whole table is one class."""

import dataclasses
import logging
from typing import NamedTuple

import pandas as pd

from skipflow_tf.data.columns import require_column
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import ScaleLike, as_scale, read_marks
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import ANCHORS, FEWEST_ESSAYS
from skipflow_tf.readers import CellValue, Row, Table, cell_text, text_in
from skipflow_tf.readers.cells import is_missing
from skipflow_tf.readers.sheet import TEACHER_SCORE
from skipflow_tf.serving.across import AcrossScorer
from skipflow_tf.serving.scorer import Scorer

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class ClassOptions:
    """`score_file`'s keywords of the same names."""

    scale: ScaleLike | None
    anchor_column: str | None
    pick_anchors: int | None
    guess_level: bool


class ScoredClass(NamedTuple):
    rows: list[Row]
    scores: pd.DataFrame
    scorer: Scorer | None  # If one was asked for.
    advice: str  # On how far the marking has come, and what to do next.


def score_class(
    across: AcrossScorer, table: Table, text_column: str, options: ClassOptions, with_scorer: bool
) -> ScoredClass:
    if across.is_built_in:
        logger.info(
            f"This is the built-in scorer, since no other was named. It needs {FEWEST_ESSAYS} or "
            "more English essays on one task."
        )
    rows, scale = list(table), None if options.scale is None else as_scale(options.scale)
    prompts = {cell_text(row.cells.get(across.prompt_name or "")).strip() for row in rows}
    if len(prompts - {""}) > 1:
        raise SkipFlowError(
            f"{table.name}: column {across.prompt_name!r} names several prompts, whose essays "
            "cannot be ranked against each other. Give each prompt a file of its own."
        )
    columns = _mark_columns(table, options.anchor_column)
    marks = {trait: _marks_in(column, table, rows, scale) for trait, column in columns.items()}
    if options.anchor_column and not any(marks.values()):
        raise SkipFlowError(
            f"{table.name}, column {options.anchor_column!r}: has no scores. Fill in those of "
            f"about {ANCHORS} essays."
        )

    texts = [text_in(row.cells[text_column]) for row in rows]
    try:
        ranked = across.read(texts)
    except SkipFlowError as error:
        raise SkipFlowError(f"{table.name}: {error}") from error
    marking = ranked.mark(scale, marks, options.guess_level)
    scores, advice = marking.scores, str(marking)
    where = "`teacher_score`" if None in marking.progress else "their `teacher_score` columns"
    if options.pick_anchors is not None:
        scores = scores.assign(anchor=scores.index.isin(marking.pick_anchors(options.pick_anchors)))
        advice += f"\nMark the essays whose `anchor` is true, in {where}, and score that sheet."
    elif any(each.no_scores for each in marking.progress.values()):
        advice += (
            f"\nPut the marks in {where}, and score that sheet. `pick_anchors` chooses the "
            f"essays to mark, and {ANCHORS} are a good start."
        )
    scorer = marking.scorer(texts) if with_scorer else None
    marking.warn(lambda position: f"{table.name}, row {rows[position].number}")
    return ScoredClass(rows, scores, scorer, advice)


def _mark_columns(table: Table, named: str | None) -> dict[str | None, str]:
    """Each trait's. If none is named, they are those of a sheet that was scored before."""
    if named:
        names = [named] if named in table.columns else map(str.strip, named.split(","))
        columns = [require_column(table, name, "anchor_column") for name in names]
    else:
        columns = [name for name in table.columns if f"_{name}".endswith(f"_{TEACHER_SCORE}")]
    traits = {
        column.removesuffix(TEACHER_SCORE).removesuffix("_") or None: column for column in columns
    }
    return {None: columns[0]} if named and not columns[1:] else traits


def _marks_in(
    column: str, table: Table, rows: list[Row], scale: ScoreScale | None
) -> dict[int, CellValue]:
    """They are checked here, before the essays are read, and where their rows can be named."""
    cells = {
        k: row.cells[column] for k, row in enumerate(rows) if not is_missing(row.cells[column])
    }
    where = f"{table.name}, column {column!r}"
    if scale:
        read_marks(list(cells.values()), [rows[k].number for k in cells], where, scale)
    elif cells:
        raise SkipFlowError(f"{where}: has marks. Give their scale, as in --scale=1:6.")
    return cells
