"""One fold of a prompt's traits: one reading, one kernel, one set of guards and one network."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.config import Config, Hardware
from skipflow_tf.data.essays import Essays, Fold
from skipflow_tf.data.joint import JointDataset
from skipflow_tf.models.kind import OnEpoch, Trained
from skipflow_tf.models.neural.engine import GraphEngine
from skipflow_tf.models.plus.arrays import Arrays
from skipflow_tf.models.plus.direction import falls_with_quality
from skipflow_tf.models.plus.engine import Blend
from skipflow_tf.models.plus.fold import package, train_network
from skipflow_tf.models.plus.guard_fitting import fit_guards
from skipflow_tf.models.plus.ridge_fitting import fit_scores
from skipflow_tf.models.plus.stacking import completed, fit_stack


def train_with_network(
    config: Config, dataset: JointDataset, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
) -> Trained[GraphEngine]:
    """The network is an ordinary one, which learns the mean of the traits."""
    on_the_mean = dataclasses.replace(dataset, essays=_upright(dataset, fold).means)
    skipflow = train_network(config, on_the_mean, fold, hardware, on_epoch)
    with tf.device("CPU"):
        engine, dev_scores, weights, save = fit_traits(config, dataset, fold, skipflow)
    parameters = skipflow.parameters + weights
    return dataclasses.replace(
        skipflow, engine=engine, dev_scores=dev_scores, parameters=parameters, save=save
    )


def fit_traits(
    config: Config, dataset: JointDataset, fold: Fold, skipflow: Trained[GraphEngine] | None = None
) -> tuple[GraphEngine, np.ndarray, int, Callable[[Path], None]]:
    """The engine, its dev scores, the number of its linear weights, and what writes its files."""
    human, essays, falls = _upright(dataset, fold)
    rows = np.concatenate([fold.train, fold.dev])
    ridge = fit_scores(config, essays, fold, completed(human, fold.train))
    guards = fit_guards(config, essays, fold)
    # The guards count in deviations of the mean score, and each trait pays in its own.
    severity = np.nanstd(human[fold.train], axis=0) / max(essays.scores[fold.train].std(), 1e-6)
    severity[falls] = 0
    penalty = guards.dev_penalty[:, None] * severity

    on_dev = skipflow.dev_scores if skipflow else None
    stack = fit_stack(on_dev, penalty, ridge.held_out, human[rows], ridge.fitted)
    weights = {name: values @ stack.ridge for name, values in ridge.fit.weights.items()}
    scales = [trait.essays.scale for trait in dataset.members]
    ends = np.transpose([(scale.minimum, scale.maximum) for scale in scales])
    lowest, highest = np.where(falls, ends[::-1], ends)  # The points that 0 and 1 stand for.
    arrays = {
        "intercept": stack.intercept + ridge.fit.intercept @ stack.ridge,
        "network": stack.network,
        "severity": severity,
        "lowest": lowest,
        "highest": highest,
        "mends": 1,
    }
    network = skipflow.engine.members[0] if skipflow else None
    blend = Blend(network, ridge.basis, Arrays(weights | arrays), guards.guards)
    engine, save = package(blend, config, essays.scale)

    on_dev = np.zeros(len(fold.dev)) if on_dev is None else on_dev
    fractions = stack.scores(on_dev, ridge.held_out[-len(fold.dev) :], penalty)
    dev_scores = lowest + (highest - lowest) * fractions
    return engine, dev_scores, int(sum(map(np.count_nonzero, weights.values()))), save


class _Upright(NamedTuple):
    scores: np.ndarray  # [essays, traits], from 0 for the worst to 1 for the best.
    means: Essays  # One that lacks a harshly scored trait does not look the better for it.
    falls: np.ndarray  # Which traits were turned over, so that they do not cancel the others.


@functools.lru_cache(maxsize=1)
def _upright(dataset: JointDataset, fold: Fold) -> _Upright:
    scores, names = dataset.unit_scores(), [trait.trait for trait in dataset.members]
    falls = falls_with_quality(dataset.essays.texts_at(fold.train), scores[fold.train], names)
    scores = np.where(falls, 1 - scores, scores)
    means = completed(scores, fold.train).mean(axis=1)
    return _Upright(scores, dataclasses.replace(dataset.essays, scores=means), falls)
