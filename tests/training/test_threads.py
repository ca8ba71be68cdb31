"""A run of `ridge` fits its folds on threads, and shares one graph between its scorers."""

import json
import logging
import pickle

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.backend import tf
from skipflow_tf.data.sample import load_sample
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.text.reading import Reading
from skipflow_tf.training import layout

(SAMPLE,) = load_sample([1])
# The lower score is the better, of which each fold gives notice.
ESSAYS = pd.DataFrame({"essay": SAMPLE.essays.texts, "score": 14 - SAMPLE.essays.scores})[:90]


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setattr(layout.workers, "may_have_gpu", lambda: False)


def extras(folder):
    return {path.name: json.loads(path.read_bytes()) for path in folder.glob("*/assets.extra/*")}


@pytest.mark.slow
def test_threads_give_what_one_fold_after_another_gives(tmp_path, caplog):
    caplog.set_level(logging.INFO, "skipflow_tf")
    together = skipflow_tf.train(ESSAYS, "ridge", folds="0,1", jobs=2, output_dir=tmp_path / "a")
    assert "2 folds at a time" in caplog.text
    assert caplog.text.count("seems to be the better one") == 1
    in_turn = skipflow_tf.train(ESSAYS, "ridge", folds="0,1", jobs=1, output_dir=tmp_path / "b")
    pd.testing.assert_frame_equal(together.predictions, in_turn.predictions, check_exact=True)

    texts, each = ESSAYS["essay"].tolist(), []
    for below in ("fold_0", "fold_1", "."):
        ours, plain = (extras(run.folder / below) for run in (together, in_turn))
        assert ours["advisories.json"] == plain["advisories.json"]
        scorer = skipflow_tf.load(together.folder / below)
        each.append(scored := scorer.score(texts))
        served = scorer.routes[0].model().engine._module.serve(tf.constant(texts))
        for name in ("low", "high"):  # Python reads these from the card, and the graph its own.
            np.testing.assert_array_equal(served[name], scored[name])
    *folds, whole = (scored["raw_score"].to_numpy() for scored in each)
    np.testing.assert_allclose(whole, np.mean(folds, axis=0), atol=1e-4)
    for fold, held_out in together.predictions.groupby("fold"):
        rows = pd.read_csv(together.folder / f"fold_{fold}/test_scores.csv")["row"]
        np.testing.assert_allclose(folds[fold][rows], held_out["raw_score"], atol=1e-4)


def test_only_a_light_model_on_few_essays_runs_on_threads(monkeypatch):
    ridge, ease = ([(Config.create(name), SAMPLE)] * 5 for name in ("ridge", "ease_svr"))
    assert layout.lay_out(ridge, Hardware(), 2) == layout.Layout(1, threads=2)
    assert layout.lay_out(ease, Hardware(), 2).processes == 2
    monkeypatch.setattr(layout, "_MOST_ESSAYS_ON_THREADS", len(SAMPLE.essays.texts) - 1)
    assert layout.lay_out(ridge, Hardware(), 2).processes == 2


def test_a_worker_keeps_what_it_read_of_the_latest_dataset_alone():
    def sent(dataset):
        return pickle.loads(pickle.dumps(Reading(dataset)))

    made = sent(SAMPLE).once(list)
    assert sent(SAMPLE).once(list) is made and Reading(SAMPLE).once(list) is not made
    sent(load_sample([2])[0])
    assert sent(SAMPLE).once(list) is not made
