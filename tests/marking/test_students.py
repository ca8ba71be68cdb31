"""A student keeps their name, their one row and their own mark, whatever joins the class."""

import io
import zipfile

import pytest

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.marking.doubts import Doubts
from skipflow_tf.readers import advisories_of
from tests.marking.desk import (
    INPUTS,
    MOODLE,
    column,
    comments,
    download,
    finals,
    marked,
    opened,
    saved,
)

SHEETS = INPUTS / "sheets"
PLATFORMS = [
    "class/moodle_backslash",
    "joins/moodle_short_word",
    "class/canvas_upload",
    "class/blackboard_upload",
    "joins/brightspace",
    "joins/moodle_groups",
]


def by_id(book):
    return dict(
        zip(column(book, "student_id"), zip(finals(book), comments(book), strict=True), strict=True)
    )


def answered(inputs, choice):
    with pytest.raises(Doubts) as asked:
        opened(inputs)
    return opened(inputs, {doubt.field: choice for doubt in asked.value.doubts})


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
    assert opened(save("a.csv", f"{header},essay\n{cells},Yes."), text="essay").names == [name]


def test_namesakes_are_told_apart_and_the_column_can_be_chosen(save):
    rows = "Bo Li,b1@x.example,B\nbo li,b2@x.example,C\nAl,,D\nAl,,E\nCy,c@x.example,F"
    path = save("a.csv", f"Name,Email,Known as,essay\n{rows}")
    names = ["Bo Li (b1@x.example)", "bo li (b2@x.example)", "Al (row 4)", "Al (row 5)", "Cy"]
    assert opened(path).names == names
    assert opened(path, name="known_as").names == list("BCDEF")


def test_a_late_namesake_is_another_student():
    before = by_id(opened(SHEETS / "late_sheet.csv"))
    after = by_id(opened([SHEETS / "late_sheet.csv", SHEETS / "late_other_student.csv"]))
    assert before["S020"][0] == 5 and after == before | {"S777": (None, None)}


@pytest.mark.parametrize(
    ("sheet", "later", "who"),
    [
        ("late_sheet", "late_same_student", "S020"),
        ("rewritten_sheet", "rewritten_download", "S000"),
    ],
)
def test_a_new_essay_takes_the_students_row_and_says_that_the_mark_goes(sheet, later, who, caplog):
    before = by_id(opened(SHEETS / f"{sheet}.csv"))
    book = opened([SHEETS / f"{sheet}.csv", SHEETS / f"{later}.csv"])
    assert before[who][0] and by_id(book) == before | {who: (None, None)}
    assert len(book.students) == 25 and caplog.text.count("has a new essay") == 1
    new = opened(SHEETS / f"{later}.csv")
    assert set(column(new, "essay")) <= set(column(book, "essay"))


@pytest.mark.parametrize("order", [1, -1])
def test_namesakes_marks_go_by_id(order):
    both = [SHEETS / "namesakes_first.csv", SHEETS / "namesakes_second_sorted.csv"]
    marks = by_id(opened(both[::order]))
    assert (marks["S020"][0], marks["S021"], len(marks)) == (5, (None, None), 25)


def test_an_essay_that_a_workbook_cut_short_is_the_same_essay():
    book = opened([SHEETS / "long_essay_sheet.xlsx", SHEETS / "long_essay_submissions.zip"])
    assert (finals(book)[0], comments(book)[0]) == (4, "Thorough")
    assert len(book.students[0].essay) > 38_000


@pytest.mark.parametrize(
    ("first", "later", "about"),
    [
        (
            "id,name,essay\nS1,Ana,One.\nS2,Bo,Two.",
            "id,name,essay\nS1,Cy,New.",
            "Is Cy .S1. the same",
        ),
        ("id,essay\n1,One.\n2,Two.", "id,essay\n1,New.", "Is 1 the same"),
        (
            "name,essay\nAl,One.\nAl,Two.",
            "name,essay\nAl,New.",
            "Is Al the same student as Al .row 2",
        ),
    ],
)
def test_it_asks_where_a_student_may_be_another(save, tmp_path, first, later, about):
    both = [saved(marked(save("a.csv", first), [4, 2]), tmp_path / "s.csv"), save("b.csv", later)]
    with pytest.raises(Doubts, match=f"b.csv, row 2: {about}"):
        opened(both)
    same, other = answered(both, 0), answered(both, first.count("Al") or 1)
    assert (column(same, "essay"), finals(same)) == (["New.", "Two."], [None, 2])
    assert (column(other, "essay"), finals(other)) == (["One.", "Two.", "New."], [4, 2, None])


