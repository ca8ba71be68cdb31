"""The sheet that `score` or the page wrote, read again: predictions go, and people's marks stay.

With traits, each score's columns start with its trait, as in `style_teacher_score`.
"""

import collections
import dataclasses
import math
import re
from collections.abc import Iterator

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.cells import (
    READING_ADVISORIES,
    CellValue,
    advised,
    cell_text,
    is_blank,
    parse_number,
)
from skipflow_tf.readers.names import is_id_name, name_words
from skipflow_tf.readers.submissions import letters
from skipflow_tf.readers.table import INPUT_COLUMN, Notices, Row, Table, list_rows

TEACHER_SCORE = "teacher_score"  # A person gave it.
ACCEPTED_SCORE = "accepted_score"  # A prediction, as it was when a person accepted it.
FINAL_SCORE = "final_score"  # The first there is of those two and `score`.
TEACHER_COMMENT = "teacher_comment"
TEACHER_SCALE = "teacher_scale"  # Only one that a person stated.
COPY_OF = "copy_of"

_OF_EACH_SCORE = ("score", "raw_score", "low", "high", "label", "penalty", "rank", FINAL_SCORE)
_OF_EACH_ESSAY = ("advisories", "needs_review", "review_priority", "in_training", "anchor", COPY_OF)
_DECISION = re.compile(
    rf"(.+_)?({TEACHER_SCORE}|{ACCEPTED_SCORE}|{TEACHER_COMMENT}|{TEACHER_SCALE})"
)
_CARRIED = "input_"  # Before the name of an input's column, where the scorer has one of that name.
_ROUNDING = 0.002  # Of a raw score that was saved with three decimals.


def is_scored_output(table: Table) -> bool:
    """Whether `score` or the page wrote the table."""
    columns = set(table.columns)
    return {"advisories", "needs_review"} <= columns or {"file", "text", "raw_score"} <= columns


def is_decision(column: str) -> bool:
    return bool(_DECISION.fullmatch(column))


def is_added(column: str) -> bool:
    """Whether the readers or the scorer may have put this column after those of a download."""
    ours = ("id", "file", "text", "file_text", INPUT_COLUMN, *_OF_EACH_SCORE)
    return column in ours or column.endswith("_score") or is_decision(column)


def brought_back(table: Table) -> Table:
    """A sheet as it was before it was scored, with what people decided. Other tables are kept."""
    if not is_scored_output(table):
        return table
    traits = traits_of(table.columns)
    for trait in traits:
        _refuse_marks_in_predictions(table, trait)
    names = _names_before_scoring(table.columns, traits)
    is_of_files = "file" in names.values()
    text = next((c for c in reversed(names) if is_of_files and c in ("text", "file_text")), None)

    def read_rows() -> Iterator[Row]:
        for number, written in table:
            cells: dict[str, CellValue] = {}
            for column, name in names.items():
                if name not in cells or not is_blank(written[column]):
                    cells[name] = written[column]
            raised = READING_ADVISORIES.keys() & cell_text(written.get("advisories")).split(";")
            if text and raised:  # Only the sheet still knows what happened when its file was read.
                cells[text] = advised(cells[text], *raised)
            yield Row(number, cells)

    columns = list(dict.fromkeys(names.values()))
    earlier = dataclasses.replace(
        table, columns=columns, read_rows=read_rows, text_column=text, is_sheet=True
    )
    # A stored sheet may hold the columns of each time that it was scored.
    return brought_back(earlier)


def with_late_essay(row: Row, column: str, read: dict[str, CellValue], notices: Notices) -> Row:
    """The sheet's row with the submission that was `read` for it. An old essay's marks go."""
    old, new = (letters(cell_text(text)) for text in (row.cells[column], read.get("text")))
    if not read or (old and new in ("", old)):
        return row
    cells = row.cells | {column: read["text"], "file": read["file"]}
    cells |= {key: read.get(key) for key in ("id", "student") if cells.get(key, "") is None}
    decided = [c for c in cells if is_decision(c) and c != TEACHER_SCALE and not is_blank(cells[c])]
    if decided and new:
        notices.warn(row.number, "has a new essay, so its mark and comment are cleared.")
        cells |= dict.fromkeys(decided)
    return Row(row.number, cells)


def with_decisions_of(sheet: Table, fresh: Table) -> Table:
    """`fresh` lists the sheet's essays anew. Each gets back the columns that only the sheet has."""
    text = str(fresh.text_column)
    sheet = sheet.renamed({str(sheet.text_column): text})
    carried = [c for c in sheet.columns if c not in (*fresh.columns, "id", "student")]
    columns = [*fresh.columns, *carried]
    # A group shares a file, and a student who handed in nothing has none, so an id comes first.
    shared = [c for c in fresh.columns if c in sheet.columns and c not in ("id", "file", text)]
    ids = [c for c in shared if _tells_apart(sheet, c) and _tells_apart(fresh, c)]
    keys, earlier = [*sorted(ids, key=is_id_name, reverse=True)[:1], "file"], list(sheet)
    index = {(c, cell_text(row.cells[c])): row for row in earlier for c in keys if row.cells[c]}

    rows, used, notices = [], set(), Notices(sheet.name)
    for number, cells in fresh:
        found = (index.get((column, cell_text(cells.get(column)))) for column in keys)
        if old := next(filter(None, found), None):
            used.add(old.number)
            as_it_was = Row(old.number, cells | {c: old.cells[c] for c in (*carried, text)})
            read = {"text": cells[text], "file": cells.get("file")}
            cells = with_late_essay(as_it_was, text, read, notices).cells
        rows.append(Row(number, {column: cells.get(column) for column in columns}))
    for number, cells in earlier:  # Those with a file are among the fresh ones, listed or not.
        if number not in used and is_blank(cells["file"]):
            rows.append(Row(rows[-1].number + 1, {column: cells.get(column) for column in columns}))
    return dataclasses.replace(fresh, columns=columns, read_rows=rows.__iter__, is_sheet=True)


