"""Test QWK: of the default and its options, and with fewer essays to learn from."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skipflow_tf.data.essays import Fold
from skipflow_tf.models.plus.guards import Guards
from skipflow_tf.reproduce.sheet import Sheet, fixed, signed
from skipflow_tf.training.fold import qwk_of
from skipflow_tf.training.plus.fold import combine
from skipflow_tf.training.plus.guard_fitting import FittedGuards, fit_guards
from skipflow_tf.training.plus.ridge_fitting import fit_ridge_model
from skipflow_tf.training.trained import Trained
from studies.store import Cell, tables_of

DEFAULT, SKIPFLOW = "`skipflow_plus`", "`skipflow_tensor`"


def held_out_scores(cell: Cell, with_options: bool) -> pd.DataFrame:
    """The test essays' raw scores. The options share all the parts that they do not change."""
    config, essays, fold, network = cell.config, cell.dataset.essays, cell.fold, cell.network()
    ridge, guards = fit_ridge_model(config, essays, fold), fit_guards(config, essays, fold)
    models: dict[str, Trained] = {DEFAULT: combine(network, ridge, guards, config, essays.scale)}
    if with_options:
        off = Guards({**guards.guards.numpy(), "slopes": 0 * guards.guards["slopes"]})
        unguarded = FittedGuards(off, 0 * guards.dev_penalty)
        smaller = fit_ridge_model(cell.changed(ridge_essays="train").config, essays, fold)
        models["`--guard_strength=0`"] = combine(network, ridge, unguarded, config, essays.scale)
        models["`--ridge_essays=train`"] = combine(network, smaller, guards, config, essays.scale)
    models[SKIPFLOW], texts = network, essays.texts_at(fold.test)
    return pd.DataFrame({name: each.engine.read(texts).raw_score for name, each in models.items()})


def kappas(cells: Sequence[Cell], with_options: bool) -> pd.DataFrame:
    """A row for each prompt, with the mean over its folds, and a column for each model."""
    rows = [
        {
            name: qwk_of(cell.dataset.essays, cell.fold.test, raw.to_numpy())
            for name, raw in t.items()
        }
        for cell, t in zip(cells, tables_of(held_out_scores, cells, with_options), strict=True)
    ]
    return pd.DataFrame(rows).groupby(np.array([cell.dataset.prompt for cell in cells])).mean()


def options(cells: Sequence[Cell]) -> Sheet:
    table = kappas(cells, with_options=True)
    # Fold 4's test essays are fold 0's dev essays, on which the design was chosen.
    untouched = [cell for cell in cells if cell.fold is not cell.dataset.folds[4]]
    without = kappas(untouched, with_options=True).mean()
    default = table[DEFAULT].mean()
    rows = [
        [name, *map(fixed, [*qwk, qwk.mean(), without[name]]), signed(qwk.mean() - default, 4)]
        for name, qwk in table.items()
    ]
    return Sheet(["Test QWK, by prompt", *table.index, "Mean", "Without fold 4", "Change"], rows)


def with_fewer_essays(cell: Cell, training_essays: int) -> Cell:
    """The dev set shrinks in step, as it would for a user with few essays."""
    rng, fold = np.random.default_rng(0), cell.fold
    train = rng.permutation(fold.train)[:training_essays]
    dev = rng.permutation(fold.dev)[: round(len(fold.dev) * len(train) / len(fold.train))]
    return dataclasses.replace(cell, fold=Fold(np.sort(train), np.sort(dev), fold.test))


def curve(cells: Sequence[Cell], sizes: Sequence[int]) -> Sheet:
    tables = {
        str(size): kappas([with_fewer_essays(cell, size) for cell in cells], with_options=False)
        for size in sizes
    }
    tables["All"] = kappas(cells, with_options=True)  # Stored, if `options` has run.
    rows = [[size, *map(fixed, qwk[[DEFAULT, SKIPFLOW]].mean())] for size, qwk in tables.items()]
    return Sheet(["Training essays", DEFAULT, SKIPFLOW], rows)