def test_a_name_that_two_late_essays_share_is_asked_about(save, tmp_path):
    sheet = saved(marked(save("a.csv", "name,essay\nAl,One.\nBo,Two."), [4]), tmp_path / "s.csv")
    with pytest.raises(Doubts, match="row 2: Is Al the same"):
        opened([sheet, save("b.csv", "name,essay\nAl,New.\nAl,Newer.")])


def test_a_new_essay_is_not_given_to_whichever_namesake_is_left(save, tmp_path):
    sheet = saved(marked(save("a.csv", "name,essay\nAl,One.\nAl,Two."), [4, 2]), tmp_path / "s.csv")
    unique = save("c.csv", "name,essay\nAl,One.")
    with pytest.raises(Doubts, match="row 3: Is Al the same"):
        opened([sheet, save("b.csv", "name,essay\nAl,One.\nAl,New.")])
    assert finals(opened([sheet, unique])) == [4, 2]


def test_a_namesake_with_an_id_is_asked_about_if_one_side_has_two(save, tmp_path):
    first = save("a.csv", "id,name,essay\nS1,Al,One.\n,Al,Two.\nS3,Bo,Three.")
    sheet = saved(marked(first, [4, 2]), tmp_path / "s.csv")
    with pytest.raises(Doubts, match="Is Al .S9. the same"):
        opened([sheet, save("b.csv", "id,name,essay\nS9,Al,New.")])


def test_names_and_keys_outlast_a_file_of_another_kind(save, tmp_path):
    before = marked(MOODLE, [1, 2])
    late = [save("Zoe Gum.txt", "A late one."), save("Flo Tan.txt", "Another.")]
    book = opened([saved(before, tmp_path / "s.csv"), *late])
    for each in (book, opened(saved(book, tmp_path / "t.csv"))):
        assert each.names == [*before.names, "Zoe Gum"] and each.students[5].essay == "Another."
        assert [s.key for s in each.students[:6]] == [s.key for s in before.students]
        assert finals(each)[:3] == [1, 2, None]


def test_a_class_may_join_one_pasted_essay(save, tmp_path):
    pasted = marked(save("p.jsonl", '{"name": "Pasted essay", "text": "Mine."}'), [3])
    book = opened([saved(pasted, tmp_path / "s.csv"), *MOODLE])
    again = opened(saved(book, tmp_path / "t.csv"))
    assert book.names == again.names == ["Pasted essay", *opened(MOODLE).names]
    assert finals(again) == [3, *[None] * 6]
    assert [s.essay for s in again.students[1:]] == [s.essay for s in opened(MOODLE).students]


@pytest.mark.parametrize(("name", "essays"), [("ana", ["New."]), ("Essay", ["Old.", "New."])])
def test_a_document_replaces_another_only_if_it_is_named_for_someone(save, tmp_path, name, essays):
    sheet = saved(marked(save(f"a/{name}.txt", "Old.").parent, [3]), tmp_path / "s.csv")
    book = opened([sheet, save(f"b/{name}.txt", "New.")])
    assert column(book, "text") == essays and finals(book) == [3, None][-len(essays) :]


@pytest.mark.parametrize("inputs", [MOODLE, MOODLE[0]])
def test_a_later_zip_adds_and_replaces_essays(inputs, make, save, tmp_path):
    before = marked(inputs, [1, 2, 3, 4, 5])
    texts = column(before, "text")
    files = {"Ana Diaz_4101": texts[0], "Ben Ode_4102": "New.", "Flo Tan_4106": "Late."}
    late = make.zip({f"{k}_assignsubmission_file/a.txt": v for k, v in files.items()})
    book = opened([save("l.zip", late), saved(before, tmp_path / "s.csv")])
    assert book.table.columns == before.table.columns and book.names == opened(MOODLE).names
    assert column(book, "text") == [texts[0], "New.", *texts[2:5], "Late."]
    assert finals(book) == [1, None, 3, 4, 5, None]

    book.give(book.students[1], "", 5)  # The first zip, dropped again, undoes nothing.
    again = opened([saved(book, tmp_path / "t.csv"), MOODLE[0]])
    assert column(again, "text") == column(book, "text") and finals(again) == finals(book)


