"""The paper's measure: quadratic weighted kappa between scores rounded to the scale."""

import math

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.data.scale import ScoreScale


def quadratic_weighted_kappa(human: ArrayLike, system: ArrayLike, scale: ScoreScale) -> float:
    """Discrete QWK, 1 - sum(w O) / sum(w E) with w = (i - j)^2 over every point of the scale.

    NaN when it is undefined: no essays, a score that is not finite, or one score throughout.
    """
    human, system = np.ravel(np.asarray(human, float)), np.ravel(np.asarray(system, float))
    if len(human) != len(system):
        raise ValueError(f"Got {len(human)} human scores but {len(system)} system scores.")
    if not (len(human) and np.isfinite(human).all() and np.isfinite(system).all()):
        return math.nan
    i, j = scale.ranks(human), scale.ranks(system)
    # Both sums are moments of the ranks, so no table of size x size is needed.
    observed = np.mean((i - j) ** 2)
    expected = i.var() + j.var() + (i.mean() - j.mean()) ** 2
    return float(1 - observed / expected) if expected > 0 else math.nan
