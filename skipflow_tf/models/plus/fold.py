"""One fold of `skipflow_plus`: SkipFlow first, and then all that is added to it."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from skipflow_tf import files
from skipflow_tf.backend import tf
from skipflow_tf.config import NO_ENCODER, Config, Hardware
from skipflow_tf.data.essays import Dataset, Essays, Fold
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.history import Epoch
from skipflow_tf.models.kind import Trained
from skipflow_tf.models.neural.engine import GraphEngine
from skipflow_tf.models.plus.arrays import Arrays
from skipflow_tf.models.plus.blending import Mix, fit_mix
from skipflow_tf.models.plus.checkpoint import LAYERS
from skipflow_tf.models.plus.encoder import Encoder
from skipflow_tf.models.plus.encodings import load_encoder
from skipflow_tf.models.plus.engine import Blend, PlusEngine
from skipflow_tf.models.plus.features import shared_reader
from skipflow_tf.models.plus.guard_fitting import FittedGuards, fit_guards
from skipflow_tf.models.plus.joint_engine import JointEngine
from skipflow_tf.models.plus.mended import mended
from skipflow_tf.models.plus.ridge_fitting import RidgeModel, fit_ridge_model
from skipflow_tf.variants import Variant

if TYPE_CHECKING:
    from skipflow_tf.models.neural.network import Network

ENCODER_FILE = "encoder.json"


def train(
    config: Config,
    dataset: Dataset,
    fold: Fold,
    hardware: Hardware,
    on_epoch: Callable[[Epoch], None],
) -> Trained[GraphEngine]:
    skipflow = train_network(config, dataset, fold, hardware, on_epoch)
    with tf.device("CPU"):
        return extend(skipflow, config, dataset.essays, fold)


def train_network(
    config: Config,
    dataset: Dataset,
    fold: Fold,
    hardware: Hardware,
    on_epoch: Callable[[Epoch], None],
) -> Trained[GraphEngine]:
    from skipflow_tf.models.neural import fold as neural  # `ridge` does without Keras.

    as_read = dataclasses.replace(dataset, essays=mended(dataset.essays))
    return neural.train(config, as_read, fold, hardware, on_epoch)


def extend(
    skipflow: Trained[GraphEngine], config: Config, essays: Essays, fold: Fold
) -> Trained[GraphEngine]:
    """Adds the ridge model, the guards and the calibration to a trained SkipFlow."""
    ridge, guards = fit_ridge_model(config, essays, fold), fit_guards(config, essays, fold)
    return combine(skipflow, ridge, guards, config, essays.scale)


def combine(
    skipflow: Trained[GraphEngine],
    ridge: RidgeModel,
    guards: FittedGuards,
    config: Config,
    scale: ScoreScale,
) -> Trained[GraphEngine]:
    network = scale.to_unit(skipflow.dev_scores)
    mix = fit_mix(network, guards.dev_penalty, ridge.held_out, ridge.human)
    dev_scores = mix.scores(network, ridge.held_out[-len(network) :], guards.dev_penalty)

    engine, weights, save = assemble(skipflow.engine.members[0], ridge, guards, mix, config, scale)
    return dataclasses.replace(
        skipflow,
        engine=engine,
        dev_scores=scale.from_unit(dev_scores),
        parameters=skipflow.parameters + weights,
        save=save,
    )


def assemble(
    network: "Network | None",
    ridge: RidgeModel,
    guards: FittedGuards,
    mix: Mix,
    config: Config,
    scale: ScoreScale,
) -> tuple[PlusEngine, int, Callable[[Path], None]]:
    """The engine, the number of the ridge model's weights, and what writes the fold's files."""
    weights = {name: mix.ridge * values for name, values in ridge.fit.weights.items()}
    intercept = mix.intercept + mix.ridge * ridge.fit.intercept
    arrays = Arrays({**weights, "network": mix.network, "intercept": intercept, "mends": 1})
    engine, save = package(Blend(network, ridge.basis, arrays, guards.guards), config, scale)
    return engine, int(sum(map(np.count_nonzero, weights.values()))), save


def package(
    blend: Blend, config: Config, scale: ScoreScale
) -> tuple[PlusEngine, Callable[[Path], None]]:
    used = {
        "name": config.encoder,
        "layer": config.encoder_layer,
        "context": config.encoder_context,
    }
    encoder, checksum = (None, "") if config.encoder == NO_ENCODER else load_encoder(*used.values())

    def save(folder: Path) -> None:
        blend.save(folder)
        if encoder is not None:
            files.write_json(folder / ENCODER_FILE, used | {"checksum": checksum})

    return engine_of([blend], scale, encoder), save


def engine_of(blends: Sequence[Blend], scale: ScoreScale, encoder: Encoder | None) -> PlusEngine:
    kind = JointEngine if blends[0].has_traits else PlusEngine
    return kind(blends, scale, shared_reader().lexicon, encoder)


class StoredFold(NamedTuple):
    blend: Blend
    encoder: Encoder | None


def load(folder: Path, variant: Variant) -> StoredFold:
    encoder = None
    if (path := folder / ENCODER_FILE).exists():
        used = {"layer": LAYERS, "context": "sentence"} | files.read_json(path)
        encoder, checksum = load_encoder(used["name"], used["layer"], used["context"])
        if checksum != used["checksum"]:
            raise SkipFlowError(
                f"{path}: {used['name']} has changed since this fold was trained. "
                "Restore it, or train again with --overwrite."
            )
    return StoredFold(Blend.load(folder, variant), encoder)
