"""What people have decided about a class, and the one rule for a final mark."""

import collections
import copy
import dataclasses
import functools
import itertools
import logging
import time
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.marking.doubts import Asking
from skipflow_tf.marking.students import Columns, Student, names_of
from skipflow_tf.readers import CellValue, Table, cell_text, parse_number, parse_score
from skipflow_tf.readers.cells import is_date, is_missing, label_key, quoted, stated_maximum
from skipflow_tf.readers.check import digest

logger = logging.getLogger(__name__)

Kind = Literal["given", "accepted", "comment"]
Value = float | str  # A number or a label, as a person writes it.

MOST_TRAITS = 20
_LONGEST_LINEAGE = 16  # A version that is older than so many changes is asked about.


@dataclasses.dataclass(frozen=True)
class Decision:
    kind: Kind
    trait: str = ""  # Empty for a single score, and for the comment.
    value: Value | None = None  # None once it is cleared.
    time: int = 0  # In milliseconds. Clocks differ, so it only orders what is shown.
    lineage: tuple[str, ...] = ()  # Its own id, and then those of the decisions that it replaced.
    together: bool = False  # Whether it was accepted with the rest, and so perhaps unread.

    def after(self, *others: "Decision | None") -> "Decision":
        ids = [each for decision in filter(None, (self, *others)) for each in decision.lineage]
        return dataclasses.replace(self, lineage=tuple(dict.fromkeys(ids))[:_LONGEST_LINEAGE])


@dataclasses.dataclass
class Entry:
    """All that is on record about one student's essay."""

    decisions: list[Decision] = dataclasses.field(default_factory=list)
    earlier_essays: tuple[str, ...] = ()  # The stamps of those that it replaced.
    # What the platform may have because of an upload, or had before it. The latest is last.
    grades_sent: tuple[str, ...] = ()
    comments_sent: tuple[str, ...] = ()  # As stamps.
    own_marks: dict[str, str] = dataclasses.field(default_factory=dict)  # From --anchor_column.
    may_lack_zeros: bool = False  # Its id has been through a spreadsheet unchecked.
    aliases: tuple[str, ...] = ()  # By which a browser finds it again.

    def decision(self, kind: Kind, trait: str = "") -> Decision | None:
        return next((d for d in self.decisions if (d.kind, d.trait) == (kind, trait)), None)

    def value(self, kind: Kind, trait: str = "") -> Value | None:
        return decision.value if (decision := self.decision(kind, trait)) else None

    def has(self, kind: Kind, trait: str | None = None) -> bool:
        """For that trait, or for any."""
        own = (d for d in self.decisions if d.kind == kind and trait in (None, d.trait))
        return any(decision.value is not None for decision in own)

    def put(self, new: Decision) -> None:
        kept = [d for d in self.decisions if (d.kind, d.trait) != (new.kind, new.trait)]
        self.decisions = [*kept, new]

    @property
    def is_decided(self) -> bool:
        return any(decision.value is not None for decision in self.decisions)


@dataclasses.dataclass(frozen=True)
class Choices:
    """How the marks become a platform's grades. These are `score_file`'s keywords."""

    gradebook_column: str | None = None
    gradebook_score: str | None = None
    grades: dict[str, str] | str | None = None


class Mark(NamedTuple):
    value: Value
    point: float | None  # On the scale, where a label has its rank. None for a 0 that is off it.


class Final(NamedTuple):
    value: Value
    source: Literal["given", "group", "accepted"]


@functools.lru_cache(4096)
def mark_on(scale: ScoreScale | None, typed: CellValue) -> Mark | None:
    """A person may give any mark within the scale, and 0 for work that was not handed in."""
    if scale is None or typed is None:
        return None
    for rank, label in enumerate(scale.labels):
        if label_key(label) == label_key(typed):
            return Mark(label, rank)
    value = parse_number(typed) if scale.labels else parse_score(typed)
    if value is None or stated_maximum(typed) not in (None, scale.maximum):
        return None
    is_fraction = 0 < value < min(1, scale.step) and scale.maximum >= 20  # 60%, saved as 0.6.
    if scale.minimum <= value <= scale.maximum and not (scale.labels or is_fraction):
        return Mark(value, value)
    return Mark(0.0, None) if value == 0 else None


def is_same_mark(first: CellValue, second: CellValue) -> bool:
    one, other = parse_score(first), parse_score(second)
    if one is None or other is None:
        return label_key(first) == label_key(second)
    return abs(one - other) < 0.004  # A spreadsheet may save a third as 0.33.


