"""SkipFlow (Tay et al., AAAI 2018): an LSTM essay scorer with neural coherence features.

Each name is imported when it is first used, so importing the package is instant.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from skipflow_tf.compat import Finder
from skipflow_tf.errors import SkipFlowError

if TYPE_CHECKING:
    from skipflow_tf.api.estimator import EssayScorer
    from skipflow_tf.api.functions import build_model, evaluate, load_asap, quadratic_weighted_kappa
    from skipflow_tf.api.scoring import score_file
    from skipflow_tf.api.training import train
    from skipflow_tf.serving.scorer import Scorer
    from skipflow_tf.variants import Variant

__version__ = "0.2.0"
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
    "EssayScorer": "api.estimator",
    "Scorer": "serving.scorer",
    "Variant": "variants",
    "score_file": "api.scoring",
    "train": "api.training",
}

sys.meta_path.insert(0, Finder())


def load(folder: str | os.PathLike) -> "Scorer":
    """The scorer in a run's folder (the mean of its folds), a fold's, or a SavedModel's.

    A folder of runs for several prompts or traits gives one scorer for them all.
    """
    from skipflow_tf.data.tables.paths import user_path
    from skipflow_tf.serving import loading

    return loading.load(user_path(folder))


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'api.functions')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
