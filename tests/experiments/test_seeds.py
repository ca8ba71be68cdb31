"""--seeds in each sweep, table and test, with a stand-in for the training."""

import csv
import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reproduce.beyond_paper import by_prompt, by_trait
from reproduce.scores import CellScores
from reproduce.significance import significance
from reproduce.sweep.records import read_records
from reproduce.table2 import table2
from skipflow_tf.data.asap_traits import OVERALL, TRAITS
from skipflow_tf.training.choices import read_settings

SAMPLE, OUTPUT = "--data=sample", Path("runs/experiments_synthetic")
CNN = "table2", SAMPLE, "--models=cnn", "--folds=0,1"


@pytest.fixture
def sweep(command, stand_ins):
    """Each seed adds .01 to every QWK, and a tenth of a second to an epoch."""

    def measure(config, *rest):
        columns, gain = stand_ins.measure(config, *rest), config.seed / config.ensemble / 100
        changed = {name: columns[name] + gain for name in ("dev_qwk", "test_qwk") if columns[name]}
        return columns | changed | {"epoch_seconds": 2 + 10 * gain}

    return lambda *arguments, train=measure: command(*arguments, train=train)


def rows_of(run):
    assert run.status == 0
    return list(csv.DictReader(run.out.splitlines()))


def with_seed(records, seed, **columns):
    return [dataclasses.replace(record, seed=seed, **columns) for record in records]


def test_more_seeds_add_cells_and_the_table_gives_their_mean_and_spread(sweep):
    assert " 0.526 ± 0.014 |" in sweep(*CNN).out
    before = (OUTPUT / "table2.csv").read_text()
    run = sweep(*CNN, "--seeds=0-2")
    assert "4 of 6 cells to train" in run.err and "cnn, prompt 1, fold 1, seed 2:" in run.err
    assert "0.536 ± 0.014 [0.010]" in run.out and "averaged over seeds 0, 1, 2." in run.out
    assert "seed=" not in run.out
    assert (OUTPUT / "table2.csv").read_text().startswith(before)
    (row,) = rows_of(sweep(*CNN, "--seeds=0,1,2", "--format=csv"))
    assert (row["seeds"], row["seed_sd"], row["sd"]) == ("0 1 2", "0.010000", "0.014142")

    assert sweep(*CNN, "--recorded_only").out == run.out
    alone = sweep(*CNN, "--seed=2")
    assert "All 2 cells" in alone.err and "also has cells of seeds 0, 1" in alone.err
    assert " 0.546 ± 0.014 |" in alone.out


def test_a_seed_that_was_asked_for_and_lacks_a_cell_leaves_the_figure_missing(sweep):
    sweep(*CNN)
    sweep(*CNN, "--seeds=1", "--folds=0")
    assert "missing" in sweep(*CNN, "--recorded_only", "--seeds=0,1").out
    assert " 0.526 ± 0.014 |" in sweep(*CNN, "--recorded_only").out


def test_another_seeds_cells_must_have_the_same_settings(sweep):
    sweep(*CNN, "--epochs=2")
    assert "epochs=2, not 3." in sweep(*CNN, "--epochs=3", "--seeds=1").status


def test_seeds_are_no_further_folds_in_the_test(made_up):
    one, baseline = made_up("cnn", lambda _, k: 0.7 + k / 100), made_up("lstm_300", lambda *_: 0.69)
    three = [
        dataclasses.replace(cell, seed=seed, test_qwk=cell.test_qwk + (seed - 1) / 50)
        for seed in range(3)
        for cell in one
    ]
    single, averaged = (
        significance(CellScores(cells + baseline), ["cnn"], "lstm_300") for cells in (one, three)
    )
    assert averaged.rows[-1] == [*single.rows[-1], "0.020", ""]
    assert "seeds 0, 1, 2 for cnn; seed 0 for the other models" in averaged.render()


