"""The score that an essay's word count alone would give it."""

import numpy as np

FEWEST_ESSAYS = 10


def length_scores(words: np.ndarray, human: np.ndarray, folds: np.ndarray | None) -> np.ndarray:
    """Scores each fold by a parabola in sqrt(words) that is fitted on the other folds.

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
