"""A teacher's week, in any order, against a plain dictionary.

Every student keeps their own mark, or the step stops and says why.
"""

import copy
import csv
import itertools
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from skipflow_tf.data.scores import parse_scale
from skipflow_tf.marking import memory
from skipflow_tf.marking.doubts import Asking, Doubts
from skipflow_tf.marking.gradebook import hand_back
from tests.marking import importers
from tests.marking.desk import edited, opened, saved

ANYONE = st.integers(0, 99)
MARKS = st.sampled_from([None, 0, 1, 2, 3, 4, 5])
COMMENTS = st.sampled_from([None, "Good.", "=See me\nsoon", "3.50"])
BLANK = {"given": None, "accepted": None, "comment": None}
COLUMNS = {"given": "teacher_score", "comment": "teacher_comment"}


class Week(RuleBasedStateMachine):
    """`truth` has each student under their `seat`, a column that nothing under test knows of."""

    @initialize(has_ids=st.booleans(), is_on_page=st.booleans())
    def open_the_class(self, has_ids, is_on_page):
        self.is_on_page, self.book = is_on_page, None
        self.folder, self.numbers = tempfile.TemporaryDirectory(), itertools.count(4100)
        self.has_ids, self.truth, self.sheets = has_ids, {}, []
        self.moodle, self.changes = importers.Moodle(50), itertools.count()
        for name in ("Ana Diaz", "Bo Li", "Sam Lee", "Sam Lee"):
            self.enrol(name)
        if has_ids:
            self.truth["s4102"]["essay"] = ""
        self.open(self.download(self.truth))
        self.book.scale = parse_scale("1:5")

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()

    def enrol(self, name):
        seat = f"s{next(self.numbers)}"
        self.truth[seat] = BLANK | {"name": name, "essay": f"The essay of {seat}.", "changed": {}}
        return seat

    def path(self, suffix="csv"):
        return Path(self.folder.name, f"{next(self.changes)}.{suffix}")

    def download(self, seats):
        names = {seat[1:]: self.truth[seat]["name"] for seat in seats}
        rows = list(csv.DictReader(self.moodle.worksheet(names).splitlines(keepends=True)))
        rows = rows if self.has_ids else [{"name": name} for name in names.values()]
        with (path := self.path()).open("w", newline="") as file:
            writer = csv.DictWriter(file, [*rows[0], "seat", "essay"])
            writer.writeheader()
            for row, seat in zip(rows, seats, strict=True):
                writer.writerow(row | {"seat": seat, "essay": self.truth[seat]["essay"]})
        return path

    def choose(self, number):
        student = self.book.students[number % len(self.book.students)]
        return student, student.row.cells["seat"]

    def change(self, seat, kind, value):
        if self.truth[seat][kind] != value:
            self.truth[seat][kind], self.truth[seat]["changed"][kind] = value, next(self.changes)

    def open(self, files):
        """The page also brings what the browser has kept."""
        kept = json.dumps({"markbook": memory.kept(self.book)} if self.book else None)
        assert "Diaz" not in kept and "essay of" not in kept
        stored = {"class": json.loads(kept)} if self.is_on_page else {}
        self.book = memory.recalled(opened(files), stored, Asking())[0]

    def add(self, *files):
        self.open([saved(self.book, self.path()), *files])

    @rule(who=ANYONE, mark=MARKS)
    def mark_or_clear(self, who, mark):
        student, seat = self.choose(who)
        self.book.give(student, "", mark)
        self.change(seat, "given", mark)

    @rule(who=ANYONE, mark=st.sampled_from([None, 2, 3]), together=st.booleans())
    def accept_or_take_back(self, who, mark, together):
        student, seat = self.choose(who)
        self.book.accept(student, "", mark, together and mark is not None)
        self.change(seat, "accepted", mark)

    @rule(who=ANYONE, text=COMMENTS)
    def comment(self, who, text):
        student, seat = self.choose(who)
        self.book.comment(student, text or "")
        self.change(seat, "comment", text)

    @rule(suffix=st.sampled_from(["csv", "xlsx", "jsonl"]))
    def save_and_reopen(self, suffix):
        self.open(saved(self.book, self.path(suffix)))

    @rule()
    def keep_a_sheet(self):
        self.sheets.append((saved(self.book, self.path()), copy.deepcopy(self.truth)))

    @rule(who=ANYONE, mark=MARKS, dice=st.randoms())
    def sort_and_type_in_a_spreadsheet(self, who, mark, dice):
        seat = self.choose(who)[1]

        def change(rows):
            dice.shuffle(rows)
            for row in rows:
                row["teacher_comment"] = row["teacher_comment"].replace("3.50", "3.5")
                row["teacher_score"] = mark if row["seat"] == seat else row["teacher_score"]

        self.open(edited(saved(self.book, self.path()), change))
        self.change(seat, "given", mark)

    @precondition(lambda self: self.is_on_page)
    @rule(dice=st.randoms(), with_old_sheet=st.booleans())
    def reload_the_page(self, dice, with_old_sheet):
        files = self.download(dice.sample(list(self.truth), len(self.truth)))
        for sheet, then in self.sheets[-1:] * with_old_sheet:
            if [own["essay"] for own in then.values()] == [o["essay"] for o in self.truth.values()]:
                files = sheet
        self.open(files)

    @rule(name=st.sampled_from(["Ana Diaz", "Cy Roe"]), with_the_others=st.booleans())
    def add_a_late_student_or_a_namesake(self, name, with_the_others):
        is_namesake = [own["name"] for own in self.truth.values()].count(name)
        if is_namesake == 1 and not (self.has_ids or with_the_others):
            return  # By the rule for names, that is the same student with a new essay.
        seat = self.enrol(name)
        try:
            self.add(self.download(list(self.truth) if with_the_others else [seat]))
        except Doubts as doubts:
            assert is_namesake and not self.has_ids and name in str(doubts)
            del self.truth[seat]

    @rule(who=ANYONE)
    def add_a_rewritten_essay(self, who):
        before = self.truth[seat := self.choose(who)[1]]
        self.truth[seat] = before | BLANK | {"essay": f"{before['essay']} More.", "changed": {}}
        try:
            self.add(self.download([seat]))
        except Doubts as doubts:
            assert not self.has_ids and before["name"] in str(doubts)
            self.truth[seat] = before

    @precondition(lambda self: self.sheets)
    @rule(which=ANYONE, is_first=st.booleans())
    def add_an_older_sheet(self, which, is_first):
        both = [saved(self.book, self.path()), self.sheets[which % len(self.sheets)][0]]
        self.open(both[::-1] if is_first else both)

    @precondition(lambda self: self.sheets)
    @rule(who=ANYONE, typed=st.tuples(st.just("given"), MARKS) | st.just(("comment", "Hm.")))
    def merge_a_colleagues_sheet(self, who, typed):
        (kind, value), (sheet, then) = typed, self.sheets.pop()
        seat = list(then)[who % len(then)]
        edited(
            sheet,
            lambda rows: [r.update({COLUMNS[kind]: value}) for r in rows if r["seat"] == seat],
        )
        old, own = then[seat], self.truth[seat]
        is_changed = value != old[kind] and old["essay"] == own["essay"]
        if (
            is_changed
            and own["changed"].get(kind) != old["changed"].get(kind)
            and own[kind] != value
        ):
            with pytest.raises(Doubts, match=own["name"]):
                self.add(sheet)
        else:
            self.add(sheet)
            if is_changed:
                self.change(seat, kind, value)

    @precondition(lambda self: self.has_ids)
    @rule(downloads_again=st.booleans(), is_uploaded=st.booleans())
    def hand_back(self, downloads_again, is_uploaded):
        if downloads_again:
            self.add(self.download(list(self.truth)))
        upload = hand_back(self.book)
        upload.sent.record_in(self.book)
        for file in upload.files if is_uploaded else ():
            self.moodle.upload(file, is_ticked="Allow updating" in " ".join(upload.summary))
        for seat, own in self.truth.items() if is_uploaded else ():
            if (final := own["accepted"] if own["given"] is None else own["given"]) is not None:
                assert self.moodle.grades[seat[1:]] == 10 * final
                assert self.moodle.comments.get(seat[1:], "").strip() == (own["comment"] or "")

    @invariant()
    def everyone_has_their_own(self):
        found = {}
        for student, final in zip(self.book.students, self.book.finals(""), strict=True):
            own = self.truth[seat := student.row.cells["seat"]]
            given, accepted = (self.book.mark(student, "", kind) for kind in ("given", "accepted"))
            found[seat] = [given and given.value, accepted and accepted.value]
            found[seat] += [self.book.entry(student).value("comment"), student.name, student.essay]
            assert (final and final.value) == (
                own["accepted"] if own["given"] is None else own["given"]
            )
        assert len(self.book.students) == len(self.truth)
        assert found == {seat: list(own.values())[:-1] for seat, own in self.truth.items()}


def test_every_student_keeps_their_own_mark():
    # Shrinking a week takes minutes.
    quick = {"phases": [Phase.generate], "suppress_health_check": list(HealthCheck)}
    week = settings(max_examples=25, stateful_step_count=25, **quick)
    run_state_machine_as_test(Week, settings=week)
