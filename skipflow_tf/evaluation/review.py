"""Which scores a person should read first, and what their reading buys."""

import math

import numpy as np

from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.evaluation.bootstrap import Resamples, ratio

_DEVIATIONS = 1.645  # In the margin of a 90% interval.


def doubt(raw: np.ndarray, expected: np.ndarray, margin: float, scale: ScoreScale) -> np.ndarray:
    """From 0 up to 1: the share of a score's expected squared error that can be foreseen.

    A rater's score is `expected` plus noise, so E (rater - score)² = (expected - score)² + σ².
    As a share it can be compared between scales. An essay with no score has 1.
    """
    foreseen = (np.clip(expected, scale.minimum, scale.maximum) - scale.nearest(raw)) ** 2
    noise = max(margin / _DEVIATIONS, scale.step / 10) ** 2
    return np.nan_to_num(foreseen / (foreseen + noise), nan=1)


def first(priority: np.ndarray, share: float) -> np.ndarray:
    """Which essays make up the `share` with the highest priority. Ties go to the earlier one."""
    chosen = np.zeros(len(priority), bool)
    chosen[np.argsort(-priority, kind="stable")[: math.ceil(share * len(priority) - 1e-9)]] = True
    return chosen


def qwk_after_reading(
    essays: Resamples, human: np.ndarray, system: np.ndarray, read: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """QWK once the essays `read` have the human score; and once as many random ones have.

    QWK = 1 - observed / expected squared difference, and both are linear in a random share.
    """

    def differences(scores: np.ndarray) -> np.ndarray:
        spread = essays.cov(human, human) + essays.cov(scores, scores)
        return np.array(
            [essays.mean((human - scores) ** 2), spread + essays.mean(human - scores) ** 2]
        )

    share = essays.mean(read)
    at_random = (1 - share) * differences(system) + share * differences(human)
    return 1 - ratio(*differences(np.where(read, human, system))), 1 - ratio(*at_random)
