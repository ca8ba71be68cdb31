"""A markbook as a browser keeps it: decisions and hashes, with no essay and no name.

The page stores what `kept` gives, and never looks inside it.
"""

import collections
import copy
import dataclasses
import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pydantic

from skipflow_tf.data.scores import parse_scale
from skipflow_tf.marking.doubts import Asking
from skipflow_tf.marking.markbook import Choices, Entry, Markbook
from skipflow_tf.marking.merging import agree_on_setup, merged_entry
from skipflow_tf.marking.students import Columns, Student, read_again
from skipflow_tf.readers import Table, cell_text, essay_to_score
from skipflow_tf.readers.check import digest
from skipflow_tf.readers.submissions import letters

_BROWSER = "this browser"
_MOST_ALIASES = 8
_ALIAS_RULES = 2  # Stored aliases are of essays as these rules clean them.


@dataclasses.dataclass
class Kept:
    format: Literal[3]
    entries: dict[str, Entry] = dataclasses.field(default_factory=dict)  # Also of absent students.
    scale: str | None = None
    traits: tuple[str, ...] = ("",)
    choices: Choices = Choices()
    names: str | None = None  # The column of names, if a person chose it.
    encoder: bool = False

    def counts(self) -> dict[str, int]:
        keys = {work.partition(".")[0] for work in self.entries}
        marked = sum(entry.has("given") for entry in self.entries.values())
        return {"essays": len(keys), "marked": marked}

    def markbook(self, students: Sequence[Student]) -> Markbook:
        scale = parse_scale(self.scale) if self.scale else None
        table = Table(_BROWSER, [], lambda: iter(()))
        columns, traits = Columns(name=self.names), self.traits or ("",)
        return Markbook(
            students, table, columns, self.entries, scale, traits, self.choices, self.encoder
        )


_KEPT = pydantic.TypeAdapter(Kept)


def kept(book: Markbook) -> dict[str, Any]:
    scale, traits = str(book.scale) if book.scale else None, tuple(book.traits)
    own = Kept(3, book.entries, scale, traits, book.choices, book.columns.name, book.uses_encoder)
    return _KEPT.dump_python(own, mode="json", exclude_defaults=True)


def opened(stored: Any) -> Kept | None:
    """From what any release stored. None if it is damaged."""
    try:
        own = _KEPT.validate_python(stored["markbook"] if "markbook" in stored else _from_2(stored))
        own.markbook([])
    except (LookupError, TypeError, AttributeError, ValueError):
        return None
    return own


def recalled(
    book: Markbook, stored: Mapping[str, Any], asking: Asking
) -> tuple[Markbook, list[str]]:
    """The class with all that the browser has of it, and under which names that is stored."""
    aliases, used = _aliases(book), list[str]()
    essays = len({student.stamp for student in book.students} - {""})
    for name, each in stored.items():
        if own := opened(each):
            found = _found(book.students, aliases, own.entries)
            # A student who hands in the same essay again, or nothing again, proves nothing.
            shared = {work for place, work in found.items() if book.students[place].stamp}
            if 2 * len(shared) > min(essays, sum(not work.endswith(".") for work in own.entries)):
                book = _with_kept(book, own, found, asking, takes_keys=not used)
                used.append(name)
    for student, own_aliases in zip(book.students, aliases, strict=True):
        entry = book.entry(student)
        entry.aliases = tuple(dict.fromkeys(own_aliases + entry.aliases))[:_MOST_ALIASES]
    if book.columns.name in book.table.columns:
        named = read_again(book.table, book.columns, book.students)
        book = dataclasses.replace(book, students=named)
    return book, used


def absent(book: Markbook) -> int:
    """How many marked essays the files lack, unless they have a later one by the same student."""
    present = {student.key: book.entry(student) for student in book.students}
    return sum(
        entry.is_decided
        and entry is not present.get(key)
        and stamp != ""
        and stamp not in present.get(key, Entry()).earlier_essays
        for work, entry in book.entries.items()
        for key, _, stamp in [work.partition(".")]
    )


