"""A sheet that was written comes back with people's marks, and without the predictions."""

import dataclasses

import pandas as pd
import pytest

from skipflow_tf.data.columns import student_names
from skipflow_tf.data.marks import open_class, stated_scale
from skipflow_tf.data.own import OwnData, load_own
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import advisories_of, open_table
from tests.readers.test_gradebook import CASES, INPUTS, MOODLE, download, marked, saved

SCORES = "score,raw_score,low,high,advisories,needs_review"


def column(table, name):
    return [cells[name] for _, cells in table]


def test_the_releases_sheet_keeps_only_the_teachers_scores():
    path = INPUTS / "class/corrected_sheet.csv"
    table = open_class(path)
    assert table.columns == ["id", "essay", "teacher_score"] and stated_scale(table) is None
    assert column(table, "teacher_score") == column(open_table(path), "teacher_score")


def test_a_sheet_that_the_release_scored_twice_has_the_marks_of_both_sittings(save):
    old = "input_input_score,input_raw_score,input_low,input_high,input_advisories"
    header = f"essay,input_score,label,{old},input_needs_review,input_teacher_score,{SCORES}"
    rows = [f"Yes.,5,x,3,3.1,2,4,,false,{a},3,3.1,2,4,,false,{b}" for a, b in ("12", ("4", ""))]
    table = open_class(save("s.csv", "\n".join([f"{header},teacher_score", *rows])))
    assert [cells for _, cells in table] == [
        {"essay": "Yes.", "score": "5", "label": "x", "teacher_score": mark} for mark in "24"
    ]


@pytest.mark.parametrize(
    ("cells", "changed"),
    [
        ("4,3.1,2,4,,false,,4", "score"),
        ("9,2.1,1,3,,false,,", "score"),
        ("31,33.2,28,39,,false,,", "score"),
        ("3,3.1,2,4,,false,,2", "final_score"),
    ],
)
def test_a_mark_typed_over_a_prediction_is_not_passed_over(save, cells, changed):
    header = f"essay,{SCORES},teacher_score,final_score\n"
    path = save("s.csv", f"{header}Yes.,3,2.9,2,4,,false,1,3\nNo.,{cells}")
    with pytest.raises(SkipFlowError, match=f"s.csv, row 3: '{changed}' is not what the scorer"):
        open_class(path)


def test_a_person_may_head_the_marks_in_words(save):
    table = open_class(save("s.csv", f"essay,{SCORES},Teacher Score\nYes.,3,3.1,2,4,,false,2"))
    assert column(table, "teacher_score") == ["2"]


def test_predictions_on_several_scales_are_not_taken_for_marks(save):
    rows = ["4,4.4,3,5", "4.5,4.4,4,5", "3,3.9,3,3", "40,44,30,50", "1.3333,1.4,1,1.6667", ",,,"]
    path = save("s.csv", "\n".join([f"essay,{SCORES}", *(f"Yes.,{row},,false" for row in rows)]))
    assert open_class(path).columns == ["essay"]


def test_the_scale_and_the_readers_advisories_come_back(tmp_path):
    table = open_class(saved(marked(MOODLE, teacher_scale=["1 to 6"] * 6), tmp_path / "s.xlsx"))
    assert str(stated_scale(table)) == "1 to 6"
    assert [advisories_of(text) for text in column(table, "text")][4:] == [(), ("no_submission",)]


@pytest.mark.parametrize("inputs", [MOODLE, MOODLE[0]])
def test_a_later_download_adds_and_replaces_essays(inputs, make, save, tmp_path, caplog):
    sheet = saved(marked(inputs, teacher_score=[1, 2, 3, 4, 5]), tmp_path / "s.csv")
    before = open_class(sheet)
    files = {
        "Ana Diaz_4101": column(before, "text")[0],
        "Ben Ode_4102": "New.",
        "Flo Li_4106": "Late.",
    }
    late = save(
        "l.zip", make.zip({f"{k}_assignsubmission_file/a.txt": v for k, v in files.items()})
    )
    table = open_class([late, sheet])
    assert table.columns == before.columns
    assert column(table, "text") == [
        files["Ana Diaz_4101"],
        "New.",
        *column(before, "text")[2:5],
        "Late.",
    ]
    assert [mark or "" for mark in column(table, "teacher_score")] == ["1", "", "3", "4", "5", ""]
    assert "row 3: has a new essay" in caplog.text and "Row" not in "".join(student_names(table))


