"""A finished run survives whatever goes wrong with the next command."""

import shutil
from pathlib import Path

import pytest

import skipflow_tf
from skipflow_tf.data.sample import load_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import Config
from skipflow_tf.training import cross_validation
from skipflow_tf.training.cross_validation import RunOptions, cross_validate
from skipflow_tf.training.run import Run

(DATASET,) = load_sample([3])


def run(folder, folds, seed=0, overwrite=False):
    configs = (Config.create("ease_blrr", seed=seed),) * 5
    cross_validate([Run(folder, DATASET, configs)], RunOptions(folds, jobs=1, overwrite=overwrite))


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {p: p.read_bytes() for p in paths if p.relative_to(folder).parts[0][0] != "."}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    run(folder := tmp_path_factory.mktemp("finished"), [0])
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def test_the_old_run_stays_until_the_new_one_is_whole(folder, monkeypatch, caplog):
    before, run_fold = contents(folder), cross_validation.run_fold
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(cross_validation, "run_fold", lambda *a: 1 / (2 - a[2]) and run_fold(*a))
        run(folder, [1, 2], seed=1, overwrite=True)
    assert contents(folder) == before
    assert skipflow_tf.load(folder).score(["An essay."])["score"].notna().all()

    caplog.set_level("INFO")
    run(folder, [1, 2], seed=1, overwrite=True)
    assert "Keeping 1 of 2 folds" in caplog.text
    assert sorted(path.name for path in folder.glob("*/")) == ["ease", "fold_1", "fold_2"]


@pytest.mark.parametrize("killed_at", ["config.json", "fold_1", "metrics.json"])
def test_a_kill_while_the_new_run_moves_in_loses_neither(folder, monkeypatch, killed_at):
    def replace(source, target, real=Path.replace):
        if target == folder / killed_at:
            raise KeyboardInterrupt
        return real(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace)
        run(folder, [1], seed=1, overwrite=True)
    monkeypatch.setattr(cross_validation, "run_fold", None)
    run(folder, [1], seed=1)
    assert [path.name for path in folder.glob("fold_*")] == ["fold_1"]
    assert skipflow_tf.load(folder).score(["An essay."])["score"].notna().all()


@pytest.mark.parametrize("name", ["test_scores.csv", "result.json"])
@pytest.mark.parametrize("cut", ["to nothing", "in half", "at a line", "in the last number"])
def test_a_file_that_is_cut_short_is_named_and_nothing_changes(folder, name, cut):
    whole = (path := folder / "fold_0" / name).read_bytes()
    half = len(whole) // 2
    ends = {"to nothing": 0, "in half": half, "at a line": whole.index(b"\n", half) + 1}
    path.write_bytes(whole[: ends.get(cut, -2)])
    before = contents(folder)
    with pytest.raises(SkipFlowError, match=f"fold_0/{name}: is missing, cut short"):
        run(folder, [0, 1])
    assert contents(folder) == before


def test_a_damaged_summary_is_made_again(folder):
    whole = (path := folder / "metrics.json").read_bytes()
    path.write_bytes(whole[:20])
    run(folder, [0])
    assert path.read_bytes() == whole
