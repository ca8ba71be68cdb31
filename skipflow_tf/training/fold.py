"""One fold: train on its training essays, choose on its dev essays, score its test essays once."""

import dataclasses
import math
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from skipflow_tf.data.copies import fingerprint
from skipflow_tf.data.dataset import Dataset, Essays, Fold, JointDataset
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.models import kind_of
from skipflow_tf.models.kind import (
    Card,
    Epoch,
    Readings,
    Trained,
    TraitCard,
    length_limits,
    margin_of,
)
from skipflow_tf.serving.advisories import TextChecks
from skipflow_tf.serving.norms import Norms
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.serving.traits import JointScorer, column_of
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.storage import files
from skipflow_tf.storage.run_folder import FoldFolder

# One fold: train on its training essays, choose on its dev essays, score its test essays once.


@dataclasses.dataclass(frozen=True)
class FoldResult:
    dev_qwk: float
    test_qwk: float | None  # None if the test essays were not scored.
    epochs: int  # Over all members of an ensemble. 0 for EASE.
    best_epochs: list[int]  # One for each member.
    epoch_seconds: float | None  # The median.
    seconds: float
    parameters: int
    coverage: float | None  # The share of the vocabulary that had pretrained vectors.


@dataclasses.dataclass(frozen=True, eq=False)
class FinishedFold:
    trained: Trained
    test: Readings | None
    result: FoldResult  # With traits, its kappas are the means of theirs.
    traits: dict[str, FoldResult] = dataclasses.field(default_factory=dict)


def run_fold(
    config: Config,
    dataset: Dataset,
    fold: int,
    hardware: Hardware | None = None,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    score_test: bool = True,
) -> FinishedFold:
    """Trains in this process, and writes nothing."""
    started, hardware = time.perf_counter(), hardware or Hardware()
    essays, rows = dataset.essays, dataset.folds[fold]
    train = kind_of(config).train
    with threadpool_limits(hardware.threads):
        trained = train(config, dataset, rows, hardware, on_epoch)
        test = trained.engine.read(essays.texts_at(rows.test)) if score_test else None

    seconds = [epoch.seconds for epoch in trained.history]
    dev_qwks = _kappas(dataset, rows.dev, trained.dev_scores)
    test_qwks = {} if test is None else _kappas(dataset, rows.test, test.raw_score)
    result = FoldResult(
        dev_qwk=statistics.fmean(dev_qwks.values()),
        test_qwk=statistics.fmean(test_qwks.values()) if test_qwks else None,
        epochs=len(seconds),
        best_epochs=trained.best_epochs,
        epoch_seconds=float(np.median(seconds)) if seconds else None,
        seconds=time.perf_counter() - started,
        parameters=trained.parameters,
        coverage=trained.coverage,
    )
    traits = {
        trait: dataclasses.replace(result, dev_qwk=qwk, test_qwk=test_qwks.get(trait))
        for trait, qwk in dev_qwks.items()
        if trait is not None
    }
    return FinishedFold(trained, test, result, traits)


def _kappas(dataset: Dataset, rows: np.ndarray, raw: np.ndarray) -> dict[str | None, float]:
    """By trait, or under None for a single score."""
    if not isinstance(dataset, JointDataset):
        return {None: qwk_of(dataset.essays, rows, raw)}
    return {
        trait.trait: qwk_of(trait.essays, own, raw[has, column])
        for column, (trait, has, own) in enumerate(dataset.by_trait(rows))
    }


def qwk_of(essays: Essays, rows: np.ndarray, raw: np.ndarray) -> float:
    """Over the essays that got a score, which a blank one does not."""
    scored = ~np.isnan(raw)
    return quadratic_weighted_kappa(essays.scores[rows][scored], raw[scored], essays.scale)


# A finished fold's folder.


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
