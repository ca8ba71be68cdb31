"""Two versions of a class as one. The side that changed a decision wins; if both did, it asks."""

import collections
import dataclasses
import logging
from collections.abc import Mapping

from skipflow_tf.marking.doubts import Asking
from skipflow_tf.marking.markbook import Choices, Decision, Entry, Markbook, is_same_mark, shown
from skipflow_tf.marking.students import Student, identity_columns, paired, read_again
from skipflow_tf.readers import CellValue, Row, cell_text, is_blank
from skipflow_tf.readers.cells import as_written, quoted
from skipflow_tf.readers.check import digest
from skipflow_tf.readers.gradebook import gradebooks
from skipflow_tf.readers.sheet import CUT_MARK
from skipflow_tf.readers.submissions import letters

logger = logging.getLogger(__name__)

FEWEST_TO_DOUBT = 5  # Essays, for them to seem those of another assignment or class.


def merged(
    ours: Markbook, theirs: Markbook, asking: Asking, known: Mapping[int, int] | None = None
) -> Markbook:
    """`known` pairs some of their positions with ours. Several may have one, as a group does."""
    pairs = paired(ours.students, theirs.students, asking, known or {})
    asking.settle()
    agree_on_setup(ours, theirs, asking)
    merger, versions = _Merger(ours, theirs, asking), collections.defaultdict(list)
    for new, place in sorted(pairs.items()):
        versions[place].append(theirs.students[new])

    students: list[Student] = []
    for place, old in enumerate(ours.students):
        students += [merger.both(place, old, first) for first in versions[place][:1]] or [old]
        for member in versions[place][1:]:  # The entry that a group had becomes each member's.
            students.append(merger.both(place, dataclasses.replace(old, key=member.key), member))
    keys = {student.key for student in students}
    following = max((student.row.number for student in students), default=1)
    for new, student in enumerate(theirs.students):
        if new not in pairs:
            key = digest(student.key, len(students)) if student.key in keys else student.key
            students.append(merger.newcomer(student, key, following := following + 1))

    if merger.rewritten >= max(FEWEST_TO_DOUBT, (len(pairs) + 1) / 2):
        asking.choose(
            f"{merger.rewritten} of these essays differ from those of the class, so they seem to "
            "be for another assignment.",
            ["They replace the essays, whose marks are cleared"],
            theirs.table.name,
            "If they are new versions, score them without the sheet.",
        )
    asking.settle()
    return merger.markbook(students)


def agree_on_setup(ours: Markbook, theirs: Markbook, asking: Asking) -> None:
    """Gives `ours` the scale, the traits and the conversion of both, and `theirs` its traits."""
    sides, where = (ours, theirs), theirs.table.name
    if ours.scale and theirs.scale and ours.scale != theirs.scale:
        marked = [side for side in sides if side.count("given")] or [ours]
        choice = marked[1:] and asking.choose(
            f"{ours.table.name} is marked on the scale {ours.scale}, and {theirs.table.name} on "
            f"{theirs.scale}. Only the marks on one of them can be kept.",
            [f"{side.scale}, as in {side.table.name}" for side in sides],
            remedy="Mark them on one scale.",
        )
        asking.settle()
        kept = marked[choice or 0]
        ours.scale, other = kept.scale, ours if kept is theirs else theirs
        other.choices = dataclasses.replace(other.choices, grades=None)
        for entry in other.entries.values():
            entry.decisions = [each for each in entry.decisions if each.kind == "comment"]
    ours.scale = ours.scale or theirs.scale
    _agree_on_traits(ours, theirs, asking)

    chosen = {}
    for name, own in vars(ours.choices).items():
        if own and (other := vars(theirs.choices)[name]) and own != other:
            about = f"{ours.table.name} and {where} were handed back with a different {name}."
            options = [f"{own}, as in {ours.table.name}", f"{other}, as in {where}"]
            remedy = f"Give each of them the same --{name} first."
            own = (own, other)[asking.choose(about, options, remedy=remedy)]
        chosen[name] = own or vars(theirs.choices)[name]
    ours.choices = Choices(**chosen)


def merged_entry(
    ours: Entry, theirs: Entry, name: str, sides: tuple[str, str], asking: Asking
) -> Entry:
    """Of one essay. `sides` say where each entry is from."""
    entry = _with_uploads(dataclasses.replace(ours), theirs)
    entry.aliases = ours.aliases or theirs.aliases
    for new in theirs.decisions:
        old = ours.decision(new.kind, new.trait)
        entry.put(_later(old, new, name, sides, asking) if old else new)
    return entry


