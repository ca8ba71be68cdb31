"""Who is in a class, and which records of two files are one student."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from skipflow_tf.data.columns import find_id_column, find_name_columns, id_like_columns
from skipflow_tf.data.copies import fingerprint
from skipflow_tf.marking.doubts import Asking
from skipflow_tf.readers import Row, Table, cell_text, text_in
from skipflow_tf.readers.cells import as_written
from skipflow_tf.readers.check import digest
from skipflow_tf.readers.gradebook import PARTICIPANT, gradebooks
from skipflow_tf.readers.names import column_key, is_called, is_group_name, name_parts, name_words
from skipflow_tf.readers.submissions import is_name
from skipflow_tf.readers.table import quietly

_LONGEST_NAME = 120
_CONTACTS = {"email", "mail", "username"}


@dataclasses.dataclass(frozen=True)
class Columns:
    """The columns that the user or the scorer named. Any that a table lacks is inferred."""

    text: str | None = None
    id: str | None = None
    name: str | None = None
    prompt: str | None = None
    marks: str | None = None  # Those with a person's marks, as --anchor_column lists them.


@dataclasses.dataclass(frozen=True, eq=False)
class Student:
    """One row of a class. A student who answers two tasks has two."""

    key: str  # Made once, when their file is read. Neither their name nor their id shows in it.
    stamp: str = ""  # Of their essay, if they have one.
    group: str = ""  # Only a stated one, whose members share their essay.
    prompt: str | None = None
    name: str = ""
    ids: Mapping[str, str] = dataclasses.field(default_factory=dict)  # By column, the best first.
    called: str = ""  # What a teacher knows them by.
    essay: str = ""  # As it was written.
    source: str = ""  # The file that their row is in.
    row: Row = Row(0, {})

    @property
    def id(self) -> str:
        return next(iter(self.ids.values()), "")

    @property
    def work(self) -> str:
        """What decisions are filed under, so that a rewritten essay is marked afresh."""
        return f"{self.key}.{self.stamp}"

    @property
    def place(self) -> str:
        return f"{self.source}, row {self.row.number}"


def stamp_of(essay: str) -> str:
    """The same after a spreadsheet has changed the essay's spacing or its quotation marks."""
    return digest(fingerprint(essay), letters=6) if any(map(str.isalnum, essay)) else ""


def students_in(table: Table, columns: Columns) -> Iterator[Student]:
    name_columns, id_columns = identity_columns(table, columns)
    is_called_by_id = columns.id in table.columns and not columns.name
    made: collections.Counter[str] = collections.Counter()
    groups = itertools.chain(groups_in(table, columns.text), itertools.repeat(""))
    for row, group in zip(table, groups, strict=False):
        name = next(filter(None, (_shown(row, own) for own in name_columns)), "")
        ids = {column: text for column in id_columns if (text := _shown(row, [column]))}
        first_id = next(iter(ids.values()), "")
        called = first_id if is_called_by_id or not name else name
        if is_files_name(row) and "id" in ids:
            stem = PurePosixPath(ids["id"]).name
            if not (is_name(stem) and any(map(str.isdigit, stem))):  # As S0041 is an id.
                del ids["id"]
                name = name or stem * is_name(stem)
        essay = text_in(as_written(row.cells.get(columns.text or "")))
        stamp, prompt = stamp_of(essay), None
        if columns.prompt in row.cells:
            prompt = cell_text(row.cells[columns.prompt]).strip()
        # With the essay in it, equal keys are one student even where nobody has an id.
        who = digest([_id_key(text) for text in ids.values()][:1], _name_key(name), stamp)
        made[who] += 1
        key = digest(who, made[who])
        yield Student(key, stamp, group, prompt, name, ids, called, essay, table.name, row)


