"""A markbook as the file that a learning platform imports.

A file that was written may never have been uploaded. So each one holds every final mark that
differs from the platform's download, and the record of them only tells our grades from others'.
"""

import collections
import csv
import dataclasses
import io
import re
from collections.abc import Sequence
from typing import NamedTuple

from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.marking.conversion import Conversion
from skipflow_tf.marking.markbook import Choices, Entry, Final, Markbook, is_same_mark, written
from skipflow_tf.marking.merging import FEWEST_TO_DOUBT
from skipflow_tf.marking.students import Student, stamp_of
from skipflow_tf.readers import Row, cell_text
from skipflow_tf.readers.cells import as_written, label_key, quoted
from skipflow_tf.readers.check import digest
from skipflow_tf.readers.delimited import guard
from skipflow_tf.readers.gradebook import Gradebook, gradebooks
from skipflow_tf.readers.names import list_columns, require_column
from skipflow_tf.readers.submissions import letters

TOTAL = "total"  # In place of a trait: the sum of them all.

_MOST_NAMED = 10  # Of those whom there is nothing to do about.
_UNMARKED, _THERE = "Left out, with no mark given or accepted", "Left out, with that grade already"
_CLEARED = "Sent before, but now with no mark, so remove the grade yourself"
_MADE_A_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MOODLES_BOX = (
    "Moodle skips those who have a grade unless you tick “Allow updating records that have been "
    "modified more recently in Moodle than in the spreadsheet”. That would also replace a "
    "colleague's newer grade, so work from a new worksheet. They are"
)
# Canvas drops a column that is called like one of its own, but knows an assignment by its id.
_CANVAS_TOTAL = re.compile(
    r"(?i)(current|final)(?=.*(score|points|grade))|override(?=.*(score|grade|status))"
)


@dataclasses.dataclass(frozen=True)
class Sent:
    """What a markbook is to remember of an upload, by `Student.work`."""

    choices: Choices
    grades: dict[str, tuple[str, ...]]
    comments: dict[str, tuple[str, ...]]

    def record_in(self, book: Markbook) -> None:
        book.choices = self.choices
        for work in self.grades.keys() & book.entries.keys():
            entry = book.entries[work]
            entry.grades_sent, entry.comments_sent = self.grades[work], self.comments.get(work, ())


@dataclasses.dataclass(frozen=True)
class Upload:
    """The files for the platform, and what a person should know before uploading them."""

    platform: str
    conversion: list[tuple[str, str]]  # Marks of the scale, lowest first, and their grades.
    summary: list[str]  # Sentences, of which the second is the conversion.
    count: int  # Of the students whose grade is sent.
    files: list[bytes]  # CSV. None if there is nothing to send, and two only for Moodle.
    withheld: int  # Of the grades and comments that `replace_grades` would send too.
    is_up_to_date: bool  # Whether the platform has some of the marks, and lacks none.
    sent: Sent


class _Line(NamedTuple):
    row: Row
    grade: str
    comment: str | None  # None leaves the platform's as it is.


def hand_back(book: Markbook, choices: Choices | None = None, replace: bool = False) -> Upload:
    """`choices` overrule the markbook's. With `replace`, so do its marks any of a colleague's.

    A `Question` asks for a choice, by the name of its flag, where a guess could give a wrong grade.
    """
    given = {name: own for name, own in vars(choices or Choices()).items() if own is not None}
    choices = dataclasses.replace(book.choices, **given)
    platform, traits = _platform(book, choices.gradebook_column), _traits(book, choices)
    if book.scale is None:
        raise Question(
            f"{platform.platform}'s grades depend on what your marks are out of, which scores "
            "do not show. Give your rubric's lowest and highest mark, as in --scale=1:6.",
            "scale",
        )
    conversion = Conversion.of(platform, book.scale, len(traits), choices.grades)
    if choices.gradebook_column:
        choices = dataclasses.replace(choices, gradebook_column=platform.grade)
    is_same_column = book.choices.gradebook_column in (None, platform.grade)
    finals = _totals(book, traits)
    grades = [
        f and conversion.grade(f.value, s.place) for s, f in zip(book.students, finals, strict=True)
    ]
    # Without a record, so many are those of another assignment or another conversion.
    clashes = sum(
        bool(grade and (there := platform.grade_in(s.row)) and not is_same_mark(there, grade))
        for s, grade in zip(book.students, grades, strict=True)
        if not book.entry(s).grades_sent
    )
    are_many = clashes >= max(FEWEST_TO_DOUBT, len(list(filter(None, grades))) / 2)

    draft = _Draft(platform, Sent(choices, {}, {}), replace, are_many)
    for student, name, final, grade in zip(book.students, book.names, finals, grades, strict=True):
        entry = book.entry(student)
        if not is_same_column:
            entry = dataclasses.replace(entry, grades_sent=(), comments_sent=())
            draft.sent.grades[student.work] = ()
        draft.add(student, name, entry, final, grade or "")
    for group, marks in _differing_groups(book, finals).items():
        draft.noted["The members of a group have different marks"].append(f"{group} ({marks})")

    files, count = _files(platform, list(draft.lines.values()), draft), len(draft.lines)
    summary = [
        f"The file for {platform.platform} has grades for {count:,} of {len(grades):,} students, "
        f'in the column "{platform.grade}".',
        conversion.described(),
        *(f"{cause}: {_listed(cause, names)}." for cause, names in draft.noted.items()),
    ]
    if platform.platform == "Brightspace":
        summary.append("Brightspace shows imported grades to the students at once.")
    pairs = [(written(mark), conversion.grade(mark)) for mark in conversion.shown]
    is_done = _THERE in draft.noted and not files
    return Upload(
        platform.platform, pairs, summary, count, files, draft.withheld, is_done, draft.sent
    )


