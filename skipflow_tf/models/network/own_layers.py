"""Tries a user's layers on a tiny batch, so that a fault shows before any training."""

import re
from collections.abc import Callable

import numpy as np

from skipflow_tf.backend import keras, tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.network.network import classes_of
from skipflow_tf.models.skipflow import build_model
from skipflow_tf.settings.config import Config
from skipflow_tf.storage import scratch

_LENGTHS = np.array([8, 5, 3], np.int32)  # Of the essays that an encoder is tried on.
_UNSTEADY = "gives other results each time. Let it draw random numbers only if `training`."
_MIXES_ROWS = "mixes the rows of a batch. Let it treat each essay by itself."
_READS_PADDING = (
    "reads the padding past an essay's end. Leave those positions out, with "
    "tf.sequence_mask(lengths, tf.shape(embedded)[1])."
)


def try_out(config: Config) -> None:
    tokens, doing = np.array([[2, 3, 4, 5, 6], [2, 3, 0, 0, 0]], np.int32), "be built and called"
    try:
        with tf.device("CPU"), scratch.folder() as folder:
            model = build_model(config, 8, 5)
            scores = model(tokens)
            _refuse_dependence_on_the_batch(config)
            doing = "be saved and loaded again (give each layer a get_config)"
            model.save(path := folder / "model.keras")
            restored = keras.saving.load_model(path, classes_of(config.variant))(tokens)
            np.testing.assert_allclose(restored, scores, atol=1e-5)
    except SkipFlowError:
        raise
    except Exception as error:  # The user's code can raise anything.
        cause = " ".join(re.sub(r"\x1b\[\d+m", "", str(error)).split())[:400]
        raise SkipFlowError(
            f"{config.model}: its layers cannot {doing}. {type(error).__name__}: {cause}"
        ) from error


def _refuse_dependence_on_the_batch(config: Config) -> None:
    model = build_model(config, 8, config.start + 3 * config.delta)  # With three pairs.
    layers, rng = {layer.name: layer for layer in model.layers}, np.random.default_rng(0)
    # A gate that starts shut would hide what training lets through.
    zeros = [weight for weight in model.trainable_weights if not weight.numpy().any()]
    for weight in zeros:
        weight.assign(rng.uniform(0.1, 0.5, weight.shape))

    faults = {}
    if config.variant.encoder:
        embedded = rng.standard_normal((3, _LENGTHS.max(), config.embedding_dim), np.float32)
        faults["encoder"] = _fault_of_encoder(layers["encoder"], embedded)
    if callable(config.variant.similarity) and config.pairs != "none":
        layer = layers["coherence"]
        a, b = rng.standard_normal((2, 3, *layer.input[0].shape[1:]), np.float32)
        faults["similarity"] = _fault_of_rows(layer, a, b)
    for weight in zeros:  # The user's code may share it with the model that is trained.
        weight.assign(np.zeros(weight.shape))

    for part, fault in faults.items():
        if fault:
            raise SkipFlowError(
                f"{config.model}: an essay's score would depend on more than the essay, since "
                f"its {part} {fault}"
            )


def _fault_of_encoder(layer: keras.layers.Layer, embedded: np.ndarray) -> str | None:
    def states(x: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Those past an essay's end are never read, so they may hold anything."""
        found = np.array(layer(tf.constant(x), tf.constant(lengths)))
        found[np.arange(found.shape[1]) >= lengths[:, None]] = 0
        return found

    if fault := _fault_of_rows(states, embedded, _LENGTHS):
        return fault
    for row, padded in enumerate(states(embedded, _LENGTHS)):
        (alone,) = states(embedded[[row], : _LENGTHS[row]], _LENGTHS[[row]])
        if _differ(alone, padded[: len(alone)]):
            return _READS_PADDING
    return None


def _fault_of_rows(call: Callable, *batch: np.ndarray) -> str | None:
    together = np.array(call(*batch))
    if _differ(call(*batch), together):
        return _UNSTEADY
    for row, expected in enumerate(together):
        if _differ(call(*(part[[row]] for part in batch))[0], expected):
            return _MIXES_ROWS
    return None


def _differ(found: np.ndarray, expected: np.ndarray) -> bool:
    """By more than a sum's order explains."""
    return not np.allclose(found, expected, rtol=1e-3, atol=1e-4, equal_nan=True)