def _with_kept(
    book: Markbook, own: Kept, found: dict[int, str], asking: Asking, takes_keys: bool
) -> Markbook:
    theirs = own.markbook(book.students)
    taken = set(found.values())
    theirs.entries = {work: entry for work, entry in own.entries.items() if work not in taken} | {
        book.students[place].work: copy.deepcopy(own.entries[work]) for place, work in found.items()
    }
    agree_on_setup(book, theirs, asking)
    students, entries = list(book.students), theirs.entries | book.entries
    keys = {student.key for student in students}
    for place, work in found.items():
        student = students[place]
        sides = (book.table.name, _BROWSER)
        pair = book.entry(student), theirs.entry(student)
        del entries[student.work]
        # Their key is the one that they were first given, by which another tab knows them.
        if takes_keys and "." in work and (key := work.partition(".")[0]) not in keys:
            keys.add(key)
            students[place] = dataclasses.replace(student, key=key)
        entries[students[place].work] = merged_entry(*pair, book.names[place], sides, asking)
    asking.settle()
    columns = dataclasses.replace(book.columns, name=book.columns.name or own.names)
    book.uses_encoder |= own.encoder
    return dataclasses.replace(book, students=students, entries=entries, columns=columns)


def _found(
    students: Sequence[Student], aliases: list[tuple[str, ...]], entries: Mapping[str, Entry]
) -> dict[int, str]:
    """For each student who has an entry, their position and what it is filed under."""
    found = {place: s.work for place, s in enumerate(students) if s.work in entries}
    holders = collections.Counter(alias for own in aliases for alias in own)
    filed = collections.defaultdict(list)
    for work, entry in entries.items():
        for alias in entry.aliases:
            filed[alias].append(work)
    # A group's file may have been marked before a worksheet said who its members are.
    for is_of_group in (False, True):
        taken = set(found.values())
        for place, student in enumerate(students):
            own = (a for a in aliases[place] if holders[a] == 1 or is_of_group and student.group)
            works = (filed[alias][0] for alias in own if len(filed[alias]) == 1)
            same = [
                w for w in works if w not in taken and w.partition(".")[2] in ("", student.stamp)
            ]
            if same and place not in found:
                found[place] = same[0]
                taken.update(() if is_of_group else same[:1])
    return found


def _aliases(book: Markbook) -> list[tuple[str, ...]]:
    """A hash of the essay with each thing that its student is known by.

    Which of those a class has depends on whether a zip came with its gradebook. The page cannot
    make these itself: browsers offer no hash on plain HTTP, which is how a phone gets there.
    """
    found = []
    for student, name in zip(book.students, book.names, strict=True):
        essay = letters(essay_to_score(student.essay, _ALIAS_RULES))
        owners = [*student.ids.values(), cell_text(student.row.cells.get("file")), student.name]
        owners += [name] * bool(student.called)
        pairs = [[owner, essay] for owner in dict.fromkeys(filter(None, owners))] or [[essay]]
        found.append(tuple(hashlib.sha256(json.dumps(p).encode()).hexdigest()[:16] for p in pairs))
    return found


def _from_2(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Format 2 has a record for each essay with a decision, and the `members` that have writing."""
    records = stored["records"]
    known = {alias for record in records for alias in record["keys"]}
    bare = ({"keys": keys} for keys in stored["members"] if known.isdisjoint(keys))
    entries = {}
    for record in (*records, *bare):
        values = [("given", *item) for item in record.get("marks", {}).items()]
        values += [("accepted", *item) for item in record.get("accepted", {}).items()]
        values += [("comment", "", text) for text in [record.get("comment", "").strip()] if text]
        time, name = record.get("markedAt", 0), digest(record["keys"])
        decisions = [
            dict(zip(("kind", "trait", "value"), own, strict=True))
            | {"time": time, "lineage": [digest(name, own)[:6]]}
            for own in values
        ]
        entries[name] = {"decisions": decisions, "aliases": record["keys"]}
    setup = stored["setup"]
    return {
        "format": 3,
        "entries": entries,
        "scale": (setup.get("scale") or {}).get("text"),
        "traits": setup.get("traits") or [""],
        "names": setup.get("nameColumn"),
    }
