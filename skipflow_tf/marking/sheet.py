"""A markbook as a spreadsheet, and back.

People type in `teacher_score` and `teacher_comment`. Each row's `sheet_history` holds its entry as
it was written, so what they have changed since is known, and `sheet_check` guards the other cells.
"""

import dataclasses
import datetime
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import pydantic

from skipflow_tf.data.columns import require_column
from skipflow_tf.data.marks import stated_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.marking.markbook import (
    Choices,
    Decision,
    Entry,
    Kind,
    Markbook,
    Value,
    is_same_mark,
)
from skipflow_tf.marking.predictions import Predictions
from skipflow_tf.marking.second_look import second_looks
from skipflow_tf.marking.students import Columns, Student, identity_columns, students_in
from skipflow_tf.readers import CellValue, Row, Table, cell_text, is_blank, parse_number
from skipflow_tf.readers.cells import as_written, is_date, is_missing, plain_cell, quoted
from skipflow_tf.readers.check import check_of, digest
from skipflow_tf.readers.gradebook import gradebooks
from skipflow_tf.readers.names import columns_called
from skipflow_tf.readers.sheet import (
    ACCEPTED_SCORE,
    CHECK,
    FINAL_SCORE,
    HISTORY,
    MARKED_AT,
    SECOND_LOOK,
    TEACHER_COMMENT,
    TEACHER_SCALE,
    TEACHER_SCORE,
    carried_names,
    column_name,
    guarded_columns,
    is_decision,
    traits_with,
)
from skipflow_tf.readers.submissions import letters

_COLUMN_OF: dict[Kind, str] = {"given": TEACHER_SCORE, "accepted": ACCEPTED_SCORE}
# Marks, for a column of the teacher's own to pass for their source.
_FEWEST_ALIKE, _MOST_UNLIKE = 5, 2


@dataclasses.dataclass
class _History(Entry):
    """It stands on every row, so that it outlasts sorting and filtering."""

    key: str = ""
    stamp: str = ""
    choices: Choices = Choices()
    names: str | None = None  # The column of names, if a person chose it.


_HISTORIES = pydantic.TypeAdapter(_History)


def marked_columns(predictions: Predictions) -> dict[str, list[CellValue]]:
    """What follows the students' own columns: the scorer's, and then what people have decided."""
    book, looks = predictions.book, second_looks(predictions)
    added = {str(name): own.tolist() for name, own in predictions.scores.items()}
    added |= decided_columns(book)
    added[SECOND_LOOK] = [place in looks for place in range(len(book.students))]
    added[HISTORY] = [_history(book, student) for student in book.students]
    added[CHECK] = [None] * len(book.students)
    added = {name: list(map(_tidy, own)) for name, own in added.items()}

    sheet = as_sheet(book, added)
    guarded, (names, ids) = guarded_columns(sheet), identity_columns(book.table, book.columns)
    for place, (student, row) in enumerate(zip(book.students, sheet, strict=True)):
        naming = (student.row.cells[c] for c in (*ids, *(own[-1] for own in names if own)))
        who = next((cell for cell in naming if not is_blank(cell)), None)
        added[CHECK][place] = check_of(who, row.cells, guarded)
    return added


def as_sheet(book: Markbook, added: Mapping[str, Sequence[CellValue]]) -> Table:
    columns, rows = [*carried_names(book.table.columns, list(added)), *added], []
    for student, *cells in zip(book.students, *added.values(), strict=True):
        own = [*map(student.row.cells.get, book.table.columns), *cells]
        rows.append(Row(student.row.number, dict(zip(columns, own, strict=True))))
    return Table(book.table.name, columns, rows.__iter__)


def decided_columns(book: Markbook) -> dict[str, list[Any]]:
    entries, columns = list(map(book.entry, book.students)), {}
    for trait in book.traits:
        for kind, name in _COLUMN_OF.items():
            columns[column_name(trait, name)] = [
                mark.value
                if (mark := book.mark(student, trait, kind))
                else entry.value(kind, trait)
                for student, entry in zip(book.students, entries, strict=True)
            ]
        finals = book.finals(trait)
        columns[column_name(trait, FINAL_SCORE)] = [final and final.value for final in finals]
    return columns | {
        TEACHER_COMMENT: [entry.value("comment") for entry in entries],
        TEACHER_SCALE: [str(book.scale or "")] * len(entries),
        MARKED_AT: list(map(_marked_at, entries)),
    }


