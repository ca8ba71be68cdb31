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
from skipflow_tf.models import kind_of
from skipflow_tf.models.card import Card, length_limits, margin_of
from skipflow_tf.models.kind import Trained
from skipflow_tf.run_folder import FoldFolder
from skipflow_tf.serving.advisories import TextChecks
from skipflow_tf.serving.norms import Norms
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.training.fold import FinishedFold


def write_fold(
    folder: Path, finished: FinishedFold, config: Config, dataset: Dataset, fold: int
) -> None:
    trained, test = finished.trained, finished.test
    assert test is not None
    scorer = scorer_of(trained, config, dataset, fold)
    result = {"fold": fold, **dataclasses.asdict(finished.result)}
    rows = dataset.folds[fold].test
    scored = scorer.score_read(dataset.essays.texts_at(rows), test).assign(
        row=rows, words=test.words
    )
    held_out = scored[["row", "raw_score", "words", "needs_review", "review_priority"]]

    with files.atomic(folder) as path:
        draft = FoldFolder(path)
        files.write_json(draft.result_file, {k: defined(v) for k, v in result.items()})
        held_out.to_csv(draft.test_scores_file, index=False)
        if trained.history:
            pd.DataFrame(trained.history).to_csv(draft.history_file, index=False)
        trained.save(path)
        scorer.save(path / scorer.card.engine)


def scorer_of(trained: Trained, config: Config, dataset: Dataset, fold: int) -> Scorer:
    """The fold's model, with intervals, advisories and norms that are set on its dev essays."""
    essays, rows = dataset.essays, dataset.folds[fold]
    margin = margin_of(essays.scores[rows.dev], trained.dev_scores)
    checks = TextChecks.fit(
        essays.texts_at(rows.train), essays.texts_at(rows.dev), dataset.prompt_text
    )
    norms = Norms.fit(trained.engine, essays, rows.dev, trained.dev_scores, rows.train)
    card = card_of(config, dataset, trained.train_words, margin)
    return Scorer(trained.engine, card, checks, norms)


def card_of(
    config: Config, dataset: Dataset, words: np.ndarray, margin: float, spread: float | None = None
) -> Card:
    return Card(
        config.model,
        kind_of(config).exported_as,
        dataset.essays.scale,
        dataset.source == "sample",
        *length_limits(words),
        margin,
        spread,
    )


def defined(value: Any) -> Any:
    """JSON has no NaN, which is the QWK of a set in which nobody's score varies."""
    return None if isinstance(value, float) and math.isnan(value) else value
