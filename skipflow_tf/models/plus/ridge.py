"""Ridge regression on blocks of features, with a penalty for each block that the data chooses.

It is a Gaussian process with the kernel K = Σ vₖ XₖXₖᵀ + v₀ I. The variances v maximise the
evidence, so no essays are spent on a search, and leave-one-out predictions have a closed form.
Targets are [essays], or [essays, traits]: traits share the kernel and its inverse.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

Matrix: TypeAlias = np.ndarray | sparse.csr_array

MOST_ESSAYS = 2000  # In one cubic solve. More are fitted in parts and averaged, in linear time.
ITERATIONS = 8
PRIOR_ESSAYS = 2.0  # The weight of the variances' starting values, which steadies small fits.
COMMON_SHARE = 0.03  # An n-gram in more of the essays is multiplied as a dense column.
OUTLIER = 1.5  # An essay counts for less once its residual passes this many deviations.


@dataclasses.dataclass(frozen=True, eq=False)
class Ridge:
    weights: dict[str, np.ndarray]
    intercept: float | np.ndarray
    held_out: np.ndarray  # Each training essay's prediction, with its own score left out.

    def predict(self, blocks: Mapping[str, Matrix]) -> np.ndarray:
        return _predict(self.weights, self.intercept, blocks)


def fit_ridge(blocks: Mapping[str, Matrix], targets: np.ndarray) -> Ridge:
    count = math.ceil(len(targets) / MOST_ESSAYS)
    parts = np.array_split(np.random.default_rng(0).permutation(len(targets)), count)
    traits = targets.shape[1:]
    weights = {name: np.zeros((block.shape[1], *traits)) for name, block in blocks.items()}
    intercept, leaving_out = np.zeros(traits), np.zeros(targets.shape)
    for rows in parts:
        own = {name: block[rows] for name, block in blocks.items()}
        part = _fit_exactly(own, targets[rows])
        for name in weights:
            weights[name] += part.weights[name] / count
        intercept += part.intercept / count
        leaving_out[rows] = (part.held_out - part.predict(own)) / count
    return Ridge(weights, intercept, _predict(weights, intercept, blocks) + leaving_out)


def standardised(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With their means and deviations. A constant column's deviation counts as 1."""
    mean, deviation = columns.mean(axis=0), columns.std(axis=0)
    deviation = np.where(deviation > 1e-12, deviation, 1.0)
    return (columns - mean) / deviation, mean, deviation


def _predict(
    weights: Mapping[str, np.ndarray], intercept: float | np.ndarray, blocks: Mapping[str, Matrix]
) -> np.ndarray:
    return intercept + np.sum([blocks[name] @ values for name, values in weights.items()], axis=0)


def _fit_exactly(blocks: Mapping[str, Matrix], targets: np.ndarray) -> Ridge:
    each, mean, deviation = standardised(targets)
    y = each if each.ndim == 1 else standardised(each.mean(axis=1))[0]  # It chooses the kernel.
    kernels = np.empty((len(blocks), len(y), len(y)))
    for kernel, block in zip(kernels, blocks.values(), strict=True):
        _centred_gram(block, out=kernel)
    sizes = np.maximum(np.trace(kernels, axis1=1, axis2=2) / len(y), 1e-6)
    kernels /= sizes[:, None, None]
    variances, noise = _variances(kernels, y)

    signal = np.tensordot(variances, kernels, 1) + 1  # The 1 is the intercept's variance.
    residuals = np.abs(solve(signal, np.full(len(y), noise), y)[1])
    usual = OUTLIER * math.sqrt(np.mean(residuals**2)) or 1.0
    alpha, residuals = solve(signal, noise * np.maximum(residuals / usual, 1), each)  # As Huber's.

    weights = {
        name: deviation * variance / size * (block.T @ (alpha - alpha.mean(axis=0)))
        for (name, block), variance, size in zip(blocks.items(), variances, sizes, strict=True)
    }
    intercept = mean + deviation * alpha.sum(axis=0) - _predict(weights, 0, blocks).mean(axis=0)
    return Ridge(weights, intercept, targets - deviation * residuals)


def solve(signal: np.ndarray, noise: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """α = K⁻¹y, and the leave-one-out residuals αᵢ / (K⁻¹)ᵢᵢ."""
    root = lapack.dtrtri(_cholesky(signal.copy(), noise), lower=True, overwrite_c=True)[0]
    alpha = root.T @ (root @ y)  # K⁻¹ = rootᵀ root
    return alpha, (alpha.T / np.einsum("ij,ij->j", root, root)).T


def _variances(kernels: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """MacKay's fixed point, vₖ <- vₖ αᵀKₖα / tr(K⁻¹Kₖ), where the noise's Kₖ is I."""
    start = v = np.array([*[0.4 / len(kernels)] * len(kernels), 0.25])
    flat, diagonals = kernels.reshape(len(kernels), -1), np.einsum("kii->ki", kernels)
    signal = np.empty_like(kernels[0])
    for _ in range(ITERATIONS):
        np.dot(v[:-1], flat, out=signal.reshape(-1))
        signal += 1
        factor = _cholesky(signal, v[-1])
        alpha = lapack.dpotrs(factor, y, lower=True)[0]
        half = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]  # K⁻¹'s lower triangle.
        traces = 2 * (flat @ half.T.ravel()) - diagonals @ half.diagonal()
        fitted = v * np.append(kernels @ alpha @ alpha, alpha @ alpha)
        freedom = v * np.append(traces, half.trace())
        v = (v * fitted + PRIOR_ESSAYS * start) / (freedom + PRIOR_ESSAYS)
    return v[:-1], float(v[-1])


def _centred_gram(block: Matrix, out: np.ndarray) -> None:
    if isinstance(block, np.ndarray):
        block = block.astype(float)
        np.matmul(block, block.T, out=out)
    else:  # The few columns that many essays share would take most of a sparse product's time.
        essays_with = np.bincount(block.indices, minlength=block.shape[1])
        common = essays_with > block.shape[0] * COMMON_SHARE
        dense, rest = block[:, common].toarray(), block[:, ~common & (essays_with > 0)]
        np.add(dense @ dense.T, (rest @ rest.T).toarray(), out=out, dtype=float)
    means = out.mean(axis=0)
    out -= means
    out -= (means - means.mean())[:, None]


def _cholesky(signal: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """The lower factor of signal + diag(noise). It takes the place of `signal`."""
    signal[np.diag_indices_from(signal)] += noise
    # LAPACK goes by columns, so it needs no copy of the transpose, which is the same matrix.
    factor, failed = lapack.dpotrf(signal.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The kernel is not positive definite.")
    return factor
