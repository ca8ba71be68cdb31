"""What each part of `skipflow_plus` adds, and what else was tried, on the dev essays alone."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.reproduce.sheet import Sheet, fixed, signed
from skipflow_tf.training.plus.blending import fit_mix, network_share
from skipflow_tf.training.plus.guard_fitting import fit_guards
from skipflow_tf.training.plus.ridge_fitting import fit_ridge_model
from studies.ideas import IDEAS, dev_scores
from studies.store import Cell, tables_of

DEFAULT = "`skipflow_plus`"
SEEDS = 3


def usual_network(cell: Cell) -> pd.DataFrame:
    return pd.DataFrame({"dev": cell.dataset.essays.scale.to_unit(cell.network().dev_scores)})


def changed_network(cell: Cell, idea: str) -> pd.DataFrame:
    return pd.DataFrame({"dev": dev_scores(idea, cell.config, cell.dataset.essays, cell.fold)})


def networks(cells: Sequence[Cell]) -> list[pd.DataFrame]:
    """For each cell the dev scores, in [0, 1], of each seed and of each idea."""
    columns = {
        f"seed {seed}": tables_of(usual_network, [cell.changed(seed=seed) for cell in cells])
        for seed in range(SEEDS)
    }
    columns |= {idea: tables_of(changed_network, cells, idea) for idea in IDEAS}
    return [
        pd.DataFrame({name: tables[number]["dev"] for name, tables in columns.items()})
        for number in range(len(cells))
    ]


def ridges(cell: Cell, encoder: str | None) -> pd.DataFrame:
    """Each ridge model's held-out scores, for the training and then the dev essays."""
    essays, fold = cell.dataset.essays, cell.fold
    human = essays.scale.to_unit(essays.scores[np.concatenate([fold.train, fold.dev])])

    def held_out(cell: Cell, *left_out: str) -> np.ndarray:
        return fit_ridge_model(cell.config, essays, fold, left_out).held_out

    columns = {
        DEFAULT: held_out(cell),
        "Without the n-grams": held_out(cell, "words", "characters"),
        "Without the surface features": held_out(cell, "size", "surface"),
        "`--ridge_essays=train`": held_out(cell.changed(ridge_essays="train")),
    }
    if encoder:
        columns["`--encoder`"] = held_out(cell.changed(encoder=encoder))
    return pd.DataFrame({"human": human, **columns})


def penalties(cell: Cell) -> pd.DataFrame:
    fitted = fit_guards(cell.config, cell.dataset.essays, cell.fold)
    return pd.DataFrame({"penalty": fitted.dev_penalty})


def variations(nets: pd.DataFrame, ridge: pd.DataFrame, penalty: np.ndarray) -> pd.DataFrame:
    """The dev scores of the default, and of each single change to it."""
    human, usual, first = ridge["human"].to_numpy(), ridge[DEFAULT].to_numpy(), nets["seed 0"]
    dev = slice(-len(nets), None)

    def blended(network: pd.Series, held_out: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        scores = network.to_numpy()
        return fit_mix(scores, penalty, held_out, human).scores(scores, held_out[dev], penalty)

    share = network_share(first.to_numpy(), usual[dev], human[dev])
    uncalibrated = share * first + (1 - share) * usual[dev] - penalty + np.median(penalty)
    seeds = nets.filter(like="seed ")
    others = {f"`--ensemble={SEEDS}`": seeds.mean(axis=1), **nets.drop(columns=seeds.columns)}
    return pd.DataFrame(
        {
            DEFAULT: blended(first, usual, penalty),
            "SkipFlow alone": first,
            "Without SkipFlow": blended(pd.Series(usual[dev]), usual, penalty),
            "Without the calibration": uncalibrated,
            "`--guard_strength=0`": blended(first, usual, 0 * penalty),
            **{name: blended(first, ridge[name].to_numpy(), penalty) for name in ridge.columns[2:]},
            **{name: blended(scores, usual, penalty) for name, scores in others.items()},
        }
    )


def sheet(cells: Sequence[Cell], encoder: str | None) -> Sheet:
    stored = networks(cells), tables_of(ridges, cells, encoder)
    kappas, correlations = [], []
    for cell, nets, ridge, paid in zip(cells, *stored, tables_of(penalties, cells), strict=True):
        essays = cell.dataset.essays
        human, scale = essays.scores[cell.fold.dev], essays.scale
        scores = variations(nets, ridge, paid["penalty"].to_numpy())
        kappas.append(
            {
                k: quadratic_weighted_kappa(human, scale.from_unit(v), scale)
                for k, v in scores.items()
            }
        )
        correlations.append(scores.corrwith(pd.Series(human)))
    qwk, r = pd.DataFrame(kappas).mean(), pd.DataFrame(correlations).mean()
    rows = [
        [name, fixed(qwk[name]), signed(qwk[name] - qwk[DEFAULT]), fixed(r[name], 4)]
        for name in qwk.index
    ]
    return Sheet(["Model", "Dev QWK", "Change", "Dev correlation"], rows)
