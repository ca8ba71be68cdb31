"""Recognises a learning platform's gradebook, by its columns' names.

They may stand in any order and among others, as in a sheet that a teacher has rearranged.
"""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from skipflow_tf.readers.cells import as_written, cell_text, is_blank, label_key, parse_number
from skipflow_tf.readers.grid import POINTS_COLUMN
from skipflow_tf.readers.names import column_key, is_called, is_group_name, word_set
from skipflow_tf.readers.table import Row, Table

# The header of an assignment's marks, on each platform whose download may hold several.
CANVAS_ASSIGNMENT = re.compile(r".+ (?P<id>\(\d+\))")
BLACKBOARD_ASSIGNMENT = re.compile(r".+ \[Total Pts: (?!up to)(?P<points>.*)\] ?\|\d+")
BRIGHTSPACE_ASSIGNMENT = re.compile(r".+ Points Grade(?P<about> <.*>)?")
PARTICIPANT = re.compile(r"\D+(?P<number>\d+)")  # Moodle's id, after a word in the user's language.

_CANVAS_WHO = "Student,LastName,FirstName,ID,SIS User ID,SIS Login ID,Integration ID,Root Account"
_BLACKBOARD_NOTES = "Grading Notes,Notes Format,Feedback to Learner,Feedback Format"
_BRIGHTSPACE_END = "End-of-Line Indicator"
_NO_GRADE = ("-", "N/A", "Needs Grading", "In Progress")

# Moodle's headers are in the user's language.
_LAST_MODIFIED = re.compile(r"(?P<stem>.+?) ?[(（](?P<what>.+)[)）]")
_MAXIMUM = word_set("maximum maximale maxima bestwertung scale skala bareme escala")
_ABOUT_STUDENT = word_set("name nom nombre nome naam email mail courriel correo status statut")
_COMMENTS = re.compile(
    "feedback|comment|komment|retroalim|opmerk|palaute|отзыв|коммент|フィードバック|评语|評語", re.I
)
_NO = word_set("no nein non não nee nie nej nei ei ne nem hayır όχι нет ні 否 いいえ 아니요 لا")


@dataclasses.dataclass(frozen=True)
class Gradebook:
    """One assignment's part of a download."""

    platform: str
    columns: list[str]  # Those of the upload, in the importer's order.
    key: str  # The column by which the importer knows a student.
    witness: str  # A column that is blank only in a row that the download did not have.
    grade: str
    most: str = ""  # The maximum as the download writes it, which also shows its decimal mark.
    labels: tuple[str, ...] = ()  # The only grades that it takes, from the worst.
    comment: str | None = None
    changeable: str | None = None  # Moodle's `Grade can be changed`.

    @property
    def maximum(self) -> float | None:
        return parse_number(self.most) or None

    def has_student(self, row: Row) -> bool:
        return not is_blank(row.cells[self.key]) and not is_blank(row.cells[self.witness])

    def grade_in(self, row: Row) -> str:
        grade = cell_text(row.cells[self.grade]).strip()
        return "" if grade in _NO_GRADE else grade

    def comment_in(self, row: Row) -> str:
        return cell_text(as_written(row.cells[self.comment])).strip() if self.comment else ""

    def why_ignored(self, row: Row) -> str | None:
        """Why the importer would take no grade for this row, and say nothing."""
        if self.changeable and cell_text(row.cells[self.changeable]).strip().lower() in _NO:
            return "the grade is locked in Moodle"
        if self.platform == "Canvas" and row.cells[self.grade] == "N/A":
            return (
                "Canvas takes no grade where it shows N/A, as for work that was not set or while "
                "anonymous grades are unposted"
            )
        return None

    def number(self, grade: float) -> str:
        text = f"{grade:.2f}".rstrip("0").rstrip(".")
        return text.replace(".", ",") if re.search(r",\d+$", self.most) else text


def gradebooks(table: Table) -> list[Gradebook]:
    """One for each assignment that the table has, if it is a platform's."""
    found = (list(each(table)) for each in (_canvas, _blackboard, _brightspace, _moodle))
    return next(filter(None, found), [])


def _canvas(table: Table) -> Iterator[Gradebook]:
    who = [*_those(table, _CANVAS_WHO), "Section"]
    if not {"ID", "Section"} <= set(table.columns) or who[0] == "ID":
        return
    points = next(filter(None, (row.cells.get(POINTS_COLUMN) for row in table.head(200))), "")
    for found in _assignments(table, CANVAS_ASSIGNMENT):
        most = re.search(rf"{re.escape(found['id'])} ([^;]+)", cell_text(points))
        # Other assignments are left out, or their old marks would replace any newer ones.
        columns = [*who, found[0]]
        yield Gradebook("Canvas", columns, "ID", "Section", found[0], most[1] if most else "")