def read_again(table: Table, columns: Columns, students: Iterable[Student]) -> list[Student]:
    """The same students, whose rows have changed."""
    return [
        dataclasses.replace(read, key=kept.key, stamp=kept.stamp, source=kept.source or read.source)
        for read, kept in zip(students_in(table, columns), students, strict=True)
    ]


def identity_columns(table: Table, columns: Columns) -> tuple[list[list[str]], list[str]]:
    """Where a row's name may be, and its ids. A late row may have other ones than the class."""
    named, given = (c if c in table.columns else None for c in (columns.name, columns.id))
    with quietly("skipflow_tf.data"):
        names, found = find_name_columns(table, named), find_id_column(table, given)
    other_names = find_name_columns(table.renamed(dict.fromkeys(names)))
    parts = list(filter(None, name_parts(table.columns)))
    contacts = [column for column in table.columns if is_called(column, _CONTACTS)]
    others = [c for c in (*id_like_columns(table), *contacts) if _tells_apart(table, c)]
    best = [given, *(book.key for book in gradebooks(table)), found]
    ids = [column for column in dict.fromkeys([*best, *others]) if column and column not in names]
    return [names, other_names, parts, ["student"] * ("student" in table.columns)], ids


def is_files_name(row: Row) -> bool:
    """Whether the row's `id` is only what its document is called."""
    path, own = (cell_text(row.cells.get(column)) for column in ("file", "id"))
    return bool(path) and own in (path, path.rpartition(".")[0], row.cells.get("student") or None)


def groups_in(table: Table, text_column: str | None) -> list[str]:
    """Each row's, if any. A `Group` whose members have different essays is a class, and no team."""
    if not (column := next(filter(is_group_name, table.columns), None)) or not text_column:
        return []
    rows = [(_shown(r, [column]), stamp_of(cell_text(r.cells[text_column]))) for r in table]
    essays = collections.Counter(group for group, stamp in set(rows) if stamp)
    return [group if stamp and essays[group] == 1 else "" for group, stamp in rows]


def names_of(students: Iterable[Student]) -> list[str]:
    """Namesakes have their id in brackets, or their row if that too is shared."""
    rows = [(s.called, s.id, s.row.number) for s in students]
    names = collections.Counter(name.casefold() for name, _, _ in rows)
    pairs = collections.Counter((name.casefold(), other) for name, other, _ in rows)

    def told_apart(name: str, other: str, number: int) -> str:
        if not name or names[name.casefold()] == 1:
            return name or f"Row {number}"
        is_own = other not in ("", name) and pairs[name.casefold(), other] == 1
        return f"{name} ({other if is_own else f'row {number}'})"

    return [told_apart(*row) for row in rows]


def paired(
    ours: Sequence[Student], theirs: Sequence[Student], asking: Asking, known: Mapping[int, int]
) -> dict[int, int]:
    """For each of `theirs` who is one of `ours`, the positions of both.

    Two records are one student if their ids agree and their names do not differ. Without ids, they
    are one if the name is unique on both sides, or if the essay is the same too.
    """
    place_of = {student.key: place for place, student in enumerate(ours)}
    pairs = {new: place_of[s.key] for new, s in enumerate(theirs) if s.key in place_of}
    pairs = {new: old for new, old in pairs.items() if old not in known.values()} | dict(known)
    index, taken = collections.defaultdict(list), set(pairs.values())
    for place, student in enumerate(ours):
        for sign in _signs(student):
            index[sign].append(place)

    def candidates(new: Student) -> list[int]:
        found = set(itertools.chain.from_iterable(index[sign] for sign in _signs(new))) - taken
        return sorted(place for place in found if _may_be_one(ours[place], new))

    for new, student in enumerate(theirs):
        same = (p for p in candidates(student) if ours[p].stamp == student.stamp != "")
        same_work = [] if new in pairs else [p for p in same if not _differ(ours[p], student)]
        if len(same_work) == 1:
            taken.add(pairs.setdefault(new, same_work[0]))

    left = {new: candidates(s) for new, s in enumerate(theirs) if new not in pairs}
    claims = collections.Counter(itertools.chain.from_iterable(left.values()))
    namesakes = [collections.Counter(_name_key(s.name) for s in side) for side in (ours, theirs)]
    are_numbered, names = _are_numbered(ours), names_of(ours)

    def is_certain(old: Student, new: Student) -> bool:
        if not _ids_agree(old, new):
            return all(counts[_name_key(new.name)] == 1 for counts in namesakes)
        is_borne_out = (old.name and new.name) or not (are_numbered and old.stamp and new.stamp)
        return bool(is_borne_out) and not _differ(old, new)

    for new, places in left.items():
        student, choice = theirs[new], 0
        is_only_claim = len(places) == 1 and claims[places[0]] == 1
        if places and not (is_only_claim and is_certain(ours[places[0]], student)):
            own, listed = _described(student), [_described(ours[p], names[p]) for p in places[:20]]
            choice = asking.choose(
                f"Is {own} the same student as {' or '.join(listed)}?",
                [*listed, "Another student"],
                student.place,
                "Give both rows the same id and name if so, and otherwise ids of their own.",
            )
        if places[:20][choice:] and places[choice] not in taken:
            taken.add(pairs.setdefault(new, places[choice]))
    return pairs


