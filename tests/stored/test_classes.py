"""Each marked class that a release stored opens whole. `make_classes.py` wrote the archives."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.marking import memory
from skipflow_tf.marking.doubts import Asking
from skipflow_tf.marking.gradebook import hand_back
from tests.marking import importers
from tests.marking.desk import opened, saved

ARCHIVES = sorted(Path(__file__).parent.glob("*/classes/*.tar.xz"))


def kinds(*names):
    chosen = [each for each in ARCHIVES if each.name.split(".")[0] in names]
    ids = [f"{each.parents[1].name}-{each.name.split('.')[0]}" for each in chosen]
    return pytest.mark.parametrize("decided", chosen, ids=ids, indirect=True)


@pytest.fixture
def decided(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("decided.json").read_text())


def assert_whole(book, decided):
    found = {"marks": {}, "accepted": {}, "comments": {}}
    for student in book.students:
        name = student.row.cells[decided["names"]]
        for each in book.entry(student).decisions:
            if each.kind == "comment":
                # The workbook was written with the number 3.5 for it.
                found["comments"][name] = "3.50" if each.value == "3.5" else each.value
            else:
                own = found["marks" if each.kind == "given" else "accepted"].setdefault(name, {})
                own[each.trait] = each.value if str(each.value).isalpha() else float(each.value)
    assert decided["accepted"] and found == {part: decided[part] for part in found}


def browser():
    return {k: json.loads(own) for k, own in json.loads(Path("browser.json").read_text()).items()}


@kinds("moodle", "traits", "trained", "with_the_command")
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet(decided, suffix):
    assert_whole(book := opened(f"scores.{suffix}"), decided)
    assert_whole(opened([saved(book, Path("today.csv")), f"scores.{suffix}"]), decided)


@kinds("moodle", "traits", "trained")
@pytest.mark.parametrize("files", ["given/*", "scores.xlsx"])
def test_the_browsers_marks(decided, files):
    stored, paths = {"damaged": {"records": 3}, **browser()}, sorted(Path().glob(files))
    for _ in range(2):  # As it was released, and then as it is stored today.
        book, used = memory.recalled(opened(paths), stored, Asking())
        assert_whole(book, decided)
        assert used == list(browser()) and book.scale == opened("scores.csv").scale
        stored = {used[0]: {"markbook": memory.kept(book)}}
    if files == "given/*" and book.scale:
        order = [book.names[place] for place in book.marks(book.traits[0])]
        assert order == list(decided["marks"])


@kinds("moodle", "with_the_command")
def test_the_upload_is_the_same(decided):
    (today,) = hand_back(opened("scores.csv")).files
    assert importers.moodle(today) == importers.moodle(Path("upload.csv").read_bytes())


@pytest.mark.slow
@kinds("moodle", "trained")
def test_the_scorer_gives_the_sheets_scores(decided):
    sheet = pd.read_csv("scores.csv")
    scores = skipflow_tf.load("scorer").score(sheet["text"])
    names = ["score", "raw_score", "low", "high"]
    pd.testing.assert_frame_equal(scores[names], sheet[names], check_dtype=False, atol=1e-3)
