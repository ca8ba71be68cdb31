"""Runs stored by earlier releases still open and resume, and give the scores that they recorded.

Each archive holds tiny one-fold runs on the synthetic sample, and a few of its test essays.
Never rewrite one: a new format gets a new archive.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from skipflow_tf.serving.card import FORMAT_VERSION
from skipflow_tf.serving.graph_engine import GraphEngine
from skipflow_tf.serving.network import Network
from skipflow_tf.training.run_folder import Run

import skipflow_tf
from skipflow_tf.config import Config
from skipflow_tf.data.sample import load_sample
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.training import plus


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("model", ["skipflow_tensor", "ease_blrr"])
def test_a_stored_run_opens_whole(version, model, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"format_{version}.tar.xz"), tmp_path)
    run, essays = tmp_path / model / "prompt_3", json.loads((tmp_path / "essays.json").read_text())
    predictions = pd.read_csv(run / "predictions.csv", dtype={"essay_id": str})
    recorded = predictions.set_index("essay_id").loc[list(essays), "raw_score"]
    config, texts = json.loads((run / "config.json").read_text()), list(essays.values())
    Run(run, load_sample([3])[0], (Config.create(model, **config["settings"]),) * 5).check()

    for folder in (run, run / "fold_0"):
        scored = skipflow_tf.load(folder).score(texts)
        np.testing.assert_allclose(scored["raw_score"], recorded, atol=1e-4)
    if model != "ease_blrr":
        from_keras = GraphEngine([Network.load(run / "fold_0")], ScoreScale(**config["scale"]))
        np.testing.assert_allclose(from_keras.read(texts).raw_score, recorded, atol=1e-4)


def test_a_stored_fold_of_skipflow_plus_still_joins_its_run(tmp_path):
    """Its weights mean nothing if a feature's definition, order or hash has changed."""
    shutil.unpack_archive(Path(__file__).with_name("format_1_plus.tar.xz"), tmp_path)
    recorded = json.loads((tmp_path / "scores.json").read_text())
    found = plus.join([tmp_path], ScoreScale(0, 3)).read(list(recorded)).raw_score
    np.testing.assert_allclose(found, list(recorded.values()), atol=1e-3)
