"""Each kind of run that a release stored opens whole, and gives the scores that it gave then.

`make.py` wrote the archives, in a folder for each release's commit. Never rewrite one.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.reporting import evaluate_table
from tests.warm_start import finish

pytestmark = pytest.mark.slow


def kinds(*names, but=(), release="*"):
    chosen = [
        pytest.param(archive, id=f"{archive.parent.name}-{kind}")
        for archive in sorted(Path(__file__).parent.glob(f"{release}/*.tar.xz"))
        if (kind := archive.name.split(".")[0]) in (names or [kind]) and kind not in but
    ]
    return pytest.mark.parametrize("commands", chosen, indirect=True)


@pytest.fixture
def commands(request, tmp_path, monkeypatch):
    """Unpacks an archive into the working directory, and gives the commands that made it."""
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return [line.split() for line in json.loads(Path("commands.json").read_text())]


def model_dir(commands):
    return Path(next(flag for flag in commands[1] if "--model_dir" in flag).partition("=")[2])


def models_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("fold_*/**/*") if path.is_file()}


def assert_same_scores(found):
    recorded = pd.read_csv("scores.csv")
    names = [name for name in recorded if name.endswith(("score", "low", "high", "label"))]
    names = [name for name in names if not name.startswith(("teacher_", "accepted_", "final_"))]
    pd.testing.assert_frame_equal(found[names], recorded[names], check_dtype=False, atol=1e-4)


@kinds(but=["sweep"])
def test_the_command_gives_the_recorded_scores(commands, command):
    flags = [flag for flag in commands[1] if not flag.startswith(("--output", "--save_scorer"))]
    command(*flags, "--output=today.csv")
    assert_same_scores(pd.read_csv("today.csv"))


@kinds("across")
def test_a_scorer_saved_for_a_new_prompt_gives_the_recorded_scores(commands):
    skipflow_tf.score_file("this_prompt", "new.csv", "today.csv")
    assert_same_scores(pd.read_csv("today.csv"))


@kinds("ease", "ridge", "traits")
def test_a_fold_gives_its_test_essays_their_recorded_scores(commands):
    run = next(Path("runs").glob("*/prompt_3"))
    run = run / "score" if (run / "score").exists() else run
    recorded = pd.read_csv(run / "predictions.csv").query("fold == 1")
    pd.read_csv("essays.csv").iloc[recorded["essay_id"] - 2].to_csv("test.csv", index=False)
    skipflow_tf.score_file(run / "fold_1", "test.csv", "today.csv")
    found = pd.read_csv("today.csv")["raw_score"]
    np.testing.assert_allclose(found, recorded["raw_score"], atol=1e-4)


@kinds(but=["sweep", "across", "ease"])
def test_its_command_trains_nothing_and_joins_the_folds_to_the_same_scorer(commands, command):
    """Joining reads each fold's own files: `model.keras`, `plus.npz` and the encoder's record."""
    run = model_dir(commands)
    stored = models_in(run)
    (run / "metrics.json").unlink()
    assert "Keeping 2 of 2 folds" in command(*commands[0]).stderr
    assert models_in(run) == stored
    skipflow_tf.score_file(run, "new.csv", "today.csv")
    assert_same_scores(pd.read_csv("today.csv"))


@kinds("network")
def test_a_run_on_a_public_corpus_takes_more_folds(commands, command):
    flags = [flag.replace("--folds=0,1", "--folds=0-2") for flag in commands[0]]
    assert "Keeping 2 of 3 folds" in command(*flags).stderr
    run, texts = model_dir(commands), pd.read_csv("essays.csv")["essay"]
    each = [skipflow_tf.load(run / f"fold_{k}").score(texts)["raw_score"] for k in range(3)]
    np.testing.assert_allclose(skipflow_tf.load(run).score(texts)["raw_score"], sum(each) / 3, 1e-5)


@kinds("network", "plus")
def test_its_settings_are_not_taken_for_the_defaults(commands, command):
    flags = [flag for flag in commands[0] if flag != "--epochs=2"]
    assert "made with --epochs=2," in command(*flags, status=1).stderr


@kinds("ridge", release="6ad2d56")
def test_text_that_its_rules_lose_is_flagged(commands):
    essays = pd.read_csv("new.csv")["essay"]
    advisories = skipflow_tf.load(model_dir(commands)).score(essays)["advisories"]
    assert advisories.str.contains("content_lost").equals(essays.str.contains("a<b"))


@kinds("network", "ridge", "traits")
def test_its_report_can_be_made_again(commands):
    run = model_dir(commands)
    recorded = json.loads((run / "metrics.json").read_text())
    assert evaluate_table(run).verdict == recorded["verdict"]


@kinds("sweep")
def test_a_sweep_goes_on_from_its_recorded_cells(commands):
    results = Path("runs/experiments_synthetic/table2.csv")
    before = pd.read_csv(results).drop(columns="code_checksum", errors="ignore")
    script, *flags = commands[0]
    script = Path(__file__).parents[2] / "experiments" / script
    more = ["--models=ease_blrr", "--folds=0,1", "--jobs=1"]
    for added, left in (([], "All 2 cells are already"), (more, "1 of 2 cells to train")):
        own = [flag for flag in flags if not added or flag.startswith(("--data", "--prompts"))]
        own.append("--old_cells=keep")  # The training code has been edited since any release.
        done = finish(script, *own, *added)
        assert done.returncode == 0 and left in done.stderr
    trial = finish(script, *flags[:-2])
    assert trial.returncode == 1 and "was made with" in trial.stderr and "units" in trial.stderr
    after = pd.read_csv(results)
    pd.testing.assert_frame_equal(after[: len(before)][before.columns], before, check_dtype=False)
    assert len(after) == 3
