"""A sheet comes back with what people decided, and a mark in the wrong cell is noticed."""

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.data.scores import parse_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.marking.doubts import Asking, Doubts
from skipflow_tf.marking.markbook import mark_on
from skipflow_tf.readers import advisories_of, open_table
from tests.marking.desk import (
    INPUTS,
    MOODLE,
    column,
    comments,
    download,
    edited,
    finals,
    marked,
    opened,
    saved,
    typed,
)

SCORES = "score,raw_score,low,high,advisories,needs_review"
SHEETS = INPUTS / "sheets"


@pytest.fixture
def sheet(tmp_path):
    return saved(marked(MOODLE, [4, None, 2], [None, 3], ["Good."]), tmp_path / "s.csv")


def test_only_a_persons_decision_is_a_final_mark(sheet):
    written = pd.read_csv(sheet)
    assert written["final_score"].dropna().to_dict() == {0: 4, 1: 3, 2: 2}
    assert written["marked_at"].notna().equals(written["final_score"].notna())


def test_a_sheet_with_restyled_headers_does_not_pass_for_unmarked_essays(sheet):
    pd.read_csv(sheet, dtype=str).rename(columns=str.upper).to_csv(sheet, index=False)
    with pytest.raises(SkipFlowError, match="s.csv: its headers have been respelt"):
        opened(sheet)


def test_the_scale_the_order_and_the_readers_advisories_come_back(tmp_path):
    book = marked(MOODLE)
    for place in (4, 0, 2):
        book.give(book.students[place], "", 3)
    book = opened(saved(book, tmp_path / "s.xlsx"))
    assert str(book.scale) == "1 to 5" and list(book.marks("")) == [4, 0, 2]
    assert [advisories_of(s.essay) for s in book.students][4:] == [(), ("no_submission",)]


@pytest.mark.parametrize("row", [0, 1, 3])
@pytest.mark.parametrize("value", ["5", "6/6", "5+"])
@pytest.mark.parametrize(
    "name", ["score", "low", "final_score", "accepted_score", "Grade", "Feedback comments"]
)
def test_what_is_typed_in_any_other_cell_stops_it(sheet, row, name, value):
    with pytest.raises(SkipFlowError, match=f"s.csv, row {row + 2}: '{name}' is .*would not count"):
        opened(typed(sheet, row, **{name: value}))


@pytest.mark.parametrize(
    ("row", "cells", "final"),
    [
        (0, {"teacher_score": "5"}, 5),
        (0, {"teacher_score": ""}, None),
        (1, {"teacher_score": "1", "final_score": "1"}, 1),
        (1, {"accepted_score": ""}, None),
        (3, {"accepted_score": "3"}, 3),
        (2, {"score": "3.0", "final_score": "2,00", "low": ""}, 2),
    ],
)
def test_what_a_person_may_type(sheet, row, cells, final):
    assert finals(opened(typed(sheet, row, **cells)))[row] == final


def test_sorting_only_the_students_stops_it(sheet):
    def swap(rows):
        for name in ("Identifier", "Full name"):
            rows[0][name], rows[1][name] = rows[1][name], rows[0][name]

    with pytest.raises(SkipFlowError, match="s.csv, rows 2, 3: is not the student"):
        opened(edited(sheet, swap))


def test_rows_and_columns_may_be_moved_and_left_out(sheet):
    table = pd.read_csv(sheet, dtype=str).drop(columns=["Identifier", "raw_score", "low"])
    table[table.columns[::-1]][2::-1].to_csv(sheet, index=False)
    assert finals(book := opened(sheet)) == [2, 3, 4] and comments(book)[2] == "Good."


def test_an_ids_zeros_come_back(save, tmp_path):
    sheet = saved(marked(save("a.csv", "id,essay\n0041,One.\n42,Two."), [4]), tmp_path / "s.csv")
    assert column(opened(typed(sheet, 0, id="41")), "id") == ["0041", "42"]


@pytest.mark.parametrize(
    ("comment", "cell"), [("3.50", "3.5"), ("4/5", "2027-04-05"), ("- Good", "'- Good")]
)
def test_a_comment_is_as_it_was_typed(tmp_path, comment, cell):
    book = marked(MOODLE, comments=[comment])
    assert comments(opened(saved(book, path := tmp_path / "s.xlsx")))[0] == comment
    workbook = openpyxl.load_workbook(path)
    place = [each.value for each in workbook.active[1]].index("teacher_comment")
    workbook.active[2][place].value = cell
    workbook.save(path)
    assert comments(opened(path))[0] == comment


def test_a_deleted_comment_is_nowhere_in_the_sheet(sheet):
    assert "Good" not in typed(sheet, 0, teacher_comment="").read_text()
    assert comments(opened(sheet))[0] is None


