"""The test QWK of `skipflow_plus` and its options, and what its network makes of a shuffle."""

import dataclasses
import random
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reproduce.experiment import FOLDS, committed_cells
from skipflow_tf.models.kind import Trained
from skipflow_tf.models.plus.fold import extend
from skipflow_tf.training.fold import qwk_of
from studies import edits
from studies.study import Study, Trial

DEFAULT, SKIPFLOW = "`skipflow_plus`", "`skipflow_tensor`"
SHUFFLES = {"Words": edits.shuffle_words, "Sentences": edits.shuffle_sentences}


def trained_for(trial: Trial) -> Trained:
    """The options of `skipflow_plus` share its network."""
    network = trial.network() if trial.config.variant.neural else None
    if network and trial.config.model == "skipflow_tensor":
        return network
    return extend(network, trial.config, trial.reading, trial.fold)


def held_out_scores(trial: Trial) -> pd.DataFrame:
    """The test essays' raw scores, with a column for each trait."""
    texts = trial.dataset.essays.texts_at(trial.fold.test)
    return pd.DataFrame(trained_for(trial).engine.read(texts).raw_score)


def kappas(study: Study) -> pd.DataFrame:
    """A row for each prompt and fold, and a column for each model."""
    studies = {
        DEFAULT: study,
        "`--ridge_essays=train`": study.changed(ridge_essays="train"),
        "`ridge`": study.changed("ridge"),
    }
    table: dict[str, Sequence[float | None]] = {
        name: _kappas_of(own, own.tables(held_out_scores)) for name, own in studies.items()
    }
    plain = study.changed("skipflow_tensor")
    recorded = dataclasses.replace(plain.plan, on_offer=committed_cells()).borrowable
    if len(recorded) == len(plain.cells):
        table[SKIPFLOW] = [recorded[cell.key].test_qwk for cell in plain.cells]
    else:
        table[SKIPFLOW] = _kappas_of(plain, plain.tables(held_out_scores))
    cells = [(cell.prompt, cell.fold) for cell in study.cells]
    return pd.DataFrame(table, pd.MultiIndex.from_tuples(cells, names=["prompt", "fold"]))


def _kappas_of(study: Study, tables: Sequence[pd.DataFrame]) -> list[float]:
    trials = zip(map(study.trial, study.cells), tables, strict=True)
    return [qwk_of(t.dataset.essays, t.fold.test, raw.to_numpy()[:, 0]) for t, raw in trials]


def options(study: Study) -> pd.DataFrame:
    qwk = kappas(study.changed(folds=FOLDS))
    table = qwk.groupby("prompt").mean().T
    table["Mean"] = qwk.mean()
    # Fold 4's test essays are fold 0's dev essays, on which the design was chosen.
    table["Without fold 4"] = qwk.drop(index=4, level="fold").mean()
    table["Change"] = qwk.mean() - qwk[DEFAULT].mean()
    return table.reset_index(names="Test QWK, by prompt")


def lowered_by_shuffles(trial: Trial) -> pd.DataFrame:
    """Of the test essays in the upper half of the scale, by the network alone."""
    essays, read, dice = trial.dataset.essays, trial.network().engine.read, random.Random(1)
    rows = trial.fold.test
    texts = essays.texts_at(rows[essays.scale.to_unit(essays.scores[rows]) > 0.5])
    before = read(texts).raw_score
    after = {
        name: read([edit(t, dice) for t in texts]).raw_score for name, edit in SHUFFLES.items()
    }
    return pd.DataFrame([{name: 100 * np.mean(raw < before) for name, raw in after.items()}])


def shuffles(study: Study) -> pd.DataFrame:
    shares = pd.concat(study.tables(lowered_by_shuffles)).mean()
    return shares.rename_axis("Shuffled").reset_index(name="Per cent of scores that fall")
