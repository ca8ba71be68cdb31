"""Opens a class's sheet beside other inputs: to score it again, or to learn from its marks."""

import collections
import dataclasses
import logging
import re
from collections.abc import Iterator, Sequence

from skipflow_tf.data.columns import find_score_column, find_text_column, student_names
from skipflow_tf.data.copies import fingerprint
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import label_key, parse_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import CellValue, Row, Source, Table, cell_text, is_blank, parse_number
from skipflow_tf.readers.cells import is_missing, quoted
from skipflow_tf.readers.names import SCORE_WORDS, columns_called, is_called
from skipflow_tf.readers.opening import Sheets, as_one_table, open_parts
from skipflow_tf.readers.sheet import (
    TEACHER_SCALE,
    TEACHER_SCORE,
    is_decision,
)
from skipflow_tf.readers.table import quietly

logger = logging.getLogger(__name__)


def open_class(
    inputs: Source | Sequence[Source],
    encoding: str | None = None,
    file_column: str | None = None,
    text_column: str | None = None,
) -> Table:
    """As `open_table`, for essays to be scored, some of them perhaps in an earlier sheet."""
    parts = open_parts(inputs, encoding, file_column, Sheets.UPDATED)
    sheet, *others = with_one_text_column(parts, text_column)
    if sheet.is_sheet and others:
        for place, other in enumerate(others):
            sheet, others[place] = _without_repeats(sheet, other)
        others = [other for other in others if other.head(1)]
    return as_one_table([sheet, *others])


def _without_repeats(sheet: Table, later: Table) -> tuple[Table, Table]:
    """A later row with the student and essay of a sheet's row is that row. Its marks are kept."""
    rows, text = list(sheet), str(sheet.text_column)
    places: dict[tuple[str, str], list[int]] = collections.defaultdict(list)
    for place, key in enumerate(known := list(_students_and_essays(sheet))):
        places[key].append(place)
    students = collections.Counter(name for name, _ in known)
    columns = [*sheet.columns, *(c for c in later.columns if c not in sheet.columns)]
    new = []
    for row, (name, essay) in zip(later, _students_and_essays(later), strict=True):
        waiting = places[name, essay]
        if not waiting and name and students[name] == 1:
            waiting = places[name, ""]
        if not waiting:
            new.append(row)
            continue
        number, cells = rows[place := waiting.pop(0)]
        given = {column: cell for column, cell in row.cells.items() if not is_blank(cell)}
        if essay and is_blank(cells[text]):  # A 0 for no submission is not the late essay's mark.
            cells = {column: cell for column, cell in cells.items() if not is_decision(column)}
        for column in filter(is_decision, given):
            if not is_blank(old := cells.get(column)) and label_key(old) != label_key(
                given[column]
            ):
                raise SkipFlowError(
                    f"{sheet.name}, row {number}: {column!r} is {quoted(old)}, but {later.name} "
                    f"has {quoted(given[column])}. Keep one of them."
                )
        rows[place] = Row(number, cells | given)
    rows = [Row(number, {c: cells.get(c) for c in columns}) for number, cells in rows]
    return (
        dataclasses.replace(sheet, columns=columns, read_rows=rows.__iter__),
        dataclasses.replace(later, read_rows=new.__iter__),
    )


def _students_and_essays(table: Table) -> Iterator[tuple[str, str]]:
    """Each is "" where a row has none."""
    for row, name in zip(table, student_names(table), strict=True):
        essay = cell_text(row.cells[str(table.text_column)])
        name = re.sub(r"^Row \d+$| \(.*\)$", "", name)  # What tells namesakes apart may change.
        yield name, "" if is_blank(essay) else fingerprint(essay)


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
    stated = {cell_text(row.cells[TEACHER_SCALE]).strip() for row in table} - {""}
    return parse_scale(stated.pop()) if len(stated) == 1 else None


def for_training(parts: list[Table], named: Sequence[str]) -> tuple[list[Table], tuple[str, ...]]:
    """The inputs with people's scores under common names, and those names if they are known."""
    sheets, others = [p for p in parts if p.is_sheet], [p for p in parts if not p.is_sheet]
    marked = {
        column: None
        for sheet in sheets
        for column in sheet.columns
        if f"_{column}".endswith(f"_{TEACHER_SCORE}")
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
