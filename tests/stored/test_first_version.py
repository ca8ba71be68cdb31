"""What version 0.1.0 stored still opens, and gives the scores that it recorded.

Its archives, `format_1*.tar.xz`, hold tiny one-fold runs on made-up essays. Never rewrite one.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.models import kind_of
from skipflow_tf.settings.config import Config


def unpack(name, folder):
    shutil.unpack_archive(Path(__file__).with_name(f"{name}.tar.xz"), folder)


def joined(fold, model, scale):
    """The engine that a run makes from a fold's own files."""
    config = Config.create(model)
    return kind_of(config).join([kind_of(config).load(fold, config)], [scale])


@pytest.mark.parametrize("model", ["skipflow_tensor", "ease_blrr"])
def test_a_run_opens_whole(model, tmp_path):
    unpack("format_1", tmp_path)
    run, essays = tmp_path / model / "prompt_3", json.loads((tmp_path / "essays.json").read_text())
    predictions = pd.read_csv(run / "predictions.csv", dtype={"essay_id": str})
    recorded = predictions.set_index("essay_id").loc[list(essays), "raw_score"]
    texts = list(essays.values())
    for folder in (run, run / "fold_0"):
        scored = skipflow_tf.load(folder).score(texts)
        np.testing.assert_allclose(scored["raw_score"], recorded, atol=1e-4)
    found = joined(run / "fold_0", model, ScoreScale(0, 3)).read(texts).raw_score[:, 0]
    np.testing.assert_allclose(found, recorded, atol=1e-4)


def test_a_fold_with_retired_guards_needs_its_saved_model(tmp_path):
    """This archive has only the fold's other files. `test_releases.py` joins whole folds."""
    unpack("format_1_plus", tmp_path)
    with pytest.raises(skipflow_tf.SkipFlowError, match="saved_model"):
        joined(tmp_path, "skipflow_plus", ScoreScale(0, 3))
