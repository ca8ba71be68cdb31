"""A learning platform's gradebook: recognises its download, and writes the file that it imports.

The download may have other columns after its own, as in a sheet that `score` made from it.
"""

import csv
import dataclasses
import io
import re
from collections.abc import Iterable, Sequence

from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.readers.cells import as_written, cell_text, is_blank, parse_number
from skipflow_tf.readers.delimited import guard
from skipflow_tf.readers.grid import POINTS_COLUMN
from skipflow_tf.readers.names import column_key, list_columns, require_column
from skipflow_tf.readers.sheet import is_added
from skipflow_tf.readers.table import Row, Table

# The header of an assignment's marks, on each platform whose download may hold several.
CANVAS_ASSIGNMENT = re.compile(r".+ (?P<id>\(\d+\))")
BLACKBOARD_ASSIGNMENT = re.compile(r".+ \[Total Pts: (?!up to)(?P<points>.*)\] ?\|\d+")
BRIGHTSPACE_ASSIGNMENT = re.compile(r".+ Points Grade(?P<about> <.*>)?")

_PARTICIPANT = re.compile(r"\D+\d+")
_LAST_MODIFIED = re.compile(r"(?P<stem>.+?) ?[(（](?P<what>.+)[)）]")
_BLACKBOARD_NOTES = ("Grading Notes", "Notes Format", "Feedback to Learner", "Feedback Format")
_BRIGHTSPACE_END = "End-of-Line Indicator"


@dataclasses.dataclass(frozen=True)
class Gradebook:
    """One assignment's part of a download."""

    platform: str
    columns: list[str]  # Those of the upload.
    key: str  # The column by which the importer knows a student.
    witness: str  # A column that is blank only in a row that the download did not have.
    grade: str
    most: str = ""  # The maximum as the download writes it, which also shows its decimal mark.
    labels: tuple[str, ...] = ()  # The only grades that it takes, where they are not numbers.
    comment: str | None = None

    @property
    def maximum(self) -> float | None:
        return parse_number(self.most) or None

    def has_student(self, row: Row) -> bool:
        return not is_blank(row.cells[self.key]) and not is_blank(row.cells[self.witness])

    def has_grade(self, row: Row) -> bool:
        cell = row.cells[self.grade]
        return not is_blank(cell) and cell_text(cell) not in ("-", "Needs Grading", "In Progress")

    def number(self, grade: float) -> str:
        text = f"{grade:.2f}".rstrip("0").rstrip(".")
        return text.replace(".", ",") if re.search(r",\d+$", self.most) else text

    def upload(self, marked: Iterable[tuple[Row, str, str]]) -> bytes:
        """A CSV file of these rows, each with its grade and any new comment."""
        file, quotes_all = io.StringIO(), self.platform == "Blackboard"
        writer = csv.writer(file, quoting=csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL)
        writer.writerow(self.columns)
        for row, grade, comment in marked:
            cells = {column: cell_text(as_written(row.cells[column])) for column in self.columns}
            if comment and self.comment:  # A blank would erase the comment that is there.
                # The platforms show a comment as HTML, in which "<b" would hide what follows.
                cells[self.comment] = re.sub(r"<(?=[A-Za-z/!?])", "< ", comment)
                cells["Feedback Format"] = "SMART_TEXT"
            cells = {c: text if c == self.key else self._safe(text) for c, text in cells.items()}
            writer.writerow([grade if c == self.grade else cells[c] for c in self.columns])
        return file.getvalue().encode("utf-8-sig", "replace")

    def _safe(self, text: str) -> str:
        """Spaces do the work of escapes, which a student would see."""
        if self.platform == "Moodle":  # PHP takes a backslash before a quote for an escape.
            text = re.sub(r'\\(?="|\Z)', r"\\ ", text)
        if self.platform == "Blackboard":  # It reads one record from each line.
            text = re.sub(r"\s*[\r\n]\s*", " ", text)
        return text if guard(text) == text else f" {text}"


def find_gradebook(table: Table, column: str | None = None) -> Gradebook:
    """`column` chooses among the assignments, where the download has several."""
    column = column and require_column(table, column, "gradebook_column")
    for recognise in (_canvas, _blackboard, _brightspace, _moodle):
        if book := recognise(table, column):
            return book
    raise SkipFlowError(
        f"{table.name}: has no gradebook to put marks in. Download Moodle's grading worksheet, or "
        "the grades from Canvas, Blackboard or Brightspace, and give that file with the essays. "
        "Leave its own columns as they are."
    )


def is_gradebook(table: Table) -> bool:
    try:
        return bool(find_gradebook(table))
    except SkipFlowError as error:
        return isinstance(error, Question)


