"""SkipFlow (Tay et al., AAAI 2018): an LSTM essay scorer with neural coherence features."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from skipflow_tf.compat import Finder
from skipflow_tf.errors import SkipFlowError

if TYPE_CHECKING:
    from skipflow_tf.serving.router import Router
    from skipflow_tf.serving.scorer import Scorer

__version__ = "0.1.0"
__all__ = ["SkipFlowError", "load"]

sys.meta_path.insert(0, Finder())


def load(folder: str | os.PathLike) -> "Scorer | Router":
    """The scorer in a run's folder (the mean of its folds), a fold's, or a SavedModel's.

    A folder of runs for several prompts or traits gives a `Router`. Either has `score(texts)`,
    which returns a pandas DataFrame.
    """
    from skipflow_tf.serving import loading  # Late, so that importing the package stays instant.

    return loading.load(Path(folder).expanduser())