@pytest.mark.parametrize("again", ["book", "both"])
@pytest.mark.parametrize("first", ["essays", "both"])
@pytest.mark.parametrize("folder", [*CASES, "joins/moodle_groups"])
def test_a_download_may_be_given_again_beside_the_sheet(folder, first, again, tmp_path):
    essays, book = sorted(download(folder), key=lambda path: path.suffix != ".zip")
    inputs = {"essays": [essays], "book": [book], "both": [essays, book]}
    before = marked(inputs[first], teacher_score=[1, 2, 3, 4])
    after = open_class([*inputs[again], saved(before, tmp_path / "s.csv")])
    fresh = open_class(inputs["both"])
    assert after.columns == [*fresh.columns, "teacher_score"]
    assert column(after, "text") == column(fresh, "text")
    marks = [str(mark) for mark in column(before, "teacher_score") if mark]
    if first == "essays":
        mark_of = dict(zip(column(before, "file"), marks, strict=True))
        marks = [mark_of[file] for file in column(fresh, "file") if file]
    assert list(filter(None, column(after, "teacher_score"))) == marks


def test_a_table_that_is_exported_again_adds_only_its_late_rows(save, tmp_path):
    early = save("a.csv", "name,essay\nAna,One essay.\nBo,\nCy,One essay.")
    table = dataclasses.replace(marked(early, teacher_score=[3, 0]), text_column="essay")
    sheet = saved(table, tmp_path / "s.csv")
    late = save("b.csv", "name,essay\nDi,One essay.\nAna,One essay.\nBo,Late.\nCy,One essay.")
    table = open_class([late, sheet])
    assert (
        column(table, "name") == ["Ana", "Bo", "Cy", "Di"] and column(table, "essay")[1] == "Late."
    )
    assert [mark or "" for mark in column(table, "teacher_score")] == ["3", "", "", ""]
    again = open_class([saved(table, tmp_path / "t.csv"), save("c.csv", "name,essay\nEd,Last.")])
    assert again.columns == table.columns and len(list(again)) == 5


def test_two_markers_sheets_of_one_class_become_one(tmp_path):
    one, two, three = (
        saved(marked(MOODLE, teacher_score=marks), tmp_path / f"{number}.csv")
        for number, marks in enumerate([[1, 2], [None, 2, 3], [5]])
    )
    assert column(open_class([one, two]), "teacher_score") == ["1", "2", "3", "", "", ""]
    with pytest.raises(SkipFlowError, match="0.csv, row 2: 'teacher_score' is '1', but .* has '5'"):
        open_class([one, three])


def test_late_documents_join_the_sheets_own_column_once(save, tmp_path):
    late = save("late/zed.txt", "A late essay.")
    table = open_class([late, INPUTS / "class/corrected_sheet.csv"])
    assert len(list(table)) == 41 and all(column(table, table.text_column))

    sheet = saved(marked(late.parent, teacher_score=[3]), tmp_path / "s.csv")
    save("late/amy.txt", "A later one.")
    assert column(open_class([sheet, late.parent]), "id") == ["zed", "amy"]


@pytest.mark.parametrize(
    ("header", "cells", "name"),
    [
        ("Pupil,Teacher name", "Ana Diaz,Mr Li", "Ana Diaz"),
        ("Timestamp,What is your full name?", "9:00,Ana Diaz", "Ana Diaz"),
        ("File name,Your name", "a.txt,Ana Diaz", "Ana Diaz"),
        ("ID,Vollständiger Name", "Teilnehmer/in7,Jörg Maß", "Jörg Maß"),
        ("Name,Vorname", "Maß,Jörg", "Jörg Maß"),
        ("Name,Surname", "Ana,Diaz", "Ana Diaz"),
        ("Last Name,First Name", "Diaz,Ana", "Ana Diaz"),
        ("Student,Name", "4101,Ana Diaz", "Ana Diaz"),
        ("essay_id,School name", "e7,Hill", "e7"),
        ("Class,Topic", "9B,Parks", "Row 2"),
    ],
)
def test_students_keep_their_names(save, header, cells, name):
    assert student_names(open_table(save("a.csv", f"{header},essay\n{cells},Yes."))) == [name]


