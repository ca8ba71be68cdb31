"""The tables and plots of the docs, by name. To add one, add a line to `BLOCKS` or `PLOTS`."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from reproduce import traits
from reproduce.checks import early_stopping, hidden_length, learning_rates
from reproduce.claims import claims
from reproduce.cross_prompt import against_published, by_batch_size
from reproduce.effect import Effect, effect_plot
from reproduce.experiment import (
    BASELINE,
    FIGURE2,
    FIGURE3,
    FOLDS,
    SEARCH,
    SHARED_TABLE2,
    SIGNIFICANCE,
    TABLE3,
    TABLE4,
    Experiment,
    arms_of,
)
from reproduce.own_recipes import gains, rankings
from reproduce.plots import Plot
from reproduce.recipes import candidates_sheet, searched_recipes
from reproduce.scores import CellScores
from reproduce.sheet import Sheet
from reproduce.significance import significance
from reproduce.study_tables import FORMATS, read_sheet
from reproduce.systems import systems
from reproduce.table1 import read_figures, table1
from reproduce.table2 import against_paper, averages_so_far, headline, recipes, table2
from reproduce.table3 import table3
from reproduce.table4 import table4
from skipflow_tf.training.sweep.records import read_records

# Each takes the folder of results.
BLOCKS: dict[str, Callable[[Path], Sheet]] = {
    "table1": lambda folder: table1(read_figures(folder / "table1.csv")),
    "table2": lambda folder: table2(_scores(folder)),
    "averages": lambda folder: averages_so_far(_scores(folder)),
    "claims": lambda folder: claims(_scores(folder)),
    "table2_fold0": lambda folder: table2(_scores(folder, folds=[0])),
    "table3": lambda folder: table3(
        CellScores(_scores(folder, "table3", TABLE3.varied).records + _scores(folder).records)
    ),
    "table4": lambda folder: table4(_scores(folder, "table4"), TABLE4.models),
    "figure2": lambda folder: _effect(folder, FIGURE2).sheet(),
    "figure3": lambda folder: _effect(folder, FIGURE3).sheet(),
    "significance": lambda folder: significance(_scores(folder), SIGNIFICANCE.models, BASELINE),
    "headline": lambda folder: headline(_scores(folder)),
    "own_recipes": lambda folder: gains(_scores(folder, SHARED_TABLE2), _scores(folder)),
    "ranking": lambda folder: rankings(_scores(folder)),
    "systems": systems,
    "recipes": lambda folder: recipes(_shared(folder), _scores(folder, "table2_paper_recipe")),
    "candidates": lambda folder: candidates_sheet(searched_recipes(folder)),
    "learning_rates": lambda folder: _rates_beside_table2(folder, BASELINE),
    "att_lstm_rates": lambda folder: _rates_beside_table2(folder, "att_lstm"),
    "early_stopping": lambda folder: early_stopping(_shared(folder), _scores(folder, "patience")),
    "hidden_length": lambda folder: hidden_length(
        _shared(folder),
        _scores(folder, "table2_own_length"),
        _shared(folder, "table3", TABLE3.varied),
    ),
    "traits": lambda folder: traits.by_prompt(traits.recorded(folder / "traits.csv")),
    "traits_by_trait": lambda folder: traits.by_trait(traits.recorded(folder / "traits.csv")),
    "cross_prompt": lambda folder: against_published(folder / "cross_prompt.csv"),
    "cross_prompt_batches": lambda folder: by_batch_size(folder / "cross_prompt.csv"),
    **{name: functools.partial(read_sheet, name) for name in FORMATS},
}

# Each becomes docs/figures/NAME.png.
PLOTS: dict[str, Callable[[Path], Plot]] = {
    "table2": lambda folder: against_paper(_scores(folder)),
    "figure2": lambda folder: effect_plot(_effect(folder, FIGURE2)),
    "figure3": lambda folder: effect_plot(_effect(folder, FIGURE3)),
}


def _scores(
    folder: Path, name: str = "table2", varied: Sequence[str] = (), folds: Sequence[int] = FOLDS
) -> CellScores:
    return CellScores(read_records(folder / f"{name}.csv", varied), folds=folds)


def _shared(folder: Path, name: str = "table2", varied: Sequence[str] = ()) -> CellScores:
    """A table with the shared recipe. That was the default of version 0.1, which had one file."""
    apart = f"{name}_shared"
    return _scores(folder, apart if (folder / f"{apart}.csv").exists() else name, varied)


def _rates_beside_table2(folder: Path, model: str) -> Sheet:
    """The rates that were searched, and Table 2's own on the same prompts."""
    searched = _scores(folder, "learning_rate", SEARCH.varied).records
    prompts = sorted({record.prompt for record in searched if record.model == model})
    return learning_rates(CellScores(searched + _shared(folder).records, prompts), model)


def _effect(folder: Path, experiment: Experiment) -> Effect:
    """On the folds that are complete, which the figure names; while none is, on those begun."""
    records = read_records(folder / f"{experiment.name}.csv", experiment.varied)
    arms = arms_of(experiment.models, experiment.grid)
    begun = sorted({record.fold for record in records})
    complete = [
        fold
        for fold in begun
        if all(CellScores(records, folds=[fold]).test_qwk(a.model, **a.settings) for a in arms)
    ]
    return Effect(CellScores(records, folds=complete or begun or FOLDS), experiment, arms)
