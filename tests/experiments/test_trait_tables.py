import dataclasses

import pandas as pd
import pytest

from reproduce import beyond_paper
from reproduce.experiment import CHECKOUT, COMMITTED
from reproduce.scores import CellScores
from skipflow_tf.errors import SkipFlowError


@pytest.fixture
def cells(made_up):
    """Every QWK is 0.5, but voice's is 0.61, and fold 4 adds 0.1."""

    def with_traits(cell):
        names = ["overall", *beyond_paper.TRAITS[cell.prompt][0]]
        notes = {
            name: str(0.5 + 0.11 * (name == "voice") + 0.1 * (cell.fold == 4)) for name in names
        }
        return dataclasses.replace(cell, notes=notes)

    return list(map(with_traits, made_up("ridge", lambda prompt, fold: 0.0)))


def test_the_means_are_by_prompt_and_by_trait(cells):
    ridge, plus, *_ = beyond_paper.by_prompt(CellScores(cells), ("ridge", "skipflow_plus")).rows
    by_prompt = 0.11 / 7 / 8
    expected = [0.52 + 0.11 / 7, 0.52 + by_prompt, 0.53, 0.52, 0.5 + by_prompt]
    assert ridge[-5:] == [f"{value:.3f}" for value in expected]
    assert set(plus[1:]) == {"missing"}
    assert beyond_paper.by_trait(CellScores(cells)).rows[-1][:3] == ["`voice`", "8", "0.630"]


def test_a_mean_that_lacks_a_cell_is_missing(cells):
    ridge = beyond_paper.by_prompt(CellScores(cells[1:])).rows[0]
    assert ridge[1:3] == ["missing", "0.520"] and ridge[-4:] == ["missing"] * 4
    with pytest.raises(SkipFlowError, match="has no QWK for overall"):
        beyond_paper.trait_rows([dataclasses.replace(cells[0], notes={})])


def test_the_committed_rows_are_those_of_the_committed_cells():
    path = CHECKOUT / COMMITTED / "traits.csv"
    pd.testing.assert_frame_equal(
        pd.read_csv(path), beyond_paper.trait_rows(beyond_paper.trait_cells(path).records)
    )


def test_the_command_refuses_other_models_the_sample_and_a_strangers_file(command, results):
    assert "takes ridge or skipflow_plus" in command("traits", "--models=cnn").status
    assert "needs ASAP" in command("traits", "--data=sample").status
    results.write_text("mine")
    assert "Name another --results" in command("traits", f"--results={results}").status
    assert results.read_text() == "mine"
