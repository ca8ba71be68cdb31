"""Separates how well a model ranks essays from how well it places and spreads their scores."""

import numpy as np


def calibrated(scores: np.ndarray, dev_scores: np.ndarray, dev_human: np.ndarray) -> np.ndarray:
    """`scores` through the line that gives `dev_scores` the mean and deviation of `dev_human`."""
    stretch = dev_human.std() / dev_scores.std() if np.ptp(dev_scores) else 0.0
    return dev_human.mean() + stretch * (scores - dev_scores.mean())


def correlation(human: np.ndarray, scores: np.ndarray) -> float:
    """Pearson's r. Scores that do not vary rank nothing, and get 0."""
    return float(np.corrcoef(human, scores)[0, 1]) if np.ptp(human) and np.ptp(scores) else 0.0