def test_a_cleared_mark_stays_cleared_and_shows_the_acceptance(sheet, tmp_path):
    book = opened(sheet)
    for mark in (5, None):
        book.give(book.students[0], "", mark)
        book.give(book.students[1], "", mark)
    later = saved(book, tmp_path / "t.csv")
    assert finals(opened([sheet, later]))[:3] == finals(opened([later, sheet]))[:3] == [None, 3, 2]


def test_two_markers_conflict_only_where_both_gave_a_mark(sheet, tmp_path):
    one = typed(sheet, 3, tmp_path / "one.csv", teacher_score="1")
    two = typed(sheet, 0, tmp_path / "two.csv", teacher_score="5")
    assert finals(opened([one, two]))[:4] == [5, 3, 2, 1]
    with pytest.raises(Doubts, match="mark of Di Roy is '1' in .*one.csv, row 5 but '2' in .*two"):
        opened([one, typed(two, 3, teacher_score="2")])


def test_differing_acceptances_are_dropped():
    paths = [SHEETS / f"marker_{each}_accepted.csv" for each in "ab"]
    a, b = (pd.read_csv(path, index_col="Full name") for path in paths)
    given, accepted = (
        a[name].combine_first(b[name]) for name in ("teacher_score", "accepted_score")
    )
    differ = (a["accepted_score"] - b["accepted_score"]).abs() > 0
    expected = given.fillna(accepted.mask(differ)).dropna()
    book = opened(paths)
    found = {name: mark for name, mark in zip(book.names, finals(book), strict=True) if mark}
    assert differ.any() and found == expected.to_dict()


def test_marks_are_never_put_on_another_scale(sheet, tmp_path):
    book = opened(sheet)
    with pytest.raises(Doubts, match="are on the scale 1 to 5, and would not be converted"):
        book.set_scale(parse_scale("0:100"), Asking())
    with pytest.raises(Doubts, match="Mark them on one scale"):
        opened([sheet, saved(marked(MOODLE, [40], scale="0:100"), tmp_path / "t.csv")])
    book.set_scale(parse_scale("1:5:0.5"), Asking())
    assert finals(book)[:3] == [4, None, 2]


def test_marks_follow_a_trait_that_is_renamed(sheet, tmp_path):
    book = opened(sheet)
    with pytest.raises(Doubts) as asked:
        book.set_traits(["Ideas", "Use of English"], Asking())
    book.set_traits(["Ideas", "Use of English"], Asking({asked.value.doubts[0].field: 1}))
    book.set_traits(["Ideas", "Style"], Asking())
    book = opened([sheet, saved(book, tmp_path / "t.csv")])
    assert book.traits == ["Style", "Ideas"] and finals(book, "Style")[:3] == [4, 3, 2]


def test_a_correction_counts_in_whichever_column_it_is_made(save, tmp_path):
    book = opened(save("a.csv", "name,essay,mine\nAl,One.,4\nBo,Two.,2"), marks="mine")
    book.scale = parse_scale("1:5")
    sheet = typed(typed(saved(book, tmp_path / "s.csv"), 0, mine="5"), 1, teacher_score="3")
    for named in ("mine", None):
        assert finals(book := opened(sheet, marks=named)) == [5, 3]
        assert finals(opened(saved(book, tmp_path / "t.csv"), marks=named)) == [5, 3]
    with pytest.raises(SkipFlowError, match="row 3: 'mine' is '1', but 'teacher_score' is '3'"):
        opened(typed(sheet, 1, mine="1"))


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_a_percentage_is_as_it_was_typed(suffix):
    assert finals(opened(SHEETS / f"percent_marks.{suffix}"))[:3] == [60, 60, 30]


def test_a_percentage_in_an_ods_file(save):
    import odfdo

    document, table = odfdo.Document("spreadsheet"), odfdo.Table("Marks")
    table.set_values([["essay", "teacher_score"], ["One essay.", 0.6]])
    table.set_cell((1, 1), odfdo.Cell(0.6, cell_type="percentage"))
    document.body.clear()
    document.body.append(table)
    document.save(path := save("a.ods", b""))
    assert open_table(path).head(1)[0].cells["teacher_score"] == "60%"


@given(st.integers(-3, 3), st.integers(1, 30), st.integers(-200, 200))
def test_a_mark_is_within_the_scale_or_is_zero(low, width, quarters):
    scale, value = parse_scale(f"{low}:{low + width}"), quarters / 4
    is_mark = low <= value <= low + width and not (0 < value < 1 and low + width >= 20)
    for written in (value, f" {value} ", str(value).replace(".", ",")):
        mark = mark_on(scale, written)
        assert (mark and mark.value) == (value if is_mark or value == 0 else None)