def from_sheet(table: Table, columns: Columns) -> Markbook:
    """From any table of essays. A sheet must have been through `brought_back`."""
    saved = list(table)
    histories = [_history_in(row, table.name) for row in saved]
    first = next(filter(None, histories), _History())
    columns = dataclasses.replace(columns, name=columns.name or first.names)
    own = [column for column in table.columns if not is_decision(column)]
    rows = [Row(number, {column: cells[column] for column in own}) for number, cells in saved]
    bare = dataclasses.replace(table, columns=own, read_rows=rows.__iter__)

    students, entries = _as_they_were(list(students_in(bare, columns)), histories, table, columns)
    sources = _sources_of_marks(table, saved, columns.marks, first)
    found = (traits_with(name, table.columns) for name in (TEACHER_SCORE, ACCEPTED_SCORE))
    traits = list(dict.fromkeys([*(t for own in found for t in own), *sources])) or [""]
    book = Markbook(students, bare, columns, entries, stated_scale(table), traits, first.choices)
    typed_in = [c for c in table.columns if is_decision(c) or c in sources.values()]
    origin = digest(sorted(repr([cell_text(row.cells[c]) for c in typed_in]) for row in saved))
    for student, row in zip(students, saved, strict=True):
        _take_comment(book, student, row, origin)
        for trait in traits:
            _take_marks(book, student, row, trait, sources.get(trait), origin)
    return book


def _as_they_were(
    students: list[Student], histories: list[_History | None], table: Table, columns: Columns
) -> tuple[list[Student], dict[str, Entry]]:
    """Each with the key and the entry that their row was written with."""
    entries, keys = {}, set()
    may_lack_zeros = table.is_sheet and not any(s.id.startswith("0") for s in students)
    for place, (student, history) in enumerate(zip(students, histories, strict=True)):
        key, stamp = student.key, student.stamp
        if history and history.key not in keys:  # A row that was copied is another student's.
            key, stamp = history.key, stamp if columns.text else history.stamp
            entry = Entry(**{f.name: getattr(history, f.name) for f in dataclasses.fields(Entry)})
            entry.earlier_essays += (history.stamp,) * (history.stamp not in ("", stamp))
        else:
            key = digest(key, place) if key in keys else key
            is_in_file = f"_{student.id}_" in cell_text(student.row.cells.get("file"))
            is_number = parse_number(student.id) is not None
            entry = Entry(may_lack_zeros=may_lack_zeros and is_number and not is_in_file)
        keys.add(key)
        students[place] = dataclasses.replace(student, key=key, stamp=stamp)
        entries[students[place].work] = entry
    return students, entries


def _take_comment(book: Markbook, student: Student, row: Row, origin: str) -> None:
    entry, text = book.entry(student), cell_text(as_written(row.cells.get(TEACHER_COMMENT))).strip()
    stamped = entry.decision("comment")
    if stamped and _is_as_written(text, cell_text(stamped.value)):
        has_words = _stamp(stamped.value) != stamped.value
        entry.put(dataclasses.replace(stamped, value=text) if has_words else stamped)
    elif TEACHER_COMMENT in row.cells:
        book.decide(student, Decision("comment", value=text or None), origin)
    elif stamped:
        entry.decisions.remove(stamped)


def _take_marks(
    book: Markbook, student: Student, row: Row, trait: str, source: str | None, origin: str
) -> None:
    """`source` is the teacher's own column for them. Whichever cell was changed counts."""
    entry = book.entry(student)
    before = entry.value("given", trait)
    for kind, name in _COLUMN_OF.items():
        typed = _typed(row.cells.get(column := column_name(trait, name)))
        if column in row.cells and not is_same_mark(typed, entry.value(kind, trait)):
            book.decide(student, Decision(kind, trait, typed), origin)
    if not source:
        return
    own, given = _typed(row.cells[source]), entry.value("given", trait)
    if not is_same_mark(own, entry.own_marks.get(source)) and not is_same_mark(own, given):
        if given is not None and not (source in entry.own_marks and is_same_mark(given, before)):
            raise SkipFlowError(
                f"{student.place}: {source!r} is {quoted(own)}, but "
                f"{column_name(trait, TEACHER_SCORE)!r} is {quoted(given)}. Make them agree."
            )
        book.decide(student, Decision("given", trait, own), origin)
    entry.own_marks[source] = cell_text(own)


