"""People's marks in a sheet that `score` or the page wrote, for a run to learn from."""

import dataclasses
import logging
import re
from collections.abc import Iterator, Sequence

from skipflow_tf.data.columns import find_score_column, find_text_column
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import parse_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import CellValue, Row, Table, cell_text, parse_number
from skipflow_tf.readers.cells import is_missing, quoted
from skipflow_tf.readers.names import SCORE_WORDS, columns_called, is_called
from skipflow_tf.readers.sheet import (
    ACCEPTED_SCORE,
    TEACHER_SCALE,
    TEACHER_SCORE,
    column_name,
    is_decision,
    traits_with,
)
from skipflow_tf.readers.table import quietly

logger = logging.getLogger(__name__)


def as_sheet_if_marked(table: Table, named: Sequence[str]) -> Table:
    """A sheet that was cut down to a few columns still has people's marks beside predictions.

    `named` are the columns that the user says are people's, which settles any doubt.
    """
    is_ours = traits_with(ACCEPTED_SCORE, table.columns) or TEACHER_SCALE in table.columns
    traits = traits_with(TEACHER_SCORE, table.columns)
    if table.is_sheet or not traits or (named and not is_ours):
        return table
    predictions = (column_name(t, name) for t in traits for name in ("score", "final_score"))
    return dataclasses.replace(table.renamed(dict.fromkeys(predictions)), is_sheet=True)


def with_one_text_column(parts: list[Table], given: str | None) -> list[Table]:
    """Beside a sheet, whose columns nobody chose, inputs may differ in the essays' column."""
    if not parts[1:] or not any(part.is_sheet for part in parts):
        return parts
    with quietly("skipflow_tf.data"):
        own = [find_text_column(p, given if given in p.columns else None) for p in parts]
    name = given if given in own else own[0]
    return [
        dataclasses.replace(part.renamed({column: name}), text_column=name)
        for part, column in zip(parts, own, strict=True)
    ]


def stated_scale(table: Table) -> ScoreScale | None:
    """The scale that a person stated when the sheet was made."""
    if TEACHER_SCALE not in table.columns:
        return None
    scales: dict[ScoreScale, int] = {}
    for text, number in {
        cell_text(r.cells[TEACHER_SCALE]).strip(): r.number for r in table
    }.items():
        where = f"{table.name}, row {number}: {TEACHER_SCALE!r} is {quoted(text)}"
        try:
            scales |= {parse_scale(text): number} if text else {}
        except SkipFlowError as error:
            raise SkipFlowError(f"{where}, which is no scale. Write it as 1 to 6.") from error
        if len(scales) > 1:
            raise SkipFlowError(
                f"{where}, unlike row {min(scales.values())}. A class has one scale."
            )
    return next(iter(scales), None)


def for_training(parts: list[Table], named: Sequence[str]) -> tuple[list[Table], tuple[str, ...]]:
    """The inputs with people's scores under common names, and those names if they are known."""
    sheets, others = [p for p in parts if p.is_sheet], [p for p in parts if not p.is_sheet]
    marked = {
        column: None
        for sheet in sheets
        for column in sheet.columns
        if traits_with(TEACHER_SCORE, [column])
        and any(not is_missing(row.cells[column]) for row in sheet)
    }
    if not (marked or others or _has_own_scores(sheets[0], named)):
        raise SkipFlowError(
            f"{sheets[0].name}: has predictions, but no marks in {TEACHER_SCORE!r}. Only people's "
            "marks are learnt from. If they are in another column, name it in --score_column."
        )
    traits = [column.removesuffix(f"_{TEACHER_SCORE}") for column in marked]
    if list(marked) != [TEACHER_SCORE]:
        names = tuple(named or traits)
        bare = [re.sub(r"(_teacher|_final)?_score$", "", name) for name in names]
        sources = [
            f"{name if name in traits else own}_{TEACHER_SCORE}"
            for name, own in zip(names, bare, strict=True)
        ]
    elif named and list(named) != [TEACHER_SCORE]:
        names, sources = tuple(named), [TEACHER_SCORE] if not named[1:] else []
    else:
        # Not a platform's own `Grade`, which is on another scale.
        names, sources = ("score",), [TEACHER_SCORE]
        with_scores = {p: find_score_column(p, None, [p.text_column]) for p in others}
        parts = [p.renamed({with_scores[p]: "score"}) if p in others else p for p in parts]
    targets = dict(zip(sources, names, strict=False))
    return [_with_marks_in(p, targets) if p.is_sheet else p for p in parts], names


def _has_own_scores(sheet: Table, named: Sequence[str]) -> bool:
    found = [column for name in named for column in columns_called(sheet, name)]
    if not named:
        found = [column for column in sheet.columns if is_called(column, SCORE_WORDS)]
    return not all(map(is_decision, found))


def _with_marks_in(sheet: Table, targets: dict[str, str]) -> Table:
    """Each mark goes in its target column, over any score that the sheet's input had there."""
    scale = stated_scale(sheet)
    targets = {
        source: next(iter(columns_called(sheet, name)), name)
        for source, name in targets.items()
        if source in sheet.columns
    }
    kept = [column for column in sheet.columns if not is_decision(column)]
    columns = list(dict.fromkeys([*kept, *targets.values()]))
    for source, name in targets.items():
        logger.info(f"{sheet.name}: the marks in {source!r} count as {name!r}; no prediction does.")

    def is_mark(cell: CellValue) -> bool:
        """A 0 that the scale lacks is for work that does not count."""
        lacks_zero = scale and (scale.minimum > 0 or (scale.labels and "0" not in scale.labels))
        return not (is_missing(cell) or (lacks_zero and parse_number(cell) == 0))

    def read_rows() -> Iterator[Row]:
        for number, cells in sheet:
            marks = {name: cells[c] for c, name in targets.items() if is_mark(cells[c])}
            yield Row(number, dict.fromkeys(columns) | {c: cells[c] for c in kept} | marks)

    return dataclasses.replace(sheet, columns=columns, read_rows=read_rows)