# Sheets without a check, as they were released.


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [
        (
            ["anchor_corrected"],
            {"marks": "teacher"},
            "row 2: 'teacher' is '4', but 'teacher_score'",
        ),
        (["anchor_own_column_corrected"], {}, "row 2: 'teacher' is '6', but 'teacher_score'"),
        (["typed_over_final"], {}, "row 2: 'final_score' is '6'.* Check row 14 too"),
        (["typed_over_label"], {}, "row 14: 'label' is 'A'"),
        (["typed_in_platform_columns", "moodle_worksheet"], {}, "but blank in .*3 such doubts"),
    ],
)
def test_a_mark_that_would_be_lost_stops_it(names, options, cause):
    with pytest.raises(SkipFlowError, match=cause):
        opened([SHEETS / f"{name}.csv" for name in names], **options)


def test_a_prediction_in_final_score_is_no_acceptance():
    book, old = opened(path := INPUTS / "class/corrected_sheet.csv"), pd.read_csv(path)
    book.scale = parse_scale("2:12")
    assert book.table.columns == ["id", "essay"] and old["final_score"].notna().all()
    assert pd.Series(finals(book), dtype=float).equals(old["teacher_score"])


def test_a_sheet_that_was_scored_twice_has_the_marks_of_both_sittings(save):
    old = "input_input_score,input_raw_score,input_low,input_high,input_advisories"
    header = f"essay,input_score,label,{old},input_needs_review,input_teacher_score,{SCORES}"
    rows = [f"Yes.,5,x,3,3.1,2,4,,false,{a},3,3.1,2,4,,false,{b}" for a, b in ("12", ("4", ""))]
    book = opened(save("s.csv", "\n".join([f"{header},teacher_score", *rows])))
    book.scale = parse_scale("1:5")
    assert book.students[0].row.cells == {"essay": "Yes.", "score": "5", "label": "x"}
    assert finals(book) == [2, 4]


@pytest.mark.parametrize(
    ("cells", "changed"),
    [
        ("4,3.1,2,4,,false,,3", "score"),
        ("9,2.1,1,3,,false,,", "score"),
        ("5+,2.1,1,3,,false,,", "score"),
        ("31,33.2,28,39,,false,,", "score"),
        ("3,3.1,2,4,,false,,2", "final_score"),
    ],
)
def test_a_mark_typed_over_a_prediction_is_not_passed_over(save, cells, changed):
    header = f"essay,{SCORES},teacher_score,final_score\n"
    path = save("s.csv", f"{header}Yes.,3,2.9,2,4,,false,1,3\nNo.,{cells}")
    with pytest.raises(SkipFlowError, match=f"s.csv, row 3: '{changed}' is "):
        opened(path)


def test_a_person_may_head_the_marks_in_words(save):
    book = opened(save("s.csv", f"essay,{SCORES},Teacher Score\nYes.,3,3.1,2,4,,false,2"))
    assert book.entry(book.students[0]).value("given") == "2"


def test_predictions_on_several_scales_are_not_taken_for_marks(save):
    rows = ["4,4.4,3,5", "4.5,4.4,4,5", "3,3.9,3,3", "40,44,30,50", "1.3333,1.4,1,1.6667", ",,,"]
    path = save("s.csv", "\n".join([f"essay,{SCORES}", *(f"Yes.,{row},,false" for row in rows)]))
    assert opened(path).table.columns == ["essay"]


def test_a_groups_mark_is_only_for_members_who_have_none():
    book = marked(download("joins/moodle_groups"), [4, None, 0])
    assert finals(book) == [4, 4, 0, None]
    book.accept(book.students[1], "", 2)
    assert finals(book) == [4, 2, 0, None]


@pytest.mark.parametrize(
    ("given", "third"), [([4, 4], 4), ([4, 2], None), ([0, 0], None), ([0, 4], 4)]
)
def test_only_one_mark_that_is_not_zero_spreads_in_a_group(save, given, third):
    group = save("a.csv", "name,group,essay\nAl,Owls,Same.\nBo,Owls,Same.\nCy,Owls,Same.")
    assert finals(marked(group, given)) == [*given, third]


def test_only_a_stated_group_with_one_essay_is_a_group(save):
    book = opened(SHEETS / "shared_file_name.csv")
    assert len(list(filter(None, finals(book)))) == book.count("given") == 9
    classes = save("a.csv", "name,group,essay\nAl,9B,Same.\nBo,9B,Same.\nCy,9B,Other.")
    assert finals(marked(classes, [4])) == [4, None, None]
