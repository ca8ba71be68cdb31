"""Marks go back in a file that a model of the platform's importer accepts."""

import csv
import dataclasses
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.data.grades import hand_back
from skipflow_tf.data.marks import open_class
from skipflow_tf.data.scores import parse_scale
from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.readers import Row, advisories_of, table_writer
from tests.readers import importers

INPUTS = Path(__file__).parents[1] / "inputs"
MOODLE = [INPUTS / "class/moodle.zip", INPUTS / "class/moodle_worksheet.csv"]
FIVE = parse_scale("1:5")
GERMAN = (
    "ID,Vollständiger Name,Status,Bewertung,{},Bewertung kann geändert werden,"
    "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar"
)


def download(folder):
    return sorted((INPUTS / folder).iterdir())


def marked(inputs, **columns):
    """The class with more columns, each of which is given from its first row down."""
    table = open_class(inputs)
    rows = [
        Row(number, cells | {name: [*own, *[None] * 9][i] for name, own in columns.items()})
        for i, (number, cells) in enumerate(table)
    ]
    return dataclasses.replace(table, columns=list(rows[0].cells), read_rows=rows.__iter__)


def saved(table, path):
    """As a sheet whose essays have not been scored."""
    with table_writer(path, [*table.columns, "advisories", "needs_review"]) as writer:
        for _, cells in table:
            raised = ";".join(advisories_of(cells[table.text_column]))
            writer.write([*cells.values(), raised, False])
    return path


def german(save, rows, limit="Bestwertung"):
    """Each row has a grade, the maximum or scale, and a comment."""
    writer = csv.writer(text := io.StringIO())
    for number, (grade, most, comment) in enumerate(rows, 501):
        writer.writerow(
            [f"Teilnehmer/in{number}", "Jörg", "", grade, most, "Ja", "-", "-", comment]
        )
    return save("w.csv", f"{GERMAN.format(limit)}\n{text.getvalue()}")


def test_moodle_gets_its_own_columns_and_only_the_decided_marks():
    table = marked(
        MOODLE,
        score=[1] * 6,
        teacher_score=[4, None, 2, None, None, 0],
        accepted_score=[3, 3],
        teacher_comment=["Good, “clear”\nwork.", None, None, "No mark yet."],
    )
    upload = hand_back(table, parse_scale("1:6"))
    assert importers.moodle(upload.content) == {
        "4101": (66.67, "Good, “clear”\nwork."),
        "4102": (50, ""),
        "4103": (33.33, ""),
        "4106": (0, ""),
    }
    header, first, *_ = importers.rows_of(upload.content)
    assert header == importers.rows_of(MOODLE[1].read_bytes())[0] and first[-2] == "-"
    assert upload.conversion[::5] == [("1", "16.67"), ("6", "100")] and upload.count == 4
    assert "out of 6 becomes the same share of 100" in upload.summary[1]
    assert upload.summary[2] == "Left out, with no mark given or accepted: Di Roy; Ed Sun."


CASES = {
    "class/moodle_backslash": (
        lambda content: importers.moodle(content, 5),
        {"11": (4.5, "Two\nlines"), "12": (2, "")},
    ),
    "joins/moodle_short_word": (
        lambda content: importers.moodle(content.replace(b"ID,", b"Identifier,", 1), 5),
        {"710": (4.5, "Two\nlines"), "711": (2, "")},
    ),
    "class/canvas_upload": (importers.canvas, ("9001", {"5200": 4.5, "5201": 2})),
    "class/blackboard_upload": (
        importers.blackboard,
        {"aalder": (4.5, "Two lines"), "b_birch": (2, "")},
    ),
    "joins/brightspace": (importers.brightspace, {"00900": 4.5, "00901": 2}),
}
MARKS = {"teacher_score": [9, "4"], "teacher_comment": ["Two\nlines"]}


