"""The score that an essay's word count alone would give it."""

import numpy as np

FEWEST_ESSAYS = 10


def length_scores(words: np.ndarray, human: np.ndarray, folds: np.ndarray | None) -> np.ndarray:
    """Scores each fold by a line in sqrt(words) that is fitted on the other folds.

    The line gives the training essays the mean and spread of their human scores. Least squares
    would shrink the spread, which lowers QWK and would flatter the system beside it.
    """
    if folds is None or len(np.unique(folds)) < 2:
        folds = np.random.default_rng(0).permutation(len(human)) % 5
    length = np.sqrt(words)
    scores = np.empty(len(human))
    for fold in np.unique(folds):
        held_out = np.asarray(folds) == fold
        x, y = length[~held_out], human[~held_out]
        slope = np.sign((x - x.mean()) @ (y - y.mean())) * y.std() / x.std() if np.ptp(x) else 0
        scores[held_out] = y.mean() + slope * (length[held_out] - x.mean())
    return scores
