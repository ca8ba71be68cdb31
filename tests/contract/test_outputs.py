"""What the commands leave: a run's files, the SavedModel's outputs, and the scores' columns."""

import json
import shutil

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import skipflow_tf
import skipflow_tf.layers
from skipflow_tf.text.nltk_tokens import tokenize
from tests.contract import released, stand_ins
from tests.contract.checks import assert_in_order
from tests.contract.terminal import succeed

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def texts():
    return stand_ins.next_term()["essay"][:3].tolist()


def assert_holds(folder, *lists):
    assert [name for name in " ".join(lists).split() if not (folder / name).exists()] == []


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def saved_model_outputs(folder, texts):
    model = tf.saved_model.load(str(folder / "saved_model"))
    outputs = model.signatures["serving_default"](text=tf.constant(texts))
    return {name: values.numpy() for name, values in outputs.items()}


def test_a_networks_run(sample_run):
    assert_holds(sample_run, released.RUN_FILES, "saved_model/saved_model.pb tensorboard")
    for fold in ("fold_0", "fold_1"):
        assert_holds(sample_run / fold, released.FOLD_FILES, released.NETWORK_FILES)
    assert_in_order(released.HISTORY_COLUMNS, pd.read_csv(sample_run / "fold_0/history.csv"))
    assert {"qwk", "dev_qwk", "folds", "verdict"} <= read_json(sample_run / "metrics.json").keys()
    assert {"human_score", "raw_score"} <= set(pd.read_csv(sample_run / "predictions.csv"))


def test_a_folds_keras_model_scores_token_ids(sample_run):
    fold, essays = sample_run / "fold_0", stand_ins.sample(1)[:40]
    model, words = (
        keras.saving.load_model(fold / "model.keras"),
        read_json(fold / "vocabulary.json"),
    )
    id_of = {word: number for number, word in enumerate(words)}
    ids = [[id_of.get(token, 1) for token in tokenize(text)] for text in essays["essay"]]
    shares = model(keras.utils.pad_sequences(ids, padding="post")).numpy().ravel()
    expected = skipflow_tf.load(fold).score(essays["essay"])["raw_score"]
    np.testing.assert_allclose(2 + 10 * shares, expected, atol=0.05)  # The scale is 2 to 12.


def test_the_other_kinds_of_run(plus_run, traits_run, prompt_runs, across_run):
    assert_holds(plus_run, released.RUN_FILES, "saved_model")
    assert_holds(plus_run / "fold_0", released.FOLD_FILES, released.NETWORK_FILES, "plus.npz")

    assert_holds(traits_run, "saved_model report.html metrics.json fold_0")
    assert_holds(traits_run / "style", "predictions.csv metrics.json report.html")

    assert_holds(ease := prompt_runs / "prompt_task1", released.RUN_FILES, "ease")
    assert {"ease.json", "ease.npz"} <= {path.name for path in (ease / "fold_0/ease").rglob("*")}

    assert_holds(across_run, released.ACROSS_FILES)
    names = {
        first + name for first in ("", "anchored_") for name in released.ACROSS_METRICS.split()
    }
    assert names <= read_json(across_run / "metrics.json").keys()


@pytest.mark.parametrize("below", ["saved_model", "fold_0", "fold_0/saved_model"])
def test_each_folder_of_a_run_is_a_scorer(sample_run, texts, below):
    assert skipflow_tf.load(sample_run / below).score(texts)["score"].between(2, 12).all()


def test_the_saved_models_outputs(plus_run, texts):
    outputs = saved_model_outputs(plus_run, [*texts, ""])
    for kind, names in released.SAVED_MODEL_OUTPUTS.items():
        for name in names.split():
            assert (outputs[name].dtype, outputs[name].shape) == (kind, (4,)), name
    assert outputs["blank"].tolist() == [False, False, False, True]
    scored = skipflow_tf.load(plus_run).score(texts)
    for name in ("score", "raw_score", "low", "high", "penalty"):
        np.testing.assert_allclose(outputs[name][:3], scored[name], atol=1e-3)


def test_the_advisories_thresholds_can_be_edited(plus_run, texts, tmp_path):
    folder = shutil.copytree(plus_run / "saved_model", tmp_path / "scorer")
    stored = read_json(path := folder / "assets.extra/advisories.json")
    assert set(released.THRESHOLDS.split()) <= stored["thresholds"].keys()
    stored["thresholds"]["min_topic_score"] = 1000
    path.write_text(json.dumps(stored))
    assert "off_topic" in skipflow_tf.load(folder).score(texts[:1])["advisories"][0].split(";")


def test_scores_columns_follow_the_inputs_own(plus_run, desk):
    flags = f"--model_dir={plus_run} --input=next_term.xlsx --output=out.tsv --explain"
    succeed(f"skipflow score {flags}", desk)
    scored = pd.read_csv(desk / "out.tsv", sep="\t")
    assert list(scored)[:4] == ["id", "essay", "input_score", "school"]
    assert_in_order(released.SCORE_COLUMNS, scored)
    assert (desk / "out_explained.html").exists()


def test_each_trait_has_its_columns_and_outputs(traits_run, texts, tmp_path):
    scorer, outputs = skipflow_tf.load(traits_run), saved_model_outputs(traits_run, texts)
    scored = scorer.score(texts)
    assert scorer.traits == ["style", "content"]
    assert_in_order("advisories needs_review review_priority", scored)
    for place, trait in enumerate(scorer.traits):
        assert {f"{trait}_{name}" for name in released.TRAIT_COLUMNS.split()} <= set(scored)
        assert {f"{trait}_{name}" for name in released.TRAIT_OUTPUTS.split()} <= set(outputs)
        for name in ("raw_score", "spread", "penalty"):
            np.testing.assert_array_equal(outputs[name][:, place], outputs[f"{trait}_{name}"])
    for name in ("words", "blank", "too_short", "too_long", "filler"):
        assert outputs[name].shape == (3,)

    skipflow_tf.load(traits_run / "content").save(tmp_path / "content_scorer")
    alone = skipflow_tf.load(tmp_path / "content_scorer").score(texts)
    np.testing.assert_allclose(alone["raw_score"], scored["content_raw_score"], atol=1e-3)