def _later(
    ours: Decision, theirs: Decision, name: str, sides: tuple[str, str], asking: Asking
) -> Decision:
    is_ours, is_theirs = (
        not set(old.lineage[:1]).isdisjoint(new.lineage)
        for old, new in ((theirs, ours), (ours, theirs))
    )
    is_comment = ours.kind == "comment"
    texts = [cell_text(each.value) for each in (ours, theirs)]
    if is_ours != is_theirs:
        return ours.after(theirs) if is_ours else theirs.after(ours)
    has_words = is_comment and any(map(str.isalpha, "".join(texts)))
    if letters(texts[0]) == letters(texts[1]) or not has_words and is_same_mark(*texts):
        was_shortened = is_comment and len(texts[0]) < len(texts[1])  # As a spreadsheet does 3.50.
        return theirs.after(ours) if was_shortened else ours.after(theirs)
    if ours.kind == "accepted":  # It is to be made again.
        dropped = Decision("accepted", ours.trait, lineage=(digest(ours, theirs)[:6],))
        return dropped.after(ours, theirs)
    what = "comment" if is_comment else f"mark for {shown(ours.trait)}" if ours.trait else "mark"
    choices = [
        f"{quoted(text) if text else 'cleared'} in {side}"
        for text, side in zip(texts, sides, strict=True)
    ]
    about = f"The {what} of {name} is {' but '.join(choices)}."
    chosen = (ours, theirs)[asking.choose(about, choices, remedy="Make them agree.")]
    # An id of its own, so that neither side's later changes pass for changes to this.
    return dataclasses.replace(chosen, lineage=(digest(chosen, about)[:6],)).after(ours, theirs)


def _with_uploads(entry: Entry, other: Entry) -> Entry:
    """What belongs to the student, whichever essay they end up with."""

    def both(one: tuple[str, ...], two: tuple[str, ...]) -> tuple[str, ...]:
        shorter, longer = sorted((one, two), key=len)
        # If neither goes on from the other, nobody knows which upload was the last.
        return longer if longer[: len(shorter)] == shorter else (*dict.fromkeys(one + two), "?")

    entry.grades_sent = both(entry.grades_sent, other.grades_sent)
    entry.comments_sent = both(entry.comments_sent, other.comments_sent)
    entry.earlier_essays = tuple(dict.fromkeys(entry.earlier_essays + other.earlier_essays))
    return entry


def _agree_on_traits(ours: Markbook, theirs: Markbook, asking: Asking) -> None:
    def ids(side: Markbook, trait: str) -> set[str]:
        own = (d for entry in side.entries.values() for d in entry.decisions if d.kind != "comment")
        return {each for d in own if d.trait == trait for each in d.lineage}

    ours_alone = {trait: ids(ours, trait) for trait in ours.traits if trait not in theirs.traits}
    for trait in [trait for trait in theirs.traits if trait not in ours.traits]:
        own = ids(theirs, trait)  # A trait that was renamed has the same decisions.
        same = [t for t in ours_alone if t.lower() == trait.lower() or own & ours_alone[t]]
        if same and same[0]:
            theirs.rename({trait: same[0]})
        elif same:
            ours.rename({"": trait})
    for single, several in ((ours, theirs), (theirs, ours)):
        if "" in single.traits and "" not in several.traits:
            has_marks = single.count("given") or single.count("accepted")
            about = f"{single.table.name} has one mark for each essay. Which of these is it?"
            remedy = f"Rename its column as in '{several.traits[0]}_teacher_score'."
            choice = has_marks and asking.choose(
                about, list(map(shown, several.traits)), "", remedy
            )
            asking.settle()
            single.rename({"": several.traits[choice]})
    ours.traits = list(dict.fromkeys([*ours.traits, *theirs.traits]))


