"""Whether one model beats another, over folds that share their training essays."""

import dataclasses
import math

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.errors import SkipFlowError


@dataclasses.dataclass(frozen=True)
class Comparison:
    difference: float  # The mean over folds.
    low: float  # Its 95% confidence interval.
    high: float
    t: float
    p: float  # Two-sided.


def corrected_t_test(differences: ArrayLike, test_to_train: float) -> Comparison:
    """Nadeau and Bengio's corrected resampled t-test, on one paired difference for each of k folds.

    t = mean(d) / sqrt((1/k + n_test/n_train) var(d)), with k - 1 degrees of freedom. The plain
    paired test lacks the second term, so it takes overlapping folds for independent ones.
    If every fold gives the same difference there is no spread to judge by, and the rest is NaN.
    """
    from scipy import stats  # Late, so that --help answers at once.

    d = np.asarray(differences, float)
    if d.ndim != 1 or len(d) < 2 or not np.isfinite(d).all():
        raise SkipFlowError("The t-test needs a finite difference for each of two or more folds.")
    mean = float(d.mean())
    if np.ptp(d) < 1e-12:
        return Comparison(mean, math.nan, math.nan, math.nan, math.nan)
    error = math.sqrt((1 / len(d) + test_to_train) * d.var(ddof=1))
    distribution = stats.t(len(d) - 1)
    margin, t = float(distribution.ppf(0.975)) * error, mean / error
    return Comparison(mean, mean - margin, mean + margin, t, float(2 * distribution.sf(abs(t))))
