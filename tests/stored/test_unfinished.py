"""What becomes of runs and a sweep that version 0.1.0 left unfinished.

The archive holds synthetic essays, the first fold of a run of each kind of model on them, and the
first fold of a sweep on the sample.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from tests.contract.terminal import succeed

ARCHIVE = Path(__file__).with_name("format_1_unfinished.tar.xz")
TINY = ["--vocabulary_size=100", "--embedding_dim=4", "--units=4", "--epochs=2"]
TINY += ["--embeddings=random", "--jobs=1"]


@pytest.fixture
def left(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("model", ["skipflow_plus", "skipflow_tensor", "ease_blrr"])
def test_a_run_on_own_essays_is_finished_with_its_folds_and_takes_no_more(model, left, command):
    run = left / "runs" / model / "essays"
    stored, recorded = contents(run / "fold_0"), pd.read_csv(run / "fold_0/test_scores.csv")
    flags = ["--data=essays.csv", f"--model={model}"]
    flags += [] if model == "ease_blrr" else [*TINY, "--hidden_units=4"]

    refusal = command("run", *flags, "--folds=0,1", cwd=left, status=1).stderr
    assert "no fold can be added" in refusal and "--overwrite" in refusal
    assert "Keeping 1 of 1 folds" in command("run", *flags, "--folds=0", cwd=left).stderr
    assert contents(run / "fold_0") == stored
    texts = pd.read_csv(left / "essays.csv")["essay"][recorded["row"]]
    for folder in (run, run / "fold_0"):
        found = skipflow_tf.load(folder).score(texts)["raw_score"]
        np.testing.assert_allclose(found, recorded["raw_score"], atol=1e-4)


def test_an_unfinished_sweep_resumes(left):
    results = left / "runs/experiments_synthetic/table2.csv"
    before = pd.read_csv(results)
    flags = ["--data=sample", "--prompts=3", "--folds=0,1", "--models=lstm_mean,ease_blrr", *TINY]
    done = succeed(f"experiments/table2.sh {' '.join(flags)}", left)

    assert "2 of 4 cells to train" in done.stderr
    after = pd.read_csv(results)
    kept = after[after["fold"] == 0].reset_index(drop=True)[before.columns]
    pd.testing.assert_frame_equal(kept, before, check_dtype=False)
    assert sorted(after.loc[after["fold"] == 1, "model"]) == ["ease_blrr", "lstm_mean"]


def test_a_scorer_that_learnt_essays_with_their_markup_still_reads_them_so(tmp_path):
    shutil.unpack_archive(ARCHIVE.with_name("format_1_markup.tar.xz"), tmp_path)
    run, essays = tmp_path / "runs/ease_blrr/essays", tmp_path / "essays.csv"
    recorded = pd.read_csv(run / "fold_0/test_scores.csv")
    skipflow_tf.load(run).save(tmp_path / "copy")
    skipflow_tf.score_file(run, essays, tmp_path / "scores.csv")
    for scored in (
        pd.read_csv(tmp_path / "scores.csv"),
        skipflow_tf.load(tmp_path / "copy").score(pd.read_csv(essays)["essay"]),
    ):
        found = scored["raw_score"][recorded["row"]]
        np.testing.assert_allclose(found, recorded["raw_score"], atol=1e-4)
        assert scored["needs_review"].mean() < 0.2
    with pytest.raises(skipflow_tf.SkipFlowError, match="read essays by other rules"):
        skipflow_tf.train(essays, "ease_blrr", folds=[0, 1], output_dir=tmp_path / "runs")
