"""How much to trust the network beside the ridge model, and how far to stretch their blend."""

from typing import NamedTuple

import numpy as np

USUAL_SHARE = 0.35  # The network's, give or take SHARE_DEVIATION, before the dev essays are seen.
SHARE_DEVIATION = 0.1
MOST_STRETCH = 2.0  # A model that knows little is not stretched into guessing the extremes.


class Mix(NamedTuple):
    intercept: float
    network: float
    ridge: float

    def scores(self, network: np.ndarray, ridge: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        """What `plus_engine.Blend` computes, from predictions that are already made."""
        blend = self.intercept + self.network * network + self.ridge * ridge
        return np.maximum(np.minimum(blend, 1) - penalty, 0)


def fit_mix(network: np.ndarray, penalty: np.ndarray, ridge: np.ndarray, human: np.ndarray) -> Mix:
    """`ridge` and `human` cover the training and then the dev essays; the others, dev alone.

    A regression's predictions vary less than the scores do, which QWK punishes, so the blend is
    given the scores' mean and deviation. Only the ridge model has held-out predictions for the
    training essays too, so it serves as the yardstick between the dev essays and all of them.
    """
    ridge_on_dev, dev = ridge[-len(network) :], human[-len(network) :]
    share = network_share(network, ridge_on_dev, dev)
    blend = share * network + (1 - share) * ridge_on_dev

    to_ridge = _ratio(ridge_on_dev.std(), blend.std())
    to_human = _ratio(human.std(), ridge.std())
    stretch = min(to_ridge * to_human, MOST_STRETCH)
    dev_mean = human.mean() + stretch / to_ridge * (ridge_on_dev.mean() - ridge.mean())
    # The median, so that what a few odd essays lose is not handed to all the others.
    intercept = dev_mean - stretch * blend.mean() + np.median(penalty)
    return Mix(float(intercept), stretch * share, stretch * (1 - share))


def network_share(network: np.ndarray, ridge: np.ndarray, human: np.ndarray) -> float:
    """Least squares, drawn towards the usual share as far as the essays are few."""
    difference, error = network - ridge, human - ridge
    difference, prior = difference - difference.mean(), error.var() / SHARE_DEVIATION**2 + 1e-12
    share = (difference @ error + prior * USUAL_SHARE) / (difference @ difference + prior)
    return float(np.clip(share, 0, 1))


def _ratio(wanted: float, actual: float) -> float:
    return float(wanted / actual) if min(wanted, actual) > 1e-9 else 1.0
