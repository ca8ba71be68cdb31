"""A run with an encoder that a release left unfinished reads that encoder as it did then.

The archive holds a tiny BERT, and the first fold of a run on the sample, without its SavedModel.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.data.sample import load_sample

ARCHIVE = Path(__file__).with_name("format_1_encoder.tar.xz")
TINY = {"epochs": 1, "units": 4, "embedding_dim": 4, "hidden_units": 4, "verbose": False}


@pytest.mark.slow
def test_it_resumes_and_keeps_its_scores(tmp_path, monkeypatch, caplog):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    monkeypatch.chdir(tmp_path)
    result = skipflow_tf.train("sample", "skipflow_plus", prompt=3, folds=0, encoder="bert", **TINY)

    assert "encoder_layer=3 encoder_context=sentence" in caplog.text
    recorded = pd.read_csv(result.folder / "fold_0/test_scores.csv")
    texts = load_sample([3])[0].essays.texts_at(recorded["row"].to_numpy())
    found = result.scorer.score(texts)["raw_score"]
    np.testing.assert_allclose(found, recorded["raw_score"], atol=1e-4)
