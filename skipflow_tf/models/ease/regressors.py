"""The two regressors. scikit-learn fits them; what it learns is kept as plain arrays."""

import dataclasses
from collections.abc import Callable

import numpy as np
from sklearn.linear_model import BayesianRidge
from sklearn.svm import SVR

SVR_COSTS = (1.0, 10.0)
SVR_GAMMAS = (1e-4, 1e-3, 1e-2)
SVR_EPSILON = 0.1
SVR_MAX_ESSAYS = 10_000  # The kernel matrix of so many takes 800 MB.


@dataclasses.dataclass(frozen=True, eq=False)
class Linear:
    """y = w.x + b"""

    weights: np.ndarray  # [features]
    intercept: float

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.weights + self.intercept


@dataclasses.dataclass(frozen=True, eq=False)
class SupportVectors:
    """y = sum_i w_i exp(-gamma |x - v_i|^2) + b"""

    weights: np.ndarray  # [vectors]
    intercept: float
    vectors: np.ndarray  # [vectors, features]
    gamma: float
    cost: float  # The C that dev chose. Predictions do not use it.

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return _rbf_kernel(rows, self.vectors, self.gamma) @ self.weights + self.intercept


def fit_blrr(rows: np.ndarray, targets: np.ndarray) -> Linear:
    ridge = BayesianRidge().fit(rows, targets)
    return Linear(ridge.coef_, float(ridge.intercept_))


def fit_svr(
    rows: np.ndarray, targets: np.ndarray, merit: Callable[[SupportVectors], float]
) -> SupportVectors:
    """The machine of greatest `merit` on the grid; the smoothest, if several tie."""
    machines = (machine for gamma in SVR_GAMMAS for machine in machines_at(rows, targets, gamma))
    return max(machines, key=merit)


def machines_at(rows: np.ndarray, targets: np.ndarray, gamma: float) -> list[SupportVectors]:
    # One matrix product gives the kernel many times sooner than libsvm's own loop does.
    kernel, machines = _rbf_kernel(rows, rows, gamma), []
    for cost in SVR_COSTS:
        svr = SVR(kernel="precomputed", C=cost, epsilon=SVR_EPSILON).fit(kernel, targets)
        weights, intercept = svr.dual_coef_[0], float(svr.intercept_[0])
        machines.append(SupportVectors(weights, intercept, rows[svr.support_], gamma, cost))
    return machines


def _rbf_kernel(a: np.ndarray, b: np.ndarray, gamma: float) -> np.ndarray:
    """exp(-gamma |a_i - b_j|^2), computed in place. [len(a), len(b)]"""
    kernel = (2 * gamma * a) @ b.T
    kernel -= gamma * np.square(a).sum(axis=1)[:, None]
    kernel -= gamma * np.square(b).sum(axis=1)
    return np.exp(kernel, out=kernel)