@dataclasses.dataclass
class _Draft:
    """Decides for each student what is sent, and notes whatever is not."""

    platform: Gradebook
    sent: Sent
    replace: bool
    has_many_clashes: bool
    lines: dict[str, _Line] = dataclasses.field(default_factory=dict)  # By the platform's key.
    noted: dict[str, list[str]] = dataclasses.field(
        default_factory=lambda: collections.defaultdict(list)
    )
    withheld: int = 0

    def add(
        self, student: Student, name: str, entry: Entry, final: Final | None, grade: str
    ) -> None:
        platform, row, sent = self.platform, student.row, entry.grades_sent
        there, ours = label_key(platform.grade_in(row)), label_key(grade)
        differs = bool(there) and not is_same_mark(there, ours)
        if cause := self._why_left_out(student, entry, final):
            self.noted[cause].append(name)
            return
        is_accepted = final and final.source == "accepted"
        is_anothers = differs and there not in sent and not self.replace
        if is_anothers and (is_accepted or sent or self.has_many_clashes):
            self.withheld += 1
            cause = "Left out, since another grade is there"
            self.noted[cause].append(f"{name} ({there}, not {grade})")
            return

        comment, comments_sent = self._comment(row, name, entry)
        is_corrected = sent[-1:] not in ((), (ours,))
        if there and not (differs or is_corrected) and comment is None:
            self.noted[_THERE].append(name)
            return
        key = cell_text(row.cells[platform.key])
        first = self.lines.setdefault(key, _Line(row, grade, comment))
        if first.grade != grade:
            cause = f"{quoted(key)} has another mark in row {first.row.number}. Keep one of them."
            raise SkipFlowError(f"{student.place}: {cause}")
        self.sent.grades[student.work] = _followed_by(sent, there, ours)
        self.sent.comments[student.work] = comments_sent
        if differs or is_corrected:
            before = there if differs else sent[-1]
            self.noted["The grade changes"].append(f"{name} ({before} to {grade})")
        is_update = there or is_corrected or sent and comments_sent != entry.comments_sent
        if is_update and platform.platform == "Moodle":
            self.noted[_MOODLES_BOX].append(name)

    def _why_left_out(self, student: Student, entry: Entry, final: Final | None) -> str | None:
        platform, row = self.platform, student.row
        if final is None:
            return _CLEARED if entry.grades_sent else _UNMARKED
        if not platform.has_student(row):
            return "Left out, with a mark but no row in the gradebook"
        if entry.may_lack_zeros and platform.platform in ("Blackboard", "Brightspace"):
            raise SkipFlowError(
                f"{student.place}: {platform.key!r} is {quoted(row.cells[platform.key])}, from "
                "which a spreadsheet may have taken zeros. Add the platform's download again."
            )
        return (cause := platform.why_ignored(row)) and f"Left out, since {cause}"

    def _comment(self, row: Row, name: str, entry: Entry) -> tuple[str | None, tuple[str, ...]]:
        """The comment to send, if any, and the record of those that were sent."""
        ours, there = cell_text(entry.value("comment")), self.platform.comment_in(row)
        stamp, theirs, sent = _stamp(ours), _stamp(there), entry.comments_sent
        if not (ours or sent) or stamp == theirs and sent[-1:] in ((), (stamp,)):
            return None, sent
        if not self.platform.comment:
            self.noted["The comment is left out, as the file has no column for it"].append(name)
        elif _MADE_A_DATE.fullmatch(ours):
            cause = "The comment is left out, as a spreadsheet has made a date of it. Type it again"
            self.noted[cause].append(name)
        elif not there or theirs in (*sent, stamp) or ours and self.replace:
            return ours, _followed_by(sent, theirs if there else "", stamp)
        elif ours:
            self.withheld += 1
            cause = "The comment is left out, since another is there"
            self.noted[cause].append(f"{name} ({quoted(there)})")
        return None, sent