def _signs(student: Student) -> list[str]:
    ids = [f"id {_id_key(text)}" for text in student.ids.values()]
    name = [f"name {_name_key(student.name)}"] * bool(student.name)
    return ids + name or [f"essay {student.stamp}"] * bool(student.stamp)


def _ids_agree(old: Student, new: Student) -> bool | None:
    """None if they have no ids of one kind."""
    ours, theirs = ({column_key(c): _id_key(text) for c, text in s.ids.items()} for s in (old, new))
    for kind in filter(theirs.__contains__, ours):
        return ours[kind] == theirs[kind]
    return not set(ours.values()).isdisjoint(theirs.values()) or None


def _may_be_one(old: Student, new: Student) -> bool:
    is_other_task = old.prompt and new.prompt and old.prompt != new.prompt
    return not is_other_task and _ids_agree(old, new) is not False


def _differ(old: Student, new: Student) -> bool:
    """In more than their order or spacing: Canvas writes `Diaz, Ana` as `diazana`."""
    ours, theirs = (sorted(_name_key(student.name).replace(" ", "")) for student in (old, new))
    return bool(ours and theirs) and ours != theirs


def _are_numbered(students: Sequence[Student]) -> bool:
    """Whether their ids only count the rows, as the next file's will too."""
    ids = {_id_key(student.id) for student in students}
    return any(ids == set(map(str, range(first, first + len(ids)))) for first in (0, 1))


def _described(student: Student, name: str = "") -> str:
    name = name or student.called or f"row {student.row.number}"
    return name if student.id in name else f"{name} ({student.id})"


def _id_key(text: str) -> str:
    """Moodle's `Participant 41` is its zip's 41, and a spreadsheet's 41 was 0041 or #41."""
    found = PARTICIPANT.fullmatch(text)
    word = text.removesuffix(found["number"]) if found else ""
    is_moodles = found and (word.endswith((" ", "/in")) or not word.isascii())
    text = found["number"] if found and is_moodles else text.removeprefix("#")
    return text.lstrip("0") or "0" if text.isdigit() else text.casefold()


def _name_key(name: str) -> str:
    last, _, first = name.partition(",")
    return " ".join(name_words(f"{first} {last}".lower()))


def _shown(row: Row, columns: Sequence[str]) -> str:
    words = " ".join(cell_text(as_written(row.cells[c]))[:_LONGEST_NAME] for c in columns)
    return " ".join(words.split()).removeprefix("#") if words != "#" else ""


def _tells_apart(table: Table, column: str) -> bool:
    filled = list(filter(None, (_shown(row, [column]) for row in table.head(200))))
    return len(filled) == len(set(filled))
