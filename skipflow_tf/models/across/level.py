"""Where a ranking lies on a new prompt's scale. Scores are fractions of the scale throughout.

An essay that stands z deviations above its batch has the human score

    y ~ Normal(m + ρ σ z, σ² (1 − ρ²))

with the prompt's mean m, its deviation σ, and the ranking's correlation ρ. The training prompts
give a prior for all three, and any anchors (z, y) update it, on a grid.
"""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skipflow_tf.models.card import COVERAGE

# What is assumed before any prompt is seen, with the weight of PRIOR_PROMPTS prompts: how far
# prompts' means lie from each other, and their log deviations from what is predicted.
MEAN_SCATTER, DEVIATION_SCATTER, PRIOR_PROMPTS = 0.08, 0.25, 2
OFF_CENTRE = 0.05  # How far the usual mean lies from the middle of the scale.
CORRELATION_SCATTER = 0.1
SLOPE_PENALTY = 0.3
FREEDOM = 4  # Of Student's t. Its heavy tails let anchors overrule the prior.

_MEANS = np.linspace(0, 1, 201)[:, None, None]
_DEVIATIONS = np.geomspace(0.02, 0.5, 65)[None, :, None]
_CORRELATIONS = np.linspace(0, 0.96, 25)[None, None, :]


class Prompt(NamedTuple):
    """How a training prompt was scored."""

    mean: float
    deviation: float
    log_steps: float  # Fine scales are used less widely than coarse ones,
    log_length: float  # and so are those of long essays.


class Level(NamedTuple):
    mean: float
    spread: float
    correlation: float
    margin: float  # COVERAGE of the human scores are expected within this of the raw score.


def level_of(
    prompts: Sequence[Prompt],
    correlation: float,
    steps: int,
    log_length: float,
    anchors: tuple[np.ndarray, np.ndarray],
) -> Level:
    m, sigma, rho = _MEANS, _DEVIATIONS, _CORRELATIONS
    usual = _usual_log_deviation(prompts, [np.log(steps), log_length])
    # In place, since the grid is large and each mark needs it several times.
    log_density = _log_likelihood(*anchors, steps)
    log_density += _log_t(m, *_usual_mean(prompts))
    log_density += _log_t(np.log(sigma), *usual) + _log_t(rho, correlation, CORRELATION_SCATTER**2)
    log_density -= log_density.max()
    density = np.exp(log_density, out=log_density)

    def expected(values: np.ndarray) -> float:
        idle = tuple(axis for axis, size in enumerate(values.shape) if size == 1)
        marginal = density.sum(axis=idle, keepdims=True)
        return float((marginal * values).sum() / marginal.sum())

    mean = expected(m)
    doubt = expected((m - mean) ** 2)
    # The expected QWK, 2 ρ σ s / (σ² + s² + doubt), is greatest at this spread s.
    spread = (expected(sigma) ** 2 + doubt) ** 0.5
    squared_error = doubt + spread**2 + expected(sigma**2 - 2 * rho * sigma * spread)
    margin = statistics.NormalDist().inv_cdf(0.5 + COVERAGE / 2) * squared_error**0.5
    return Level(mean, spread, expected(rho), margin)


def usual_deviation(prompts: Sequence[Prompt], steps: int, log_length: float) -> float:
    return float(np.exp(_usual_log_deviation(prompts, [np.log(steps), log_length])[0]))


def _usual_mean(prompts: Sequence[Prompt]) -> tuple[float, float]:
    """A new prompt's mean, and its variance. A few prompts that disagree give way to the middle."""
    means = np.array([prompt.mean for prompt in prompts])
    scatter, off_centre = _scatter(means - means.mean(), MEAN_SCATTER), means.mean() - 0.5
    error = scatter / len(means)
    trust = 1 - error / (error + OFF_CENTRE**2 + off_centre**2)
    return 0.5 + trust * off_centre, scatter + error


def _usual_log_deviation(prompts: Sequence[Prompt], new: Sequence[float]) -> tuple[float, float]:
    """By ridge regression, which is not followed beyond the prompts that it has seen."""
    x = np.array([[prompt.log_steps, prompt.log_length] for prompt in prompts])
    y = np.log([prompt.deviation for prompt in prompts])
    at, x = np.clip(new, x.min(axis=0), x.max(axis=0)) - x.mean(axis=0), x - x.mean(axis=0)
    slopes = np.linalg.solve(x.T @ x + SLOPE_PENALTY * np.eye(2), x.T @ y)
    scatter = _scatter(y - y.mean() - x @ slopes, DEVIATION_SCATTER)
    return y.mean() + at @ slopes, scatter * (1 + 1 / len(y))


def _scatter(residuals: np.ndarray, usual: float) -> float:
    return (residuals @ residuals + PRIOR_PROMPTS * usual**2) / (len(residuals) - 1 + PRIOR_PROMPTS)


def _log_t(values: np.ndarray, mean: float, variance: float) -> np.ndarray:
    return -(FREEDOM + 1) / 2 * np.log1p((values - mean) ** 2 / ((FREEDOM - 2) * variance))


def _log_likelihood(z: np.ndarray, y: np.ndarray, steps: int) -> np.ndarray:
    m, b, n = _MEANS, _CORRELATIONS * _DEVIATIONS, len(y)
    rounding = 1 / (12 * steps**2)  # No rater is more exact than the scale.
    noise = np.maximum(_DEVIATIONS**2 - b**2, rounding)
    # Σ (y − m − b z)², expanded so that the cost does not grow with the anchors.
    squares = n * m - 2 * (y.sum() - b * z.sum())
    squares *= m
    squares += y @ y + b**2 * (z @ z) - 2 * b * (z @ y) + n * noise * np.log(noise)
    squares /= -2 * noise
    return squares
