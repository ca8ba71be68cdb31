"""Fits the ridge model to a fold's essays."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.config import NO_ENCODER, Config
from skipflow_tf.data.essays import Essays, Fold
from skipflow_tf.models.plus.basis import Basis
from skipflow_tf.models.plus.encodings import encode_all
from skipflow_tf.models.plus.features import Features, shared_reader
from skipflow_tf.models.plus.mended import mended
from skipflow_tf.models.plus.ridge import Ridge, fit_ridge
from skipflow_tf.text.batches import batch_slices


class RidgeModel(NamedTuple):
    basis: Basis
    fit: Ridge
    # In [0, 1], for the training essays and then the dev essays:
    human: np.ndarray
    held_out: np.ndarray  # Each predicted without its own score.
    fitted: int | None = None  # It learnt from this many of them, the first.


class FoldFeatures(NamedTuple):
    """In batches."""

    train: list[Features]
    dev: list[Features]


def fit_ridge_model(
    config: Config, essays: Essays, fold: Fold, left_out: Collection[str] = ()
) -> RidgeModel:
    human = essays.scale.to_unit(essays.scores[np.concatenate([fold.train, fold.dev])])
    return fit_features(config, read_features(config, essays, fold), human, left_out)


def read_features(config: Config, essays: Essays, fold: Fold) -> FoldFeatures:
    essays = mended(essays)
    encoded = None
    if config.encoder != NO_ENCODER:
        encoded = encode_all(
            config.encoder, essays.texts, config.encoder_layer, config.encoder_context
        )

    def read(rows: np.ndarray) -> Features:
        features = shared_reader().features(essays.texts_at(rows))
        if encoded is None:
            return features
        return features._replace(encoded=tf.constant(encoded[rows]))

    train, dev = (
        [read(rows[some]) for some in batch_slices(essays.texts_at(rows))]
        for rows in (fold.train, fold.dev)
    )
    return FoldFeatures(train, dev)


def fit_features(
    config: Config, features: FoldFeatures, human: np.ndarray, left_out: Collection[str] = ()
) -> RidgeModel:
    """`human` may have a column for each trait. `left_out` names blocks of `Basis`."""
    train, dev = features
    learnt_from = train + dev * (config.ridge_essays == "train_and_dev")
    basis, fitted = Basis.fit(learnt_from), sum(len(batch.size) for batch in learnt_from)
    blocks = {
        name: rows for name, rows in basis.matrices(train + dev).items() if name not in left_out
    }
    fit = fit_ridge({name: rows[:fitted] for name, rows in blocks.items()}, human[:fitted])
    held_out = np.concatenate([fit.held_out, fit.predict(blocks)[fitted:]])
    return RidgeModel(basis, fit, human, held_out, fitted)
