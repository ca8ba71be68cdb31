"""The test QWK of `skipflow_plus` and its options."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reproduce.experiment import FOLDS, committed_cells
from skipflow_tf.models.kind import Trained
from skipflow_tf.models.plus.fold import extend
from skipflow_tf.training.fold import qwk_of
from studies.study import Study, Trial

DEFAULT, SKIPFLOW = "`skipflow_plus`", "`skipflow_tensor`"


def held_out_scores(trial: Trial) -> pd.DataFrame:
    """The test essays' raw scores. The options share the network."""
    config, dataset, fold, network = trial.config, trial.dataset, trial.fold, trial.network()
    smaller = dataclasses.replace(config, ridge_essays="train")
    models = {
        DEFAULT: extend(network, config, dataset, fold),
        "`--ridge_essays=train`": extend(network, smaller, dataset, fold),
        "`ridge`": extend(None, config, dataset, fold),
    }
    return pd.DataFrame({name: _test_scores(model, trial) for name, model in models.items()})


def network_scores(trial: Trial) -> pd.DataFrame:
    return pd.DataFrame({SKIPFLOW: _test_scores(trial.network(), trial)})


def _test_scores(model: Trained, trial: Trial) -> np.ndarray:
    return model.engine.read(trial.dataset.essays.texts_at(trial.fold.test)).raw_score[:, 0]


def kappas(study: Study) -> pd.DataFrame:
    """A row for each prompt and fold, and a column for each model."""
    table = _kappas_of(study, study.tables(held_out_scores))
    plain = study.changed("skipflow_tensor")
    recorded = dataclasses.replace(plain.plan, on_offer=committed_cells()).borrowable
    if len(recorded) == len(plain.cells):
        table[SKIPFLOW] = [recorded[cell.key].test_qwk for cell in plain.cells]
    else:
        table[SKIPFLOW] = _kappas_of(plain, plain.tables(network_scores))[SKIPFLOW]
    return table


def _kappas_of(study: Study, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    rows = {}
    for cell, table in zip(study.cells, tables, strict=True):
        trial = study.trial(cell)
        rows[cell.prompt, cell.fold] = {
            name: qwk_of(trial.dataset.essays, trial.fold.test, raw.to_numpy())
            for name, raw in table.items()
        }
    return pd.DataFrame(rows).T.rename_axis(["prompt", "fold"])


def options(study: Study) -> pd.DataFrame:
    qwk = kappas(study.changed(folds=FOLDS))
    table = qwk.groupby("prompt").mean().T
    table["Mean"] = qwk.mean()
    # Fold 4's test essays are fold 0's dev essays, on which the design was chosen.
    table["Without fold 4"] = qwk.drop(index=4, level="fold").mean()
    table["Change"] = qwk.mean() - qwk[DEFAULT].mean()
    return table.reset_index(names="Test QWK, by prompt")
