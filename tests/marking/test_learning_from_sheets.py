"""`run` learns people's marks from a sheet, and never its predictions."""

import pandas as pd
import pytest

from skipflow_tf.data.own import OwnData, load_own
from skipflow_tf.errors import SkipFlowError
from tests.marking.desk import INPUTS, MOODLE, marked, saved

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
    sheet = saved(marked(MOODLE, [None] * 4 + [7], scale="2:12"), tmp_path / "s.csv")
    assert list(learnt([old, sheet]).values()) == [[score] for score in [*old["Grade"], 7]]


def test_a_run_keeps_the_same_students_earlier_essays(tmp_path):
    sheet = saved(marked(MOODLE, [None] * 4 + [7], scale="2:12"), tmp_path / "s.csv")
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


@pytest.mark.parametrize(("named", "column"), [(None, "teacher_score"), ("score", "score")])
def test_a_sheet_that_was_cut_down_gives_the_teachers_marks(named, column):
    sheet = pd.read_csv(INPUTS / "sheets/sheet_cut_down.csv").dropna(subset="essay")
    sheet["teacher_score"] = 7 - sheet["score"]
    assert list(learnt(sheet, score_columns=named).values()) == sheet[[column]].to_numpy().tolist()
