"""Traits that are fitted together, from a table to the run's folder, its scorer and its server."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import skipflow_tf
from skipflow_tf import SkipFlowError
from skipflow_tf.backend import tf
from skipflow_tf.data.sample import load_sample
from skipflow_tf.reporting.report import evaluate_table
from skipflow_tf.server.app import create_app
from skipflow_tf.serving.explanation import explain

pytestmark = pytest.mark.slow

TRAITS = ["ideas", "word choice", "level"]
LEVELS = ["A1", "A2", "B1", "B2"]
ESSAYS = load_sample([3])[0].essays
TEXTS, IDEAS = list(ESSAYS.texts[:120]), ESSAYS.scores[:120]
TABLE = pd.DataFrame(
    {
        "essay": TEXTS,
        "task": "a",
        "ideas": np.where(np.arange(120) % 7, IDEAS, np.nan),
        "word choice": np.where(np.arange(120) % 3 == 1, np.nan, 16 - 2 * IDEAS),  # It opposes.
        "level": np.array(LEVELS)[IDEAS.astype(int)],
    }
)


def train(output, **keywords):
    usual = {"score_column": TRAITS, "prompt_column": "task", "folds": [0, 1], "jobs": 1}
    return skipflow_tf.train(TABLE, "ridge", output_dir=output, **usual | keywords)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return train(tmp_path_factory.mktemp("traits"))


@pytest.fixture
def copied(result, tmp_path):
    return shutil.copytree(result.folder, tmp_path / "ridge/prompt_a")


def test_one_run_holds_the_model_and_each_trait_keeps_its_folder(result):
    models = {path.parent.parent for path in result.folder.rglob("saved_model.pb")}
    assert models == {result.folder / name for name in ("", "fold_0", "fold_1")}
    for name in ("ideas", "word_choice", "level"):
        held = {path.name for path in (result.folder / name).iterdir()}
        assert held >= {"config.json", "metrics.json", "predictions.csv", "report.html", "fold_1"}
        assert result.metrics["runs"][f"prompt_a/{name}"]["qwk"] > 0.5
    assert json.loads((result.folder / "metrics.json").read_text())["qwk"] == pytest.approx(
        result.qwk
    )
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    assert page.count("<article") == 3 and "word choice" in str(result)
    assert evaluate_table(result.folder).qwk == pytest.approx(result.qwk, abs=0.05)


def test_each_trait_has_its_own_column_of_the_held_out_scores(result):
    """Training wrote them from the fitted model, with no scorer and no SavedModel."""
    scored = skipflow_tf.load(result.folder / "fold_1").score(TEXTS)
    for trait in TRAITS:
        held_out = result.predictions.query("trait == @trait and fold == 1")
        rows = held_out["essay_id"].astype(int).to_numpy()
        folder = result.folder / trait.replace(" ", "_") / "fold_1"
        alone = skipflow_tf.load(folder).score(TEXTS)
        for found in (scored[f"{trait}_raw_score"], alone["raw_score"]):
            np.testing.assert_allclose(found[rows], held_out["raw_score"], atol=1e-4)


def test_all_the_traits_are_scored_and_explained_from_one_reading(result, monkeypatch):
    scorer, readings = result.scorer, []
    engine = scorer.routes[0].model().engine
    read = engine.read
    monkeypatch.setattr(engine, "read", lambda texts: readings.append(tuple(texts)) or read(texts))
    scored = scorer.score([*ESSAYS.texts[120:160], ""])
    assert scorer.traits == TRAITS and len(readings) == len(set(readings))
    assert scored["advisories"][40] == "blank"
    assert scored["review_priority"][40] >= 1 > scored["review_priority"].min()
    unseen, ideas = scored[:40], ESSAYS.scores[120:160]
    for trait, human in zip(TRAITS, (ideas, 16 - 2 * ideas, ideas), strict=True):
        assert np.corrcoef(unseen[f"{trait}_raw_score"], human)[0, 1] > 0.6
        assert unseen[f"{trait}_score"].mean() == pytest.approx(human.mean(), abs=human.std() / 2)
        assert (unseen[f"{trait}_low"] <= human).mean() > 0.75
        assert (unseen[f"{trait}_high"] >= human).mean() > 0.75
    assert list(unseen["level_label"]) == [LEVELS[int(rank)] for rank in unseen["level_score"]]

    readings.clear()
    explained = explain(scorer, max(TEXTS, key=len))["traits"]
    assert [each["trait"] for each in explained] == TRAITS and len(readings) == len(set(readings))
    of_ideas, of_words, _ = ({p["name"]: p["points"] for p in each["parts"]} for each in explained)
    assert of_ideas["average"] < 3 < 10 < of_words["average"]
    assert of_words["length"] < 0 < of_ideas["length"]


def test_the_saved_model_and_the_server_give_every_trait(result, tmp_path):
    result.scorer.save(tmp_path / "all")
    model, texts = tf.saved_model.load(str(tmp_path / "all")), [*TEXTS[:3], ""]
    outputs = model.signatures["serving_default"](text=tf.constant(texts))
    routed = skipflow_tf.load(result.folder.parent)
    with TestClient(create_app(routed), base_url="http://127.0.0.1:8501") as client:
        served = client.post("/v1/models/skipflow-a-traits:predict", json={"inputs": texts}).json()
        scores = client.post("/score", json={"texts": texts, "prompts": ["a"] * 4}).json()["scores"]
    assert served["outputs"].keys() == outputs.keys()
    for name, values in outputs.items():
        np.testing.assert_allclose(np.array(served["outputs"][name], float), values, atol=1e-4)
    for name in ("ideas_score", "word choice_low", "level_raw_score"):
        expected = np.array([each[name] for each in scores], float)
        np.testing.assert_allclose(outputs[name], expected, atol=1e-4)


def test_a_trait_can_be_saved_as_an_ordinary_scorer(result, tmp_path):
    trait = skipflow_tf.load(result.folder / "word_choice")
    trait.save(tmp_path / "one")
    again = skipflow_tf.load(tmp_path / "one")
    assert again.traits == [None]
    among_all, alone = result.scorer.score(TEXTS[:3]), again.score(TEXTS[:3])
    for name in ("score", "raw_score", "low", "high", "penalty"):
        np.testing.assert_allclose(alone[name], among_all[f"word choice_{name}"], atol=1e-5)


def test_a_run_resumes_remakes_a_lost_trait_and_refuses_other_traits(result, copied, tmp_path):
    before = (copied / "fold_0/plus.npz").stat().st_mtime_ns
    moved = shutil.move(copied / "ideas", tmp_path / "elsewhere")
    with pytest.raises(SkipFlowError, match="Copy the whole run's folder"):
        skipflow_tf.load(moved)
    pd.testing.assert_frame_equal(train(tmp_path).predictions, result.predictions)
    assert (copied / "fold_0/plus.npz").stat().st_mtime_ns == before

    for others in (["ideas", "level"], "ideas"):
        with pytest.raises(SkipFlowError, match="made with the traits ideas, word_choice, level"):
            train(tmp_path, score_column=others)
    (copied / "fold_1/traits/level/test_scores.csv").write_text("row")
    with pytest.raises(SkipFlowError, match="damaged. Restore it, or delete fold_1"):
        train(tmp_path)


def test_overwriting_drops_the_old_traits_and_keeps_the_users_files(copied, tmp_path):
    (copied / "ideas/notes.txt").write_text("mine")
    again = train(tmp_path, score_column=["ideas", "level"], folds=[0], overwrite=True)
    assert not (copied / "word_choice").exists() and not (copied / "ideas/fold_1").exists()
    assert (copied / "ideas/notes.txt").read_text() == "mine"
    assert list(again.metrics["runs"]) == ["prompt_a/ideas", "prompt_a/level"]
