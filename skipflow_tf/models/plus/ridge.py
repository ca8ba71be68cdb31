"""The arithmetic of the fit: ridge regression, its blend with a network, and stacked traits.

The regression is on blocks of features, with a penalty for each block that the data chooses. It
is a Gaussian process with the kernel K = Σ vₖ XₖXₖᵀ + v₀ I. The variances v maximise the evidence,
so no essays are spent on a search, and leave-one-out predictions have a closed form. Traits share
the kernel and its inverse.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

Matrix: TypeAlias = np.ndarray | sparse.csr_array

MOST_ESSAYS = 2000  # In one cubic solve. More are fitted in parts and averaged, in linear time.
ITERATIONS = 8
PRIOR_ESSAYS = 2.0  # The weight of the variances' starting values, which steadies small fits.
COMMON_SHARE = 0.03  # An n-gram in more of the essays is multiplied as a dense column.
OUTLIER = 1.0  # An essay counts for less once its residual passes this many deviations.

USUAL_SHARE = 0.35  # The network's, give or take SHARE_DEVIATION, before the dev essays are seen.
SHARE_DEVIATION = 0.1
MOST_STRETCH = 2.0  # A model that knows little is not stretched into guessing the extremes.
# The weight of the belief that a trait's own prediction is all that it needs. Chosen on the dev
# essays of ASAP's fold 0.
STACKING_PRIOR_ESSAYS = 5.0


@dataclasses.dataclass(frozen=True, eq=False)
class Ridge:
    weights: dict[str, np.ndarray]
    intercept: float | np.ndarray
    held_out: np.ndarray  # Each training essay's prediction, with its own score left out.

    def predict(self, blocks: Mapping[str, Matrix]) -> np.ndarray:
        return _predict(self.weights, self.intercept, blocks)


def fit_ridge(blocks: Mapping[str, Matrix], targets: np.ndarray) -> Ridge:
    """`targets` are [essays] or [essays, traits], and the predictions likewise."""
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


def _standardised(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With their means and deviations. A constant column's deviation counts as 1."""
    mean, deviation = columns.mean(axis=0), columns.std(axis=0)
    deviation = np.where(deviation > 1e-12, deviation, 1.0)
    return (columns - mean) / deviation, mean, deviation


def _predict(
    weights: Mapping[str, np.ndarray], intercept: float | np.ndarray, blocks: Mapping[str, Matrix]
) -> np.ndarray:
    return intercept + np.sum([blocks[name] @ values for name, values in weights.items()], axis=0)


def _fit_exactly(blocks: Mapping[str, Matrix], targets: np.ndarray) -> Ridge:
    each, mean, deviation = _standardised(targets)
    y = each if each.ndim == 1 else _standardised(each.mean(axis=1))[0]  # It chooses the kernel.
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


class Mix(NamedTuple):
    """How much to trust the network beside the ridge model, and how far to stretch their blend."""

    intercept: float
    network: float
    ridge: float


def fit_mix(network: np.ndarray, ridge: np.ndarray, human: np.ndarray) -> Mix:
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
    intercept = dev_mean - stretch * blend.mean()
    return Mix(float(intercept), stretch * share, stretch * (1 - share))


def network_share(network: np.ndarray, ridge: np.ndarray, human: np.ndarray) -> float:
    """Least squares, drawn towards the usual share as far as the essays are few."""
    difference, error = network - ridge, human - ridge
    difference, prior = difference - difference.mean(), error.var() / SHARE_DEVIATION**2 + 1e-12
    share = (difference @ error + prior * USUAL_SHARE) / (difference @ difference + prior)
    return float(np.clip(share, 0, 1))


def _ratio(wanted: float, actual: float) -> float:
    return float(wanted / actual) if min(wanted, actual) > 1e-9 else 1.0


class Stack(NamedTuple):
    """All the traits' scores, from the ridge model's predictions of them and the network's one."""

    intercept: np.ndarray  # [traits]
    network: np.ndarray  # [traits]
    ridge: np.ndarray  # [traits, traits]
    errors: np.ndarray | float = 0.0  # [traits]: the weight of the rate of errors.

    def scores(self, network: np.ndarray | None, ridge: np.ndarray) -> np.ndarray:
        """What `engine.Blend` adds up before the errors, from predictions that are already made."""
        of_network = 0 if network is None else network[:, None] * self.network
        return self.intercept + of_network + ridge @ self.ridge

    def charging(self, costs: np.ndarray, ridge: np.ndarray, errors: np.ndarray) -> "Stack":
        """With errors costing so much more, but the same mean and spread for these essays.

        The network has no held-out predictions for them, so the ridge model's stand in.
        """
        before = self.scores(ridge.mean(axis=1), ridge)
        after = before - errors[:, None] * costs
        factor = np.array(list(map(_ratio, before.std(axis=0), after.std(axis=0))))
        intercept = before.mean(axis=0) + factor * (self.intercept - after.mean(axis=0))
        return Stack(intercept, factor * self.network, factor * self.ridge, -factor * costs)


def fit_stack(
    network: np.ndarray | None, ridge: np.ndarray, human: np.ndarray, fitted: int, dev_essays: int
) -> Stack:
    """As `fit_mix`, with a column for each trait in all but `network`, which predicts their mean.

    Each trait is regressed on all the traits' predictions for the first `fitted` essays. Where the
    network differs from the ridge model's mean, each trait moves as far as it usually does with
    that mean, and keeps what sets it apart from the others. A single score has nothing to stack.
    """
    if ridge.shape[1] == 1:
        return _unstacked(network, ridge[:, 0], human[:, 0])
    dev, traits = slice(-dev_essays, None), ridge.shape[1]
    mean = ridge.mean(axis=1)
    dissent = np.zeros(dev_essays) if network is None else network - mean[dev]
    columns = []
    for trait in range(traits):
        known = ~np.isnan(human[:, trait])
        weights = _weights(ridge[:fitted], human[:fitted, trait], trait)
        offset = np.mean((human[:, trait] - ridge @ weights)[known])
        stacked = ridge @ weights + offset
        slope = np.cov(stacked, mean, bias=True)[0, 1] / (mean.var() + 1e-12)
        slope *= network is not None

        moved = (stacked[dev] + slope * dissent)[known[dev]]
        mix = fit_mix(moved, stacked[known], human[known, trait])
        stretch, of_network = mix.network + mix.ridge, mix.network * slope
        columns.append(
            (mix.intercept + stretch * offset, of_network, stretch * weights - of_network / traits)
        )
    return Stack(*(np.transpose(part) for part in zip(*columns, strict=True)))


def _unstacked(network: np.ndarray | None, ridge: np.ndarray, human: np.ndarray) -> Stack:
    if network is None:  # The ridge model is blended with itself, which only calibrates it.
        mix = fit_mix(ridge, ridge, human)
        mix = Mix(mix.intercept, 0.0, mix.network + mix.ridge)
    else:
        mix = fit_mix(network, ridge, human)
    return Stack(np.array([mix.intercept]), np.array([mix.network]), np.array([[mix.ridge]]))


def _weights(ridge: np.ndarray, human: np.ndarray, own: int) -> np.ndarray:
    """Least squares on all the traits' held-out predictions, drawn towards the trait's own."""
    known = ~np.isnan(human)
    x = ridge[known] - ridge[known].mean(axis=0)
    prior = STACKING_PRIOR_ESSAYS * _standardised(human[known])[2] ** 2 * np.eye(x.shape[1])
    return np.eye(x.shape[1])[own] + np.linalg.solve(
        x.T @ x + prior, x.T @ (human[known] - x[:, own])
    )
