"""A user's own model in Table 2 and the significance test, with a stand-in for the training."""

import dataclasses
import sys
from pathlib import Path

import pytest

import skipflow_tf
from reproduce import experiment
from reproduce.sweep.records import read_records, write_records
from skipflow_tf.settings.config import Config
from skipflow_tf.training.cell import train_cell

FLAGS = "--data=sample", "--folds=0,1"
OWN = "--model=my_models:WIDE"
RESULTS = Path("runs/experiments_synthetic/table2.csv")
MODULE = """
from skipflow_tf.settings.variants import Variant
WIDE = Variant("Wide SkipFlow", cell="lstm", units=70, similarity="bilinear")
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    (tmp_path / "my_models.py").write_text(MODULE)
    yield tmp_path / "my_models.py"
    sys.modules.pop("my_models", None)


@pytest.fixture
def committed(command, tmp_path, monkeypatch):
    """Stands for the committed cells: three rows, of which EASE's lacks a fold."""
    path = tmp_path / "committed.csv"
    command("table2", *FLAGS, "--models=lstm_300,cnn,ease_svr", f"--results={path}")
    kept = [r for r in read_records(path) if (r.model, r.fold) != ("ease_svr", 1)]
    write_records(path, [dataclasses.replace(r, test_qwk=0.4, commit="theirs") for r in kept])
    monkeypatch.setattr(experiment, "COMMITTED_TABLE2", path)
    before = path.read_bytes()
    yield path
    assert path.read_bytes() == before


def labels(run):
    assert run.status == 0
    rows = [line.split("|") for line in run.out.splitlines()]
    return [row[1].strip() for row in rows if len(row) > 2 and row[2].strip() == "ours"]


def test_its_row_stands_beside_those_with_its_data_and_settings(command, module, committed):
    run = command("table2", *FLAGS, OWN)
    assert labels(run) == ["CNN", "LSTM† (d=300)", "Wide SkipFlow [my_models:WIDE]"]
    assert "| +0.126 |" in " ".join(run.out.split())  # .526 against the baseline's .4.
    assert [(r.model, r.settings["units"]) for r in read_records(RESULTS)] == [
        ("my_models:WIDE", 70)
    ] * 2
    assert command("table2", *FLAGS, OWN, "--recorded_only").out == run.out

    for number, other in enumerate(["--epochs=4", "--units=50", "--prompts=2"]):
        run = command("table2", *FLAGS, OWN, other, f"--results={number}.csv")
        assert labels(run)[:-1] == ["CNN"] * (other == "--units=50")
        assert "t-test" not in run.out and "significance.sh" in run.err


def test_the_baseline_is_borrowed_only_if_it_matches(command, module, committed):
    assert "4 of 4 cells" in command("significance", *FLAGS, OWN, "--dry_run", "--seed=1").out
    assert "4 of 4 cells" in command("significance", *FLAGS, "--models=cnn", "--dry_run").out
    run = command("significance", *FLAGS, OWN, "--format=csv")
    assert "Copied 2 cells" in run.err and "2 of 4 cells to train" in run.err
    assert "Wide SkipFlow [my_models:WIDE],1,+0.126," in run.out


def test_other_essays_are_neither_shown_nor_borrowed(command, module, committed):
    before = committed.read_bytes()
    write_records(
        committed, [dataclasses.replace(r, data_checksum="x") for r in read_records(committed)]
    )
    assert len(labels(command("table2", *FLAGS, OWN))) == 1
    assert "2 of 4 cells" in command("significance", *FLAGS, OWN, "--dry_run").out
    committed.write_bytes(before)


def test_an_edit_retires_its_cells_and_loses_none(command, module, stand_ins):
    command("table2", *FLAGS, OWN)
    module.write_text(MODULE.replace("70", "120"))
    del sys.modules["my_models"]
    assert "missing" in command("table2", *FLAGS, OWN, "--recorded_only").out
    assert "before a change to the training code" in command("table2", *FLAGS, OWN).status
    assert "units=70, not 120" in command("table2", *FLAGS, OWN, "--old_cells=keep").status
    run = command("table2", *FLAGS, OWN, "--old_cells=replace")
    assert "2 of 2 cells to train" in run.err and "2 cells in" in run.err and "retired" in run.err
    assert [r.settings["units"] for r in read_records(RESULTS)] == [70, 70, 120, 120]

    module.write_text(MODULE)
    del sys.modules["my_models"]
    assert "All 2 cells are already" in command("table2", *FLAGS, OWN).err


