"""Training across prompts, and scoring a new one."""

import json

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from reproduce import beyond_paper
from skipflow_tf import SkipFlowError
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.sample import load_sample
from skipflow_tf.models.across import batch as batches
from skipflow_tf.models.across.level import Prompt, level_of

pytestmark = pytest.mark.slow

SCALE = ScoreScale(1, 6)


@pytest.fixture(scope="module")
def datasets():
    return load_sample([1, 3, 7, 2])


@pytest.fixture(scope="module")
def past(datasets):
    tables = (
        pd.DataFrame({"task": d.prompt, "essay": d.essays.texts, "score": d.essays.scores})[:50]
        for d in datasets[:3]
    )
    return pd.concat(tables, ignore_index=True)


@pytest.fixture(scope="module")
def new(datasets):
    return pd.DataFrame({"essay": datasets[3].essays.texts, "truth": datasets[3].essays.scores})


def train(data, folder, **keywords):
    keywords = {"prompt_column": "task", "across_prompts": True, "verbose": False} | keywords
    return skipflow_tf.train(data, output_dir=folder, **keywords)


@pytest.fixture(scope="module")
def result(past, tmp_path_factory):
    return train(past, tmp_path_factory.mktemp("runs"))


def test_a_run_reports_each_prompt_as_a_new_one(result):
    rows = result.metrics["prompts"]
    assert [row["prompt"] for row in rows] == ["1", "3", "7"]
    assert min(row["correlation"] for row in rows) > 0.7
    assert result.qwk == pytest.approx(np.mean([row["qwk"] for row in rows]))
    anchors = result.predictions[result.predictions["anchor"].astype(str).str.lower() == "true"]
    assert len(anchors) == 30
    assert anchors["anchored_score"].isna().all()
    assert f"{result.qwk:.3f}" in str(result)
    assert "Prompt 7" in (result.folder / "report.html").read_text()
    assert skipflow_tf.load(result.folder.parent).needs_batch


def test_the_score_reported_is_served_by_a_model_that_never_saw_the_prompt(result, past, tmp_path):
    others = train(past[past["task"] != "7"], tmp_path).scorer
    texts = past["essay"][past["task"] == "7"]
    scale = past["score"][texts.index].agg(["min", "max"]).tolist()
    served = others.for_batch(texts[::-1], scale, guess_level=True).score(texts)
    reported = result.predictions[result.predictions["prompt"] == 7]
    for name in ("raw_score", "low", "high"):
        np.testing.assert_allclose(served[name], reported[name], atol=1e-3)


def test_a_finished_run_is_kept_and_never_replaced_unasked(past, tmp_path):
    two = past[past["task"] != "7"]
    model = train(two, tmp_path).folder / "across.json"
    written = model.stat().st_mtime_ns
    train(two, tmp_path)
    with pytest.raises(SkipFlowError, match="other prompts, essays or scores.*overwrite=True"):
        train(two[1:], tmp_path)
    assert model.stat().st_mtime_ns == written
    assert len(train(two[1:], tmp_path, overwrite=True).predictions) == 99

    model.write_text(json.dumps(json.loads(model.read_text()) | {"fitted": {"weights": [1]}}))
    with pytest.raises(SkipFlowError, match="across.json: is damaged"):
        skipflow_tf.load(model.parent)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"prompt_column": None}, "give prompt_column"),
        ({"prompt": "1"}, "two prompts or more"),
        ({"model": "cnn"}, "model has no effect"),
        ({"epochs": 3}, "epochs has no effect"),
    ],
)
def test_training_refuses(past, tmp_path, keywords, message):
    with pytest.raises(SkipFlowError, match=message):
        train(past, tmp_path, **keywords)


def test_several_prompts_are_not_ranked_as_one(result, past, tmp_path):
    past.to_csv(tmp_path / "in.csv", index=False)
    with pytest.raises(SkipFlowError, match="'task' names several prompts"):
        skipflow_tf.score_file(result.folder, tmp_path / "in.csv", scale="1:6")


def test_from_a_file_to_anchors_to_a_saved_scorer(result, new, tmp_path, caplog):
    def score(source, model=result.folder, **keywords):
        source.to_csv(tmp_path / "in.csv", index=False)
        skipflow_tf.score_file(
            model, tmp_path / "in.csv", tmp_path / "out.csv", overwrite=True, **keywords
        )
        return pd.read_csv(tmp_path / "out.csv")

    batch = pd.concat([new[:60], pd.DataFrame({"essay": [" "], "truth": [1]})], ignore_index=True)
    guessed = score(batch, scale="1:12", pick_anchors=10, guess_level=True)
    assert "are a guess" in caplog.text
    tenths = (guessed["raw_score"].rank()[guessed["anchor"]] - 1) // 6
    assert sorted(tenths) == list(range(10))
    assert guessed["advisories"][60] == "blank"

    caplog.clear()
    batch["teacher"] = batch["truth"].where(guessed["anchor"])  # Only half of the scale is used.
    saved = tmp_path / "saved"
    anchored = score(batch, scale="1:12", anchor_column="teacher", save_scorer=saved)
    assert "guess" not in caplog.text
    assert guessed["raw_score"].mean() > 6
    assert anchored["in_training"].equals(guessed["anchor"])
    assert anchored["raw_score"].mean() == pytest.approx(batch["truth"].mean(), abs=0.5)
    assert (anchored["high"] - anchored["low"]).mean() < (guessed["high"] - guessed["low"]).mean()

    scorer = skipflow_tf.load(saved)
    alone = scorer.score([new["essay"][3]])
    assert alone["raw_score"][0] == pytest.approx(anchored["raw_score"][3], abs=1e-4)
    later = scorer.score(new["essay"][60:160])["raw_score"]
    assert np.corrcoef(later, new["truth"][60:160])[0, 1] > 0.75
    slope = np.polyfit(new["truth"][:60], anchored["raw_score"][:60], 1)[0]
    assert np.polyfit(new["truth"][60:160], later, 1)[0] == pytest.approx(slope, rel=0.2)
    doubled = scorer.score([f"{text} {text}" for text in new["essay"][60:80]])["raw_score"]
    assert doubled.mean() <= later[:20].mean() + 1e-3
    with pytest.raises(SkipFlowError, match="pick_anchors is for the built-in scorer"):
        score(batch, saved, pick_anchors=3)
    with pytest.raises(SkipFlowError, match="saved: is in use"):
        score(batch, scale="1:6", save_scorer=saved)


