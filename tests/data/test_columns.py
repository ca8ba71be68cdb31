from pathlib import Path

import pytest

from skipflow_tf.data.columns import (
    find_id_column,
    find_score_column,
    find_text_column,
    require_column,
)
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import Row, Table, open_table

PROSE = [f"Essay {n} argues at some length that computers help people." for n in range(4)]
SERIAL, SCORES = ["1", "2", "3", "4"], ["3", "4", "3", ""]


def table(**columns):
    cells = zip(*columns.values(), strict=True)
    rows = [Row(n, dict(zip(columns, row, strict=True))) for n, row in enumerate(cells, 2)]
    return Table("f.csv", list(columns), lambda: iter(rows))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"essay_id": SERIAL, "essay_set": SCORES, "FullText": PROSE}, "FullText"),
        ({"prompt_text": PROSE, "Q7": PROSE, "feedback": PROSE}, "Q7"),
        ({"id": SERIAL, "essay": ["NA", "None", "", "ok"]}, "essay"),
        ({"essay": ["a.txt"] * 4, "text": PROSE}, "text"),
    ],
)
def test_text_column(columns, expected, caplog):
    caplog.set_level("INFO", "skipflow_tf")
    assert find_text_column(table(**columns), None) == expected
    assert f"the essays are in column {expected!r}" in caplog.text


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"grade": SCORES, "Score": SCORES}, "Score"),
        ({"id": SERIAL, "age": SCORES, "Punkte": SCORES}, "Punkte"),
        ({"n": SERIAL, "result": ["A1", "B2", "A1", "C1"]}, "result"),
    ],
)
def test_score_column(columns, expected):
    assert find_score_column(table(essay=PROSE, **columns), None) == expected


def test_id_column():
    assert find_id_column(table(student_id=SERIAL, EssayID=SERIAL), None) == "EssayID"
    assert find_id_column(table(prompt_id=SERIAL, valid=SERIAL), None) is None


def test_doubt_lists_the_candidates_and_the_flag():
    with pytest.raises(SkipFlowError, match="'draft', 'final'. Choose with --text_column"):
        find_text_column(table(draft=PROSE, final=PROSE), None)
    with pytest.raises(SkipFlowError, match="'style', 'ideas'. Choose with --score_column"):
        find_score_column(table(essay=PROSE, style=SCORES, ideas=SCORES), None)
    with pytest.raises(SkipFlowError, match="give the folder"):
        find_text_column(table(essay=["a.docx"] * 4, score=SCORES), None)


def test_require_column_forgives_and_suggests():
    scores = table(**{"Final Score": SCORES, "a+": SCORES})
    assert require_column(scores, " final_score", "--score_column") == "Final Score"
    with pytest.raises(SkipFlowError, match="for --score_column. Did you mean 'Final Score'"):
        require_column(scores, "finl score", "score_column")


def test_the_essays_are_told_by_their_contents_too():
    same, long = [PROSE[0] * 3] * 4, [text * 5 for text in PROSE]
    assert find_text_column(table(answer=same, work=PROSE), None) == "work"
    assert find_text_column(table(model_answer=PROSE[:1], work=PROSE[1:2]), None) == "work"
    saved = [f"Wednesday, 2{n} September 2026, 10:00 AM" for n in range(4)]
    assert find_text_column(table(submission=saved, text=PROSE), None) == "text"
    with pytest.raises(SkipFlowError, match="could be in 'answer', 'Q7'"):
        find_text_column(table(answer=PROSE, Q7=long), None)


def test_a_document_is_not_said_to_have_columns(tmp_path, caplog):
    caplog.set_level("INFO", "skipflow_tf")
    (tmp_path / "essay.txt").write_text(PROSE[0])
    assert find_text_column(open_table(tmp_path / "essay.txt"), None) == "text"
    assert not caplog.text


def test_microsoft_forms_gives_the_questions_own_points():
    quiz = open_table(Path(__file__).parents[1] / "inputs/tables/microsoft_forms.csv")
    text = find_text_column(quiz, None)
    assert find_score_column(quiz, None, [text]) == "Points - Should school start later?"


def test_a_short_answer_has_its_own_points_too():
    quiz = table(**{"Total points": SCORES, "Why?": ["No."] * 4, "Points - Why?": SCORES})
    assert find_score_column(quiz, None, ["Why?"]) == "Points - Why?"


def test_a_google_quizs_score_is_the_essays_only_if_there_is_no_other_question():
    columns = {"Timestamp": SERIAL, "Score": SCORES, "Your name": SERIAL, "Why?": PROSE}
    assert find_score_column(table(**columns), None, ["Why?"]) == "Score"
    with pytest.raises(SkipFlowError, match="for the whole quiz.*--score_column=Score"):
        find_score_column(table(**columns, Pick=SERIAL), None, ["Why?"])


@pytest.mark.parametrize(
    ("own", "total"),
    [
        ("Essay 1 (9001)", "Final Score"),
        ("Essay 1 Points Grade <Numeric MaxPoints:5>", "Calculated Final Grade"),
        ("Essay 1 [Total Pts: 5 Score] |40001", "Overall"),
    ],
)
def test_a_courses_total_is_not_the_essays_score(own, total):
    people = {"Student": SERIAL, "ID": SERIAL} if "(" in own else {}
    columns = {**people, own: SCORES, total: SCORES, "text": PROSE}
    assert find_score_column(table(**columns), None, ["text"]) == own
    with pytest.raises(SkipFlowError, match="Choose with --score_column"):
        find_score_column(table(**columns, **{own.replace("1", "2"): SCORES}), None, ["text"])


@pytest.mark.parametrize(
    "columns",
    [
        {"mark": [""] * 4, "period": SCORES},
        {"Grade": SCORES, "score": SCORES, "advisories": [""] * 4, "needs_review": [""] * 4},
    ],
)
def test_no_other_numbers_stand_in_for_a_persons_marks(columns):
    with pytest.raises(SkipFlowError, match="could be in .* Choose with --score_column"):
        find_score_column(table(essay=PROSE, **columns), None, ["essay"])
