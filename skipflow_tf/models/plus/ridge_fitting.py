"""Fits the ridge model to a fold's essays."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from skipflow_tf.config import NO_ENCODER, Config
from skipflow_tf.data.essays import Essays, Fold
from skipflow_tf.models.plus.basis import Basis
from skipflow_tf.models.plus.encodings import encode_all
from skipflow_tf.models.plus.mended import mended
from skipflow_tf.models.plus.ridge import Ridge, fit_ridge
from skipflow_tf.models.plus.table import read_table


class RidgeModel(NamedTuple):
    basis: Basis
    fit: Ridge
    # In [0, 1], for the training essays and then the dev essays:
    human: np.ndarray
    held_out: np.ndarray  # Each predicted without its own score.
    fitted: int | None = None  # It learnt from this many of them, the first.


def fit_ridge_model(
    config: Config, essays: Essays, fold: Fold, left_out: Collection[str] = ()
) -> RidgeModel:
    return fit_scores(config, essays, fold, essays.scale.to_unit(essays.scores), left_out)


def fit_scores(
    config: Config, essays: Essays, fold: Fold, scores: np.ndarray, left_out: Collection[str] = ()
) -> RidgeModel:
    """`scores` are in [0, 1], [essays] or [essays, traits]. `left_out` names blocks of `Basis`."""
    texts, rows = mended(essays).texts, np.concatenate([fold.train, fold.dev])
    table, human = read_table(texts)[rows], scores[rows]
    if config.encoder != NO_ENCODER:
        reading = config.encoder_layer, config.encoder_context
        encoded = encode_all(config.encoder, texts, *reading, essays.is_public)
        table = table.with_encoded(encoded)

    fitted = len(rows) if config.ridge_essays == "train_and_dev" else len(fold.train)
    basis = Basis.fit(table[:fitted])
    blocks = {name: block for name, block in basis.views(table).items() if name not in left_out}
    fit = fit_ridge({name: block[:fitted] for name, block in blocks.items()}, human[:fitted])
    unseen = fit.predict({name: block[fitted:] for name, block in blocks.items()})
    return RidgeModel(basis, fit, human, np.concatenate([fit.held_out, unseen]), fitted)
