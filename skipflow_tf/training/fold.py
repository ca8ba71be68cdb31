"""One fold: train on its training essays, choose on its dev essays, score its test essays once."""

import dataclasses
import itertools
import math
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from skipflow_tf.data.copies import fingerprint
from skipflow_tf.data.dataset import Dataset, Essays, Fold
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.models import has_scorer, kind_of, scorer_kind_of
from skipflow_tf.models.card import Card, TraitCard, length_limits, margin_of, margins_of
from skipflow_tf.models.kind import Engine, OnEpoch, Readings, Trained
from skipflow_tf.serving.advisories import TextChecks
from skipflow_tf.serving.norms import fit_norms
from skipflow_tf.serving.scorer import RunModel
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.storage import files
from skipflow_tf.storage.run_folder import TEST_COLUMNS, FoldFolder
from skipflow_tf.text.reading import Reading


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
    vocabulary_size: int | None  # That a network really had.


@dataclasses.dataclass(frozen=True, eq=False)
class FinishedFold:
    trained: Trained
    test: Readings | None
    result: FoldResult  # Its kappas are the means over the traits.
    traits: dict[str, FoldResult]  # Each one's, if there are several.


def run_fold(
    config: Config,
    reading: Reading,
    fold: int,
    hardware: Hardware | None = None,
    on_epoch: OnEpoch = lambda epoch: None,
    score_test: bool = True,
) -> FinishedFold:
    """Trains in this process, and writes nothing."""
    hardware = hardware or Hardware()
    with threadpool_limits(hardware.threads):
        return fit_fold(config, reading, fold, hardware, on_epoch, score_test)


def fit_fold(
    config: Config,
    reading: Reading,
    fold: int,
    hardware: Hardware,
    on_epoch: OnEpoch = lambda epoch: None,
    score_test: bool = True,
) -> FinishedFold:
    """`run_fold` for one of several threads, which must leave the process's limits alone."""
    started, dataset = time.perf_counter(), reading.dataset
    essays, rows = dataset.essays, dataset.folds[fold]
    trained = kind_of(config).train(config, reading, rows, hardware, on_epoch)
    test = trained.engine.read(essays.texts_at(rows.test)) if score_test else None

    seconds = [epoch.seconds for epoch in trained.history]
    dev_qwks = _kappas(dataset, rows.dev, trained.dev_scores)
    test_qwks = [] if test is None else _kappas(dataset, rows.test, test.raw_score)
    result = FoldResult(
        dev_qwk=statistics.fmean(dev_qwks),
        test_qwk=statistics.fmean(test_qwks) if test_qwks else None,
        epochs=len(seconds),
        best_epochs=trained.best_epochs,
        epoch_seconds=float(np.median(seconds)) if seconds else None,
        seconds=time.perf_counter() - started,
        parameters=trained.parameters,
        coverage=trained.coverage,
        vocabulary_size=trained.vocabulary_size,
    )
    traits = {
        str(trait.name): dataclasses.replace(result, dev_qwk=dev_qwk, test_qwk=test_qwk)
        for trait, dev_qwk, test_qwk in itertools.zip_longest(dataset.traits, dev_qwks, test_qwks)
    }
    return FinishedFold(trained, test, result, traits if len(traits) > 1 else {})


def write_fold(
    folder: Path, finished: FinishedFold, config: Config, reading: Reading, fold: int
) -> None:
    dataset = reading.dataset
    trained, test, rows = finished.trained, finished.test, dataset.folds[fold].test
    assert test is not None
    model = model_of(trained, config, reading, dataset.folds[fold]) if has_scorer(config) else None
    if model:
        assessed = model.assess(dataset.essays.texts_at(rows), test).traits
    else:  # Only a scorer asks for review.
        assessed = [{"raw_score": x, "flagged": np.nan, "doubt": np.nan} for x in test.raw_score.T]

    with files.atomic(folder) as path:
        part = whole = FoldFolder(path)
        _write_result(whole, fold, finished.result)
        for trait, own in zip(dataset.traits, assessed, strict=True):
            if finished.traits:
                part = FoldFolder(path, trait.folder)
                _write_result(part, fold, finished.traits[str(trait.name)])
            among_own, priority = np.searchsorted(trait.rows, rows), own["flagged"] + own["doubt"]
            columns = among_own, own["raw_score"], test.words, own["flagged"], priority
            table = pd.DataFrame(dict(zip(TEST_COLUMNS, columns, strict=True)))
            table[np.isin(rows, trait.rows)].to_csv(part.test_scores_file, index=False)
        if trained.history:
            pd.DataFrame(trained.history).to_csv(whole.history_file, index=False)
        trained.save(path)
        if model:
            model.save(path / model.card.engine)