@pytest.mark.parametrize(
    ("addition", "flags"), [("# A remark.", []), ("OTHER = Variant('Other')", ["--old_cells=keep"])]
)
def test_cells_outlast_a_harmless_edit(command, module, addition, flags):
    before = command("table2", *FLAGS, OWN).out
    module.write_text(MODULE + addition)
    run = command("table2", *FLAGS, OWN, *flags)
    assert "All 2 cells are already" in run.err
    assert run.out == before == command("table2", *FLAGS, OWN, "--recorded_only").out


def test_what_the_module_imports_counts_too(command, module):
    module.write_text(f"{MODULE}def later():\n    from helpers.first import FACTOR\n")
    Path("helpers").mkdir()
    Path("helpers/first.py").write_text("from .second import FACTOR")
    Path("helpers/second.py").write_text("FACTOR = 1")
    assert command("table2", *FLAGS, OWN).status == 0
    Path("helpers/second.py").write_text("FACTOR = 2")
    assert "before a change to the training code" in command("table2", *FLAGS, OWN).status
    Path("helpers/second.py").write_text("FACTOR =")
    assert "second.py, line 1: invalid syntax" in command("table2", *FLAGS, OWN).status


def test_rows_from_other_code_stand_beside_it_only_when_kept(command, module, committed):
    records = [dataclasses.replace(r, code_checksum="0" * 64) for r in read_records(committed)]
    before = committed.read_bytes()
    write_records(committed, records)
    assert len(labels(command("table2", *FLAGS, OWN))) == 1
    assert len(labels(command("table2", *FLAGS, OWN, "--old_cells=keep"))) == 3
    assert "2 of 4 cells" in command("significance", *FLAGS, OWN, "--dry_run").out
    committed.write_bytes(before)


def test_an_edit_during_the_sweep_fails_the_cells_that_are_left(command, module, stand_ins):
    def edit_and_train(*arguments):
        module.write_text(MODULE.replace("70", "120"))
        return stand_ins.measure(*arguments)

    run = command("table2", *FLAGS, OWN, train=edit_and_train)
    assert run.status == 1 and "fold 1: its worker has another version of the training" in run.err
    assert [record.fold for record in read_records(RESULTS)] == [0]


def test_a_module_that_only_the_results_name_is_not_imported(command, module):
    command("table2", *FLAGS, OWN)
    command("search", *FLAGS, OWN)
    del sys.modules["my_models"]
    for name in ("table2", "table3", "figure3", "significance", "search"):
        assert command(name, *FLAGS).status == 0
    assert "my_models" not in sys.modules


def test_a_scikit_learn_regressor_gets_a_row_with_the_figure_of_its_run(command, module, committed):
    module.write_text(
        "from sklearn import feature_extraction as f, linear_model as l, pipeline as p\n"
        "WORDS = p.make_pipeline(f.text.TfidfVectorizer(), l.Ridge())"
    )
    run = command("table2", *FLAGS, "--model=my_models:WORDS", train=train_cell)
    assert labels(run)[-1] == "TfidfVectorizer + Ridge [my_models:WORDS]"
    result = skipflow_tf.train("sample", sys.modules["my_models"].WORDS, prompt=1, folds="0,1")
    own = [fold["test_qwk"] for fold in result.metrics["folds"]]
    assert [cell.test_qwk for cell in read_records(RESULTS)] == pytest.approx(own, abs=1e-6)


def test_a_regressor_meets_each_row_with_its_default_recipe(command, module, committed):
    module.write_text(
        "from sklearn.dummy import DummyRegressor\nMEAN = DummyRegressor()",
    )
    flags = *FLAGS, "--epochs=50", f"--embeddings={Config.embeddings}"
    command("table2", *flags, "--models=cnn,my_models:MEAN")
    assert labels(command("table2", *FLAGS, "--models=my_models:MEAN"))[0] == "CNN"


@pytest.mark.slow
def test_the_example_of_a_transformer_learns(datasets):
    cell = train_cell(Config.create("experiments.own_transformer:TINY"), datasets[3], 0, True)
    assert cell["test_qwk"] > 0.4
