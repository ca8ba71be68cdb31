"""Percentile bootstrap over essays, for statistics that are written in terms of means.

A resample is a row of counts, so a mean under every resample is one matrix product, and the
estimate itself is the same code run on a row of ones.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
from scipy import sparse

Key = TypeVar("Key")

FEWEST_FOR_INTERVAL = 10  # Resamples of fewer essays say little about other essays.
_CELLS_AT_ONCE = 2_000_000


@dataclasses.dataclass(frozen=True)
class Estimate:
    """A measure with its 95% interval. If `value` is NaN, `why` says why it is undefined."""

    value: float
    low: float = math.nan
    high: float = math.nan
    why: str = ""

    @property
    def defined(self) -> bool:
        return not math.isnan(self.value)

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)


class Resamples:
    """counts: [resamples, essays]. Methods take [essays] and give [resamples]."""

    def __init__(self, counts: np.ndarray) -> None:
        self.counts = counts
        self.n = counts.sum(axis=1)

    def where(self, mask: np.ndarray) -> "Resamples":
        return Resamples(self.counts[:, mask])

    def sum(self, x: np.ndarray) -> np.ndarray:
        return self.counts @ x

    def mean(self, x: np.ndarray) -> np.ndarray:
        return ratio(self.sum(x), self.n)

    def cov(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Divides by N. Exactly 0 where either is constant, so that what is undefined shows."""
        x, y = x - x[0], y - y[0]
        mean_product = self.mean(x * y)
        cov = mean_product - self.mean(x) * self.mean(y)
        return np.where(np.abs(cov) <= 1e-12 * np.abs(mean_product), 0.0, cov)

    def sd(self, x: np.ndarray) -> np.ndarray:
        """Divides by N - 1."""
        return np.sqrt(ratio(self.cov(x, x) * self.n, self.n - 1))

    def sums_by(self, codes: np.ndarray, size: int, x: np.ndarray | float = 1.0) -> np.ndarray:
        """[resamples, size]: the sum of x over the essays with each code."""
        essays = np.arange(len(codes))
        entries = (np.broadcast_to(x, codes.shape), (essays, codes))
        return self.counts @ sparse.csr_array(entries, shape=(len(codes), size))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and NaN unless bottom is positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def resample_count(essays: int) -> int:
    """Fewer for a large set, whose intervals are too narrow for the extra noise to show."""
    return int(np.clip(20_000_000 // essays, 200, 1000))


def estimate(
    statistics: Callable[[Resamples], Mapping[Key, np.ndarray]], essays: int
) -> dict[Key, Estimate]:
    """Every statistic sees the same resamples, so a difference gets a paired interval."""
    values = statistics(Resamples(np.ones((1, essays))))
    if essays < FEWEST_FOR_INTERVAL:
        return {key: Estimate(float(value[0])) for key, value in values.items()}
    random = np.random.default_rng(0)
    total, at_once = resample_count(essays), max(1, _CELLS_AT_ONCE // essays)
    batches = []
    for start in range(0, total, at_once):
        picks = random.integers(essays, size=(min(at_once, total - start), essays))
        counts = np.array([np.bincount(row, minlength=essays) for row in picks], float)
        batches.append(statistics(Resamples(counts)))
    return {
        key: _with_interval(float(value[0]), np.concatenate([batch[key] for batch in batches]))
        for key, value in values.items()
    }


def _with_interval(value: float, draws: np.ndarray) -> Estimate:
    defined = draws[~np.isnan(draws)]
    if math.isnan(value) or len(defined) < 0.95 * len(draws):
        return Estimate(value)
    low, high = np.percentile(defined, [2.5, 97.5])
    return Estimate(value, float(low), float(high))