def _sources_of_marks(
    table: Table, rows: list[Row], named: str | None, history: _History
) -> dict[str, str]:
    """Each trait's column of marks, where the teacher keeps them in columns of their own."""
    traits = traits_with(TEACHER_SCORE, table.columns)
    if named:
        names = [named] if named in table.columns else list(map(str.strip, named.split(",")))
        if table.is_sheet or any(columns_called(table, name) for name in names):
            columns = [require_column(table, name, "anchor_column") for name in names]
        else:
            columns = []  # Late essays, which nobody has marked.
    elif history.key:
        columns = [column for column in history.own_marks if column in table.columns]
    else:
        return _columns_like_marks(table, rows, traits) if table.is_sheet else {}
    columns = [column for column in columns if not is_decision(column)]
    return {c if columns[1:] or c in traits else "": c for c in columns}


def _columns_like_marks(table: Table, rows: list[Row], traits: list[str]) -> dict[str, str]:
    """A sheet without a history does not say where its marks came from, but it shows."""
    platforms, found = {book.grade for book in gradebooks(table)}, dict[str, str]()
    own = [c for c in table.columns if not is_decision(c) and c not in platforms]
    for trait, column in itertools.product(traits, own):
        marks = column_name(trait, TEACHER_SCORE)
        filled = [cells for _, cells in rows if not is_missing(cells[column])]
        alike = sum(is_same_mark(cells[marks], cells[column]) for cells in filled)
        if trait in ("", column) and alike >= max(_FEWEST_ALIKE, len(filled) - _MOST_UNLIKE):
            found.setdefault(trait, column)
    return found


def _typed(cell: CellValue) -> Value | None:
    if is_missing(cell):
        return None
    return cell if isinstance(cell, float) else cell_text(as_written(cell)).strip()


def _history(book: Markbook, student: Student) -> str:
    entry = book.entry(student)
    decisions = [
        dataclasses.replace(d, value=_stamp(d.value)) if d.kind == "comment" else d
        for d in entry.decisions
    ]
    history = _History(**vars(entry), key=student.key, stamp=student.stamp, choices=book.choices)
    history = dataclasses.replace(history, decisions=decisions, aliases=(), names=book.columns.name)
    return _HISTORIES.dump_json(history, exclude_defaults=True).decode()


def _history_in(row: Row, name: str) -> _History | None:
    if is_blank(cell := row.cells.get(HISTORY)):
        return None
    try:
        return _HISTORIES.validate_json(cell_text(as_written(cell)))
    except pydantic.ValidationError as error:
        cause = f"{HISTORY!r} is damaged. Clear that cell."
        raise SkipFlowError(f"{name}, row {row.number}: {cause}") from error


def _stamp(comment: Value | None) -> Value | None:
    """Words that were deleted must not live on in the history. Numbers stay, to be restored."""
    has_words = comment is not None and any(map(str.isalpha, str(comment)))
    return digest(letters(str(comment))) if has_words else comment


def _is_as_written(text: str, stamp: str) -> bool:
    """Or as a spreadsheet has remade it: 3.5 of 3.50, or a date of 4/5."""
    if any(map(str.isalpha, stamp)) or not stamp:
        return _stamp(text) == stamp
    is_number = parse_number(text) is not None
    return text == stamp or is_date(text) or is_number and is_same_mark(text, stamp)


def _marked_at(entry: Entry) -> str | None:
    times = [d.time for d in entry.decisions if d.kind != "comment" and d.value is not None]
    if not any(times):
        return None
    return datetime.datetime.fromtimestamp(max(times) // 1000, datetime.UTC).strftime("%FT%TZ")


def _tidy(value: object) -> CellValue:
    cell = plain_cell(value)
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
