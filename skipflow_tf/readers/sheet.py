"""The sheet that `score` or the page wrote, read again: predictions go, and people's marks stay.

With traits, each score's columns start with its trait, as in `style_teacher_score`.
"""

import collections
import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import check
from skipflow_tf.readers.cells import (
    READING_ADVISORIES,
    CellValue,
    advised,
    cell_text,
    is_blank,
    label_key,
    parse_number,
    quoted,
)
from skipflow_tf.readers.delimited import unguard
from skipflow_tf.readers.gradebook import gradebooks
from skipflow_tf.readers.names import name_words
from skipflow_tf.readers.table import Row, Table, list_rows

TEACHER_SCORE = "teacher_score"  # A person gave it.
ACCEPTED_SCORE = "accepted_score"  # A prediction, as it was when a person accepted it.
FINAL_SCORE = "final_score"
TEACHER_COMMENT = "teacher_comment"
TEACHER_SCALE = "teacher_scale"  # Only one that a person stated.
MARKED_AT, SECOND_LOOK, COPY_OF = "marked_at", "second_look", "copy_of"
HISTORY, CHECK = "sheet_history", "sheet_check"
CUT_MARK = " [cut short]"  # It ends an essay that was too long for a workbook's cell.

_LIKE_A_MARK = ("score", "low", "high", "label", FINAL_SCORE)
_OF_EACH_SCORE = (*_LIKE_A_MARK, "raw_score", "penalty", "rank")
_OF_EACH_ESSAY = (
    *("advisories", "needs_review", "review_priority", "in_training", "scorer", "anchor"),
    *(COPY_OF, MARKED_AT, SECOND_LOOK, CHECK),
)
_DECISION = re.compile(
    rf"(.+_)?({TEACHER_SCORE}|{ACCEPTED_SCORE}|{TEACHER_COMMENT}|{TEACHER_SCALE})|{HISTORY}"
)
_CARRIED = "input_"  # Before the name of an input's column, where the scorer has one of that name.

Cells = dict[str, CellValue]


def is_scored_output(table: Table) -> bool:
    """Whether `score` or the page wrote the table."""
    signs = {"advisories", "needs_review"}, {"file", "text", "raw_score"}, {CHECK}
    return any(sign <= set(table.columns) for sign in signs)


def is_decision(column: str) -> bool:
    return bool(_DECISION.fullmatch(column))


def column_name(trait: str | None, name: str) -> str:
    """`style_low`, or for a single score `low`."""
    return f"{trait}_{name}" if trait else name


def traits_with(name: str, columns: Sequence[str]) -> list[str]:
    """The traits that have a column such as `style_teacher_score`. A single score's is ""."""
    own = (column for column in columns if f"_{column}".endswith(f"_{name}"))
    return [column.removesuffix(name).removesuffix("_") for column in own]


def carried_names(columns: Sequence[str], added: Sequence[str]) -> list[str]:
    """An input column that has the name of an added one gets the prefix `input_`."""
    taken, names = {*columns, *added}, []
    for name in columns:
        if name in added:
            while name in taken:
                name = _CARRIED + name
            taken.add(name)
        names.append(name)
    return names


def guarded_columns(table: Table) -> list[str]:
    """Those in which a mark or a comment might be typed, and would then be lost."""
    starts, kept = _starts(table.columns), _names_before_scoring(table.columns)
    ours = {start + name for start in starts for name in _LIKE_A_MARK} - kept.keys()
    ours |= {HISTORY, *(start + ACCEPTED_SCORE for start in starts)}
    theirs = {column for book in gradebooks(table) for column in (book.grade, book.comment)}
    return [column for column in table.columns if column in ours | theirs]


