"""A run with an encoder that a release left unfinished keeps that encoder's settings.

The archive holds a tiny BERT, and the first fold of a run on the sample, without its SavedModel.
`test_releases.py` finishes such a run whose folds are whole.
"""

import shutil
from pathlib import Path

import pytest

import skipflow_tf

ARCHIVE = Path(__file__).with_name("format_1_encoder.tar.xz")
TINY = {"epochs": 1, "units": 4, "embedding_dim": 4, "hidden_units": 4, "verbose": False}


@pytest.mark.slow
def test_it_resumes_with_its_settings_and_names_what_it_lacks(tmp_path, monkeypatch, caplog):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(skipflow_tf.SkipFlowError, match="fold_0/saved_model"):
        skipflow_tf.train("sample", "skipflow_plus", prompt=3, folds=0, encoder="bert", **TINY)
    assert "encoder_layer=3 encoder_context=sentence" in caplog.text
