"""One fold of `skipflow_plus` or `ridge`."""

import dataclasses
import functools
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.data.dataset import Dataset, Essays, Fold, JointDataset, ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.encoder.cache import encode_all, load_encoder
from skipflow_tf.models.encoder.checkpoint import LAYERS
from skipflow_tf.models.encoder.transformer import Encoder
from skipflow_tf.models.kind import Epoch, OnEpoch, Trained
from skipflow_tf.models.network.devices import place
from skipflow_tf.models.network.engine import GraphEngine
from skipflow_tf.models.plus.basis import Arrays, Basis, read_table
from skipflow_tf.models.plus.engine import Blend, JointEngine, PlusEngine
from skipflow_tf.models.plus.features import shared_reader
from skipflow_tf.models.plus.guard_fitting import (
    FittedGuards,
    falls_with_quality,
    fit_guards,
    mended,
)
from skipflow_tf.models.plus.ridge import Mix, Ridge, completed, fit_mix, fit_ridge, fit_stack
from skipflow_tf.settings.config import NO_ENCODER, Config, Hardware
from skipflow_tf.settings.variants import Variant
from skipflow_tf.storage import files
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.graph_tokens import as_tensor, tokenize

if TYPE_CHECKING:
    from skipflow_tf.models.network.network import Network

# Fits the ridge model to a fold's essays.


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


# One fold of `skipflow_plus`: SkipFlow first, and then all that is added to it.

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
    from skipflow_tf.models.network import fold as neural  # `ridge` does without Keras.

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


# One fold of a prompt's traits: one reading, one kernel, one set of guards and one network.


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


# One fold of `ridge`.


def train_ridge(
    config: Config, dataset: Dataset, fold: Fold, hardware: Hardware
) -> Trained[GraphEngine]:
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