def brought_back(table: Table) -> Table:
    """A sheet as it was before it was scored, with what people decided. Other tables are kept."""
    if not is_scored_output(table):
        if restyled := [c for c in table.columns if name_words(c) == name_words(CHECK)]:
            raise SkipFlowError(
                f"{table.name}: its headers have been respelt, as {CHECK!r} is {restyled[0]!r}, so "
                "its marks cannot be read. Put the headers back as they were."
            )
        return table
    if has_checks := CHECK in table.columns:
        table = _with_students_found(table)
    _refuse_marks_in_wrong_cells(table)
    names = _names_before_scoring(table.columns)
    is_of_files = "file" in names.values()
    text = next((c for c in reversed(names) if is_of_files and c in ("text", "file_text")), None)

    def read_rows() -> Iterator[Row]:
        for number, written in table:
            cells: Cells = {}
            for column, name in names.items():
                if name not in cells or not is_blank(written[column]):
                    cells[name] = written[column]
            raised = READING_ADVISORIES.keys() & cell_text(written.get("advisories")).split(";")
            if text and raised:  # Only the sheet still knows what happened when its file was read.
                cells[text] = advised(cells[text], *raised)
            if isinstance(comment := cells.get(TEACHER_COMMENT), str):
                cells[TEACHER_COMMENT] = unguard(comment)  # A CSV file may have become a workbook.
            yield Row(number, cells)

    columns = list(dict.fromkeys(names.values()))
    earlier = dataclasses.replace(
        table, columns=columns, read_rows=read_rows, text_column=text, is_sheet=True
    )
    # A stored sheet may hold the columns of each time that it was scored.
    return earlier if has_checks else brought_back(earlier)


def _starts(columns: Sequence[str]) -> list[str]:
    """The start of each score's columns: "" for a single score, or such as "style_"."""
    found = [
        column_name(trait, "")
        for name in ("raw_score", ACCEPTED_SCORE)
        for trait in traits_with(name, columns)
    ]
    carried = {_CARRIED * times + start for start in found for times in range(1, len(found))}
    return [start for start in dict.fromkeys(found) if start not in carried] or [""]


def _names_before_scoring(columns: Sequence[str]) -> dict[str, str]:
    """The columns to keep, each with the name that it had. Of two with one name, the later wins."""
    starts = _starts(columns)
    ours = {*_OF_EACH_ESSAY, *(start + name for start in starts for name in _OF_EACH_SCORE)}
    # The user's own `label` or `final_score` stands before the first of these.
    firsts = {"advisories", CHECK, *(s + name for s in starts for name in ("score", "raw_score"))}
    first = min(place for place, column in enumerate(columns) if column in firsts)
    finals = {start + FINAL_SCORE for start in starts if start + ACCEPTED_SCORE in columns}
    names = {c: c for at, c in enumerate(columns) if c not in (finals if at < first else ours)}
    for added in columns[first:]:
        displaced = [c for c in names if re.fullmatch(f"({_CARRIED})+{re.escape(added)}", c)]
        if is_decision(added):
            names |= dict.fromkeys(displaced, added)
        elif displaced and added not in names:
            names[max(displaced, key=len)] = added
    for column in names:  # As a person heads a new column: `Teacher score`.
        if is_decision(spelt := "_".join(name_words(column))) and not is_decision(column):
            names[column] = spelt
    return names


def _with_students_found(table: Table) -> Table:
    """Each row is still its own student's. A row without a check has no history either."""
    rows, lost = list(table), []
    for row in rows:
        own = cell_text(row.cells[CHECK]).strip()
        if own and (restored := check.student_in(own, row.cells)) is None:
            lost.append(row)
        elif own:
            row.cells.update(restored or {})
    checks = [cell_text(row.cells[CHECK]) for row in rows]
    if lost and check.are_of_others(checks, (row.cells for row in rows)):
        raise SkipFlowError(
            f"{table.name}, {list_rows([row.number for row in lost])}: is not the student whom the "
            "row was written for, so its mark may be another's. If only some columns were sorted, "
            f"undo that. If the change is right, clear the row's {CHECK!r}."
        )
    for _, cells in rows:
        if lost or is_blank(cells[CHECK]):  # The column of students has been deleted, or spoilt.
            cells.update(dict.fromkeys(cells.keys() & {CHECK, HISTORY}))
    return dataclasses.replace(table, read_rows=rows.__iter__)


