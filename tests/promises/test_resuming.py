"""Runs and a sweep that a release left unfinished are finished by the commands that began them.

The archive holds synthetic essays, the first fold of a run of each kind of model on them, and the
first fold of a sweep on the sample.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf

ARCHIVE = Path(__file__).parents[1] / "stored/format_1_unfinished.tar.xz"
TINY = ["--vocabulary_size=100", "--embedding_dim=4", "--units=4", "--epochs=2"]
TINY += ["--embeddings=random", "--jobs=1"]


@pytest.fixture
def left(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("model", ["skipflow_plus", "skipflow_tensor", "ease_blrr"])
def test_an_unfinished_run_resumes(model, left, command):
    run = left / "runs" / model / "essays"
    stored, recorded = contents(run / "fold_0"), pd.read_csv(run / "fold_0/test_scores.csv")
    flags = [] if model == "ease_blrr" else [*TINY, "--hidden_units=4"]
    done = command("run", "--data=essays.csv", f"--model={model}", "--folds=0,1", *flags, cwd=left)

    assert "Keeping 1 of 2 folds" in done.stderr
    assert contents(run / "fold_0") == stored
    assert set(pd.read_csv(run / "predictions.csv")["fold"]) == {0, 1}
    texts = pd.read_csv(left / "essays.csv")["essay"][recorded["row"]]
    old, new, both = (
        skipflow_tf.load(run / name).score(texts)["raw_score"] for name in ("fold_0", "fold_1", "")
    )
    np.testing.assert_allclose(old, recorded["raw_score"], atol=1e-4)
    assert np.median(abs(both - (old + new) / 2)) < 1e-4


def test_an_unfinished_sweep_resumes(left, command):
    results = left / "runs/experiments_synthetic/table2.csv"
    before = pd.read_csv(results)
    flags = ["--data=sample", "--prompts=3", "--folds=0,1", "--models=lstm_mean,ease_blrr", *TINY]
    done = command("sweep.commands.table2", *flags, cwd=left)

    assert "2 of 4 cells to train" in done.stderr
    after = pd.read_csv(results)
    kept = after[after["fold"] == 0].reset_index(drop=True)[before.columns]
    pd.testing.assert_frame_equal(kept, before, check_dtype=False)
    assert sorted(after.loc[after["fold"] == 1, "model"]) == ["ease_blrr", "lstm_mean"]


def test_a_run_on_essays_with_markup_and_headings_resumes_on_them(tmp_path):
    shutil.unpack_archive(ARCHIVE.with_name("format_1_markup.tar.xz"), tmp_path)
    keywords = {"folds": [0, 1], "jobs": 1, "output_dir": tmp_path / "runs"}
    stored = contents(tmp_path / "runs/ease_blrr/essays/fold_0")
    result = skipflow_tf.train(tmp_path / "essays.csv", "ease_blrr", **keywords)
    assert contents(result.folder / "fold_0") == stored
    assert set(result.predictions["fold"]) == {0, 1}

    table = pd.read_csv(tmp_path / "essays.csv")
    table.assign(essay=table["essay"] + " More.").to_csv(tmp_path / "essays.csv", index=False)
    with pytest.raises(skipflow_tf.SkipFlowError, match="made with other essays"):
        skipflow_tf.train(tmp_path / "essays.csv", "ease_blrr", **keywords)