def test_namesakes_are_told_apart_and_the_column_can_be_chosen(save):
    rows = "Bo Li,b1@x.example,B\nbo li,b2@x.example,C\nAl,,D\nAl,,E\nCy,c@x.example,F"
    table = open_table(save("a.csv", f"Name,Email,Known as\n{rows}"))
    names = ["Bo Li (b1@x.example)", "bo li (b2@x.example)", "Al (row 4)", "Al (row 5)", "Cy"]
    assert student_names(table) == names
    assert student_names(table, "known_as") == list("BCDEF")


LAST_TERM, CORRECTED = INPUTS / "class/last_term.csv", INPUTS / "class/corrected_sheet.csv"


def learnt(inputs, **options):
    (dataset,) = load_own(inputs, OwnData(**options))
    return dict(zip(dataset.essays.texts, dataset.scores.tolist(), strict=True))


@pytest.mark.parametrize("named", [None, "score", "teacher_score"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_run_learns_last_terms_scores_and_the_corrections(named, order):
    old, new = pd.read_csv(LAST_TERM), pd.read_csv(CORRECTED).dropna(subset="teacher_score")
    people = pd.concat([old.set_index("essay")["score"], new.set_index("essay")["teacher_score"]])
    found = learnt([LAST_TERM, CORRECTED][::order], score_columns=named)
    assert found == {essay: [score] for essay, score in people.items()} and len(found) > len(old)


@pytest.mark.parametrize("named", [None, "score", "final_score", "accepted_score"])
def test_a_run_learns_no_prediction_whichever_column_is_named(named):
    sheet = pd.read_csv(CORRECTED).drop(columns="final_score")
    sheet["accepted_score"], sheet["teacher_scale"] = sheet["score"], "2 to 20"
    sheet["teacher_score"] = marks = [*range(2, 14), *range(2, 14), 0, *[None] * 15]
    (dataset,) = load_own(sheet, OwnData(score_columns=named))
    assert dataset.essays.scores.tolist() == marks[:24] and str(dataset.essays.scale) == "2 to 20"
    sheet["teacher_score"] = None
    with pytest.raises(SkipFlowError, match="has predictions, but no marks in 'teacher_score'"):
        load_own(sheet, OwnData(score_columns=named))


def test_a_sheet_of_documents_joins_a_file_with_other_headers(tmp_path):
    old = pd.read_csv(LAST_TERM).rename(columns={"essay": "Response", "score": "Grade"})
    sheet = saved(
        marked(MOODLE, Grade=[90] * 5, teacher_score=[None] * 4 + [7]), tmp_path / "s.csv"
    )
    assert list(learnt([old, sheet]).values()) == [[score] for score in [*old["Grade"], 7]]


def test_a_run_keeps_the_same_students_earlier_essays(tmp_path):
    sheet = saved(marked(MOODLE, teacher_score=[None] * 4 + [7]), tmp_path / "s.csv")
    old = pd.read_csv(LAST_TERM).assign(name=["Ed Sun", *map(str, range(39))])
    assert len(learnt([sheet, old])) == 41


@pytest.mark.parametrize("named", [None, ["a", "b"], ["a_score", "b_teacher_score"]])
def test_a_run_takes_the_traits_of_a_sheet(named):
    sheet = pd.read_csv(LAST_TERM).rename(columns={"score": "a_teacher_score"})
    sheet = sheet.assign(a_score=3, a_raw_score=3, b_score=3, b_raw_score=3, advisories="")
    sheet = sheet.assign(needs_review=False, b_teacher_score=sheet["a_teacher_score"] + 1)
    assert list(learnt(sheet, score_columns=named).values()) == [
        [a, a + 1] for a in sheet["a_teacher_score"]
    ]
