"""Trains a neural model on one fold."""

import dataclasses
import logging
from collections.abc import Callable

import numpy as np

from skipflow_tf.backend import keras
from skipflow_tf.config import Config, Hardware
from skipflow_tf.data.essays import Dataset, Fold
from skipflow_tf.models.history import Epoch
from skipflow_tf.models.kind import Trained
from skipflow_tf.models.neural.builder import mean_of, weights_of
from skipflow_tf.models.neural.engine import GraphEngine
from skipflow_tf.models.neural.fit import fit
from skipflow_tf.models.neural.network import Network
from skipflow_tf.models.neural.strategies import place
from skipflow_tf.models.neural.task import prepare

logger = logging.getLogger(__name__)

LEAST_USEFUL_QWK = 0.1


def train(
    config: Config,
    dataset: Dataset,
    fold: Fold,
    hardware: Hardware,
    on_epoch: Callable[[Epoch], None],
) -> Trained[GraphEngine]:
    placement, scale = place(hardware), dataset.essays.scale
    keras.backend.clear_session()  # A worker trains many folds.
    fits = []
    for seed in range(config.seed, config.seed + config.ensemble):
        member = dataclasses.replace(config, seed=seed % 2**31)
        task, vocabulary, coverage = prepare(member, dataset.essays, fold)
        fits.append(fit(member, task, placement, on_epoch))

    if not all(each.best.dev_qwk >= LEAST_USEFUL_QWK for each in fits):
        logger.warning(
            f"warning: {dataset.name}: a fold's network learnt next to nothing: its dev QWK never "
            f"reached {LEAST_USEFUL_QWK}. Check the scores, or try more --epochs or another "
            "--learning_rate."
        )
    network = Network(mean_of([each.model for each in fits]), vocabulary)
    return Trained(
        engine=GraphEngine([network], scale),
        dev_scores=scale.from_unit(np.mean([each.dev_scores for each in fits], axis=0)),
        train_words=np.array([len(essay) for essay in task.train.tokens]),
        parameters=sum(weight.numpy().size for weight in weights_of(network.model)),
        history=[epoch for each in fits for epoch in each.history],
        best_epochs=[each.best.epoch for each in fits],
        coverage=coverage,
        save=network.save,
        embedding_parameters=len(fits) * task.embeddings.size,
    )
