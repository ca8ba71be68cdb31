"""How a prompt's traits lend each other evidence. Scores are [essays, traits], in [0, 1]."""

from typing import NamedTuple

import numpy as np

from skipflow_tf.models.plus.blending import fit_mix
from skipflow_tf.models.plus.ridge import standardised

# The weight of the belief that a trait's own prediction is all that it needs. Chosen on the dev
# essays of ASAP's fold 0.
PRIOR_ESSAYS = 5.0


class Stack(NamedTuple):
    """All the traits' scores, from the ridge model's predictions of them and the network's one."""

    intercept: np.ndarray  # [traits]
    network: np.ndarray  # [traits]
    ridge: np.ndarray  # [traits, traits]

    def scores(self, network: np.ndarray, ridge: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        """What `engine.Blend` computes, from predictions that are already made."""
        blend = self.intercept + network[:, None] * self.network + ridge @ self.ridge
        return np.maximum(np.minimum(blend, 1) - penalty, 0)


def completed(scores: np.ndarray, train: np.ndarray) -> np.ndarray:
    """A missing score lies as many deviations from its mean as the essay's others do on average.

    That lets the traits share one inverse. `fit_stack` then learns from real scores alone.
    """
    mean, deviation = np.nanmean(scores[train], axis=0), np.nanstd(scores[train], axis=0)
    usual = np.nanmean((scores - mean) / np.where(deviation > 1e-9, deviation, np.inf), axis=1)
    return np.where(np.isnan(scores), np.clip(mean + deviation * usual[:, None], 0, 1), scores)


def fit_stack(
    network: np.ndarray | None,
    penalty: np.ndarray,
    ridge: np.ndarray,
    human: np.ndarray,
    fitted: int | None = None,
) -> Stack:
    """As `fit_mix`, for all the traits. Only the first `fitted` essays weigh trait against trait.

    The network predicts the traits' mean. Where it differs from the ridge model's mean, each trait
    moves as far as it usually does with that mean, and keeps what sets it apart from the others.
    """
    dev, traits = slice(-len(penalty), None), ridge.shape[1]
    mean = ridge.mean(axis=1)
    dissent = np.zeros(len(penalty)) if network is None else network - mean[dev]
    columns = []
    for trait in range(traits):
        known = ~np.isnan(human[:, trait])
        weights = _weights(ridge[:fitted], human[:fitted, trait], trait)
        offset = np.mean((human[:, trait] - ridge @ weights)[known])
        stacked = ridge @ weights + offset
        slope = np.cov(stacked, mean, bias=True)[0, 1] / (mean.var() + 1e-12)
        slope *= network is not None

        moved, paid = (stacked[dev] + slope * dissent)[known[dev]], penalty[known[dev], trait]
        mix = fit_mix(moved, paid, stacked[known], human[known, trait])
        stretch, of_network = mix.network + mix.ridge, mix.network * slope
        columns.append(
            (mix.intercept + stretch * offset, of_network, stretch * weights - of_network / traits)
        )
    return Stack(*(np.transpose(part) for part in zip(*columns, strict=True)))


def _weights(ridge: np.ndarray, human: np.ndarray, own: int) -> np.ndarray:
    """Least squares on all the traits' held-out predictions, drawn towards the trait's own."""
    known = ~np.isnan(human)
    x = ridge[known] - ridge[known].mean(axis=0)
    prior = PRIOR_ESSAYS * standardised(human[known])[2] ** 2 * np.eye(x.shape[1])
    return np.eye(x.shape[1])[own] + np.linalg.solve(
        x.T @ x + prior, x.T @ (human[known] - x[:, own])
    )
