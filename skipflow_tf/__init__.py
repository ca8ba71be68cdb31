"""SkipFlow (Tay et al., AAAI 2018): an LSTM essay scorer with neural coherence features.

Each name is imported when it is first used, so importing the package is instant.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from skipflow_tf.errors import SkipFlowError

if TYPE_CHECKING:
    from skipflow_tf.api import build_model, evaluate, load_asap, quadratic_weighted_kappa, train
    from skipflow_tf.estimator import EssayScorer
    from skipflow_tf.serving.across import AcrossScorer
    from skipflow_tf.serving.score_file import score_file
    from skipflow_tf.serving.scorer import Scorer
    from skipflow_tf.settings.variants import Variant

__version__ = "0.4.0"
__all__ = [
    "EssayScorer",
    "Scorer",
    "SkipFlowError",
    "Variant",
    "build_model",
    "evaluate",
    "load",
    "load_asap",
    "quadratic_weighted_kappa",
    "score_file",
    "train",
]
_HOMES = {
    "EssayScorer": "estimator",
    "Scorer": "serving.scorer",
    "Variant": "settings.variants",
    "score_file": "serving.score_file",
}


def load(folder: str | os.PathLike | None = None) -> "Scorer | AcrossScorer":
    """The scorer in a run's folder (the mean of its folds), a fold's, or a SavedModel's.

    A folder of runs for several prompts or traits gives one scorer for them all. A run across
    prompts gives something else, whose `needs_batch` is true, and whose `for_batch` makes a scorer.
    So does no folder at all: that is the built-in scorer, for a class's English essays.
    """
    from skipflow_tf.serving import loading
    from skipflow_tf.storage.files import user_path

    return loading.load(None if folder is None else user_path(folder))


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
