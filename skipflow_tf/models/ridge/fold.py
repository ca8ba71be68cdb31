"""One fold of `ridge`."""

import functools

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.config import Config, Hardware
from skipflow_tf.data.essays import Dataset, Essays, Fold
from skipflow_tf.data.joint import JointDataset
from skipflow_tf.models.kind import Trained
from skipflow_tf.models.neural.engine import GraphEngine
from skipflow_tf.models.neural.strategies import place
from skipflow_tf.models.plus.blending import fit_mix
from skipflow_tf.models.plus.fold import assemble
from skipflow_tf.models.plus.guard_fitting import FittedGuards, fit_guards
from skipflow_tf.models.plus.joint_fold import fit_traits
from skipflow_tf.models.plus.ridge_fitting import RidgeModel, fit_ridge_model
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.graph_tokens import as_tensor, tokenize


def train(config: Config, dataset: Dataset, fold: Fold, hardware: Hardware) -> Trained[GraphEngine]:
    place(Hardware("single", threads=hardware.threads))  # So that workers do not share cores.
    essays = dataset.essays
    with tf.device("CPU"):
        if isinstance(dataset, JointDataset):
            engine, dev_scores, parameters, save = fit_traits(config, dataset, fold)
            return Trained(engine, dev_scores, _words(essays, fold), parameters, save=save)
        ridge, guards = fit_ridge_model(config, essays, fold), fit_guards(config, essays, fold)
        return calibrated(ridge, guards, config, essays, fold)


def calibrated(
    ridge: RidgeModel, guards: FittedGuards, config: Config, essays: Essays, fold: Fold
) -> Trained[GraphEngine]:
    on_dev = ridge.held_out[-len(fold.dev) :]
    mix = fit_mix(on_dev, guards.dev_penalty, ridge.held_out, ridge.human)  # Blended with itself.
    mix = mix._replace(network=0.0, ridge=mix.network + mix.ridge)
    engine, parameters, save = assemble(None, ridge, guards, mix, config, essays.scale)
    dev_scores = essays.scale.from_unit(mix.scores(on_dev, on_dev, guards.dev_penalty))
    return Trained(engine, dev_scores, _words(essays, fold), parameters, save=save)


def _words(essays: Essays, fold: Fold) -> np.ndarray:
    return _token_counts(tuple(essays.texts))[fold.train]


@functools.lru_cache(maxsize=1)  # A worker's folds have the same essays.
def _token_counts(texts: tuple[str, ...]) -> np.ndarray:
    return np.concatenate([tokenize(as_tensor(some)).row_lengths() for some in in_batches(texts)])