@pytest.mark.parametrize("suffix", [None, "csv", "xlsx", "jsonl"])
@pytest.mark.parametrize("folder", CASES)
def test_each_platform_from_its_download_and_from_a_sheet(folder, suffix, tmp_path):
    table, (importer, stored) = marked(download(folder), **MARKS), CASES[folder]
    if suffix:
        table = open_class(saved(table, tmp_path / f"sheet.{suffix}"))
    assert importer(hand_back(table, parse_scale("0:10")).content) == stored


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("folder", CASES)
def test_the_gradebook_may_come_after_the_essays_were_marked(folder, order, tmp_path):
    essays, book = sorted(download(folder), key=lambda path: path.suffix != ".zip")
    alone, together = open_class(essays), open_class([essays, book])
    mark_of = {cells["file"]: mark for (_, cells), mark in zip(together, [9, 4], strict=False)}
    marks = [mark_of.get(cells["file"]) for _, cells in alone]
    comments = [mark == 9 and "Two\nlines" or None for mark in marks]
    sheet = saved(marked(essays, teacher_score=marks, teacher_comment=comments), tmp_path / "s.csv")
    with pytest.raises(SkipFlowError, match="has no gradebook"):
        hand_back(open_class(sheet), FIVE)
    importer, stored = CASES[folder]
    table = open_class([sheet, book][::order])
    assert importer(hand_back(table, parse_scale("0:10")).content) == stored


def test_moodle_in_german_keeps_its_comments_and_decimal_commas(save):
    path = german(save, [("", "15,00", "<p>Gut &amp; kurz</p>"), ("", "15,00", "Alt")])
    table = marked(path, teacher_score=["3,5", 5], teacher_comment=[" ", "Neu"])
    assert importers.moodle(hand_back(table, FIVE).content, 15, german=True) == {
        "501": (10.5, "<p>Gut &amp; kurz</p>"),
        "502": (15, "Neu"),
    }


def test_a_prediction_replaces_no_grade_and_a_persons_mark_says_that_it_does(save):
    path = german(save, [("7,00", "10,00", "")] * 2)
    upload = hand_back(marked(path, teacher_score=[None, 4], accepted_score=[1]), FIVE)
    assert importers.moodle(upload.content, german=True) == {"502": (8, "")}
    assert upload.summary[2:] == [
        "Left out, since a prediction replaces no grade that is there: Jörg (Teilnehmer/in501).",
        "The mark replaces a grade that is there: Jörg (Teilnehmer/in502).",
    ]


def test_moodles_own_scale_takes_only_its_labels(save):
    labels = ("nicht bestanden", "bestanden", "sehr gut")
    path = german(save, [("", "\n".join(labels), "")] * 2, "Skala")
    table = marked(path, teacher_score=["Sehr gut", "bestanden"])
    upload = hand_back(table, parse_scale(",".join(labels)))
    stored = {"501": ("sehr gut", ""), "502": ("bestanden", "")}
    assert importers.moodle(upload.content, labels=labels, german=True) == stored

    table, three = marked(path, teacher_score=[3, 2]), parse_scale("1:3")
    with pytest.raises(Question, match="It takes 'nicht bestanden'") as asked:
        hand_back(table, three)
    assert (asked.value.field, asked.value.choices) == ("grades", ["1", "2", "3"])
    upload = hand_back(table, three, grades="1=nicht bestanden,2=bestanden,3=Sehr gut")
    assert importers.moodle(upload.content, labels=labels, german=True) == stored
    with pytest.raises(SkipFlowError, match="'gut' is no grade"):
        hand_back(table, three, grades={1: "gut", 2: "bestanden", 3: "sehr gut"})


@pytest.mark.parametrize(
    ("scale", "mark", "grades"),
    [
        ("A-C", "b", "A=95,B=82,5,C=70"),
        ("3-1 (1 is best)", 2, {"1": 95, "2": 82.5, "3": 70}),
        ("-1:1", 0, "-1=70, 0=82.5, 1=95"),
    ],
)
def test_labels_and_negative_marks_need_their_grades(scale, mark, grades):
    table = marked(MOODLE, teacher_score=[mark])
    with pytest.raises(Question, match="Which grade in Moodle"):
        hand_back(table, parse_scale(scale))
    upload = hand_back(table, parse_scale(scale), grades=grades)
    assert importers.moodle(upload.content) == {"4101": (82.5, "")}


