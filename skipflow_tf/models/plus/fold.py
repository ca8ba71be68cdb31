"""Fits one fold of `plus`: for one trait or many, with or without a network.

1. The network, if there is one, learns the score, or the mean of the traits.
2. One ridge model learns every trait from the text's features.
3. The held-out predictions are blended, and given the raters' mean and spread.
4. Errors of spelling and grammar are given a cost, as far as the blend would not charge for them.
5. The guards learn what real essays look like.
"""

import dataclasses
import random
from typing import NamedTuple

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.data.dataset import Essays, Fold
from skipflow_tf.models.devices import place
from skipflow_tf.models.encoder.cache import encode_all
from skipflow_tf.models.graph.engine import GraphEngine
from skipflow_tf.models.kind import OnEpoch, Trained
from skipflow_tf.models.plus.basis import Arrays, Basis, FeatureTable
from skipflow_tf.models.plus.engine import Blend, PlusEngine, UsedEncoder
from skipflow_tf.models.plus.guards import fit_guards
from skipflow_tf.models.plus.reading import read_texts
from skipflow_tf.models.plus.ridge import Ridge, Stack, fit_ridge, fit_stack
from skipflow_tf.models.plus.targets import Targets, targets_of
from skipflow_tf.models.plus.usage import error_rate
from skipflow_tf.settings.config import NO_ENCODER, Config, Hardware
from skipflow_tf.text.english import are_english
from skipflow_tf.text.errors import add_errors
from skipflow_tf.text.reading import Reading
from skipflow_tf.text.task import Task

# Chosen on the dev essays of ASAP's fold 0.
EDITED_ESSAYS = 100
LOWERED = 0.97  # The share of essays whose score must fall when errors are added.
ERROR_COSTS = (1.0, 8.0)  # The least and the most added for an error in 100 tokens, in % of an SD.


class RidgeModel(NamedTuple):
    table: FeatureTable  # Of the training and then the dev essays.
    basis: Basis
    fit: Ridge
    held_out: np.ndarray  # [those essays, traits]: each predicted without its own score.
    fitted: int  # It learnt from this many of them, the first.


def train(
    config: Config, reading: Reading, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
) -> Trained[GraphEngine]:
    network = None
    if config.variant.neural:
        from skipflow_tf.models.network import fold as neural  # `ridge` does without Keras.

        place(hardware)  # Before the graph mends the essays.
        overall = targets_of(reading, fold).overall
        network = neural.train(config, reading, fold, hardware, on_epoch, overall)
    else:
        place(Hardware("single", threads=hardware.threads))  # So that workers do not share cores.
    with tf.device("CPU"):
        return extend(network, config, reading, fold)


