"""`scorer.pairs`, against the paper's equations in NumPy on a fold's stored weights."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import skipflow_tf
from skipflow_tf import SkipFlowError, layers
from skipflow_tf.backend import keras
from skipflow_tf.text.nltk_tokens import tokenize

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "stored"
DATASET = skipflow_tf.load_asap("sample", prompt=3)
ESSAY = DATASET.essays.texts[0] + " Zyzzyva's view isn't mine."
QUICK = {"epochs": 1, "embeddings": "random"}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plain_pairs(model, words, text, own_length=False):
    tokens = tokenize(text)
    (vectors,) = model.get_layer("embedding").get_weights()
    kernel, recurrent, bias = model.get_layer("forward_0").get_weights()
    h = c = np.zeros(len(recurrent))
    states = {}
    for t, token in enumerate(tokens):  # Eq. 1
        x = vectors[words.index(token) if token in words else 1]
        i, f, g, o = np.split(x @ kernel + h @ recurrent + bias, 4)
        c = expit(f) * c + expit(i) * np.tanh(g)
        states[t] = h = expit(o) * np.tanh(c)

    (pairs,) = (x for x in model.layers if isinstance(x, layers.SkipFlowPairs))
    length, rows = len(tokens) if own_length else pairs.max_length, []
    m, v, bias, u = model.get_layer("coherence").get_weights()
    for start in range(3, pairs.max_length, pairs.delta):  # Eq. 2
        places = [start % length, (start + pairs.delta) % length]
        a, b = (states.get(place, 0 * h) for place in places)
        (score,) = expit(np.tanh(a @ m @ b + np.concatenate([a, b]) @ v + bias) @ u)
        rows.append([*places, *(tokens[p] if p in states else np.nan for p in places), score])
    return pd.DataFrame(rows, columns=["first", "second", "first_token", "second_token", "score"])


def assert_as_in(fold, found, text):
    words = json.loads((fold / "vocabulary.json").read_text(encoding="utf-8"))
    assert_same(found, plain_pairs(keras.saving.load_model(fold / "model.keras"), words, text))


def assert_same(found, expected):
    assert expected["score"].std() > 1e-4
    found = found[list(expected)].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=2e-6, rtol=0)


@pytest.mark.parametrize("archive", ["6ad2d56/network", "6ad2d56/plus", "format_1"])
def test_each_fold_of_a_stored_run_has_its_own_pairs(archive):
    shutil.unpack_archive(STORED / f"{archive}.tar.xz")
    (run,) = Path().rglob("skipflow_*/prompt_3")
    scorer, folds = skipflow_tf.load(run), sorted(run.glob("fold_*"))
    for text in (ESSAY, "It was far too short to pair."):
        found = scorer.pairs(text)
        assert list(found)[:2] == ["fold", "first"] and found["fold"].nunique() == len(folds)
        for number, fold in enumerate(folds):
            assert_as_in(fold, found[found["fold"] == number], text)
    last = skipflow_tf.load(folds[-1]).pairs(text)
    assert set(last["fold"]) == {number}
    assert_as_in(folds[-1], last, text)


def test_the_network_reads_the_essay_as_it_does_for_a_score():
    shutil.unpack_archive(STORED / "6ad2d56/plus.tar.xz")
    scorer = skipflow_tf.load("runs/skipflow_plus/prompt_3/fold_0")
    untidy = f"<p>{ESSAY.replace('. ', '.')}</p>"
    pd.testing.assert_frame_equal(scorer.pairs(untidy), scorer.pairs(ESSAY))


def test_an_ensemble_whose_pairs_stay_inside_the_essay():
    settings = {"ensemble": 2, "pairs": "tokens", "delta": 7, **QUICK}
    result = skipflow_tf.train(DATASET, "skipflow_tensor", folds=0, **settings)
    found, fold = result.scorer.pairs(ESSAY), result.folder / "fold_0"
    words = json.loads((fold / "vocabulary.json").read_text(encoding="utf-8"))
    for member in (0, 1):
        model = keras.saving.load_model(fold / "model.keras").get_layer(f"member_{member}")
        assert_same(found[found["member"] == member], plain_pairs(model, words, ESSAY, True))
    assert found.notna().all(axis=None)


def test_a_scorer_in_memory_has_them_unless_they_were_left_out():
    essays = DATASET.essays.texts[:60], DATASET.essays.scores[:60]
    fitted = skipflow_tf.EssayScorer("skipflow_cnn_bilinear", **QUICK).fit(*essays).scorer_
    assert fitted.pairs(ESSAY)["first_token"][1] == tokenize(ESSAY)[23]
    fitted = skipflow_tf.EssayScorer("skipflow_cnn_bilinear", pairs="none", **QUICK).fit(*essays)
    with pytest.raises(SkipFlowError, match="has no pairs"):
        fitted.scorer_.pairs(ESSAY)


MODULE = """
import keras, skipflow_tf

class Dot(keras.layers.Layer):
    def call(self, a, b):
        return keras.ops.sum(a * a, -1)

OWN = skipflow_tf.Variant("Own", convolution=True, similarity=Dot)
"""


def test_a_users_layers_must_be_imported_and_unchanged(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    Path("own_pairs.py").write_text(MODULE)
    result = skipflow_tf.train(DATASET, "own_pairs:OWN", folds=0, **QUICK)
    found = result.scorer.pairs(ESSAY)
    assert (found["score"] > 0).equals(found["first_token"].notna())
    Path("own_pairs.py").write_text(MODULE.replace("a * a", "a * b"))
    with pytest.raises(SkipFlowError, match="code of own_pairs:OWN has changed"):
        skipflow_tf.load(result.folder).pairs(ESSAY)
    del sys.modules["own_pairs"]
    with pytest.raises(SkipFlowError, match="Import own_pairs first"):
        skipflow_tf.load(result.folder).pairs(ESSAY)
    assert "own_pairs" not in sys.modules


def test_what_has_no_pairs_says_why():
    shutil.unpack_archive(STORED / "format_1.tar.xz")
    with pytest.raises(SkipFlowError, match="This ease_blrr scorer has no pairs"):
        skipflow_tf.load("ease_blrr/prompt_3").pairs(ESSAY)
    scorer = skipflow_tf.load(run := Path("skipflow_tensor/prompt_3"))
    for text in (" ... ", "word " * 30_000):
        with pytest.raises(SkipFlowError, match="An essay needs a word, and at most"):
            scorer.pairs(text)
    with pytest.raises(SkipFlowError, match="name one of them in `prompt`"):
        skipflow_tf.load(run.parent).pairs(ESSAY, prompt=4)
    scorer.save(run / "copy")
    with pytest.raises(SkipFlowError, match="copy: the pairs come from the networks in a run's"):
        skipflow_tf.load(run / "copy").pairs(ESSAY)
    (run / "saved_model/variables/variables.index").write_bytes(b"another run's")
    with pytest.raises(SkipFlowError, match="has been replaced since it was loaded"):
        scorer.pairs(ESSAY)
