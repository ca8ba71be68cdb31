"""From the teacher's marks to a platform's grades, by a list or else in proportion."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.marking.markbook import Value
from skipflow_tf.readers import CellValue, cell_text, parse_number
from skipflow_tf.readers.cells import label_key, quoted
from skipflow_tf.readers.gradebook import Gradebook
from skipflow_tf.readers.names import list_columns

MOST_LISTED = 13  # On a finer scale, the grades of a few marks set those of the marks between them.

# What each mark becomes, as {"A": 95, "B": 85} or "A=95,B=85"; or what the best mark becomes.
Grades = Mapping[CellValue, CellValue] | str | float


def as_text(grades: Grades) -> dict[str, str] | str:
    if not isinstance(grades, Mapping) and "=" in cell_text(grades):
        grades = dict(re.findall(r"([^=,]+)=(.*?)(?:,(?=[^=,]+=)|$)", str(grades)))
    if isinstance(grades, Mapping):
        return {cell_text(mark).strip(): cell_text(own).strip() for mark, own in grades.items()}
    return cell_text(grades)


@dataclasses.dataclass(frozen=True)
class Conversion:
    book: Gradebook
    marks: Sequence[Value]  # Lowest first.
    listed: dict[str, str]  # By `label_key`.
    best_grade: float | None = None

    @classmethod
    def of(
        cls, book: Gradebook, scale: ScoreScale, traits: int, grades: dict[str, str] | str | None
    ) -> "Conversion":
        if scale.labels and traits > 1:
            raise SkipFlowError("Labels cannot be added up. Name one trait in --gradebook_score.")
        total = ScoreScale(traits * scale.minimum, traits * scale.maximum, scale.step)
        marks: Sequence[Value] = scale.labels or total.points.tolist()
        listed = {}
        if isinstance(grades, dict):
            listed = {label_key(mark): _checked(book, grade) for mark, grade in grades.items()}
        elif scale.labels or book.labels:
            listed = {label_key(label): label for label in book.labels}
            shared = [key for key in map(label_key, marks) if key in listed]
            if shared != [key for key in listed if key in shared]:  # Its 1 is the best, say.
                listed = {}
        elif scale.minimum >= 0 and (grades is not None or book.maximum):
            best = book.maximum if grades is None else parse_number(_checked(book, grades))
            return cls(book, marks, {}, best)
        conversion = cls(book, marks, listed)
        needed = marks[:: len(marks) - 1] if grades and conversion._is_fine else conversion.shown
        if missing := [mark for mark in needed if label_key(mark) not in listed]:
            raise conversion._question(scale, list(map(cell_text, missing)))
        return conversion

    @property
    def _is_fine(self) -> bool:
        return len(self.marks) > MOST_LISTED and not isinstance(self.marks[0], str)

    @property
    def shown(self) -> Sequence[Value]:
        """The marks by which a person can see or set the whole conversion."""
        if not self._is_fine:
            return self.marks
        listed = [mark for mark in self.marks if label_key(mark) in self.listed]
        fifths = np.linspace(0, len(self.marks) - 1, 6).round().astype(int)
        return listed if listed[1:] else [self.marks[place] for place in fifths]

    def grade(self, mark: Value, where: str = "") -> str:
        if self.best_grade is not None:
            return self.book.number(float(mark) / float(self.marks[-1]) * self.best_grade)
        if label_key(mark) in self.listed:
            return self.listed[label_key(mark)]
        if self._is_fine and float(mark) >= float(self.marks[0]):
            points = list(map(float, self.shown))
            grades = [self.listed[label_key(point)] for point in points]
            if self.book.labels:  # Each holds from its mark upwards.
                return grades[np.searchsorted(points, float(mark), "right") - 1]
            numbers = [parse_number(grade) or 0 for grade in grades]
            return self.book.number(np.interp(float(mark), points, numbers))
        if mark == 0 and not self.book.labels:
            return "0"
        cause = f"{where}: no grade is known for the mark {quoted(mark)}. Add it to --grades."
        raise Question(cause, "grades", list(map(cell_text, [mark, *self.shown])))

    def described(self) -> str:
        pairs = ", ".join(f"{cell_text(mark)} becomes {self.grade(mark)}" for mark in self.shown)
        if self.best_grade is None:
            return f"The mark {pairs}."
        most, best = cell_text(self.marks[-1]), cell_text(self.best_grade)
        return f"A mark out of {most} becomes the same share of {best}: {pairs}."

    def _question(self, scale: ScoreScale, missing: list[str]) -> Question:
        book, names = self.book, list(map(cell_text, self.shown))
        if not (self.listed or scale.labels or book.labels or scale.minimum < 0):
            cause = f"The download does not say what {book.grade!r} is out of."
            return Question(f"{cause} Give that, as in --grades=100.", "grades")
        pairs = zip(names[-2:], book.labels[-2:] or ("85", "95"), strict=True)
        example = ",".join(map("=".join, pairs))
        taken = f" It takes {_taken(book)}." if book.labels or book.maximum else ""
        return Question(
            f"Which grade in {book.platform} is each of the marks {list_columns(missing)}?{taken} "
            f'Give --grades for each, as in "{example}".',
            "grades",
            names,
        )


def _taken(book: Gradebook) -> str:
    if book.labels:
        return f"{list_columns(book.labels)}, from the worst to the best"
    return f"numbers from 0 to {book.most or 'its maximum'}"


def _checked(book: Gradebook, grade: str) -> str:
    """As the importer takes it. Moodle would skip any other grade, and say nothing."""
    for label in book.labels:
        if label_key(label) == label_key(grade):
            return label
    number = parse_number(grade)
    if book.labels or number is None or not 0 <= number <= (book.maximum or 1e9):
        raise SkipFlowError(f"{quoted(grade)} is no grade: {book.grade!r} takes {_taken(book)}.")
    return book.number(number)
