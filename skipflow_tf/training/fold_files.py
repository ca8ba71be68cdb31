"""A finished fold's folder."""

import dataclasses
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skipflow_tf import files
from skipflow_tf.config import Config
from skipflow_tf.data.essays import Dataset
from skipflow_tf.serving import scorer
from skipflow_tf.serving.advisories import TextChecks
from skipflow_tf.serving.card import Card, length_limits, margin_of
from skipflow_tf.training.fold import FinishedFold


def write_fold(
    folder: Path, finished: FinishedFold, config: Config, dataset: Dataset, fold: int
) -> None:
    essays, rows = dataset.essays, dataset.folds[fold]
    trained, test = finished.trained, finished.test
    assert test is not None
    margin = margin_of(essays.scores[rows.dev], trained.dev_scores)
    card = card_of(config, dataset, trained.train_words, margin)
    checks = TextChecks.fit(
        essays.texts_at(rows.train), essays.texts_at(rows.dev), dataset.prompt_text
    )
    result = {"fold": fold, **dataclasses.asdict(finished.result)}
    held_out = pd.DataFrame({"row": rows.test, "raw_score": test.raw_score.astype(float)})
    with files.atomic(folder) as draft:
        files.write_json(draft / "result.json", {k: defined(v) for k, v in result.items()})
        held_out.assign(words=test.words).to_csv(draft / "test_scores.csv", index=False)
        if trained.history:
            pd.DataFrame(trained.history).to_csv(draft / "history.csv", index=False)
        trained.save(draft)
        scorer.export(draft, trained.engine, card, checks)


def card_of(
    config: Config, dataset: Dataset, words: np.ndarray, margin: float, spread: float | None = None
) -> Card:
    return Card(
        config.model,
        "saved_model" if config.variant.neural else "ease",
        dataset.essays.scale,
        dataset.source == "sample",
        *length_limits(words),
        margin,
        spread,
    )


def defined(value: Any) -> Any:
    """JSON has no NaN, which is the QWK of a set in which nobody's score varies."""
    return None if isinstance(value, float) and math.isnan(value) else value