def _platform(book: Markbook, column: str | None) -> Gradebook:
    table = book.table
    if not (found := {each.grade: each for each in gradebooks(table)}):
        raise SkipFlowError(
            f"{table.name}: has no gradebook to put marks in. Download Moodle's grading worksheet, "
            "or the grades from Canvas, Blackboard or Brightspace, and give that file with the "
            "essays. Leave its own columns as they are."
        )
    column = column and require_column(table, column, "gradebook_column")
    if column not in found and (column or len(found) > 1):
        options = list(found)
        cause = f"the marks could go in {list_columns(options)}. Choose with --gradebook_column."
        raise Question(f"{table.name}: {cause}", "gradebook_column", options)
    return found[column or next(iter(found))]


def _traits(book: Markbook, choices: Choices) -> Sequence[str]:
    """Those whose marks are added up."""
    chosen = choices.gradebook_score
    if named := [trait for trait in book.traits if chosen and trait.lower() == chosen.lower()]:
        return named
    if chosen == TOTAL or not (chosen or book.traits[1:]):
        return book.traits
    options = [*filter(None, book.traits), TOTAL]
    cause = f"the grade could come from {list_columns(options)}. Choose with --gradebook_score."
    raise Question(f"{book.table.name}: {cause}", "gradebook_score", options)


def _totals(book: Markbook, traits: Sequence[str]) -> list[Final | None]:
    def total(finals: Sequence[Final | None]) -> Final | None:
        own = list(filter(None, finals))
        if len(own) < len(finals) or not own[1:]:
            return finals[0] if not finals[1:] else None
        is_read = any(final.source != "accepted" for final in own)
        return Final(round(sum(float(f.value) for f in own), 6), "given" if is_read else "accepted")

    return list(map(total, zip(*map(book.finals, traits), strict=True)))


def _differing_groups(book: Markbook, finals: Sequence[Final | None]) -> dict[str, str]:
    marks = collections.defaultdict(list)
    for student, final in zip(book.students, finals, strict=True):
        if student.group:
            marks[student.group].append(written(final.value) if final else "none")
    return {group: ", ".join(own) for group, own in marks.items() if len(set(own)) > 1}


def _followed_by(earlier: tuple[str, ...], there: str, new: str) -> tuple[str, ...]:
    """What is knowingly replaced counts as ours too, since an old download goes on showing it."""
    known = (*earlier, there) if there and there not in earlier else earlier
    return known if known[-1:] == (new,) else (*known, new)


def _stamp(comment: str) -> str:
    """The same for what a platform's download makes of it."""
    return digest(stamp_of(comment) or letters(comment), letters=6)


def _listed(cause: str, names: list[str]) -> str:
    more = len(names) - _MOST_NAMED if cause in (_UNMARKED, _THERE) else 0
    return "; ".join(names[:_MOST_NAMED] + [f"and {more:,} more"] if more > 0 else names)


def _files(platform: Gradebook, lines: list[_Line], draft: _Draft) -> list[bytes]:
    """Moodle writes every comment in a file, and its download has lost their links and lists."""
    if platform.platform != "Moodle":
        return [_written(platform, platform.columns, lines)] if lines else []
    without = [column for column in platform.columns if column != platform.comment]
    if all(line.comment is None for line in lines):
        return [_written(platform, without, lines)] if lines else []
    apart = [line for line in lines if line.comment is None and platform.comment_in(line.row)]
    files = [_written(platform, platform.columns, [line for line in lines if line not in apart])]
    if apart:
        cause = "Upload the second file too. It has those whose comments in Moodle are to stay"
        draft.noted[cause].append(f"{len(apart)} of them")
        files.append(_written(platform, without, apart))
    return files


def _written(platform: Gradebook, columns: list[str], lines: Sequence[_Line]) -> bytes:
    def safe(text: str) -> str:
        """Spaces do the work of escapes, which a student would see."""
        if platform.platform == "Moodle":  # PHP takes a backslash before a quote for an escape.
            text = re.sub(r'\\(?="|\Z)', r"\\ ", text)
        if platform.platform == "Blackboard":  # It reads one record from each line.
            text = re.sub(r"\s*[\r\n]\s*", " ", text)
        return text if guard(text) == text else f" {text}"

    file, quotes_all = io.StringIO(), platform.platform == "Blackboard"
    writer = csv.writer(file, quoting=csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL)
    is_canvas = platform.platform == "Canvas"
    title = _CANVAS_TOTAL.sub("Marked", platform.grade) if is_canvas else platform.grade
    writer.writerow([title if column == platform.grade else column for column in columns])
    for row, grade, comment in lines:
        cells = {column: cell_text(as_written(row.cells[column])) for column in columns}
        if comment is not None and platform.comment:
            # The platforms show a comment as HTML, in which "<b" would hide what follows.
            cells[platform.comment] = re.sub(r"<(?=[A-Za-z/!?])", "< ", comment)
            cells["Feedback Format"] = "SMART_TEXT"
        cells = {c: text if c == platform.key else safe(text) for c, text in cells.items()}
        writer.writerow([grade if c == platform.grade else cells[c] for c in columns])
    # Canvas can fail on a byte order mark before `LastName`.
    return file.getvalue().encode("utf-8" if columns[0] == "LastName" else "utf-8-sig", "replace")
