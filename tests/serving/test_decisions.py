"""`score` names copies, keeps people's marks in its sheet, and hands them back."""

from pathlib import Path

import pandas as pd
import pytest
from fastapi.testclient import TestClient

from skipflow_tf import EssayScorer, Scorer, load, score_file
from skipflow_tf.data.sample import load_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.server.app import create_app
from tests.marking import importers

INPUTS = Path(__file__).parents[1] / "inputs" / "class"
MOODLE = [INPUTS / "moodle.zip", INPUTS / "moodle_worksheet.csv"]
SAMPLE = load_sample([3])[0].essays
HEADER = ["Identifier", "Full name", "Grade", "Maximum Grade", "Last modified (grade)"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decisions") / "scorer"
    EssayScorer("ease_blrr").fit(list(SAMPLE.texts[:120]), SAMPLE.scores[:120]).save(folder)
    return folder


@pytest.fixture
def worksheet(tmp_path, monkeypatch):
    """Thirty students, of whom the last handed nothing in."""
    monkeypatch.chdir(tmp_path)
    rows = [[f"Participant {700 + n}", f"Pupil {n}", None, 60, "-"] for n in range(30)]
    table = pd.DataFrame(rows, columns=HEADER).assign(**{"Feedback comments": None})
    return table.assign(text=[*SAMPLE.texts[120:149], None])


def test_copies_name_each_other_in_the_sheet_and_on_the_server(model, tmp_path, monkeypatch):
    monkeypatch.setattr("skipflow_tf.text.batches.ESSAYS_A_CALL", 2)
    tally = score_file(model, MOODLE, tmp_path / "s.csv")
    sheet = pd.read_csv(tmp_path / "s.csv", keep_default_na=False)
    four = list(sheet["Full name"][:4])
    names = ["; ".join(other for other in four if other != own) for own in four] + ["", ""]
    assert list(sheet["copy_of"]) == names and tally.advisories["copy"] == 4
    assert all(sheet["needs_review"][:4]) and all(sheet["review_priority"][:4].between(1, 2))

    texts = list(sheet["text"][:5])
    alone = [load(model).score([text])["raw_score"][0] for text in texts]
    assert list(map(float, sheet["raw_score"][:5])) == pytest.approx(alone)
    client = TestClient(create_app(load(model)), base_url="http://localhost")
    scores = client.post("/score", json={"texts": texts, "ids": [7, *"abcd"]}).json()["scores"]
    assert [own["id"] for own in scores] == [7, *"abcd"]
    checksums = {*sheet["scorer"], *(own["scorer"] for own in scores)}
    assert checksums == {client.get("/scorer").json()["checksum"]} == {load(model).checksum}
    assert [own["copy_of"] for own in scores] == [1, 0, 0, 0, None]
    assert [own["advisories"] for own in scores] == list(sheet["advisories"][:5])


def test_a_groups_members_are_no_copies(model, tmp_path):
    (tmp_path / "Owls_7_assignsubmission_file_a.txt").write_text(SAMPLE.texts[0])
    (tmp_path / "w.csv").write_text("Full name,Group\nAna Diaz,Owls\nBo Li,Owls")
    tally = score_file(model, tmp_path, tmp_path / "s.csv")
    assert (tally.essays, tally.advisories["copy"]) == (2, 0)


@pytest.mark.parametrize("is_built_in", [False, True])
def test_marks_survive_each_sitting_and_go_back(model, worksheet, is_built_in):
    folder = None if is_built_in else model
    marks = {row: SAMPLE.scores[120 + row] for row in range(12)} | {29: 0}
    worksheet.assign(
        teacher_score=pd.Series(marks), teacher_comment=pd.Series({0: "=Good"})
    ).to_csv("class.csv", index=False)
    score_file(folder, "class.csv", "one.xlsx", scale="0-3", gradebook="given.csv")
    given = {str(700 + row): (20 * mark, "") for row, mark in marks.items()}
    given["700"] = (20 * marks[0], " =Good")
    assert importers.moodle(Path("given.csv").read_bytes(), 60) == given

    score_file(folder, "one.xlsx", "two.csv", accept=True)
    two = pd.read_csv("two.csv")
    is_open = two["teacher_score"].isna() & ~two["needs_review"]
    assert is_open.sum() > 5 and two["accepted_score"].equals(two["score"].where(is_open))
    assert list(two) == list(pd.read_excel("one.xlsx", engine="openpyxl"))

    two.loc[:5, "teacher_score"] = 3  # With the built-in scorer, this moves the predictions.
    two.to_csv("two.csv", index=False)
    score_file(folder, "two.csv", "three.csv")
    three = pd.read_csv("three.csv")
    kept = ["teacher_score", "accepted_score", "teacher_comment", "teacher_scale"]
    assert three[kept].equals(two[kept]) and list(three) == list(two)
    final = two["teacher_score"].fillna(two["accepted_score"])
    assert three["final_score"].astype(float).equals(final)

    score_file(input="three.csv", gradebook="all.csv")
    stored = importers.moodle(Path("all.csv").read_bytes(), 60)
    assert {int(who) - 700: grade / 20 for who, (grade, _) in stored.items()} == dict(
        final.dropna()
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Give your rubric's lowest and highest mark"),
        ({"scale": "0:60"}, "is your rubric's, and not the platform's"),
        ({"scale": "0:2"}, "are no marks on 0 to 2"),
        ({"scale": "0:4:2"}, "are no marks on 0 to 4 in steps of 2"),
        ({"scale": "0:4", "gradebook": "class.csv"}, "is the input"),
        ({"scale": "0:4", "gradebook": "out.csv"}, "a .csv file of its own"),
        ({"gradebook": None, "grades": 10}, "has no effect"),
    ],
)
def test_a_doubt_stops_before_anything_is_written(model, worksheet, options, cause):
    worksheet.to_csv("class.csv", index=False)
    options = {"gradebook": "up.csv", "accept": True, "overwrite": True} | options
    with pytest.raises(SkipFlowError, match=cause):
        score_file(model, "class.csv", "out.csv", **options)
    assert [path.name for path in Path().iterdir()] == ["class.csv"]


