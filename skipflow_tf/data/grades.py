"""Turns the marks that people gave or accepted into a platform's grades."""

import collections
import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from skipflow_tf.data.columns import student_names, submission_of
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import label_key, read_marks
from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.readers import CellValue, Row, Table, cell_text, parse_number
from skipflow_tf.readers.cells import as_written, is_missing, quoted
from skipflow_tf.readers.gradebook import Gradebook, find_gradebook
from skipflow_tf.readers.names import list_columns
from skipflow_tf.readers.sheet import (
    ACCEPTED_SCORE,
    TEACHER_COMMENT,
    TEACHER_SCORE,
)
from skipflow_tf.readers.table import list_rows

TOTAL = "total"  # In place of a trait: the sum of them all.

# What each mark becomes, as {"A": 95, "B": 85} or "A=95,B=85"; or what the best mark becomes.
Grades = Mapping[CellValue, CellValue] | str | float


@dataclasses.dataclass(frozen=True)
class Upload:
    """A file for the platform, and what a person should know before uploading it."""

    platform: str
    conversion: list[tuple[str, str]]  # Each mark of the scale, lowest first, and its grade.
    summary: list[str]  # Sentences.
    count: int  # Of the students who have a grade in it.
    content: bytes  # CSV.


class _Mark(NamedTuple):
    value: float | str
    is_given: bool


def hand_back(
    table: Table,
    scale: ScoreScale | None,
    *,
    trait: str | None = None,
    column: str | None = None,
    grades: Grades | None = None,
) -> Upload:
    """The marks in a sheet that a person gave or accepted, as the platform's own file.

    `scale` is None unless a person stated it. A `Question` asks for any of the arguments, by the
    name of its flag, where a guess could give a wrong grade.
    """
    book, traits = find_gradebook(table, column), _chosen_traits(table, trait)
    if scale is None:
        raise Question(
            f"{book.platform}'s grades depend on what your marks are out of, which scores "
            "do not show. Give your rubric's lowest and highest mark, as in --scale=1:6.",
            "scale",
        )
    conversion = _Conversion.of(book, scale, len(traits), grades)
    rows = list(table)
    marks = _marks(rows, traits, scale, table.name)

    going: dict[str, tuple[Row, str, str]] = {}
    noted = collections.defaultdict(list)
    for row, mark, name in zip(rows, marks, student_names(table), strict=True):
        comment = cell_text(as_written(row.cells.get(TEACHER_COMMENT))).strip()
        if mark is None:
            noted["Left out, with no mark given or accepted"].append(name)
        elif not book.has_student(row):
            noted["Left out, with a mark but no row in the gradebook"].append(name)
        elif book.has_grade(row) and not mark.is_given:
            noted["Left out, since a prediction replaces no grade that is there"].append(name)
        else:
            grade = conversion.grade(mark.value, f"{table.name}, row {row.number}")
            key = cell_text(row.cells[book.key])
            first, earlier, _ = going.setdefault(key, (row, grade, comment))
            if earlier != grade:
                rows_of = list_rows([first.number, row.number])
                raise SkipFlowError(f"{table.name}, {rows_of}: {quoted(key)} has two marks.")
            if book.has_grade(row) and label_key(row.cells[book.grade]) != label_key(grade):
                noted["The mark replaces a grade that is there"].append(name)
            if comment and not book.comment:
                noted["The comment is left out, as the file has no column for it"].append(name)

    summary = [
        f"The file for {book.platform} has grades for {len(going):,} of {len(rows):,} students, in "
        f'the column "{book.grade}".',
        conversion.described(),
        *(f"{cause}: {_some(names)}." for cause, names in noted.items()),
    ]
    if book.platform == "Brightspace":
        summary.append("Brightspace shows imported grades to the students at once.")
    pairs = [(cell_text(mark), conversion.grade(mark)) for mark in conversion.marks]
    return Upload(book.platform, pairs, summary, len(going), book.upload(going.values()))


def _some(names: list[str]) -> str:
    return "; ".join(names[:10]) + (f"; and {len(names) - 10:,} more" if names[10:] else "")


def _chosen_traits(table: Table, chosen: str | None) -> list[str]:
    """The starts of the columns whose marks are added up: [""] for a single score."""
    found = (re.fullmatch(rf"(.+_)?({TEACHER_SCORE}|{ACCEPTED_SCORE})", c) for c in table.columns)
    traits = list(dict.fromkeys(each[1] or "" for each in found if each)) or [""]
    if f"{chosen}_" in traits:
        return [f"{chosen}_"]
    if chosen == TOTAL or not (chosen or traits[1:]):
        return traits
    choices = [*(trait[:-1] for trait in traits if trait), TOTAL]
    raise Question(
        f"{table.name}: the grade could come from {list_columns(choices)}. Choose with "
        "--gradebook_score.",
        "gradebook_score",
        choices,
    )


