"""The search for recipes, the searched row and the second table, with a stand-in for training."""

import collections
import csv
import dataclasses
from pathlib import Path

import numpy as np
import pytest

from reproduce.experiment import RECIPE_SEARCH, SEARCH
from reproduce.scores import CellScores
from reproduce.sweep.records import read_records, write_records
from reproduce.table2 import ranking_and_spread
from skipflow_tf.evaluation.kappa import calibrated, correlation
from skipflow_tf.settings import variants
from skipflow_tf.settings.config import Config
from skipflow_tf.settings.variants import CONTROL, SEARCHED
from skipflow_tf.training.cell import train_cell

SAMPLE = "--data=sample"
OUTPUT = Path("runs/experiments_synthetic")


def test_every_network_gets_the_same_candidates_and_no_test_score(command, stand_ins):
    def measure(config, *rest):
        liked = 0.005 if config.model == "cnn" else 0.003
        return stand_ins.measure(config, *rest) | {"dev_qwk": 0.5 * (config.learning_rate == liked)}

    run = command("recipes", SAMPLE, "--prompts=all", "--format=csv", train=measure)
    best = {row["Model"]: row["Best"] for row in csv.DictReader(run.out.splitlines())}
    assert best.pop("CNN") == "middle" and set(best.values()) == {"slow"}
    records = read_records(OUTPUT / "recipes.csv", RECIPE_SEARCH.varied)
    cells = collections.Counter((r.model, r.prompt, r.fold, r.test_qwk) for r in records)
    assert cells == {(m, p, 0, None): 4 for m in RECIPE_SEARCH.models for p in (4, 7)}
    assert "All 176 cells" in command("recipes", SAMPLE, "--prompts=all").err


def test_a_candidate_that_overflows_does_not_win(command, stand_ins):
    def measure(config, *rest):
        cut_short = config.learning_rate == 0.01
        ending = {"epochs": 2 if cut_short else config.epochs, "best_epoch": "2"}
        return stand_ins.measure(config, *rest) | ending | {"dev_qwk": 50 * config.learning_rate}

    run = command("recipes", SAMPLE, "--model=att_lstm", "--format=csv", train=measure)
    assert "ATT-LSTM,middle,0.150,0.250,overflowed,overflowed," in run.out


@pytest.mark.parametrize(
    ("epochs", "best_epoch", "patience", "overflowed"),
    [
        (21, "10", 12, True),
        (22, "10", 12, False),
        (50, "45", 12, False),
        (49, "10", 0, True),
        (50, "10", 0, False),
        (21, "10 11", 12, False),
        (0, "", 12, False),
    ],
)
def test_an_overflow_shows_in_the_epochs_and_is_noted(
    made_up, epochs, best_epoch, patience, overflowed
):
    cell = made_up("att_lstm", lambda *_: 0.7)[0]
    settings = cell.settings | {"epochs": 50, "patience": patience}
    cell = dataclasses.replace(cell, epochs=epochs, best_epoch=best_epoch, settings=settings)
    assert cell.overflowed == overflowed
    assert ("so far: 1 of att_lstm." in CellScores([cell]).conditions()[-1]) == overflowed


def test_a_recipe_that_was_tried_goes_on_only_if_it_is_named(command, monkeypatch):
    command("table2", SAMPLE, "--models=cnn", "--recipe=shared")
    for model in ("cnn", "gru_mean"):
        monkeypatch.setitem(variants.WINNERS, model, "fast")
    more = "table2", SAMPLE, "--models=cnn,gru_mean", "--folds=0,1"
    assert "not 0.01" in command(*more).status
    run = command(*more, "--recipe=shared")
    assert "3 of 4 cells" in run.err
    assert "Every network has `--recipe=shared`" in run.out
    assert {r.settings["learning_rate"] for r in read_records(OUTPUT / "table2.csv")} == {0.003}
    assert "not 0.01" in command("table2", SAMPLE, "--models=cnn", "--recipe=fast").status
    assert "its default recipe" in command("table2", SAMPLE, "--model=cnn", "--results=n.csv").out


def test_the_searched_row_needs_its_search_and_stands_beside_the_others(command):
    table = "table2", SAMPLE, "--folds=0,1", f"--models=all,{CONTROL},{SEARCHED}"
    assert "has no settings for prompt 1, fold 0" in command(*table).status

    grid = "--learning_rate=0.01,0.001", "--batch_size=32,64", "--delta=20,50", "--slices=4,6"
    command("search", SAMPLE, "--folds=0,1", f"--model={SEARCHED}", "--half", *grid)
    points = [r.settings for r in read_records(OUTPUT / "search.csv", SEARCH.varied) if r.fold]
    pairs = collections.Counter((point["delta"], point["slices"]) for point in points)
    assert list(pairs.values()) == [2] * 4  # Each value meets each other equally often.

    run = command(*table, f"--settings={OUTPUT}/settings.json")
    assert "(Tensor), searched" in run.out and "+ hidden layer" in run.out
    cells = [r for r in read_records(OUTPUT / "table2.csv") if r.model == SEARCHED]
    assert [cell.settings["learning_rate"] for cell in cells] == [0.001, 0.01]


def test_calibration_restores_level_and_spread_from_the_dev_essays_alone():
    human = np.array([1.0, 2, 3, 6])
    np.testing.assert_allclose(calibrated(np.array([5.0, 7]), 4 + human / 2, human), [2, 6])
    np.testing.assert_allclose(calibrated(np.array([5.0, 7]), np.ones(4), human), [3, 3])
    assert (correlation(human, -human), correlation(human, np.ones(4))) == (pytest.approx(-1), 0)


def test_the_second_table_splits_a_difference_and_older_cells_stay_out(made_up, results):
    def row(model, qwk, **measures):
        return [dataclasses.replace(r, **measures) for r in made_up(model, lambda *_: qwk)]

    cells = row("skipflow_tensor", 0.76, test_correlation=0.8, test_qwk_calibrated=0.77)
    cells += row("cnn", 0.70, test_correlation=0.78, test_qwk_calibrated=0.75) + row("bilstm", 0.7)
    write_records(results, cells)
    assert read_records(results) == cells
    sheet = ranking_and_spread(CellScores(cells), ["cnn", "bilstm", "skipflow_tensor"])
    assert sheet.rows[0] == ["CNN", "0.780", "0.700", "0.750", "−0.060", "−0.020", "−0.040"]
    assert len(sheet.rows) == 2


@pytest.mark.slow
def test_a_cell_records_how_well_it_ranks_unless_it_is_searching(datasets):
    config = Config.create("cnn", embeddings="random", epochs=3, learning_rate=0.003)
    cell = train_cell(config, datasets[1], 0, score_test=True)
    # So early, a network ranks the essays but gives them all nearly the same score.
    assert cell["test_qwk"] + 0.2 < cell["test_qwk_calibrated"] <= cell["test_correlation"] + 0.05
    assert "test_correlation" not in train_cell(Config.create("ease_blrr"), datasets[1], 0, False)
