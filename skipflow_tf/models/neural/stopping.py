"""When a network has stopped learning."""

import statistics
from collections.abc import Sequence

from skipflow_tf.config import Config
from skipflow_tf.models.history import Epoch


def best_of(history: Sequence[Epoch]) -> Epoch:
    return max(history, key=lambda epoch: epoch.merit)


def should_stop(history: Sequence[Epoch], config: Config) -> bool:
    if not config.patience or history[-1].epoch - best_of(history).epoch < config.patience:
        return False
    if config.stopping == "best":
        return True
    # The long span sees a slow climb through the noise; the short one sees a climb just begun.
    return not any(_is_improving(history, span) for span in (max(config.patience // 2, 1), 1))


def _is_improving(history: Sequence[Epoch], span: int) -> bool:
    """Whether the last `span` epochs beat the `span` before them, in dev QWK or in dev loss.

    A network may dip after an early peak and then climb past it, far later than `patience` waits.
    """
    earlier, later = (
        [statistics.fmean(figures) for figures in zip(*(e.merit for e in part), strict=True)]
        for part in (history[-2 * span : -span], history[-span:])
    )
    return any(after > before for before, after in zip(earlier, later, strict=True))