@pytest.mark.parametrize("again", ["book", "both"])
@pytest.mark.parametrize("first", ["essays", "both"])
@pytest.mark.parametrize("folder", PLATFORMS)
def test_a_download_may_be_given_again_beside_the_sheet(folder, first, again, tmp_path):
    essays, worksheet = download(folder)
    inputs = {"essays": [essays], "book": [worksheet], "both": [essays, worksheet]}
    before, fresh = marked(inputs[first], [1, 2, 3, 4]), opened(inputs["both"])
    after = opened([*inputs[again], saved(before, tmp_path / "s.csv")])
    assert {"id", *after.table.columns} == {"id", *fresh.table.columns}
    essays_of = [
        dict(zip(book.names, column(book, "text"), strict=True)) for book in (after, fresh)
    ]
    assert essays_of[0] == essays_of[1]
    known_by = (lambda book: column(book, "file")) if first == "essays" else lambda book: book.names
    mark_of = dict(zip(known_by(before), finals(before), strict=True))
    assert finals(after) == list(map(mark_of.get, known_by(after)))


def test_another_assignments_essays_replace_none_unasked(save, tmp_path):
    def table(name, essay):
        return save(name, "name,essay\n" + "\n".join(f"{who},{essay} {who}." for who in "ABCDEF"))

    sheet = saved(marked(table("a.csv", "March"), [3] * 6), tmp_path / "s.csv")
    with pytest.raises(SkipFlowError, match="b.csv: 6 of these essays differ"):
        opened([sheet, table("b.csv", "April")])


def test_a_zip_that_is_cut_short_is_refused(make, save):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in ("ana", "bo"):
            archive.writestr(f"{name}.docx", make.docx(f"The essay of {name}."))
    with pytest.raises(SkipFlowError, match="half.zip: is damaged .it is cut short"):
        opened(save("half.zip", packed.getvalue()[:-300]))


@pytest.mark.parametrize(
    "platform", ["teams", "classroom", "sakai", "moodle_group_name", "brightspace_dates"]
)
def test_each_student_gets_their_own_latest_essay(platform):
    book = opened(download(f"platforms/{platform}"))
    assert len(book.students) == 22 and all(student.stamp for student in book.students)
    assert "Arden" in book.names[0] and not any("Row" in name for name in book.names)
    assert platform == "moodle_group_name" or all(
        s.name.split()[0].strip(",") in s.row.cells["file"] for s in book.students
    )
    second = [s.essay.startswith("This is my second try") for s in book.students]
    assert second == [k < {"teams": 2, "brightspace_dates": 1}.get(platform, 0) for k in range(22)]


def test_a_folder_of_a_whole_class_is_not_one_students(save):
    for path in ("Mrs Green/a.txt", "Mrs Green/b.txt", "Mr Hill/c.txt", "Mr Hill/d.txt"):
        folder = save(f"all/{path}", f"The essay {path}.").parents[1]
    assert len(opened(folder).students) == 4


def test_a_draft_is_flagged_and_a_note_beside_a_file_is_not(save):
    essay = "A long essay about the town. " * 9
    for folder in ("Ana Diaz_4101", "Bo Li_4102", "Cy Roe_4103"):
        save(f"z/{folder}_assignsubmission_file/a.txt", essay)
    save("z/Cy Roe_4103_assignsubmission_onlinetext/onlinetext.html", "<p>See the file.</p>")
    rows = ["Ana Diaz,Draft (not submitted),", "Bo Li,Submitted,See the file.", "Cy Roe,Submitted,"]
    lines = (f"Participant {4101 + k},{row}" for k, row in enumerate(rows))
    path = save("z/w.csv", "\n".join(["Identifier,Full name,Status,Online text", *lines]))
    assert [advisories_of(s.essay) for s in opened(path.parent).students] == [("draft",), (), ()]
