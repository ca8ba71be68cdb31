"""The paper's measure, quadratic weighted kappa, and the figures that it is read beside."""

import math

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.data.dataset import ScoreScale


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


def correlation(human: np.ndarray, scores: np.ndarray) -> float:
    """Pearson's r. Scores that do not vary rank nothing, and get 0."""
    return float(np.corrcoef(human, scores)[0, 1]) if np.ptp(human) and np.ptp(scores) else 0.0


def calibrated(scores: np.ndarray, dev_scores: np.ndarray, dev_human: np.ndarray) -> np.ndarray:
    """`scores` through the line that gives `dev_scores` the mean and deviation of `dev_human`.

    Their QWK shows how well a model ranks essays, apart from how it places and spreads them.
    """
    stretch = dev_human.std() / dev_scores.std() if np.ptp(dev_scores) else 0.0
    return dev_human.mean() + stretch * (scores - dev_scores.mean())


def length_scores(words: np.ndarray, human: np.ndarray, folds: np.ndarray | None) -> np.ndarray:
    """The baseline from length alone: a parabola in sqrt(words), fitted on the other folds.

    The fit is stretched to the spread of the training essays' human scores. Least squares
    shrinks that spread, which lowers QWK and would flatter the system beside it.
    """
    if folds is None or len(np.unique(folds)) < 2:
        folds = np.random.default_rng(0).permutation(len(human)) % 5
    length = np.sqrt(words)
    scores = np.empty(len(human))
    for fold in np.unique(folds):
        train = np.asarray(folds) != fold
        # A parabola is not to be trusted beyond the lengths that it was fitted on.
        powers = np.vander(np.clip(length, length[train].min(), length[train].max()), 3)
        fitted = powers @ np.linalg.lstsq(powers[train], human[train])[0]
        mean, sd, fitted_sd = human[train].mean(), human[train].std(), fitted[train].std()
        stretch = sd / fitted_sd if fitted_sd > 1e-9 * sd else 0
        scores[~train] = mean + stretch * (fitted[~train] - mean)
    return scores
