"""What each part of `skipflow_plus` adds, and what else was tried, on the dev essays alone."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.models.plus.fold import fit_ridge_model
from skipflow_tf.models.plus.guards import fit_guards
from skipflow_tf.models.plus.mending import mended
from skipflow_tf.models.plus.ridge import fit_mix, network_share
from studies.ideas import IDEAS, dev_scores
from studies.study import Study, Trial

DEFAULT = "`skipflow_plus`"
SEEDS = 3


def usual_network(trial: Trial) -> pd.DataFrame:
    raw = trial.network().dev_scores[:, 0]
    return pd.DataFrame({"dev": trial.dataset.essays.scale.to_unit(raw)})


def changed_network(trial: Trial, idea: str) -> pd.DataFrame:
    essays = mended(trial.dataset.essays)
    return pd.DataFrame({"dev": dev_scores(idea, trial.config, essays, trial.fold)})


def networks(study: Study) -> list[pd.DataFrame]:
    """For each cell the dev scores, in [0, 1], of each seed and of each idea."""
    columns = {f"seed {n}": study.changed(seed=n).tables(usual_network) for n in range(SEEDS)}
    columns |= {idea: study.tables(changed_network, idea) for idea in IDEAS}
    return [
        pd.DataFrame({name: tables[number]["dev"] for name, tables in columns.items()})
        for number in range(len(study.cells))
    ]


def ridges(trial: Trial, encoder: str | None) -> pd.DataFrame:
    """Each ridge model's held-out scores, for the training and then the dev essays."""
    essays, fold = trial.dataset.essays, trial.fold
    human = essays.scale.to_unit(essays.scores[np.concatenate([fold.train, fold.dev])])

    def held_out(*left_out: str, **settings: Any) -> np.ndarray:
        config = dataclasses.replace(trial.config, **settings)
        return fit_ridge_model(config, trial.dataset, fold, left_out).held_out[:, 0]

    columns = {
        DEFAULT: held_out(),
        "Without the n-grams": held_out("words", "characters"),
        "Without the surface features": held_out("size", "surface"),
        "`--ridge_essays=train`": held_out(ridge_essays="train"),
    }
    if encoder:
        columns["`--encoder`"] = held_out(
            encoder=encoder, encoder_layer=3, encoder_context="sentence"
        )
    return pd.DataFrame({"human": human, **columns})


def penalties(trial: Trial) -> pd.DataFrame:
    fitted = fit_guards(trial.config, trial.dataset.essays, trial.fold)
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


def table(study: Study, encoder: str | None) -> pd.DataFrame:
    held_out = study.tables(ridges, encoder, reads=[encoder] if encoder else [])
    stored = networks(study), held_out, study.tables(penalties)
    kappas, correlations = [], []
    for trial, nets, ridge, paid in zip(map(study.trial, study.cells), *stored, strict=True):
        essays = trial.dataset.essays
        human, scale = essays.scores[trial.fold.dev], essays.scale
        scores = variations(nets, ridge, paid["penalty"].to_numpy())
        kappas.append(
            {
                k: quadratic_weighted_kappa(human, scale.from_unit(v), scale)
                for k, v in scores.items()
            }
        )
        correlations.append(scores.corrwith(pd.Series(human)))
    qwk, r = pd.DataFrame(kappas).mean(), pd.DataFrame(correlations).mean()
    figures = {"Dev QWK": qwk, "Change": qwk - qwk[DEFAULT], "Dev correlation": r}
    return pd.DataFrame(figures).reset_index(names="Model")
