"""One fold: train on its training essays, choose on its dev essays, score its test essays once."""

import dataclasses
import statistics
import time
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from skipflow_tf.config import Config, Hardware
from skipflow_tf.data.essays import Dataset, Essays
from skipflow_tf.data.joint import JointDataset
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.models import kind_of
from skipflow_tf.models.engine import Readings
from skipflow_tf.models.history import Epoch
from skipflow_tf.models.kind import Trained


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
