"""Which essays are too long to stand for the others."""

import numpy as np
from numpy.typing import ArrayLike

OUTLIER_RATIO = 4  # Times the upper quartile of the lengths. No essay of ASAP is that long.


def without_outliers(lengths: ArrayLike) -> np.ndarray:
    lengths = np.asarray(lengths)
    return lengths[lengths <= OUTLIER_RATIO * max(np.percentile(lengths, 75, method="lower"), 1)]
