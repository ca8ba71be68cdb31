"""Tries a user's layers on a tiny batch, so that a fault shows before any training."""

import re
import tempfile
from pathlib import Path

import numpy as np

from skipflow_tf.backend import keras, tf
from skipflow_tf.config import Config
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.neural.builder import build_model
from skipflow_tf.models.neural.network import classes_of


def try_out(config: Config) -> None:
    tokens, doing = np.array([[2, 3, 4, 5, 6], [2, 3, 0, 0, 0]], np.int32), "be built and called"
    try:
        with tf.device("CPU"), tempfile.TemporaryDirectory() as scratch:
            model = build_model(config, 8, 5)
            scores = model(tokens)
            doing = "be saved and loaded again (give each layer a get_config)"
            model.save(path := Path(scratch, "model.keras"))
            restored = keras.saving.load_model(path, classes_of(config.variant))(tokens)
            np.testing.assert_allclose(restored, scores, atol=1e-5)
    except Exception as error:  # The user's code can raise anything.
        cause = " ".join(re.sub(r"\x1b\[\d+m", "", str(error)).split())[:400]
        raise SkipFlowError(
            f"{config.model}: its layers cannot {doing}. {type(error).__name__}: {cause}"
        ) from error
