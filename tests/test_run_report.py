"""What a run says of its report, in each of its files and in the terminal."""

import json
import stat
from pathlib import Path

import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.reporting import evaluate_table
from skipflow_tf.reporting.score_columns import Columns

pytestmark = pytest.mark.slow

TABLES = Path(__file__).with_name("inputs") / "tables"
BY_LENGTH = "a score from the word count alone."
KINDS = {
    "one score": {"model": "ridge", "folds": [0], "jobs": 1},
    "traits": {"model": "ridge", "folds": [0], "jobs": 1, "score_column": ["score", "style"]},
    "across prompts": {"across_prompts": True, "prompt_column": "task", "score_column": "score"},
}


@pytest.fixture(scope="module", params=KINDS)
def train(request, tmp_path_factory):
    """Trains when first called, and keeps that run. Its scores follow from the essays' lengths."""
    table = pd.read_csv(TABLES / "score_is_length.csv")[:100]
    table["id"] = [f"kid{row}@school.example" for row in table.index]
    table = table.assign(style=table["score"], task=table.index % 2, half=table.index // 50)
    keywords = {"output_dir": tmp_path_factory.mktemp("runs"), **KINDS[request.param]}
    return lambda **more: skipflow_tf.train(table, verbose=False, **keywords, **more)


def shared_by(result):
    written = [*result.folder.rglob("report.html"), *result.folder.rglob("metrics.json")]
    return "\n".join([str(result), *(path.read_text(encoding="utf-8") for path in written)])


def test_essays_and_ids_are_only_in_a_private_file_which_hide_text_removes(train):
    result = train()
    assert "school.example" not in shared_by(result) and "garden" not in shared_by(result)
    assert str(result.folder / "report_essays.html") in str(result)
    for report in result.folder.rglob("report.html"):
        essays = report.with_name("report_essays.html")
        assert stat.S_IMODE(essays.stat().st_mode) == 0o600
        assert "school.example" in (page := essays.read_text(encoding="utf-8")) and "garden" in page

    hidden = train(hide_text=True)
    assert not list(hidden.folder.rglob("*_essays.html"))
    assert "report_essays" not in shared_by(hidden)


def test_that_length_alone_does_as_well_is_said_wherever_the_verdict_is(train):
    result = train()
    assert BY_LENGTH in str(result).partition("Verdict: ")[2]
    for metrics in result.folder.rglob("metrics.json"):
        assert BY_LENGTH in json.loads(metrics.read_bytes())["cautions"][0]
        assert BY_LENGTH in metrics.with_name("report.html").read_text(encoding="utf-8")
    assert BY_LENGTH in evaluate_table(result.folder).to_dict()["cautions"][0]


def test_the_report_names_the_scorer_that_the_run_left(train):
    folder = train().folder
    (scorer,) = {name for x in evaluate_table(folder).to_dict()["parts"] for name in x["scorers"]}
    for report in folder.rglob("report.html"):
        assert f"Scorer: {scorer}" in report.read_text(encoding="utf-8")


def test_each_group_has_its_share_inside_the_intervals_as_its_predictions_do(train):
    folder = train(group_columns=["half"]).folder
    assert "Inside the interval" in (folder / "report.html").read_text(encoding="utf-8")
    shown = evaluate_table(folder, Columns(groups=("half",))).to_dict()["parts"][0]["groups"][0]
    assert all(0.5 < group["inside_share"] <= 1 for group in shown["shown"])


@pytest.mark.parametrize("hide_text", [False, True])
def test_a_report_from_before_the_second_file_is_replaced_without_training(train, hide_text):
    before = train(hide_text=hide_text)
    for path in [*before.folder.rglob("config.json"), *before.folder.glob("across.json")]:
        config = json.loads(path.read_bytes())
        del config["report"]["version"]
        path.write_text(json.dumps(config | {"versions": "as trained"}))
        path.with_name("report.html").write_text("kid0@school.example")
    models = {path: path.stat().st_mtime_ns for path in before.folder.rglob("saved_model.pb")}

    after = train(hide_text=hide_text)
    assert "school.example" not in shared_by(after) and after.metrics == before.metrics
    pd.testing.assert_frame_equal(after.predictions, before.predictions)
    assert models == {path: path.stat().st_mtime_ns for path in models}
    (config,) = [*after.folder.glob("config.json"), *after.folder.glob("across.json")]
    assert json.loads(config.read_bytes())["versions"] == "as trained"


def test_a_run_on_scored_essays_does_not_take_their_mark_for_a_task(tmp_path):
    table = pd.read_csv(TABLES / "score_is_length.csv")[:100]
    table["in_training"] = table["score"] + table.index % 2 > 3
    options = {"model": "ease_blrr", "folds": [0], "jobs": 1, "verbose": False}
    assert "in_training" not in shared_by(skipflow_tf.train(table, output_dir=tmp_path, **options))


@pytest.mark.parametrize("train", ["across prompts"], indirect=True)
def test_no_report_is_made_from_predictions_that_were_cut_short(train):
    predictions = train().folder / "predictions.csv"
    whole = predictions.read_bytes()
    predictions.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(SkipFlowError, match="predictions.csv: is missing, changed or damaged"):
        train(hide_text=True)
    predictions.write_bytes(whole)