def test_the_ensembles_of_two_seeds_share_no_member(sweep):
    sweep("table2", SAMPLE, "--models=lstm_300")
    run = sweep("table3", SAMPLE, "--ensembles", "--seeds=0,1", "--format=csv")
    cells = [r for r in read_records(OUTPUT / "table3.csv", ["ensemble"]) if r.model == "cnn"]
    assert [(cell.seed, cell.settings["seed"]) for cell in cells] == [(0, 0), (1, 10)]
    ours = {row["Our model"]: row["Ours, prompt 1 only"] for row in rows_of(run)}
    assert (ours["lstm_300"], ours["lstm_300 × 10"]) == ("0.516", "0.521 [0.007]")
    assert "All 8 cells" in sweep("table3", SAMPLE, "--ensembles", "--seeds=0,1").err


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("table4 --models=lstm_mean", "2.05 [0.071]"),
        ("figure2", "0.537 ± 0.014 [0.007]"),
        ("figure3 --format=csv", "0 1,0.007071"),
        ("recipes --model=cnn", "0.757 [0.007]"),
        ("significance --model=cnn --format=csv", ",0.007,0.007,"),
    ],
)
def test_each_command_shows_the_spread(sweep, arguments, shown):
    assert shown in sweep(*arguments.split(), SAMPLE, "--seeds=0,1").out


def test_a_search_chooses_by_the_mean_of_the_seeds(sweep, stand_ins):
    def measure(config, *rest):
        qwk = {0.01: [0.9, 0.1], 0.001: [0.6, 0.7]}[config.learning_rate][config.seed]
        return stand_ins.measure(config, *rest) | {"dev_qwk": qwk}

    flags = SAMPLE, "--learning_rate=0.01,0.001", "--seeds=0,1", "--format=csv"
    (row,) = rows_of(sweep("search", *flags, train=measure))
    assert (row["dev_qwk"], row["seed_sd"]) == ("0.650", "0.071")
    assert [x["learning_rate"] for x in read_settings(OUTPUT / "settings.json").values()] == [0.001]


def test_traits_are_averaged_over_seeds(made_up):
    cells = [
        dataclasses.replace(cell, seed=seed, notes=dict.fromkeys(traits, f"{qwk}"))
        for seed, qwk in enumerate([0.7, 0.8])
        for cell in made_up("ridge", lambda *_: 0.0)
        for traits in [(OVERALL, *TRAITS[cell.prompt][0])]
    ]
    assert set(by_prompt(CellScores(cells)).rows[0][1:]) == {"0.750 [0.071]"}
    assert by_trait(CellScores(cells)).rows[0][2] == "0.750 [0.071]"


def test_on_a_users_essays_the_seeds_share_their_folds(sweep, stand_ins, datasets):
    table = {"essay": datasets[3].essays.texts[:40], "score": np.arange(40) % 4}
    pd.DataFrame(table).to_csv("essays.csv", index=False)
    tested = {}

    def measure(config, dataset, fold, _):
        tested[config.seed] = dataset.folds[fold].test.tolist()
        return stand_ins.measure(config, datasets[1], fold, True)

    flags = "table2", "--data=essays.csv", "--models=cnn", "--folds=0"
    assert sweep(*flags, "--seeds=1,1234", train=measure).status == 0
    assert sweep(*flags, "--seeds=5", "--seed=9", "--results=b.csv", train=measure).status == 0
    assert tested[1] == tested[1234] != tested[5]


def test_rows_with_different_single_seeds_say_so(made_up):
    cells = made_up("bilstm", lambda *_: 0.7) + with_seed(made_up("cnn", lambda *_: 0.7), 4)
    assert "seed 4 for cnn; seed 0 for" in table2(CellScores(cells), ["bilstm", "cnn"]).render()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--seeds=a", "--seeds takes numbers such as"),
        ("--seeds=-1", "--seeds takes numbers such as"),
        ("--seeds=0-99999999", "--seeds takes numbers such as"),
        ("--seeds=", "--seeds is empty"),
        ("--seeds=0,1 --seed=2", "--seed only deals your own essays"),
    ],
)
def test_bad_seeds(sweep, flags, message):
    assert message in sweep(*CNN, *flags.split()).status
    assert not Path("runs").exists()
