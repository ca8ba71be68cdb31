"""`--model=ridge`, from a run to its SavedModel."""

import random

import numpy as np
import pytest

import skipflow_tf
from skipflow_tf.serving.explanation import explain
from skipflow_tf.settings.config import settings_of
from studies import edits


def test_it_has_no_setting_of_a_network():
    of_the_encoder = {"encoder", "encoder_layer", "encoder_context"}
    assert set(settings_of("ridge")) == {"seed", "ridge_essays", "guard_strength", *of_the_encoder}


@pytest.mark.slow
def test_it_needs_no_download_and_is_calibrated_guarded_and_served(tmp_path, monkeypatch):
    monkeypatch.setattr("skipflow_tf.text.vectors.check_embeddings", None)
    dataset = skipflow_tf.load_asap("sample", prompt=1)
    result = skipflow_tf.train(dataset, "ridge", folds=0, output_dir=tmp_path)
    held_out = result.predictions
    assert result.qwk > 0.75
    assert held_out["raw_score"].std() == pytest.approx(held_out["human_score"].std(), rel=0.2)
    assert (result.folder / "saved_model/saved_model.pb").exists()
    assert not list(result.folder.rglob("*.keras"))

    texts, dice = dataset.essays.texts_at(np.sort(dataset.folds[0].test)), random.Random(0)
    scored = result.scorer.score(texts)
    np.testing.assert_allclose(scored["raw_score"], held_out["raw_score"], atol=1e-4)
    assert held_out["human_score"].between(scored["low"], scored["high"]).mean() > 0.75
    padded = result.scorer.among(texts).score([edits.add_filler(text, dice) for text in texts])
    assert padded["advisories"].str.contains("filler").mean() > 0.9
    assert not scored["penalty"].any()

    def points(text):
        (found,) = explain(result.scorer, text)["traits"]
        return {part["name"]: part["points"] for part in found["parts"]}

    shortest, longest = points(min(texts, key=len)), points(max(texts, key=len))
    assert shortest["length"] < 0 < longest["length"]
    assert longest["average"] == pytest.approx(held_out["human_score"].mean(), abs=0.5)
    mixed = edits.shuffle_words(texts[0], dice)
    assert -points(mixed)["penalties"] == result.scorer.score(mixed)["penalty"][0] > 0
    assert "If people read some" in (result.folder / "report.html").read_text(encoding="utf-8")
