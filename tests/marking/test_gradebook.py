"""Marks go back in a file that a model of the platform's importer accepts, the second time too."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.marking.conversion import as_text
from skipflow_tf.marking.gradebook import hand_back
from skipflow_tf.marking.markbook import Choices
from tests.marking import importers
from tests.marking.desk import INPUTS, MOODLE, column, download, marked, opened, saved

SHEETS = INPUTS / "sheets"
GERMAN = (
    "ID,Vollständiger Name,Status,Bewertung,{},Bewertung kann geändert werden,"
    "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar,text"
)


def sent(book, grades=None, **choices):
    (content,) = hand_back(book, Choices(grades=grades and as_text(grades), **choices)).files
    return content


def said(book, **options):
    return " ".join(hand_back(book, **options).summary)


def german(save, rows, limit="Bestwertung"):
    """Each row has a grade, the maximum or scale, and a comment."""
    writer = csv.writer(text := io.StringIO())
    for number, (grade, most, comment) in enumerate(rows, 501):
        writer.writerow(
            [f"Teilnehmer/in{number}", "Jörg", "", grade, most, "Ja", "-", "-", comment, "Ja."]
        )
    return save("w.csv", f"{GERMAN.format(limit)}\n{text.getvalue()}")


def test_moodle_gets_its_own_columns_and_only_the_decided_marks():
    notes = ["Good, “clear”\nwork.", None, None, "No mark yet."]
    upload = hand_back(marked(MOODLE, [4, None, 2, None, None, 0], [3, 3], notes, "1:6"))
    assert importers.moodle(*upload.files) == {
        "4101": (66.67, "Good, “clear”\nwork."),
        "4102": (50, ""),
        "4103": (33.33, ""),
        "4106": (0, ""),
    }
    header, first, *_ = importers.rows_of(*upload.files)
    assert header == importers.rows_of(MOODLE[1].read_bytes())[0] and first[-2] == "-"
    assert upload.conversion[::5] == [("1", "16.67"), ("6", "100")] and upload.count == 4
    assert "out of 6 becomes the same share of 100" in upload.summary[1]
    assert upload.summary[2:] == ["Left out, with no mark given or accepted: Di Roy; Ed Sun."]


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


@pytest.mark.parametrize("suffix", [None, "csv", "xlsx", "jsonl"])
@pytest.mark.parametrize("folder", CASES)
def test_each_platform_from_its_download_and_from_a_sheet(folder, suffix, tmp_path):
    book = marked(download(folder), [9, "4"], comments=["Two\nlines"], scale="0:10")
    importer, stored = CASES[folder]
    assert (
        importer(sent(opened(saved(book, tmp_path / f"s.{suffix}")) if suffix else book)) == stored
    )


@pytest.mark.parametrize("folder", CASES)
def test_the_gradebook_may_come_after_the_essays_were_marked(folder, tmp_path):
    essays, worksheet = download(folder)
    mark_of = dict(zip(column(opened([essays, worksheet]), "file"), [9, 4], strict=False))
    marks = list(map(mark_of.get, column(opened(essays), "file")))
    notes = ["Two\nlines" * (mark == 9) for mark in marks]
    sheet = saved(marked(essays, marks, comments=notes, scale="0:10"), tmp_path / "s.csv")
    with pytest.raises(SkipFlowError, match="has no gradebook"):
        hand_back(opened(sheet))
    importer, stored = CASES[folder]
    assert importer(sent(opened([worksheet, sheet]))) == stored


class Term:
    """A class of eight on a Moodle, and its sheet."""

    def __init__(self, folder):
        self.moodle, self.folder = importers.Moodle(), folder
        self.names = {str(4100 + k): f"Pupil {letter}" for k, letter in enumerate("ABCDEFGH")}
        for who, name in self.names.items():
            (path := folder / f"zip/{name}_{who}_assignsubmission_file").mkdir(parents=True)
            (path / "a.txt").write_text(f"The essay of {name}.")
        self.book = marked([folder / "zip", self.worksheet()], [5, 4, 3, 2], [None] * 4 + [3] * 4)

    def worksheet(self):
        (path := self.folder / "w.csv").write_text(self.moodle.worksheet(self.names))
        return path

    def hand_back(self, downloads_again=True, **options):
        """Gives the grades that changed, and what was said."""
        later = [self.worksheet()] * downloads_again
        self.book = opened([saved(self.book, self.folder / "s.csv"), *later])
        upload, before = hand_back(self.book, **options), dict(self.moodle.grades)
        upload.sent.record_in(self.book)
        for file in upload.files:
            self.moodle.upload(file, is_ticked="Allow updating" in " ".join(upload.summary))
        return dict(self.moodle.grades.items() - before.items()), " ".join(upload.summary)


@pytest.fixture
def term(tmp_path):
    return Term(tmp_path)


@pytest.mark.parametrize("downloads_again", [False, True])
def test_a_second_hand_back_converts_alike_and_changes_only_the_corrections(term, downloads_again):
    term.hand_back(choices=Choices(grades=as_text("1=40,2=55,3=70,4=85,5=99")))
    term.book.give(term.book.students[0], "", 4)
    term.book.accept(term.book.students[5], "", 2, together=True)
    changed, summary = term.hand_back(downloads_again)
    assert changed == {"4100": 85, "4105": 55}
    assert "The grade changes: Pupil A (99 to 85); Pupil F (70 to 55)." in summary
    assert "new worksheet. They are: Pupil A; Pupil F." in summary


def test_a_file_that_was_never_uploaded_is_sent_again(term):
    hand_back(term.book).sent.record_in(term.book)
    assert len(term.hand_back()[0]) == 8 and term.hand_back()[0] == {}
    assert hand_back(term.book).is_up_to_date


def test_a_mark_that_is_changed_back_is_sent_though_the_download_has_it(term):
    term.hand_back()
    for mark, downloads_again in ((4, True), (5, False)):
        term.book.give(term.book.students[0], "", mark)
        assert term.hand_back(downloads_again)[0] == {"4100": 20 * mark}


def test_a_colleagues_grade_and_comment_are_replaced_only_knowingly(term):
    term.hand_back()
    term.moodle.grade("4100", 77)
    term.moodle.comments["4101"] = "<b>Moderated.</b>"
    term.book.comment(term.book.students[1], "Mine.")
    changed, summary = term.hand_back()
    assert changed == {} and term.moodle.comments["4101"] == "<b>Moderated.</b>"
    assert "Pupil A (77, not 100)" in summary and "Pupil B ('Moderated.')" in summary
    assert term.hand_back(replace=True)[0] == {"4100": 100}
    assert term.moodle.comments["4101"] == "Mine."


def test_a_comment_in_moodle_outlasts_a_file_with_comments(term):
    term.moodle.comments["4101"] = link = '<a href="guide">Read this.</a>'
    term.book.comment(term.book.students[0], "Good.")
    changed, summary = term.hand_back()
    assert len(changed) == 8 and "second file" in summary
    assert (term.moodle.comments["4100"], term.moodle.comments["4101"]) == ("Good.", link)


def test_with_no_record_a_prediction_replaces_no_grade_and_nor_do_many_marks(term):
    for who in ("4100", "4107"):
        term.moodle.grade(who, 7)
    changed, summary = term.hand_back()
    assert changed["4100"] == 100 and "4107" not in changed and "Pupil H (7, not 60)" in summary

    term.book = marked([term.folder / "zip", term.worksheet()], [1] * 8)
    assert term.hand_back()[0] == {} and len(term.hand_back(replace=True)[0]) == 8


def test_a_mark_that_is_cleared_after_an_upload_is_named(term):
    term.hand_back()
    term.book.give(term.book.students[1], "", None)
    assert "remove the grade yourself: Pupil B." in term.hand_back()[1]


def platform(name):
    return marked(download(f"platforms/{name}"), [3] * 22, scale="1:6")


def test_what_the_importer_will_ignore_is_named_and_not_counted():
    assert hand_back(locked := platform("moodle_locked")).count == 21
    assert "locked in Moodle: Dova Dray." in said(locked)
    assert "They are: Abri Arden; Belo Brisk." in said(platform("moodle_stale"))
    assert not hand_back(unposted := platform("canvas_na")).files and "shows N/A" in said(unposted)


@pytest.mark.parametrize("name", ["canvas_reserved_title", "canvas_split_names"])
def test_canvas_takes_the_header(name):
    assignment, grades = importers.canvas(sent(platform(name)))
    assert assignment == "9001" and list(grades.values()) == [15] * 22


def test_a_file_without_comments_has_no_column_for_them():
    assert b"Feedback" not in sent(platform("moodle_old_comment"))


def test_it_asks_about_a_scale_whose_best_is_1():
    with pytest.raises(Question, match="'6', '5', '4', '3', '2', '1', from the worst"):
        hand_back(platform("moodle_falling_scale"))


def test_one_members_zero_is_their_own():
    book = opened(SHEETS / "group_one_zero.csv")
    grades = [grade for grade, _ in importers.moodle(sent(book)).values()]
    assert grades[39:42] == [0, 100, 100] and "Team Nia (0, 6, 6)" in said(book)


def test_columns_are_found_by_name():
    assert importers.canvas(sent(opened(SHEETS / "canvas_columns_moved.csv")))[1]["88101"] == 10
    content = sent(opened(SHEETS / "moodle_column_inserted.csv"))
    assert importers.moodle(content)["4101"] == (66.67, " =SUM(1)") and b"My notes" not in content


def test_a_spreadsheets_changes_reach_no_student(save):
    stored = importers.moodle(sent(book := opened(SHEETS / "csv_saved_as_xlsx.xlsx")))
    assert stored["4100"][1].startswith(" - good intro") and stored["4106"][1] == ""
    assert "Type it again: Gus Hazel" in said(book)

    with pytest.raises(SkipFlowError, match="row 2: 'Username' is '41', from which"):
        hand_back(book := opened(sheet := SHEETS / "blackboard_saved_by_calc.xlsx"))
    rows = [
        [*list(s.row.cells.values())[:2], f"{41 + k:07}", "", ""]
        for k, s in enumerate(book.students)
    ]
    again = save("g.csv", "\n".join(map(",".join, [book.table.columns[:5], *rows])))
    assert importers.blackboard(sent(opened([sheet, again])))["0000041"][0] == 13.33


def test_moodle_in_german_gets_decimal_commas(save):
    book = marked(german(save, [("", "15,00", "")] * 2), ["3,5", 5], comments=[" ", "Neu"])
    assert importers.moodle(sent(book), 15, german=True) == {"501": (10.5, ""), "502": (15, "Neu")}


def test_moodles_own_scale_takes_only_its_labels(save):
    labels = ("nicht bestanden", "bestanden", "sehr gut")
    path = german(save, [("", "\n".join(labels), "")] * 2, "Skala")
    stored = {"501": ("sehr gut", None), "502": ("bestanden", None)}
    book = marked(path, ["Sehr gut", "bestanden"], scale=",".join(labels))
    assert importers.moodle(sent(book), labels=labels, german=True) == stored

    with pytest.raises(Question, match="It takes 'nicht bestanden'") as asked:
        hand_back(book := marked(path, [3, 2], scale="1:3"))
    assert (asked.value.field, asked.value.choices) == ("grades", ["1", "2", "3"])
    content = sent(book, "1=nicht bestanden,2=bestanden,3=Sehr gut")
    assert importers.moodle(content, labels=labels, german=True) == stored
    with pytest.raises(SkipFlowError, match="'gut' is no grade"):
        sent(book, {1: "gut", 2: "bestanden", 3: "sehr gut"})

    content = sent(
        marked(path, [80, 79], scale="0:100"),
        "0=nicht bestanden,50=bestanden,80=sehr gut,100=sehr gut",
    )
    assert importers.moodle(content, labels=labels, german=True) == stored


@pytest.mark.parametrize(
    ("scale", "mark", "grades"),
    [
        ("A-C", "b", "A=95,B=82,5,C=70"),
        ("3-1 (1 is best)", 2, {"1": 95, "2": 82.5, "3": 70}),
        ("-1:1", 0, "-1=70, 0=82.5, 1=95"),
        ("-20:20", 10, "-20=0,0=65,20=100"),
    ],
)
def test_labels_and_negative_marks_need_their_grades(scale, mark, grades):
    with pytest.raises(Question, match="Which grade in Moodle"):
        hand_back(book := marked(MOODLE, [mark], scale=scale))
    assert importers.moodle(sent(book, grades)) == {"4101": (82.5, None)}


def test_a_scale_that_nobody_stated_is_asked_for():
    with pytest.raises(Question, match="--scale=1:6") as asked:
        hand_back(opened(MOODLE))
    assert asked.value.field == "scale"


@pytest.mark.parametrize("mark", [6, 0.5, -1, "B", "4/10", "4%", "2027-02-05"])
def test_a_mark_off_the_scale_is_refused(mark):
    with pytest.raises(SkipFlowError, match="is (off the scale|a date)"):
        marked(MOODLE, [1, mark])


def test_traits_give_the_one_that_is_chosen_or_their_total():
    with pytest.raises(Question) as asked:
        hand_back(book := marked(MOODLE, {"a": [5, 4]}, {"b": [2]}))
    assert (asked.value.field, asked.value.choices) == ("gradebook_score", ["a", "b", "total"])
    assert importers.moodle(sent(book, gradebook_score="total")) == {"4101": (70, None)}
    assert importers.moodle(sent(book, gradebook_score="b")) == {"4101": (40, None)}


def test_a_total_needs_every_trait():
    book = marked(MOODLE, {"a": [5, 4], "b": [2, 3], "c": [2]})
    assert importers.moodle(sent(book, gradebook_score="total")) == {"4101": (60, None)}


def test_canvas_gets_one_assignment_with_its_own_maximum(save):
    header = "Student,ID,Section,Quiz (7),Essay (8),Final Score,text\n"
    essay = "An essay that is long enough to be prose."
    rows = f'"Li, Bo",52,A,3,,80,{essay}\n"Li, Al",53,A,4,,90,{essay} Too.\n'
    points = "    Points Possible,,,10.00,40.00,(read only),\n"
    with pytest.raises(Question) as asked:
        hand_back(book := marked(save("a.csv", header + points + rows), [4]))
    assert asked.value.choices == ["Quiz (7)", "Essay (8)"]
    assert importers.canvas(sent(book, gradebook_column="Essay (8)")) == ("8", {"52": 32})

    book = marked(save("b.csv", header + rows), [4], comments=["Good."])
    with pytest.raises(Question, match="does not say what 'Essay .8.' is out of"):
        sent(book, gradebook_column="Essay (8)")
    assert importers.canvas(sent(book, 20, gradebook_column="Essay (8)")) == ("8", {"52": 16})
    assert "The comment is left out" in said(book, choices=Choices("Essay (8)", grades="20"))


def test_a_student_whom_the_gradebook_lacks_is_named(save):
    worksheet = save("w.csv", "\n".join(MOODLE[1].read_text().splitlines()[:5]))
    book = marked([MOODLE[0], worksheet], [3] * 5)
    assert len(importers.moodle(sent(book))) == 4
    assert "Left out, with a mark but no row in the gradebook: Ed Sun." in said(book)


CLASSES = {
    importers.moodle: marked(MOODLE, [3, 4]),
    importers.blackboard: marked(download("class/blackboard_upload"), [3, 4]),
}


@given(st.text('\\"=+-@\t\r\n,;<b é', min_size=1, max_size=12).filter(str.strip))
def test_any_comment_arrives_with_at_most_its_spaces_changed(comment):
    for importer, book in CLASSES.items():
        for student in book.students:
            book.comment(student, comment)
        (_, first), (_, second) = importer(sent(book)).values()
        assert "".join(first.split()) == "".join(comment.split()) and first == second
        assert "<b" not in first and (first == "-" or not first.startswith(tuple("=+-@\t\r")))