def extend(
    network: Trained[GraphEngine] | None, config: Config, reading: Reading, fold: Fold
) -> Trained[GraphEngine]:
    """All that follows the network's training."""
    dataset = reading.dataset
    targets, rows = targets_of(reading, fold), np.concatenate([fold.train, fold.dev])
    essays, task, dev = targets.overall, reading.task, slice(len(fold.train), None)
    table, structure = reading.once(read_texts, essays.texts, task)
    is_english = are_english(essays.texts_at(fold.train))

    ridge = _fit_ridge_model(config, targets, fold, table, is_english)
    on_dev = essays.scale.to_unit(network.dev_scores[:, 0]) if network else None
    stack = fit_stack(on_dev, ridge.held_out, targets.human[rows], ridge.fitted, len(fold.dev))
    deviation = essays.scale.to_unit(essays.scores[fold.train]).std()
    errors = error_rate(ridge.table.dense().usage)
    if is_english:
        limits = np.outer(ERROR_COSTS, deviation * targets.severity)
        costs = _error_costs(network, ridge, stack, essays, task, config.seed).clip(*limits)
        stack = stack.charging(costs, ridge.held_out, errors)
    guards = fit_guards(
        structure, fold.train, fold.dev, config.guard_strength * deviation, is_english
    )

    # The stack is linear, so it goes into the ridge model's weights.
    weights = {name: values @ stack.ridge for name, values in ridge.fit.weights.items()}
    others = {
        "intercept": stack.intercept + ridge.fit.intercept @ stack.ridge,
        "network": stack.network,
        "errors": stack.errors,
        "severity": targets.severity,
    }
    blend = Blend(
        network.engine.networks[0] if network else None,
        ridge.basis,
        Arrays(weights | others),
        guards,
        targets.turned,
        task,
        UsedEncoder.of(config),
    )
    engine = PlusEngine([blend], dataset.scales)
    penalty = guards.inspect(structure.at(fold.dev))["penalty"].numpy()[:, None] * targets.severity
    fractions = np.minimum(stack.scores(on_dev, ridge.held_out[dev]), 1) - penalty
    fractions += errors[dev, None] * stack.errors
    lowest, width = blend.lines(dataset.scales).values()
    dev_scores = lowest + width * np.maximum(fractions, 0)
    parameters = int(sum(map(np.count_nonzero, weights.values())))
    if network is None:
        words = structure.hashes.row_lengths().numpy()[fold.train]
        return Trained(engine, dev_scores, words, parameters, save=blend.save)
    parameters += network.parameters
    return dataclasses.replace(
        network, engine=engine, dev_scores=dev_scores, parameters=parameters, save=blend.save
    )


def _fit_ridge_model(
    config: Config, targets: Targets, fold: Fold, table: FeatureTable, is_english: bool
) -> RidgeModel:
    essays, rows = targets.overall, np.concatenate([fold.train, fold.dev])
    table, human = table[rows], targets.completed[rows]
    if config.encoder != NO_ENCODER:
        reading = config.encoder_layer, config.encoder_context
        encoded = encode_all(config.encoder, essays.texts, *reading, essays.is_public)
        table = table.with_encoded(encoded)

    fitted = len(rows) if config.ridge_essays == "train_and_dev" else len(fold.train)
    basis = Basis.fit(table[:fitted], is_english)
    blocks = basis.views(table)
    fit = fit_ridge({name: block[:fitted] for name, block in blocks.items()}, human[:fitted])
    unseen = fit.predict({name: block[fitted:] for name, block in blocks.items()})
    return RidgeModel(table, basis, fit, np.concatenate([fit.held_out, unseen]), fitted)


def _error_costs(
    network: Trained[GraphEngine] | None,
    ridge: RidgeModel,
    stack: Stack,
    essays: Essays,
    task: Task,
    seed: int,
) -> np.ndarray:
    """[traits]: what the rate of errors must cost besides, for added errors to lower the score.

    Among real essays, errors come with bolder words, and a misspelling is one more distinct word.
    So a regression charges little for them, or rewards them. Edited copies show how much.
    """
    clean, dice = ridge.table[-EDITED_ESSAYS:], random.Random(seed)
    texts = essays.texts_at(clean.rows)
    spoilt = [add_errors(text, dice) for text in texts]
    edited = read_texts(spoilt, task)[0]
    if "encoded" in clean.values:  # Encoding the copies too would take minutes.
        edited = edited.with_encoded(clean.values["encoded"][clean.rows])

    def scored(texts: list[str], table: FeatureTable) -> np.ndarray:
        """The rate of errors, and then each trait's score."""
        own = essays.scale.to_unit(network.engine.read(texts).raw_score[:, 0]) if network else None
        errors, predicted = (
            error_rate(table.dense().usage),
            ridge.fit.predict(ridge.basis.views(table)),
        )
        return np.column_stack([errors, stack.scores(own, predicted)])

    changes = scored(spoilt, edited) - scored(texts, clean)
    changes = changes[changes[:, 0] > 1e-6]
    if not len(changes):
        return np.zeros(changes.shape[1] - 1)
    return np.quantile(changes[:, 1:] / changes[:, :1], LOWERED, axis=0)