def _tells_apart(table: Table, column: str) -> bool:
    filled = [cell_text(cells[column]) for _, cells in table if not is_blank(cells[column])]
    return 0 < len(filled) == len(set(filled))


def traits_of(columns: list[str]) -> list[str]:
    """The start of each score's columns: "" for a single score, or such as "style_"."""
    found = [column.removesuffix("raw_score") for column in columns if column.endswith("raw_score")]
    carried = {_CARRIED * times + trait for trait in found for times in range(1, len(found))}
    return [trait for trait in found if trait not in carried] or [""]


def _names_before_scoring(columns: list[str], traits: list[str]) -> dict[str, str]:
    """The columns to keep, each with the name that it had. Of two with one name, the later wins."""
    ours = {*_OF_EACH_ESSAY, *(trait + name for trait in traits for name in _OF_EACH_SCORE)}
    # The user's own `label` or `final_score` stands before the first of these.
    firsts = {"advisories", *(trait + name for trait in traits for name in ("score", "raw_score"))}
    start = min(place for place, column in enumerate(columns) if column in firsts)
    names = {c: c for place, c in enumerate(columns) if place < start or c not in ours}
    for added in columns[start:]:
        displaced = [c for c in names if re.fullmatch(f"({_CARRIED})+{re.escape(added)}", c)]
        if is_decision(added):
            names |= dict.fromkeys(displaced, added)
        elif displaced and added not in names:
            names[max(displaced, key=len)] = added
    for column in names:  # As a person heads a new column: `Teacher score`.
        if is_decision(spelt := "_".join(name_words(column))) and not is_decision(column):
            names[column] = spelt
    return names


def _refuse_marks_in_predictions(table: Table, trait: str) -> None:
    """A mark that was typed over a prediction would be lost, and the prediction used instead."""

    def numbers(cells: dict[str, CellValue]) -> list[float | None]:
        return [
            parse_number(cells.get(trait + name)) for name in ("score", "raw_score", "low", "high")
        ]

    # Rows may be on different scales, but hardly those that have the same interval.
    scores_within = collections.defaultdict(set)
    for _, cells in table:
        score, _, low, high = numbers(cells)
        scores_within[low, high].add(score)
    place = {column: number for number, column in enumerate(table.columns)}
    has_final = place.get(trait + FINAL_SCORE, -1) > place.get(trait + "score", len(place))

    def changed(cells: dict[str, CellValue]) -> str | None:
        score, raw, low, high = numbers(cells)
        points = {low, high, *scores_within[low, high]}
        has_interval = trait + "low" in cells and trait + "raw_score" in cells
        if score is not None and has_interval and not _is_nearest(score, raw, low, high, points):
            return "score"
        if has_final and not is_blank(final := cells[trait + FINAL_SCORE]):
            sources = (cells.get(trait + name) for name in (ACCEPTED_SCORE, "label", "score"))
            if not any(_is_same(final, cell) for cell in sources):
                return FINAL_SCORE
        return None

    unmarked = (row for row in table if is_blank(row.cells.get(trait + TEACHER_SCORE)))
    if rows := {number: column for number, cells in unmarked if (column := changed(cells))}:
        raise SkipFlowError(
            f"{table.name}, {list_rows(list(rows))}: {trait + next(iter(rows.values()))!r} is not "
            f"what the scorer gave. Put your own marks in a column {trait + TEACHER_SCORE!r}, or "
            "clear the changed cells."
        )


def _is_nearest(
    score: float,
    raw: float | None,
    low: float | None,
    high: float | None,
    points: set[float | None],
) -> bool:
    """Whether the score can be the point of its scale that is nearest to the raw score."""
    if raw is None or low is None or high is None:
        return False
    gap = abs(score - min(max(raw, low), high)) - _ROUNDING
    steps = (score - low, high - score)  # Each is a whole number of the scale's steps.
    if all(step % 1 == 0 for step in steps) and gap > math.gcd(*map(round, steps)) / 2:
        return False
    return all(gap <= abs(point - raw) for point in points if point is not None)


def _is_same(first: CellValue, second: CellValue) -> bool:
    one, other = parse_number(first), parse_number(second)
    if one is None or other is None:
        return cell_text(first) == cell_text(second)
    return abs(one - other) <= _ROUNDING