def _canvas(table: Table, chosen: str | None) -> Gradebook | None:
    if not {"ID", "Section"} <= set(table.columns):
        return None
    if not (found := _assignment(table, CANVAS_ASSIGNMENT, chosen)):
        return None
    # Other assignments are left out, or their old marks would replace any newer ones.
    who = table.columns[: table.columns.index("Section") + 1]
    witness = next(column for column in who if column != "ID")
    points = cell_text(next((row.cells.get(POINTS_COLUMN) for row in table.head(1)), None))
    most = re.search(rf"{re.escape(found['id'])} ([^;]+)", points)
    return Gradebook("Canvas", [*who, found[0]], "ID", witness, found[0], most[1] if most else "")


def _blackboard(table: Table, chosen: str | None) -> Gradebook | None:
    if "Username" not in table.columns:
        return None
    if not (found := _assignment(table, BLACKBOARD_ASSIGNMENT, chosen)):
        return None
    who = [c for c in table.columns if c in ("Last Name", "First Name", "Username", "Student ID")]
    notes = [column for column in table.columns if column in _BLACKBOARD_NOTES]
    comment = "Feedback to Learner" if "Feedback to Learner" in notes else None
    # A column that is shown as a letter or a percentage does not take points.
    most, _, shown_as = found["points"].rpartition(" ")
    most = most if shown_as == "Score" else ""
    columns = [*who, found[0], *notes]
    return Gradebook("Blackboard", columns, "Username", "Username", found[0], most, (), comment)


def _brightspace(table: Table, chosen: str | None) -> Gradebook | None:
    ids = [column for column in table.columns if column in ("OrgDefinedId", "Username")]
    if not ids or _BRIGHTSPACE_END not in table.columns:
        return None
    if not (found := _assignment(table, BRIGHTSPACE_ASSIGNMENT, chosen)):
        return None
    names = [column for column in table.columns if column in ("Last Name", "First Name", "Email")]
    most = re.search(r"MaxPoints:([\d.,]+)", found["about"] or "")
    columns = [*ids, *names, found[0], _BRIGHTSPACE_END]
    # Either id will do, and a school may leave one of them empty.
    key = next((c for c in ids if all(row.cells[c] != "#" for row in table)), ids[0])
    return Gradebook(
        "Brightspace", columns, key, _BRIGHTSPACE_END, found[0], most[1] if most else ""
    )


def _assignment(table: Table, header: re.Pattern[str], chosen: str | None) -> re.Match[str] | None:
    columns = list(filter(header.fullmatch, table.columns))
    if columns and (chosen or columns[1:]) and chosen not in columns:
        raise Question(
            f"{table.name}: the marks could go in {list_columns(columns)}. Choose with "
            "--gradebook_column.",
            "gradebook_column",
            columns,
        )
    return header.fullmatch(chosen or columns[0]) if columns else None


def _moodle(table: Table, _: str | None) -> Gradebook | None:
    """Its headers are in the user's language, so the columns are known by their order and cells.

    Identifier, ..., Grade, Maximum Grade or Scale, ..., Last modified (grade), Feedback comments
    """
    columns = table.columns
    rows = [row for row in table if _PARTICIPANT.fullmatch(cell_text(row.cells[columns[0]]))]
    books = []
    for place, (grade, following) in enumerate(zip(columns[1:], columns[2:], strict=False), 1):
        stated = {cell_text(row.cells[following]).strip() for row in rows} - {""}
        if len(stated) != 1 or not (modified := _last_modified(columns[place + 2 :])):
            continue
        most = stated.pop()
        labels = tuple(re.split(r"\s*[\n\t]\s*| {2,}", most))
        end = columns.index(modified[0]) + 1
        comment = next((column for column in columns[end : end + 1] if not is_added(column)), None)
        own = columns[: end + bool(comment)]
        most, labels = ("", labels) if labels[1:] else (most, ())
        book = Gradebook("Moodle", own, columns[0], following, grade, most, labels, comment)
        grades = [row.cells[grade] for row in rows if book.has_grade(row)]
        fit = all(cell_text(g) in labels or parse_number(g) is not None for g in grades)
        if fit and (labels or book.maximum):
            books.append((column_key(modified["what"]) == column_key(grade), place, book))
    return max(books)[2] if books else None


def _last_modified(columns: Sequence[str]) -> re.Match[str] | None:
    """The grade's time, which follows the submission's if there is one."""
    times = list(filter(None, map(_LAST_MODIFIED.fullmatch, columns)))
    return next((time for time in reversed(times) if time["stem"] == times[0]["stem"]), None)
