"""The parts that a researcher takes alone: the data, the measure, and an untrained model."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from skipflow_tf import custom, reporting
from skipflow_tf.api.keywords import from_python
from skipflow_tf.config import Config, whole_numbers
from skipflow_tf.data.essays import Dataset
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.data.scores import ScaleLike, as_scale, read_scores
from skipflow_tf.data.sources import load_asap_or_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation import kappa
from skipflow_tf.variants import Variant

if TYPE_CHECKING:
    from skipflow_tf.backend import keras

evaluate = from_python(reporting.evaluate)


@from_python
def load_asap(path: str | os.PathLike | None = None, prompt: int = 8) -> Dataset:
    """One prompt's essays, scores and standard folds, as `.essays` and `.folds`.

    `path` is ASAP's folder, table or zip; by default $ASAP_DIR, else data/asap. "sample" gives
    synthetic essays in the same form.
    """
    prompts = whole_numbers("prompt", prompt)
    if len(prompts) > 1:
        raise SkipFlowError("load_asap gives one prompt: call it once for each.")
    return load_asap_or_sample(path, prompts)[0]


@from_python
def quadratic_weighted_kappa(human: Any, system: Any, scale: ScaleLike | None = None) -> float:
    """The paper's measure of agreement, after rounding both to the nearest points of `scale`.

    Without a scale, the points are the whole numbers, or the finer steps that the human scores
    show. It is NaN if a score is missing, or if every score is the same.
    """
    cells = [np.ravel(np.asarray(scores, object)).tolist() for scores in (human, system)]
    if len(cells[0]) != len(cells[1]):
        raise SkipFlowError(
            f"There are {len(cells[0])} human scores, but {len(cells[1])} system scores."
        )
    both, points = cells[0] + cells[1], None if scale is None else as_scale(scale)
    if any(isinstance(cell, str) for cell in both):
        rows = [*range(len(cells[0]))] * 2
        numbers, points = read_scores(both, rows, "human and system", points)
    else:
        numbers = np.array(both, float)
    first, second = np.split(numbers, 2)
    if not (len(first) and np.isfinite(numbers).all()):
        return np.nan
    return kappa.quadratic_weighted_kappa(first, second, points or _covering(first, numbers))


def _covering(human: np.ndarray, scores: np.ndarray) -> ScoreScale:
    for parts in (1, 2, 3, 4, 5, 10, 20, 100):
        if np.allclose(human * parts, np.rint(human * parts), rtol=0, atol=0.02):
            low, high = np.floor(scores.min() / 2) * 2, np.ceil(scores.max()) + 1
            return ScoreScale(low, high, 1 / parts)  # From an even number, so halves go to even.
    raise SkipFlowError(
        "The human scores lie on no evenly spaced scale. Give one with --scale=1:6."
    )


@from_python
def build_model(
    model: str | Variant = Config.model,
    vocabulary_size: int = Config.vocabulary_size,
    max_length: int = 600,
    *,
    mean_score: float = 0.5,
    **settings: Any,
) -> "keras.Model":
    """An untrained Keras model, ready for `compile` and `fit`.

    It maps token ids [batch, time], padded on the right with 0, to scores in [0, 1]. `max_length`
    is the paper's L, and `settings` are those of `train` that shape the network, such as `delta`.
    """
    from skipflow_tf.backend import tf
    from skipflow_tf.models.neural import builder

    config = Config.create(custom.name_of(model), **settings)
    if config.variant.kind != "neural":
        raise SkipFlowError(
            f"build_model makes only networks, and {config.model} is not a Keras model. "
            "Use train or EssayScorer."
        )
    if idle := [name for name in settings if name not in builder.NETWORK_SETTINGS]:
        raise SkipFlowError(
            f"{idle[0]} is a setting of training, not of the network; leave it out."
        )
    on_gpu = tf.config.list_physical_devices("GPU")
    path: builder.RecurrentPath = "keras" if on_gpu else "packed"
    return builder.build_model(config, vocabulary_size, max_length, mean_score, path)
