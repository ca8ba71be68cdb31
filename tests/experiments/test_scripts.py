"""The real scripts, with real training, from another directory."""

import os
import subprocess
import sys

import pytest

from reproduce.experiment import CHECKOUT
from reproduce.sweep.records import read_records
from skipflow_tf.settings.config import Config
from skipflow_tf.text.reading import Reading
from skipflow_tf.training.fold import run_fold

SCRIPTS = CHECKOUT / "experiments"


@pytest.fixture
def start(tmp_path):
    """The working directory holds a decoy package, which must not be the one imported."""
    (tmp_path / "skipflow_tf").mkdir()
    (tmp_path / "skipflow_tf/__init__.py").write_text("raise SystemExit('the wrong package')")

    def launch(name, *arguments, **environment):
        return subprocess.Popen(
            [SCRIPTS / f"{name}.sh", *arguments],
            cwd=tmp_path,
            env={**os.environ, "SKIPFLOW_PYTHON": sys.executable, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return launch


@pytest.mark.slow
def test_a_model_from_the_working_directory_killed_and_resumed(start, results, datasets):
    module = "from skipflow_tf import Variant\nBLRR = Variant('Mine', regressor='blrr')"
    results.with_name("mine.py").write_text(module)
    flags = "--data=sample", "--model=mine:BLRR", "--folds=0,1", "--jobs=1", "--results=results.csv"
    with start("table2", *flags) as first:
        assert any(line.startswith("[1/2]") for line in first.stderr)
        first.kill()
        first.communicate(timeout=60)  # Returns only when the worker has let go of the pipes too.
    before = results.read_text()
    assert len(read_records(results)) == 1

    with start("table2", *flags) as second:
        out, err = second.communicate()
    assert second.returncode == 0, err
    assert "1 of 2 cells to train" in err
    assert results.read_text().startswith(before)
    records = read_records(results)
    direct = run_fold(Config.create("ease_blrr"), Reading(datasets[1]), 1).result
    assert records[1].test_qwk == pytest.approx(direct.test_qwk, abs=1e-6)
    assert f"{(records[0].test_qwk + records[1].test_qwk) / 2:.3f} ± " in out


@pytest.mark.slow
def test_a_users_module_may_have_the_name_of_one_of_the_scripts(start, tmp_path):
    names = ["coherence", "plus", "studies", "reproduce"]
    module = "from skipflow_tf import Variant\nMINE = Variant('Mine', regressor='blrr')"
    for name in names:
        (tmp_path / f"{name}.py").write_text(module)
    models = ",".join(f"{name}:MINE" for name in names)
    with start("table2", "--data=sample", f"--models={models}", "--dry_run") as process:
        out, err = process.communicate()
    assert "4 of 4 cells to train" in out, err


@pytest.mark.slow
def test_a_python_script_runs_from_any_directory(tmp_path):
    script = [sys.executable, SCRIPTS / "coherence.py", "--help"]
    done = subprocess.run(script, cwd=tmp_path, capture_output=True, text=True)
    assert "--folds" in done.stdout, done.stderr


@pytest.mark.slow
def test_a_network_trains_in_a_worker(start, tmp_path):
    with start("table4", "--data=sample", "--models=cnn", "--epochs=2") as process:
        _, err = process.communicate()
    assert process.returncode == 0, err
    (record,) = read_records(tmp_path / "runs/experiments_synthetic/table4.csv")
    assert record.epochs == 2
    assert record.embedding_parameters > 0
    assert record.parameters - record.embedding_parameters == 3 * 50 * 50 + 50 + 50 + 1


@pytest.mark.parametrize("call", ["rebuild --check", "table2 --help"])
@pytest.mark.slow
def test_rebuilding_and_help_need_no_tensorflow(start, call):
    with start(*call.split(), PYTHONPROFILEIMPORTTIME="1") as process:
        _, err = process.communicate()
    assert process.returncode == 0, err[-500:]
    assert "reproduce.sweep.records" in err
    assert " tensorflow" not in err


# gpu.sh starts gpu.py, and test_gpu.py runs it.
@pytest.mark.parametrize(
    "script", sorted(set(SCRIPTS.glob("*.sh")) - {SCRIPTS / "gpu.sh"}), ids=lambda path: path.stem
)
def test_every_script_starts_its_own_command_which_has_help(script, command):
    assert os.access(script, os.X_OK)
    assert script.read_text().endswith(f'launch {script.stem} "$@"\n')
    run = command(script.stem, "--help")
    assert run.status == 0
    assert f"experiments/{script.name}" in run.out


def test_a_script_passes_its_commands_failure_on(start):
    with start("table1", "--results=table.txt") as process:
        _, err = process.communicate()
    assert process.returncode == 1
    assert err == "error: --results must name a .csv file, not 'table.txt'.\n"