def _blackboard(table: Table) -> Iterator[Gradebook]:
    who = _those(table, "Last Name,First Name,Username,Student ID")
    notes = _those(table, _BLACKBOARD_NOTES)
    comment = "Feedback to Learner" if "Feedback to Learner" in notes else None
    for found in _assignments(table, BLACKBOARD_ASSIGNMENT) if "Username" in who else ():
        # A column that is shown as a letter or a percentage does not take points.
        most, _, shown_as = found["points"].rpartition(" ")
        most, columns = most if shown_as == "Score" else "", [*who, found[0], *notes]
        yield Gradebook("Blackboard", columns, "Username", who[0], found[0], most, (), comment)


def _brightspace(table: Table) -> Iterator[Gradebook]:
    ids = _those(table, "OrgDefinedId,Username")
    if not ids or _BRIGHTSPACE_END not in table.columns:
        return
    # Either id will do, and a school may leave one of them empty.
    key = next((c for c in ids if all(row.cells[c] != "#" for row in table)), ids[0])
    for found in _assignments(table, BRIGHTSPACE_ASSIGNMENT):
        most = re.search(r"MaxPoints:([\d.,]+)", found["about"] or "")
        columns = [*ids, *_those(table, "Last Name,First Name,Email"), found[0], _BRIGHTSPACE_END]
        yield Gradebook(
            "Brightspace", columns, key, _BRIGHTSPACE_END, found[0], most[1] if most else ""
        )


def _those(table: Table, names: str) -> list[str]:
    return [name for name in names.split(",") if name in table.columns]


def _assignments(table: Table, header: re.Pattern[str]) -> list[re.Match[str]]:
    return list(filter(None, map(header.fullmatch, table.columns)))


def _moodle(table: Table) -> Iterator[Gradebook]:
    """In any language, `Last modified (grade)` names the column of grades, or else stands last."""
    columns = table.columns
    times = [found for found in map(_LAST_MODIFIED.fullmatch, columns) if found]
    key = next(iter(_those(table, "Identifier,ID")), columns[0])
    rows = [r for r in table if PARTICIPANT.fullmatch(cell_text(r.cells[key]))] if times else []
    limits = {column: limit for column in columns if (limit := _limit_in(rows, column))}
    if not limits:
        return
    by_key = {column_key(column): column for column in columns}
    named = [time for time in times if column_key(time["what"]) in by_key]
    modified = named[-1] if named else [t for t in times if t["stem"] == times[0]["stem"]][-1]
    most = next((column for column in limits if is_called(column, _MAXIMUM)), next(iter(limits)))
    grade = by_key[column_key(modified["what"])] if named else columns[columns.index(most) - 1]
    if most == grade:  # Every student has the same grade so far.
        most = next((column for column in limits if column != grade), grade)
    if most == grade or grade == key:
        return

    others = [c for c in columns if c not in (key, grade, most) and "_" not in c]
    dated = [time[0] for time in times if time["stem"] == modified["stem"]]
    changeable = [c for c in others if c not in dated and column_key(grade) in column_key(c)]
    comments = [column for column in others if _COMMENTS.search(column)]
    comment = max(comments, key=lambda c: len(_COMMENTS.findall(c)), default=None)
    who = [c for c in others if is_called(c, _ABOUT_STUDENT) or is_group_name(c)]
    own = dict.fromkeys([key, *who, grade, most, *changeable[:1], *dated, comment])
    labels = tuple(re.split(r"\s*[\n\t]\s*| {2,}", limits[most]))
    yield Gradebook(
        *("Moodle", list(filter(None, own)), key, most, grade),
        most="" if labels[1:] else limits[most],
        labels=labels if labels[1:] else (),
        comment=comment,
        changeable=next(iter(changeable), None),
    )


def _limit_in(rows: Sequence[Row], column: str) -> str | None:
    """The maximum, or the scale's labels, if that is what every row has in this column."""
    stated = {cell_text(row.cells[column]).strip() for row in rows} - {""}
    first = max(stated, key=len) if len(set(map(label_key, stated))) == 1 else ""
    return first if parse_number(first) or re.search(r"[\n\t]|  ", first) else None