def _refuse_marks_in_wrong_cells(table: Table) -> None:
    """A mark that was typed over a prediction would be lost, and another used in its place."""
    guarded, starts = guarded_columns(table), _starts(table.columns)
    comparisons = [_comparison(table, start, guarded) for start in starts]

    def is_harmless(column: str, cells: Cells) -> bool:
        """It repeats the teacher's own cell, or accepts the prediction."""
        start = max((each for each in starts if column.startswith(each)), key=len, default="")
        predicted = "label" if start + "label" in guarded else "score"
        mark = TEACHER_SCORE if not is_blank(cells.get(start + TEACHER_SCORE)) else ACCEPTED_SCORE
        sources = {FINAL_SCORE: [mark], ACCEPTED_SCORE: [TEACHER_SCORE, predicted]}
        names = sources.get(column.removeprefix(start), [TEACHER_SCORE])
        return any(check.is_same(cells[column], cells.get(start + name)) for name in names)

    faults = {}
    for row in table:
        if own := cell_text(row.cells.get(CHECK)).strip():
            changed = list(check.changed(own, row.cells, guarded))
        else:
            changed = [column for compare in comparisons for column in compare(row.cells)]
        if columns := [column for column in changed if not is_harmless(column, row.cells)]:
            faults[row.number] = columns[0], row.cells[columns[0]]
    if faults:
        (number, (column, cell)), *others = faults.items()
        more = f" Check {list_rows([number for number, _ in others])} too." if others else ""
        raise SkipFlowError(
            f"{table.name}, row {number}: {column!r} is {quoted(cell)}, which would not count. Put "
            f"your own marks in {TEACHER_SCORE!r} and comments in {TEACHER_COMMENT!r}, and clear "
            f"that cell.{more}"
        )


def _comparison(table: Table, start: str, guarded: list[str]) -> Callable[[Cells], Iterator[str]]:
    """For rows that have no check: it gives the columns that go against the row's others."""
    score, label, final = (start + name for name in ("score", "label", FINAL_SCORE))
    has_interval = {score, start + "low"} <= set(guarded) and start + "raw_score" in table.columns

    def numbers(cells: Cells) -> list[float | None]:
        return [parse_number(cells.get(start + n)) for n in ("score", "raw_score", "low", "high")]

    # Rows may be on different scales, but hardly those that have the same interval.
    scores_within = collections.defaultdict[tuple, set](set)
    labelled: collections.Counter[tuple[float | None, str]] = collections.Counter()
    for _, cells in table:
        point, _, low, high = numbers(cells)
        scores_within[low, high] |= {point, low, high} - {None}
        labelled[point, label_key(cells.get(label))] += not is_blank(cells.get(label))

    def compare(cells: Cells) -> Iterator[str]:
        point, raw, low, high = numbers(cells)
        is_nearest = check.can_be_nearest(point, raw, low, high, scores_within[low, high])
        if has_interval and not is_blank(cells[score]) and not is_nearest:
            yield score
        if label in guarded and score in guarded and not is_blank(cells[label]):
            own = point, label_key(cells[label])
            # A label has one score. A score has one label too, unless the tasks' scales differ.
            rivals = (p for p in labelled if p[1] == own[1] or p[0] == point and labelled[own] == 1)
            if point is None or any(labelled[pair] > labelled[own] for pair in rivals):
                yield label
        if final in guarded and not is_blank(cells[final]):
            sources = (cells.get(name) for name in (start + ACCEPTED_SCORE, label, score))
            if not any(check.is_same(cells[final], cell) for cell in sources):
                yield final

    return compare