def test_no_prediction_goes_back_unless_it_is_accepted(model, worksheet):
    worksheet.to_csv("class.csv", index=False)
    with pytest.raises(SkipFlowError, match="would hold no new grade"):
        score_file(model, "class.csv", "out.csv", scale="0:4", gradebook="up.csv")
    assert not Path("up.csv").exists()


def test_traits_on_a_scale_of_labels(worksheet):
    letters = pd.Series(SAMPLE.scores[120:132]).map(lambda score: "DCBA"[int(score)])
    worksheet.assign(a_teacher_score=letters, b_teacher_score=letters).to_csv("c.csv", index=False)
    options = {"scale": "A-D", "accept": True, "gradebook": "up.csv"}
    with pytest.raises(SkipFlowError, match="could come from 'a', 'b', 'total'"):
        score_file(input="c.csv", output="s.csv", **options)
    options |= {"gradebook_score": "b", "grades": "A=60,B=50,C=40,D=30"}
    score_file(input="c.csv", output="s.csv", **options)
    sheet = pd.read_csv("s.csv")
    decided = sheet["b_teacher_score"].fillna(sheet["b_accepted_score"]).dropna()
    grades = [grade for grade, _ in importers.moodle(Path("up.csv").read_bytes(), 60).values()]
    assert grades == [60 - 10 * "ABCD".index(letter) for letter in decided] and len(grades) > 12
    score_file(input="s.csv", output="again.csv")
    assert list(pd.read_csv("again.csv")) == list(sheet)


@pytest.mark.parametrize(("options", "name"), [({}, "Pupil 1"), ({"name_column": "Code"}, "ab")])
def test_an_explanation_has_the_students_name(model, worksheet, options, name):
    worksheet[:2].assign(Code=["aa", "ab"]).to_csv("class.csv", index=False)
    score_file(model, "class.csv", "s.csv", explain=True, **options)
    assert f"<h2>{name}</h2>" in Path("s_explained.html").read_text()


def test_a_mark_beyond_a_trained_scorers_scale_waits_for_the_rubrics(model, worksheet, caplog):
    worksheet[:2].assign(teacher_score=[4, 2]).to_csv("class.csv", index=False)
    score_file(model, "class.csv", "s.csv")
    assert "row 2: has no final mark: '4' is off the scale of 0 to 3" in caplog.text
    assert pd.read_csv("s.csv")["final_score"].dropna().to_dict() == {1: 2}
    score_file(model, "s.csv", "t.csv", scale="0:4", explain=True)
    assert list(pd.read_csv("t.csv")["final_score"]) == [4, 2]
    assert "4 out of 4" in Path("t_explained.html").read_text()


@pytest.mark.parametrize(
    ("essays", "marks", "cause"),
    [
        ([*load_sample([1])[0].essays.texts[:26], *SAMPLE.texts[120:122]], [], "another task"),
        (SAMPLE.texts[120:148], 3 - SAMPLE.scores[120:132], "would be far off"),
    ],
)
def test_a_scorer_that_is_wrong_for_the_class_has_nothing_accepted(
    model, worksheet, caplog, essays, marks, cause
):
    table = worksheet[:28].assign(text=essays, teacher_score=pd.Series([*marks] or [2.0]))
    table.to_csv("class.csv", index=False)
    score_file(model, "class.csv", "s.csv", scale="0:3", accept=True, gradebook="up.csv")
    sheet, (warning,) = pd.read_csv("s.csv"), [m for m in caplog.messages if "is accepted" in m]
    assert cause in warning and sheet["accepted_score"].isna().all()
    assert "off_topic" not in sheet["advisories"].astype(str).str.cat() or cause != "another task"
    assert len(importers.moodle(Path("up.csv").read_bytes(), 60)) == table["teacher_score"].count()


def test_two_tasks_are_not_ranked_as_one(worksheet):
    worksheet.assign(Task=["garden", "library"] * 15).to_csv("class.csv", index=False)
    with pytest.raises(SkipFlowError, match="column 'Task' names several prompts"):
        score_file(input="class.csv", output="s.csv")


def test_of_two_commands_that_write_one_new_file_one_is_refused(model, worksheet, monkeypatch):
    worksheet[:2].to_csv("class.csv", index=False)
    score = Scorer.score
    monkeypatch.setattr(
        Scorer, "score", lambda *given: Path("s.csv").write_text("Theirs") and score(*given)
    )
    with pytest.raises(SkipFlowError, match="s.csv: cannot be written: File exists"):
        score_file(model, "class.csv", "s.csv")
    assert Path("s.csv").read_text() == "Theirs"