def test_a_scale_that_nobody_stated_is_asked_for():
    with pytest.raises(Question, match="--scale=1:6") as asked:
        hand_back(marked(MOODLE, teacher_score=[4]), None)
    assert asked.value.field == "scale"


@pytest.mark.parametrize("mark", [6, 0.5, -1, "B", "4/10", "4%"])
def test_a_mark_off_the_scale_is_refused(mark):
    with pytest.raises(SkipFlowError, match="worksheet.csv, row 3: .* is (off the|not a)"):
        hand_back(marked(MOODLE, teacher_score=[1, mark]), FIVE)


def test_traits_give_the_one_that_is_chosen_or_their_total():
    table = marked(MOODLE, a_teacher_score=[5, 4], b_teacher_score=[None], b_accepted_score=[2])
    with pytest.raises(Question) as asked:
        hand_back(table, FIVE)
    assert (asked.value.field, asked.value.choices) == ("gradebook_score", ["a", "b", "total"])
    assert importers.moodle(hand_back(table, FIVE, trait="total").content) == {"4101": (70, "")}
    assert importers.moodle(hand_back(table, FIVE, trait="b").content) == {"4101": (40, "")}


def test_a_mark_for_a_groups_essay_goes_to_each_member():
    table = marked(download("joins/moodle_groups"), teacher_score=[4], accepted_score=[0, 1, 2])
    stored = importers.moodle(hand_back(table, FIVE).content, 5)
    assert {who: grade for who, (grade, _) in stored.items()} == {"1": 4, "2": 4, "3": 2}


def test_canvas_gets_one_assignment_with_its_own_maximum(save):
    header = "Student,ID,Section,Quiz (7),Essay (8),Final Score\n"
    rows = '"Li, Bo",52,A,3,,80\n"Li, Al",53,A,4,,90\n'
    points = "    Points Possible,,,10.00,40.00,(read only)\n"
    table = marked(save("a.csv", header + points + rows), teacher_score=[4])
    with pytest.raises(Question) as asked:
        hand_back(table, FIVE)
    assert asked.value.choices == ["Quiz (7)", "Essay (8)"]
    assert importers.canvas(hand_back(table, FIVE, column="Essay (8)").content) == ("8", {"52": 32})

    table = marked(save("b.csv", header + rows), teacher_score=[4], teacher_comment=["Good."])
    with pytest.raises(Question, match="does not say what 'Essay .8.' is out of"):
        hand_back(table, FIVE, column="Essay (8)")
    upload = hand_back(table, FIVE, column="Essay (8)", grades=20)
    assert importers.canvas(upload.content) == ("8", {"52": 16})
    assert upload.summary[2].startswith("The comment is left out")


def test_a_student_whom_the_gradebook_lacks_is_reported(save):
    worksheet = save("w.csv", "\n".join(MOODLE[1].read_text().splitlines()[:5]))
    upload = hand_back(marked([MOODLE[0], worksheet], teacher_score=[3] * 5), FIVE)
    assert len(importers.moodle(upload.content)) == 4
    assert upload.summary[2] == "Left out, with a mark but no row in the gradebook: 4105."


MOODLE_CLASS = marked(MOODLE, teacher_score=[3, 4])
BLACKBOARD_CLASS = marked(download("class/blackboard_upload"), teacher_score=[3, 4])


@given(st.text('\\"=+-@\t\r\n,;<b é', min_size=1, max_size=12))
def test_any_comment_arrives_with_at_most_its_spaces_changed(comment):
    for table, importer in (
        (MOODLE_CLASS, importers.moodle),
        (BLACKBOARD_CLASS, importers.blackboard),
    ):
        rows = [Row(number, cells | {"teacher_comment": comment}) for number, cells in table]
        upload = hand_back(dataclasses.replace(table, read_rows=rows.__iter__), FIVE)
        (_, first), (_, second) = importer(upload.content).values()
        assert "".join(first.split()) == "".join(comment.split()) and first == second
        assert "<b" not in first and (first == "-" or not first.startswith(tuple("=+-@\t\r")))
