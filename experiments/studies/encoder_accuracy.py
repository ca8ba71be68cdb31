"""What an encoder adds to `ridge`, on a prompt's traits."""

import dataclasses
from typing import Any

import pandas as pd

from skipflow_tf.settings.config import NO_ENCODER
from skipflow_tf.text.reading import Reading
from skipflow_tf.training.fold import FinishedFold, run_fold
from studies.study import Study, Trial

NONE = "No encoder"


def by_layer(study: Study) -> pd.DataFrame:
    return study.changed(folds=[0]).tables(dev_qwk_by_layer)[0]


def by_trait(study: Study) -> pd.DataFrame:
    means = pd.concat(study.tables(test_qwk_by_trait)).groupby("`ridge`", sort=False).mean()
    return means.assign(Mean=means.mean(axis=1)).reset_index()


def dev_qwk_by_layer(trial: Trial) -> pd.DataFrame:
    """The highest layer comes first, since encoding for it leaves the others in the cache."""
    arms: dict[str, dict[str, Any]] = {
        f"Layer {layer}": {"encoder_layer": layer}
        for layer in range(trial.config.encoder_layer, 0, -1)
    }
    arms[NONE] = {"encoder": NO_ENCODER}
    found = {name: _run(trial, False, **arm).result.dev_qwk for name, arm in arms.items()}
    return pd.DataFrame([{"Fold 0": "Dev QWK", **dict(reversed(found.items()))}])


def test_qwk_by_trait(trial: Trial) -> pd.DataFrame:
    arms = {
        NONE: {"encoder": NO_ENCODER},
        "With the encoder": {},
        "With it, and `--ridge_essays=train`": {"ridge_essays": "train"},
    }
    rows = []
    for name, arm in arms.items():
        traits = _run(trial, True, **arm).traits
        rows.append({"`ridge`": name} | {k.capitalize(): v.test_qwk for k, v in traits.items()})
    return pd.DataFrame(rows)


def _run(trial: Trial, score_test: bool, **settings: Any) -> FinishedFold:
    reading = Reading(dataclasses.replace(trial.dataset, folds=(trial.fold,)))
    return run_fold(
        dataclasses.replace(trial.config, **settings), reading, 0, score_test=score_test
    )
