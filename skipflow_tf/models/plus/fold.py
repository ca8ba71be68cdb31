"""Fits one fold of `plus`: for one trait or many, with or without a network.

1. The network, if there is one, learns the score, or the mean of the traits.
2. One ridge model learns every trait from the text's features.
3. The guards learn what a shuffled, repeated or padded essay looks like.
4. The held-out predictions are blended, and given the raters' mean and spread.
"""

import dataclasses
import functools
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.data.dataset import Dataset, Fold
from skipflow_tf.models.encoder.cache import encode_all
from skipflow_tf.models.kind import OnEpoch, Trained
from skipflow_tf.models.network.devices import place
from skipflow_tf.models.network.engine import GraphEngine
from skipflow_tf.models.plus.basis import Arrays, Basis, read_table
from skipflow_tf.models.plus.engine import Blend, PlusEngine, UsedEncoder
from skipflow_tf.models.plus.guards import FittedGuards, fit_guards
from skipflow_tf.models.plus.mending import mended
from skipflow_tf.models.plus.ridge import Ridge, fit_ridge, fit_stack
from skipflow_tf.models.plus.targets import targets_of
from skipflow_tf.settings.config import NO_ENCODER, Config, Hardware
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.graph_tokens import as_tensor, tokenize


class RidgeModel(NamedTuple):
    basis: Basis
    fit: Ridge
    held_out: np.ndarray  # [training + dev essays, traits]: each predicted without its own score.
    fitted: int  # It learnt from this many of them, the first.


def train(
    config: Config, dataset: Dataset, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
) -> Trained[GraphEngine]:
    network = None
    if config.variant.neural:
        from skipflow_tf.models.network import fold as neural  # `ridge` does without Keras.

        as_read = dataset.with_essays(mended(targets_of(dataset, fold).overall))
        network = neural.train(config, as_read, fold, hardware, on_epoch)
    else:
        place(Hardware("single", threads=hardware.threads))  # So that workers do not share cores.
    with tf.device("CPU"):
        return extend(network, config, dataset, fold)


def extend(
    network: Trained[GraphEngine] | None, config: Config, dataset: Dataset, fold: Fold
) -> Trained[GraphEngine]:
    """All that follows the network's training."""
    ridge = fit_ridge_model(config, dataset, fold)
    guards = fit_guards(config, targets_of(dataset, fold).overall, fold)
    return combine(network, ridge, guards, config, dataset, fold)


def fit_ridge_model(
    config: Config, dataset: Dataset, fold: Fold, left_out: Collection[str] = ()
) -> RidgeModel:
    """`left_out` names blocks of `Basis`."""
    essays, rows = mended(dataset.essays), np.concatenate([fold.train, fold.dev])
    table, human = read_table(essays.texts)[rows], targets_of(dataset, fold).completed[rows]
    if config.encoder != NO_ENCODER:
        reading = config.encoder_layer, config.encoder_context
        encoded = encode_all(config.encoder, essays.texts, *reading, essays.is_public)
        table = table.with_encoded(encoded)

    fitted = len(rows) if config.ridge_essays == "train_and_dev" else len(fold.train)
    basis = Basis.fit(table[:fitted])
    blocks = {name: block for name, block in basis.views(table).items() if name not in left_out}
    fit = fit_ridge({name: block[:fitted] for name, block in blocks.items()}, human[:fitted])
    unseen = fit.predict({name: block[fitted:] for name, block in blocks.items()})
    return RidgeModel(basis, fit, np.concatenate([fit.held_out, unseen]), fitted)


def combine(
    network: Trained[GraphEngine] | None,
    ridge: RidgeModel,
    guards: FittedGuards,
    config: Config,
    dataset: Dataset,
    fold: Fold,
) -> Trained[GraphEngine]:
    targets, rows = targets_of(dataset, fold), np.concatenate([fold.train, fold.dev])
    penalty = guards.dev_penalty[:, None] * targets.severity  # [dev essays, traits]
    on_dev = targets.overall.scale.to_unit(network.dev_scores[:, 0]) if network else None
    stack = fit_stack(on_dev, penalty, ridge.held_out, targets.human[rows], ridge.fitted)

    # The stack is linear, so it goes into the ridge model's weights.
    weights = {name: values @ stack.ridge for name, values in ridge.fit.weights.items()}
    others = {
        "intercept": stack.intercept + ridge.fit.intercept @ stack.ridge,
        "network": stack.network,
        "severity": targets.severity,
    }
    blend = Blend(
        network.engine.networks[0] if network else None,
        ridge.basis,
        Arrays(weights | others),
        guards.guards,
        targets.turned,
        encoder=UsedEncoder.of(config),
    )
    engine = PlusEngine([blend], dataset.scales)
    fractions = stack.scores(on_dev, ridge.held_out[-len(fold.dev) :], penalty)
    lowest, width = blend.lines(dataset.scales)
    dev_scores = lowest + width * fractions
    parameters = int(sum(map(np.count_nonzero, weights.values())))
    if network is None:
        words = _token_counts(dataset.essays.texts)[fold.train]
        return Trained(engine, dev_scores, words, parameters, save=blend.save)
    parameters += network.parameters
    return dataclasses.replace(
        network, engine=engine, dev_scores=dev_scores, parameters=parameters, save=blend.save
    )


@functools.lru_cache(maxsize=1)  # A worker's folds have the same essays.
def _token_counts(texts: tuple[str, ...]) -> np.ndarray:
    return np.concatenate([tokenize(as_tensor(some)).row_lengths() for some in in_batches(texts)])