def _marks(
    rows: list[Row], traits: list[str], scale: ScoreScale, name: str
) -> Iterator[_Mark | None]:
    """A group's members share one file, so a mark that one of them was given is for them all."""
    given = collections.defaultdict(set)
    for row in rows:
        for trait in traits:
            if submission_of(row) and not is_missing(cell := row.cells.get(trait + TEACHER_SCORE)):
                given[submission_of(row), trait].add(cell)

    def own_mark(row: Row, trait: str) -> _Mark | None:
        shared = given[submission_of(row), trait]
        for cell, is_given in (
            (row.cells.get(trait + TEACHER_SCORE), True),
            (next(iter(shared)) if len(shared) == 1 else None, True),
            (row.cells.get(trait + ACCEPTED_SCORE), False),
        ):
            if not is_missing(cell):
                return _Mark(read_marks([cell], [row.number], name, scale)[0].written, is_given)
        return None

    for row in rows:
        own = list(filter(None, (own_mark(row, trait) for trait in traits)))
        if len(own) < len(traits):
            yield None
        elif own[1:]:
            total = round(sum(float(mark.value) for mark in own), 6)
            yield _Mark(total, any(mark.is_given for mark in own))
        else:
            yield own[0]


@dataclasses.dataclass(frozen=True)
class _Conversion:
    """From the teacher's marks to the platform's grades, by a list or else in proportion."""

    book: Gradebook
    marks: Sequence[float | str]  # Lowest first.
    listed: dict[str, str]  # By `label_key`.
    best_grade: float | None

    @classmethod
    def of(
        cls, book: Gradebook, scale: ScoreScale, traits: int, grades: Grades | None
    ) -> "_Conversion":
        if scale.labels and traits > 1:
            raise SkipFlowError("Labels cannot be added up. Name one trait in --gradebook_score.")
        total = ScoreScale(traits * scale.minimum, traits * scale.maximum, scale.step)
        marks: Sequence[float | str] = scale.labels or total.points.tolist()
        names = list(map(cell_text, marks))
        if not isinstance(grades, Mapping) and "=" in cell_text(grades):
            pairs = re.findall(r"([^=,]+)=(.*?)(?:,(?=[^=,]+=)|$)", str(grades))
            grades = {mark.strip(): grade.strip() for mark, grade in pairs}
        if isinstance(grades, Mapping):
            listed = {label_key(mark): _checked(book, grade) for mark, grade in grades.items()}
        elif scale.labels or book.labels:
            listed = {label_key(label): label for label in book.labels}
        elif scale.minimum >= 0 and (grades is not None or book.maximum):
            best = book.maximum if grades is None else parse_number(_checked(book, grades))
            return cls(book, marks, {}, best)
        else:
            listed = {}
        if missing := [name for name in names if label_key(name) not in listed]:
            raise _question(book, scale, names, missing, bool(listed))
        return cls(book, marks, listed, None)

    def grade(self, mark: float | str, where: str = "") -> str:
        if self.best_grade is not None:
            return self.book.number(float(mark) / float(self.marks[-1]) * self.best_grade)
        if label_key(mark) in self.listed:
            return self.listed[label_key(mark)]
        if mark == 0 and not self.book.labels:
            return "0"
        cause = f"{where}: no grade is known for the mark {quoted(mark)}. Add it to --grades."
        raise Question(cause, "grades", list(map(cell_text, [mark, *self.marks])))

    def described(self) -> str:
        shown = self.marks
        if self.best_grade is not None and len(shown) > 7:
            shown = [shown[0], shown[len(shown) // 2], shown[-1]]
        pairs = ", ".join(f"{cell_text(mark)} becomes {self.grade(mark)}" for mark in shown)
        if self.best_grade is None:
            return f"The mark {pairs}."
        most, best = cell_text(self.marks[-1]), cell_text(self.best_grade)
        return f"A mark out of {most} becomes the same share of {best}: {pairs}."


def _question(
    book: Gradebook, scale: ScoreScale, names: list[str], missing: list[str], has_list: bool
) -> Question:
    if not (has_list or scale.labels or scale.minimum < 0):
        cause = f"The download does not say what {book.grade!r} is out of."
        return Question(f"{cause} Give that, as in --grades=100.", "grades")
    example = ",".join(
        map("=".join, zip(names[-2:], book.labels[-2:] or ("85", "95"), strict=True))
    )
    taken = f" It takes {_taken(book)}." if book.labels or book.maximum else ""
    return Question(
        f"Which grade in {book.platform} is each of the marks {list_columns(missing)}?{taken} "
        f'Give --grades for every mark, as in "{example}".',
        "grades",
        names,
    )


def _taken(book: Gradebook) -> str:
    return list_columns(book.labels) or f"numbers from 0 to {book.most or 'its maximum'}"


def _checked(book: Gradebook, grade: CellValue) -> str:
    """As the importer takes it. Moodle would skip any other grade, and say nothing."""
    for label in book.labels:
        if label_key(label) == label_key(grade):
            return label
    number = parse_number(grade)
    if book.labels or number is None or not 0 <= number <= (book.maximum or 1e9):
        raise SkipFlowError(f"{quoted(grade)} is no grade: {book.grade!r} takes {_taken(book)}.")
    return book.number(number)
