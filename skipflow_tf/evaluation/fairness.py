"""RSMTool's three fairness regressions: how much of the system's error does the group explain?"""

import dataclasses
import math

import numpy as np
from scipy import sparse, special

from skipflow_tf.evaluation.pooling import centre_by_group

_MOST_UNKNOWNS = 1500  # Solving for them takes cubic time.


@dataclasses.dataclass(frozen=True)
class Regression:
    """The adjusted R^2 that the group adds, and the p-value of its F test; else `why` not."""

    gain: float = math.nan
    p: float = math.nan
    why: str = ""


def fairness_regressions(
    human: np.ndarray, system: np.ndarray, groups: np.ndarray
) -> dict[str, Regression]:
    error = system - human
    intercept = np.zeros(len(error), int)
    return {
        "accuracy": _add_groups(error**2, intercept, groups),
        "difference": _add_groups(error, intercept, groups),
        "conditional": _add_groups(error, human, groups),
    }


def _add_groups(y: np.ndarray, base: np.ndarray, groups: np.ndarray) -> Regression:
    """Compares y ~ base with y ~ base + groups, both categorical."""
    base, groups = (np.unique(factor, return_inverse=True)[1] for factor in (base, groups))
    if groups.max() == 0:
        return Regression(why="there is only one group")
    if min(base.max(), groups.max()) >= _MOST_UNKNOWNS:
        return Regression(why=f"there are over {_MOST_UNKNOWNS:,} groups and as many scores")
    total = float(np.sum((y - y.mean()) ** 2))
    if total <= 1e-20 * np.sum(y**2):
        return Regression(why="the error is the same for every essay")
    before, df_before = float(np.sum(centre_by_group(y, base) ** 2)), len(y) - (base.max() + 1)
    after, df_after = _residual_of_two_factors(y, base, groups)
    if df_after == 0:
        return Regression(why="there are too few essays for so many groups")
    if df_after == df_before:
        return Regression(why="the human score already tells the group")
    if before <= 1e-12 * total:
        return Regression(why="the human score already explains all of the error")
    gain = (before / df_before - after / df_after) / (total / (len(y) - 1))
    # The F test's upper tail, as an incomplete beta function: it allows a perfect fit.
    p = special.betainc(df_after / 2, (df_before - df_after) / 2, min(after / before, 1))
    return Regression(float(gain), float(p))


def _residual_of_two_factors(y: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[float, int]:
    """The residual sum of squares of y ~ a + b, and its degrees of freedom.

    The factor with more levels is removed by centring (Frisch-Waugh-Lovell), so that no
    [essays, groups] design matrix is built.
    """
    many, few = (a, b) if a.max() >= b.max() else (b, a)
    y = centre_by_group(y, many)
    table = sparse.csr_array((np.ones(len(y)), (many, few)))
    shares = sparse.diags_array(1 / np.bincount(many)) @ table
    gram = np.diag(np.bincount(few)) - (table.T @ shares).toarray()
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    kept = eigenvalues > 1e-11 * len(y)
    explained = np.sum((np.bincount(few, y) @ eigenvectors[:, kept]) ** 2 / eigenvalues[kept])
    return max(float(y @ y - explained), 0.0), int(len(y) - (many.max() + 1) - kept.sum())