@pytest.mark.parametrize(
    ("rows", "keywords", "message"),
    [
        (30, {"anchor_column": "odd"}, "row 2: '9' needs a scale"),
        (30, {"guess_level": True}, "Give the scale"),
        (30, {"scale": "1:6", "explain": True}, "no scores yet"),
        (19, {"scale": "1:6"}, "in.csv: There are too few essays.* 20 different essays.* 19"),
        (30, {"scale": "1:6", "anchor_column": "empty"}, "'empty': has no scores"),
        (30, {"scale": "1:6", "anchor_column": "odd"}, "row 2: '9' is off the scale"),
        (30, {"scale": "1:6", "pick_anchors": 31}, "from 1 to 30"),
    ],
)
def test_scoring_refuses(result, new, tmp_path, rows, keywords, message):
    twice = pd.concat([new[:rows]] * 2, ignore_index=True)
    twice.assign(empty=None, odd=pd.Series([9])).to_csv(tmp_path / "in.csv", index=False)
    with pytest.raises(SkipFlowError, match=message.replace("'9'", "'9.*'")):
        skipflow_tf.score_file(result.folder, tmp_path / "in.csv", tmp_path / "o.csv", **keywords)
    assert not (tmp_path / "o.csv").exists()


def test_it_scores_only_a_whole_class_with_marks(result, new):
    texts = new["essay"][:30]
    with pytest.raises(SkipFlowError, match="no essay 30"):
        result.scorer.for_batch(texts, SCALE, {30: 2})
    with pytest.raises(SkipFlowError, match="no scores yet.*at least 5 marks"):
        result.scorer.for_batch(texts, SCALE)


def test_a_batch_larger_than_its_sample_is_all_measured(result, new, monkeypatch):
    texts, model = list(new["essay"][:60]), result.scorer.model
    whole, _ = batches.read_batch(texts)
    monkeypatch.setattr(batches, "MOST_ESSAYS", 40)
    sampled, _ = batches.read_batch(texts)
    assert np.corrcoef(model.standing(whole), model.standing(sampled))[0, 1] > 0.97


def test_a_stray_in_the_batch_does_not_excuse_itself(result, datasets, new):
    strays = [datasets[0].essays.texts[0], " ".join(sorted(max(new["essay"], key=len).split()))]
    texts = [*strays, *new["essay"][:60]]
    raised = result.scorer.read(texts).mark().scores["advisories"]
    assert "off_topic" in raised[0] and "gibberish" in raised[1]
    assert raised[2:].str.contains("off_topic|gibberish|repeti").sum() <= 3


def test_the_margin_covers_nine_in_ten_and_anchors_narrow_it():
    dice, inside, margins = np.random.default_rng(0), {0: [], 10: []}, {}
    for _ in range(40):
        means, deviations = dice.normal(0.55, 0.08, 6), 0.15 * dice.lognormal(0, 0.25, 6)
        prompts = [Prompt(*each, 3, 5) for each in zip(means[1:], deviations[1:], strict=True)]
        z, noise = dice.normal(size=(2, 200))
        y = means[0] + deviations[0] * (0.8 * z + 0.6 * noise)
        for count in inside:
            level = level_of(prompts, 0.8, 20, 5, (z[:count], y[:count]))
            inside[count].append(np.mean(abs(y - level.mean - level.spread * z) <= level.margin))
            margins[count] = margins.get(count, 0) + level.margin
    assert [np.mean(shares) for shares in inside.values()] == pytest.approx([0.9, 0.9], abs=0.04)
    assert margins[10] < 0.9 * margins[0]


def test_the_experiment_measures_what_a_run_reports(result, datasets, tmp_path, monkeypatch):
    def first_fifty(dataset):
        old = dataset.essays
        scale = ScoreScale(old.scores[:50].min(), old.scores[:50].max())  # As a run infers it.
        essays = type(old)(old.ids[:50], old.texts[:50], old.scores[:50], scale)
        return dataset.with_essays(essays)

    monkeypatch.setattr(beyond_paper, "BATCH_SIZES", (20,))
    monkeypatch.setattr(beyond_paper, "DRAWS", 1)
    whole, small = beyond_paper.measure_new_prompts(list(map(first_fifty, datasets[:3])))
    assert whole.groupby("anchors")["test_qwk"].mean().tolist() == pytest.approx(
        [result.qwk, result.metrics["anchored_qwk"]]
    )
    assert small["essays"].tolist() == [20] * 6
    whole.to_csv(tmp_path / "cells.csv", index=False)
    text = beyond_paper.against_published(tmp_path / "cells.csv").render()
    assert f"{result.qwk:.3f}" in text
    assert "MOOSE" not in text  # The essays are synthetic.
