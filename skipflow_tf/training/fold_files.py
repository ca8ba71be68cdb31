"""A finished fold's folder."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skipflow_tf import files
from skipflow_tf.config import Config
from skipflow_tf.data.copies import fingerprint
from skipflow_tf.data.essays import Dataset, Fold
from skipflow_tf.data.joint import JointDataset
from skipflow_tf.models import kind_of
from skipflow_tf.models.card import Card, TraitCard, length_limits, margin_of
from skipflow_tf.models.engine import Readings
from skipflow_tf.models.kind import Trained
from skipflow_tf.run_folder import FoldFolder
from skipflow_tf.serving.advisories import TextChecks
from skipflow_tf.serving.norms import Norms
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.serving.traits import JointScorer, column_of
from skipflow_tf.training.fold import FinishedFold, FoldResult


def write_fold(
    folder: Path, finished: FinishedFold, config: Config, dataset: Dataset, fold: int
) -> None:
    trained, test = finished.trained, finished.test
    assert test is not None
    scorer = scorer_of(trained, config, dataset, fold)
    rows = dataset.folds[fold].test
    texts = dataset.essays.texts_at(rows)

    with files.atomic(folder) as path:
        draft = FoldFolder(path)
        _write_result(draft, fold, finished.result)
        if isinstance(dataset, JointDataset):
            scorers = scorer.for_prompt()
            for column, (trait, has, own) in enumerate(dataset.by_trait(rows)):
                part = FoldFolder(path, trait.folder)
                scored = _held_out(scorers[trait.trait], texts, column_of(test, column))
                _write_result(part, fold, finished.traits[str(trait.trait)])
                _write_scores(part, scored[has], own)
        else:
            _write_scores(draft, _held_out(scorer, texts, test), rows)
        if trained.history:
            pd.DataFrame(trained.history).to_csv(draft.history_file, index=False)
        trained.save(path)
        scorer.save(path / scorer.card.engine)


def _held_out(scorer: Scorer, texts: list[str], test: Readings) -> pd.DataFrame:
    return scorer.score_read(texts, test).assign(words=test.words)


def _write_result(folder: FoldFolder, fold: int, result: FoldResult) -> None:
    figures = {name: defined(value) for name, value in dataclasses.asdict(result).items()}
    files.write_json(folder.result_file, {"fold": fold, **figures})


def _write_scores(folder: FoldFolder, scored: pd.DataFrame, rows: np.ndarray) -> None:
    columns = ["row", "raw_score", "words", "needs_review", "review_priority"]
    scored.assign(row=rows)[columns].to_csv(folder.test_scores_file, index=False)


def scorer_of(trained: Trained, config: Config, dataset: Dataset, fold: int) -> Scorer:
    """The fold's model, with intervals, advisories and norms that are set on its dev essays."""
    essays, rows = dataset.essays, dataset.folds[fold]
    train, dev = essays.texts_at(rows.train), essays.texts_at(rows.dev)
    checks = TextChecks.fit(train, dev, dataset.prompt_text, essays.fewest_sharing)
    card = card_of(config, dataset, trained.train_words, [rows])
    return set_on(
        Scorer(trained.engine, card, checks), dataset, rows.dev, trained.dev_scores, rows.train
    )


def set_on(
    scorer: Scorer,
    dataset: Dataset,
    held_out: np.ndarray,
    raw: np.ndarray,
    more: np.ndarray,
    spread: np.ndarray | None = None,
) -> Scorer:
    """With margins and norms from the `raw` scores of the rows `held_out`. See `Norms.fit`.

    With traits, `raw` has a column for each, and `spread`, the most between folds, an entry.
    """
    engine, checks, essays = scorer.engine, scorer.checks, dataset.essays
    if not isinstance(dataset, JointDataset):
        margin, most = (
            margin_of(essays.scores[held_out], raw),
            None if spread is None else float(spread),
        )
        card = dataclasses.replace(scorer.card, margin=margin, most_spread=most)
        return Scorer(engine, card, checks, Norms.fit(engine, essays, held_out, raw, more))
    traits = {
        str(trait.trait): TraitCard(
            trait.essays.scale,
            margin_of(trait.essays.scores[rows], raw[has, column]),
            None if spread is None else float(spread[column]),
        )
        for column, (trait, has, rows) in enumerate(dataset.by_trait(held_out))
    }
    card = dataclasses.replace(scorer.card, traits=traits)
    return JointScorer.fit(engine, card, checks, dataset, held_out, raw, more)


def card_of(config: Config, dataset: Dataset, words: np.ndarray, folds: Sequence[Fold]) -> Card:
    """For a scorer that learnt from `folds`. `set_on` gives it its margin and spread."""
    learnt = np.unique(np.concatenate([rows for fold in folds for rows in (fold.train, fold.dev)]))
    return Card(
        config.model,
        kind_of(config).exported_as,
        dataset.essays.scale,
        dataset.source == "sample",
        *length_limits(words),
        margin=0.0,
        most_spread=None,
        learnt=frozenset(map(fingerprint, dataset.essays.texts_at(learnt))),
    )


def defined(value: Any) -> Any:
    """JSON has no NaN, which is the QWK of a set in which nobody's score varies."""
    return None if isinstance(value, float) and math.isnan(value) else value
