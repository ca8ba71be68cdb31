import csv
import json

import openpyxl
import pytest

import skipflow_tf
from skipflow_tf import score_file
from skipflow_tf.data.sample import load_sample

ESSAYS = load_sample([1])[0].essays.texts
ROWS = [
    ["007", ESSAYS[0], "-3.5"],
    ["1E5", "", "4"],
    ["a3", '=HYPERLINK("x")\nA second line', ""],
    ["a4", "NA", "2"],
    ["a5", ESSAYS[1], "7"],
]


@pytest.fixture(scope="module")
def model_dir(sample_run):
    return sample_run / "fold_0"


@pytest.fixture
def table(tmp_path):
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "essay", "score"], *ROWS])
    return tmp_path / "in.csv"


def test_each_row_comes_out_in_order_with_its_columns(model_dir, table, tmp_path, monkeypatch):
    monkeypatch.setattr("skipflow_tf.text.batches.ESSAYS_A_CALL", 2)
    scorer = skipflow_tf.load(model_dir)
    tally = score_file(model_dir, table, tmp_path / "out.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert list(rows[0])[:4] == ["id", "essay", "input_score", "score"]
    assert [row["id"] for row in rows] == [row[0] for row in ROWS]
    expected = scorer.score([row[1] for row in ROWS])["raw_score"].fillna(-1)
    assert [row["raw_score"] or -1 for row in rows] == pytest.approx(expected.tolist(), abs=1e-4)
    assert (rows[1]["score"], rows[1]["advisories"], rows[1]["needs_review"]) == (
        None,
        "blank",
        True,
    )
    assert (tally.essays, tally.advisories["blank"], tally.advisories["too_short"]) == (5, 1, 2)


def test_in_a_spreadsheet_text_stays_text_and_numbers_stay_numbers(model_dir, table, tmp_path):
    score_file(model_dir, table, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet["A2"].value, sheet["A3"].value, sheet["C2"].value) == ("007", "1E5", -3.5)
    assert (sheet["B4"].data_type, sheet["D2"].data_type) == ("s", "n")


def test_scores_can_be_scored_again(model_dir, table, tmp_path):
    score_file(model_dir, table, tmp_path / "once.csv")
    score_file(model_dir, tmp_path / "once.csv", tmp_path / "twice.csv")
    assert (tmp_path / "twice.csv").read_text() == (tmp_path / "once.csv").read_text()


def test_the_command_reads_standard_input(command, sample_run):
    lines = "".join(json.dumps({"id": n, "text": ESSAYS[n]}) + "\n" for n in range(3))
    done = command("score", f"--model_dir={sample_run}", input=lines, cold=True)
    assert [row["id"] for row in csv.DictReader(done.stdout.splitlines())] == ["0", "1", "2"]
    assert "synthetic" in done.stderr and "Scored 3 essays" in done.stderr


def test_the_command_will_not_overwrite_its_input(command, sample_run, table):
    flags = [f"--model_dir={sample_run}", f"--input={table}", f"--output={table}"]
    assert "is the input" in command("score", *flags, status=1).stderr


def test_an_unreadable_file_gets_a_flagged_row(model_dir, tmp_path):
    (tmp_path / "a.txt").write_text(ESSAYS[0])
    (tmp_path / "b.docx").write_text("Not a Word file.")
    tally = score_file(model_dir, tmp_path, tmp_path / "out.jsonl")
    good, bad = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert (bad["score"], bad["advisories"], bad["needs_review"]) == (None, "unreadable", True)
    assert good["score"] >= 2 and tally.advisories["unreadable"] == 1


def test_hidden_text_changes_no_score_and_is_flagged(model_dir, tmp_path):
    marked_up = f"<p>{ESSAYS[0]}</p><p hidden>{ESSAYS[1]}</p>"
    (tmp_path / "in.json").write_text(json.dumps([ESSAYS[0], marked_up]))
    score_file(model_dir, tmp_path / "in.json", tmp_path / "out.jsonl")
    plain, padded = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert padded["raw_score"] == pytest.approx(plain["raw_score"], abs=1e-4)
    assert padded["advisories"].startswith("hidden_text") and padded["needs_review"]
    assert padded["text"] == marked_up
