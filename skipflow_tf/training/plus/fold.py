"""One fold of `skipflow_plus`: SkipFlow first, and then all that is added to it."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from skipflow_tf import files
from skipflow_tf.backend import tf
from skipflow_tf.config import NO_ENCODER, Config, Hardware
from skipflow_tf.data.essays import Dataset, Essays, Fold
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.plus.arrays import Arrays
from skipflow_tf.models.plus.basis import Basis
from skipflow_tf.models.plus.features import ESSAYS_A_CALL, Reader
from skipflow_tf.models.plus.guards import Guards
from skipflow_tf.models.plus.ridge import Matrix, Ridge, fit_ridge
from skipflow_tf.serving.engine import TrainedEngine
from skipflow_tf.serving.graph_engine import GraphEngine
from skipflow_tf.serving.plus_engine import Blend, PlusEngine
from skipflow_tf.training import neural
from skipflow_tf.training.history import Epoch
from skipflow_tf.training.plus.blending import fit_mix
from skipflow_tf.training.plus.encodings import encode_all, load_encoder
from skipflow_tf.training.plus.guard_fitting import fit_guards
from skipflow_tf.training.trained import Trained

ENCODER_FILE = "encoder.json"

reader = functools.cache(Reader)  # Tracing it takes seconds, and a worker trains many folds.


def train(
    config: Config,
    dataset: Dataset,
    fold: Fold,
    hardware: Hardware,
    on_epoch: Callable[[Epoch], None],
) -> Trained:
    skipflow = neural.train(config, dataset, fold, hardware, on_epoch)
    with tf.device("CPU"):
        return extend(skipflow, config, dataset.essays, fold)


def extend(skipflow: Trained, config: Config, essays: Essays, fold: Fold) -> Trained:
    """Adds the ridge model, the guards and the calibration to a trained SkipFlow."""
    scale = essays.scale
    basis, blocks = ridge_inputs(config, essays, fold)
    human = scale.to_unit(essays.scores[np.concatenate([fold.train, fold.dev])])
    ridge, held_out = held_out_ridge(config, blocks, human, len(fold.train))
    guards, penalty = guards_and_penalty(config, essays, fold)
    network = scale.to_unit(skipflow.dev_scores)
    mix = fit_mix(network, penalty, held_out, human)

    weights = {name: mix.ridge * values for name, values in ridge.weights.items()}
    intercept = mix.intercept + mix.ridge * ridge.intercept
    assert isinstance(skipflow.engine, GraphEngine)
    blend = Blend(
        skipflow.engine.members[0],
        basis,
        Arrays({**weights, "network": mix.network, "intercept": intercept}),
        guards,
    )
    encoder, checksum = (None, "") if config.encoder == NO_ENCODER else load_encoder(config.encoder)

    def save(folder: Path) -> None:
        blend.save(folder)
        if encoder is not None:
            files.write_json(folder / ENCODER_FILE, {"name": config.encoder, "checksum": checksum})

    return dataclasses.replace(
        skipflow,
        engine=PlusEngine([blend], scale, reader().lexicon, encoder),
        dev_scores=scale.from_unit(mix.scores(network, held_out[len(fold.train) :], penalty)),
        parameters=skipflow.parameters + int(sum(map(np.count_nonzero, weights.values()))),
        save=save,
    )


def ridge_inputs(config: Config, essays: Essays, fold: Fold) -> tuple[Basis, dict[str, Matrix]]:
    """The blocks have the training essays' rows, and then the dev essays'."""
    encoded = None if config.encoder == NO_ENCODER else encode_all(config.encoder, essays.texts)

    def read(rows: np.ndarray) -> list:
        batches = reader().features(essays.texts_at(rows))
        if encoded is None:
            return batches
        parts = np.split(encoded[rows], range(ESSAYS_A_CALL, len(rows), ESSAYS_A_CALL))
        return [b._replace(encoded=tf.constant(p)) for b, p in zip(batches, parts, strict=True)]

    train, dev = read(fold.train), read(fold.dev)
    basis = Basis.fit(train if config.ridge_essays == "train" else train + dev)
    return basis, basis.matrices(train + dev)


def held_out_ridge(
    config: Config, blocks: dict[str, Matrix], human: np.ndarray, training_essays: int
) -> tuple[Ridge, np.ndarray]:
    """Also returns a prediction for every row, made without that row's score."""
    fitted = training_essays if config.ridge_essays == "train" else len(human)
    ridge = fit_ridge({name: block[:fitted] for name, block in blocks.items()}, human[:fitted])
    return ridge, np.concatenate([ridge.held_out, ridge.predict(blocks)[fitted:]])


def guards_and_penalty(config: Config, essays: Essays, fold: Fold) -> tuple[Guards, np.ndarray]:
    """Also returns what the guards take from each dev essay."""
    train, dev = essays.texts_at(fold.train), essays.texts_at(fold.dev)
    deviation = essays.scale.to_unit(essays.scores[fold.train]).std()
    guards = fit_guards(reader(), train, dev, config.guard_strength * deviation, config.seed)
    batches = (dev[at : at + ESSAYS_A_CALL] for at in range(0, len(dev), ESSAYS_A_CALL))
    return guards, np.concatenate([guards.penalty(reader().structure(some)) for some in batches])


def join(fold_folders: Sequence[Path], scale: ScoreScale) -> TrainedEngine:
    encoder = None
    for path in (folder / ENCODER_FILE for folder in fold_folders):
        if path.exists():
            used = files.read_json(path)
            encoder, checksum = load_encoder(used["name"])
            if checksum != used["checksum"]:
                raise SkipFlowError(
                    f"{path}: {used['name']} has changed since this fold was trained. "
                    "Restore it, or train again with --overwrite."
                )
    members = [Blend.load(folder) for folder in fold_folders]
    return PlusEngine(members, scale, reader().lexicon, encoder)