class _Merger:
    """Makes each student's row and entry, and then the markbook of them all."""

    def __init__(self, ours: Markbook, theirs: Markbook, asking: Asking) -> None:
        self._ours, self._theirs, self._asking = ours, theirs, asking
        self._entries, self.rewritten = dict(ours.entries), 0
        self._text, self._their_text = str(ours.columns.text), theirs.columns.text
        self._download = [] if theirs.table.is_sheet else gradebooks(theirs.table)
        names, ids = identity_columns(ours.table, ours.columns)
        self._name_column = names[0][0] if len(names[0]) == 1 else "student"
        self._naming = set() if self._download else {*ids, *(c for own in names for c in own)}

    def both(self, place: int, old: Student, new: Student) -> Student:
        ours, theirs = self._ours.entry(self._ours.students[place]), self._theirs.entry(new)
        name, cells = self._ours.names[place], self._cells(new)
        essay = {c: cells.pop(c) for c in (self._text, "file") if c in cells}
        has_zeros = not ours.may_lack_zeros or not theirs.may_lack_zeros and bool(self._download)
        if old.stamp == new.stamp or not self._their_text or _is_cut(old, new) or _is_cut(new, old):
            sides = (old.place, new.place)
            entry = merged_entry(ours, theirs, name, sides, self._asking)
            takes_essay = bool(new.stamp and not _is_cut(new, old)) or is_blank(old.essay)
            takes_essay &= bool(self._their_text)
        else:
            takes_essay = self._is_later(new, old, theirs, ours, name)
            (later, earlier), gone = ((theirs, ours), old) if takes_essay else ((ours, theirs), new)
            entry = _with_uploads(dataclasses.replace(later), earlier)
            entry.earlier_essays += (gone.stamp,) * (gone.stamp not in ("", *entry.earlier_essays))
            self.rewritten += bool(takes_essay and old.stamp)
            if earlier.is_decided and (takes_essay or not gone.stamp):
                logger.warning(
                    f"warning: {gone.place}: {name} has a new essay, so their mark and comment are "
                    "cleared."
                )
            elif gone.stamp and not takes_essay:
                logger.info(f"{gone.place}: {name} has a later essay than this, which is kept.")
        named = {column for column in self._naming if not is_blank(old.row.cells[column])}
        filled = {c: cell for c, cell in cells.items() if not is_blank(cell) and c not in named}
        cleared = self._platforms_cells(old, new, entry, name)
        cells = old.row.cells | cleared | (essay if takes_essay else {}) | filled
        # Each side's own column has had its say.
        entry.own_marks = {c: cell_text(cells.get(c)) for c in ours.own_marks | theirs.own_marks}
        entry.may_lack_zeros = not has_zeros
        stamp = new.stamp if takes_essay else old.stamp
        student = dataclasses.replace(old, stamp=stamp, row=Row(old.row.number, cells))
        self._entries[student.work] = entry
        return student

    def newcomer(self, new: Student, key: str, number: int) -> Student:
        cells = self._cells(new)
        if new.name and self._name_column in self._ours.table.columns and not self._download:
            cells[self._name_column] = cells.get(self._name_column) or new.name
        elif new.name and not self._download:
            cells["student"] = new.name
        student = dataclasses.replace(new, key=key, row=Row(number, cells))
        self._entries[student.work] = self._theirs.entry(new)
        return student

    def markbook(self, students: list[Student]) -> Markbook:
        ours = self._ours
        filled = (c for s in students for c, cell in s.row.cells.items() if not is_blank(cell))
        columns = list(dict.fromkeys([*ours.table.columns, *filled]))
        if self._download:  # It comes first, as if it had been there from the start.
            own = [c for c in self._theirs.table.columns if c not in (self._their_text, "file")]
            is_first = not gradebooks(ours.table)
            columns = list(dict.fromkeys([*own, *columns] if is_first else [*columns, *own]))
            if is_first and all(map(self._download[0].has_student, self._rows(students, columns))):
                columns = [column for column in columns if column not in ("id", "student")]
        rows = self._rows(students, columns)
        table = dataclasses.replace(ours.table, columns=columns, read_rows=rows.__iter__)
        everyone = read_again(table, ours.columns, students)
        return dataclasses.replace(ours, students=everyone, table=table, entries=self._entries)

    @staticmethod
    def _rows(students: list[Student], columns: list[str]) -> list[Row]:
        return [Row(s.row.number, {c: s.row.cells.get(c) for c in columns}) for s in students]

    def _cells(self, new: Student) -> dict[str, CellValue]:
        """Under the class's spelling of each column."""
        spelt = {column.casefold(): column for column in self._ours.table.columns}
        own = {c: spelt.get(c.casefold(), c) for c in new.row.cells if not self._download}
        if len(set(own.values())) < len(own):
            own = {}
        if self._their_text:
            own |= {self._text: f"input_{self._text}", self._their_text: self._text}
        return {own.get(column, column): cell for column, cell in new.row.cells.items()}

    def _is_later(self, new: Student, old: Student, theirs: Entry, ours: Entry, name: str) -> bool:
        if not new.stamp or new.stamp in ours.earlier_essays:
            return False
        if not old.stamp or old.stamp in theirs.earlier_essays or not self._theirs.table.is_sheet:
            return True
        return bool(
            self._asking.choose(
                f"{name} has one essay in {old.place}, and another in {new.place}.",
                [f"{quoted(each.essay)} in {each.place}" for each in (old, new)],
                remedy="Delete the row of the earlier one.",
            )
        )

    def _platforms_cells(
        self, old: Student, new: Student, entry: Entry, name: str
    ) -> dict[str, CellValue]:
        """A grade or comment that the class has and a download lacks may have been typed."""
        cells: dict[str, CellValue] = {}
        for book in self._download:
            for column, read in ((book.grade, book.grade_in), (book.comment, book.comment_in)):
                if column in old.row.cells and (had := read(old.row)) and not read(new.row):
                    is_ours = entry.grades_sent if column == book.grade else entry.comments_sent
                    if not is_ours and self._asking.choose(
                        f"{column!r} of {name} is {quoted(had)}, but blank in {new.source}.",
                        [f"Keep {quoted(had)}", "Leave it blank"],
                        old.place,
                        "If you typed it, move it to 'teacher_score' or 'teacher_comment'. "
                        "Otherwise clear it.",
                    ):
                        cells[column] = None
        return cells


def _is_cut(cut: Student, whole: Student) -> bool:
    start = letters(cell_text(as_written(cut.essay)).removesuffix(CUT_MARK))
    return cut.essay.endswith(CUT_MARK) and letters(whole.essay).startswith(start)