def model_of(trained: Trained, config: Config, reading: Reading, fold: Fold) -> RunModel:
    """The fold's model, with intervals, advisories and norms that are set on its dev essays."""
    engine, raw = trained.engine, trained.dev_scores
    checks = checks_of(reading, fold, engine.mends)
    traits = trait_cards(reading.dataset, fold.dev, raw)
    card = card_of(config, reading, [fold], engine, traits, trained.train_words)
    return RunModel(engine, card, checks, fit_norms(engine, reading, fold.dev, raw, fold.train))


def checks_of(reading: Reading, fold: Fold | None, mends: bool) -> TextChecks:
    """For a fold's scorer, or the run's."""
    essays, _ = reading.as_read(mends)
    if fold is None:
        dev, train = np.split(np.random.default_rng(0).permutation(len(essays)), [len(essays) // 4])
    else:
        dev, train = fold.dev, fold.train
    texts = essays.texts_at(train), essays.texts_at(dev)
    return TextChecks.fit(*texts, reading.dataset.prompt_text, essays.fewest_sharing)


def trait_cards(
    dataset: Dataset, held_out: np.ndarray, raw: np.ndarray, most_spreads: np.ndarray | None = None
) -> tuple[TraitCard, ...]:
    """With margins from the `raw` scores, [essays, traits], of the rows `held_out`."""
    return tuple(
        TraitCard(
            trait.name if dataset.traits[1:] else None,
            trait.essays.scale,
            margin_of(dataset.scores[held_out, column], raw[:, column]),
            None if most_spreads is None else float(most_spreads[column]),
            margins_of(dataset.scores[held_out, column], raw[:, column], trait.essays.scale),
        )
        for column, trait in enumerate(dataset.traits)
    )


def card_of(
    config: Config,
    reading: Reading,
    folds: Sequence[Fold],
    engine: Engine,
    traits: tuple[TraitCard, ...],
    words: np.ndarray,
) -> Card:
    """For an engine that learnt from `folds`. `words` are the lengths of ordinary essays."""
    dataset, (_, task) = reading.dataset, reading.as_read(engine.mends)
    learnt = np.unique(np.concatenate([rows for fold in folds for rows in (fold.train, fold.dev)]))
    return Card(
        config.model,
        scorer_kind_of(config).exported_as,
        traits,
        dataset.source == "sample",
        *length_limits(words),
        guarded=engine.guarded,
        mends=engine.mends,
        task=list(task.texts),
        shared_answers=list(task.answers),
        learnt=frozenset(map(fingerprint, dataset.essays.texts_at(learnt))),
    )


def qwk_of(essays: Essays, rows: np.ndarray, raw: np.ndarray) -> float:
    """Over the essays that got a score, which a blank one does not."""
    scored = ~np.isnan(raw)
    return quadratic_weighted_kappa(essays.scores[rows][scored], raw[scored], essays.scale)


def defined(value: Any) -> Any:
    """JSON has no NaN, which is the QWK of a set in which nobody's score varies."""
    return None if isinstance(value, float) and math.isnan(value) else value


def _kappas(dataset: Dataset, rows: np.ndarray, raw: np.ndarray) -> list[float]:
    """For each trait, over those of `rows` that have it."""
    kappas = []
    for column, trait in enumerate(dataset.traits):
        has = np.isin(rows, trait.rows)
        kappas.append(
            qwk_of(trait.essays, np.searchsorted(trait.rows, rows[has]), raw[has, column])
        )
    return kappas


def _write_result(folder: FoldFolder, fold: int, result: FoldResult) -> None:
    figures = {name: defined(value) for name, value in dataclasses.asdict(result).items()}
    files.write_json(folder.result_file, {"fold": fold, **figures})