@dataclasses.dataclass
class Markbook:
    """`table` has the students' own columns, and a row for each. It has none of their marks."""

    students: Sequence[Student]
    table: Table = Table("The class", [], lambda: iter(()))
    columns: Columns = Columns()
    entries: dict[str, Entry] = dataclasses.field(default_factory=dict)  # By `Student.work`.
    scale: ScoreScale | None = None  # Only one that a person stated.
    traits: Sequence[str] = ("",)
    choices: Choices = Choices()
    uses_encoder: bool = False  # Whether the teacher asked the page for that.
    # A trained scorer's own, by prompt and trait. They serve until a scale is stated.
    scorers_scales: Mapping[tuple[str | None, str], ScoreScale] | None = None

    @functools.cached_property
    def names(self) -> list[str]:
        return names_of(self.students)

    def copy(self) -> "Markbook":
        return dataclasses.replace(self, entries=copy.deepcopy(self.entries))

    def entry(self, student: Student) -> Entry:
        return self.entries.get(student.work) or self.entries.setdefault(student.work, Entry())

    def scale_of(self, student: Student, trait: str) -> ScoreScale | None:
        return self.scale or (self.scorers_scales or {}).get((student.prompt, trait))

    def traits_of(self, place: int) -> Sequence[str]:
        """One of a trained scorer's tasks may lack a trait that another has."""
        known = self.scorers_scales or ()
        return [t for t in self.traits if (self.students[place].prompt, t) in known] or self.traits

    def mark(self, student: Student, trait: str, kind: Kind = "given") -> Mark | None:
        return mark_on(self.scale_of(student, trait), self.entry(student).value(kind, trait))

    def finals(self, trait: str) -> list[Final | None]:
        """Each student's final mark: one that a person gave, or else accepted.

        A member of a group who has neither takes the mark that was given to the others, unless that
        is a 0. A mark that was given on another scale counts for nothing, and nor does any other.
        """
        given = [self.mark(student, trait) for student in self.students]
        of_groups = collections.defaultdict(set)
        for student, mark in zip(self.students, given, strict=True):
            if student.group and mark and mark.value != 0:
                of_groups[student.group].add(mark.value)

        def final(student: Student, mark: Mark | None) -> Final | None:
            if self.entry(student).value("given", trait) is not None:
                return Final(mark.value, "given") if mark else None
            if accepted := self.mark(student, trait, "accepted"):
                return Final(accepted.value, "accepted")
            shared = of_groups.get(student.group, ())
            return Final(min(shared), "group") if len(shared) == 1 else None

        return list(map(final, self.students, given))

    def marks(self, trait: str) -> dict[int, Mark]:
        """Those that a person gave, by position, in the order of marking."""
        found = [
            (decision.time, place, mark)
            for place, student in enumerate(self.students)
            if (decision := self.entry(student).decision("given", trait))
            and (mark := self.mark(student, trait))
        ]
        return {place: mark for _, place, mark in sorted(found)}

    def accepted_together(self) -> list[int]:
        """The positions of those whose final mark nobody has had to read for."""
        return [
            place
            for place, entry in enumerate(map(self.entry, self.students))
            if any(d.together and entry.value("given", d.trait) is None for d in entry.decisions)
        ]

    def off_scale(self, student: Student, trait: str, typed: CellValue) -> str | None:
        """Why that is no mark, if it is none."""
        if typed is None or mark_on(scale := self.scale_of(student, trait), typed):
            return None
        if scale is None:
            return f"{quoted(typed)} needs a scale. Give it, as in --scale=1:6."
        if is_date(typed):
            return f"{quoted(typed)} is a date, which a spreadsheet makes of a mark such as 2/5."
        own = "" if self.scale else " If your rubric goes further, state its scale."
        return f"{quoted(typed)} is off the scale of {scale}.{own}"

    def give(self, student: Student, trait: str, typed: CellValue) -> None:
        """A blank clears the mark."""
        value = self._checked(student, trait, None if is_missing(typed) else typed)
        self.decide(student, Decision("given", trait, value))

    def accept(
        self, student: Student, trait: str, prediction: Value | None, together: bool = False
    ) -> None:
        """None takes it back."""
        value = self._checked(student, trait, prediction)
        self.decide(student, Decision("accepted", trait, value, together=together))

    def _checked(self, student: Student, trait: str, typed: CellValue) -> Value | None:
        if cause := self.off_scale(student, trait, typed):
            raise SkipFlowError(cause)
        return mark.value if (mark := mark_on(self.scale_of(student, trait), typed)) else None

    def take_back_together(self) -> None:
        """What was accepted one by one stays."""
        for student in self.students:
            for decision in self.entry(student).decisions:
                if decision.together:
                    self.accept(student, decision.trait, None)

    def require_marks(self) -> None:
        """Stops at what is no mark. A scorer's own scale may be short of the rubric's, so warns."""
        for student, trait in itertools.product(self.students, self.traits):
            if cause := self.off_scale(student, trait, self.entry(student).value("given", trait)):
                if self.scale or not self.scorers_scales:
                    raise SkipFlowError(f"{student.place}: {cause}")
                logger.warning(f"warning: {student.place}: has no final mark: {cause}")

    def comment(self, student: Student, text: str) -> None:
        self.decide(student, Decision("comment", value=text.strip() or None))

    def decide(self, student: Student, new: Decision, origin: str | None = None) -> None:
        """What has an `origin`, such as a sheet, is the same decision whenever it is read."""
        entry = self.entry(student)
        old = entry.decision(new.kind, new.trait) or Decision(new.kind, new.trait)
        if (old.value, old.together) != (new.value, new.together):
            self._latest = max(self._latest + 1, time.time_ns() // 10**6)
            own = digest(student.work, new.kind, new.trait, new.value, origin or self._latest)
            entry.put(dataclasses.replace(new, time=self._latest, lineage=(own[:6],)).after(old))

    @functools.cached_property
    def _latest(self) -> int:
        return max((d.time for entry in self.entries.values() for d in entry.decisions), default=0)

    def count(self, kind: Kind, trait: str | None = None) -> int:
        return sum(self.entry(student).has(kind, trait) for student in self.students)

    def clear(self, kind: Kind, trait: str | None = None) -> None:
        for student in self.students:
            for decision in self.entry(student).decisions:
                if decision.kind == kind and trait in (None, decision.trait):
                    self.decide(student, Decision(kind, decision.trait))

    def set_scale(self, scale: ScoreScale, asking: Asking) -> None:
        """Marks are never converted. They stay only if they mean the same, or a person says so."""
        old, marked = self.scale, self.count("given")
        if old and not _have_same_ends(old, scale):
            if marked and asking.choose(
                f"The marks so far are on the scale {old}, and would not be converted to {scale}.",
                ["Keep them as they are", "Clear them"],
                self.table.name,
                "--scale is your rubric's, and not the platform's. If the sheet's is wrong, change "
                "its column 'teacher_scale'.",
            ):
                self.clear("given")
            asking.settle()
            self.choices = dataclasses.replace(self.choices, grades=None)
        if old and old != scale:
            self.clear("accepted")
        self.scale = scale

    def set_traits(self, names: Sequence[str], asking: Asking) -> None:
        """Marks follow a trait that is renamed. Where that cannot be told, it asks."""
        spelt = ("_".join(name.split()) for name in names)
        traits = list({name.casefold(): name for name in spelt if name}.values()) or [""]
        if len(traits) > MOST_TRAITS:
            raise SkipFlowError(f"There can be {MOST_TRAITS} marks for an essay at most.")
        known = {trait.casefold(): trait for trait in traits}
        moves = {old: known.get(old.casefold()) for old in self.traits}
        gone = [old for old in moves if moves[old] is None]
        free = [trait for trait in traits if trait not in moves.values()]
        for old in gone:
            if len(gone) == len(free) == 1:
                moves[old] = free[0]
            elif marked := self.count("given", old) + self.count("accepted", old):
                about = f"Which are the {marked} marks so far{f' for {shown(old)}' * bool(old)}?"
                choices = [*map(shown, free), "None of these: clear them"]
                moves[old] = [*free, None][asking.choose(about, choices)]
        asking.settle()
        if len(targets := [t for t in moves.values() if t is not None]) > len(set(targets)):
            raise SkipFlowError("Two sets of marks cannot become one.")
        for old, new in moves.items():
            if new is None:
                self.clear("given", old)
                self.clear("accepted", old)
        self.rename({old: new for old, new in moves.items() if new is not None})
        self.traits = traits

    def rename(self, traits: Mapping[str, str]) -> None:
        for entry in self.entries.values():
            moved = [d for d in entry.decisions if d.kind != "comment" and d.trait in traits]
            entry.decisions = [decision for decision in entry.decisions if decision not in moved]
            for decision in moved:
                entry.put(dataclasses.replace(decision, trait=traits[decision.trait]))
        self.traits = [traits.get(trait, trait) for trait in self.traits]
        if (chosen := self.choices.gradebook_score) and chosen in traits:
            self.choices = dataclasses.replace(self.choices, gradebook_score=traits[chosen] or None)


def shown(trait: str) -> str:
    return trait.replace("_", " ") or "the one mark"


def written(value: CellValue) -> str:
    return cell_text(round(value, 2) if isinstance(value, float) else value)


def _have_same_ends(old: ScoreScale, new: ScoreScale) -> bool:
    first, second = (s.labels[:: s.size - 1] or (s.minimum, s.maximum) for s in (old, new))
    return first == second
