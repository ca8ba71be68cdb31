"""Whether a group of essays is scored differently from the rest.

`codes` gives each essay's group, numbered from 0 with none skipped.
"""

import dataclasses
import math

import numpy as np
from scipy import sparse, special

from skipflow_tf.evaluation.measures import Estimate, ratio

_MOST_UNKNOWNS = 1500  # Of a regression. Solving for them takes cubic time.


@dataclasses.dataclass(frozen=True, eq=False)
class Gaps:
    """How far each group lies from the others: [groups], NaN where there are too few essays."""

    mean: np.ndarray
    margin: np.ndarray  # Half the width of its 95% interval.
    p: np.ndarray  # The chance of so wide a gap, either way, if the group is like the rest.

    def of(self, code: int, why: str = "") -> Estimate:
        """`why` says that it is undefined."""
        value, half = float(self.mean[code]), float(self.margin[code])
        return Estimate(math.nan, why=why) if why else Estimate(value, value - half, value + half)

    def beyond_chance(self, false_alarms: float) -> np.ndarray:
        """Bonferroni: the more groups there are, the further out some will be by chance."""
        return self.p < false_alarms / len(self.p)

    def standing_apart(self, limit: float, false_alarms: float) -> np.ndarray:
        """Which groups are beyond ±limit and beyond chance, and not through another's gap.

        Gaps balance, so one group's gives every other a gap the opposite way. If a group is surely
        far from the median group, those that lie near the median are cleared.
        """
        beyond = (np.abs(self.mean) > limit) & self.beyond_chance(false_alarms)
        if not beyond.any():
            return beyond
        distance = np.abs(self.mean - np.nanmedian(self.mean))
        far = beyond & (distance > limit + self.margin)
        return far | beyond & (distance >= distance[far].max(initial=0) / 2)


@dataclasses.dataclass(frozen=True)
class Regression:
    """The adjusted R^2 that the group adds, and the p-value of its F test; else `why` not."""

    gain: float = math.nan
    p: float = math.nan
    why: str = ""


def bias_by_group(human: np.ndarray, system: np.ndarray, codes: np.ndarray) -> Gaps:
    """DSM: a group's mean of z(M) - z(H), with z from the whole set.

    Noise widens a system's spread, which gives an able group a negative DSM though it loses no
    points. So `p` is small only if the gap also shows in points, in the same direction.
    """
    h, m = _standardised(human), _standardised(system)
    dsm = gaps_by_group(m - h, codes)
    points = gaps_by_group(system - min(human.std(), system.std()) * h, codes)
    p = np.where(dsm.mean * points.mean > 0, np.maximum(dsm.p, points.p), 1)
    return dataclasses.replace(dsm, p=p)


def accuracy_by_group(human: np.ndarray, system: np.ndarray, codes: np.ndarray) -> Gaps:
    """Each group's agreement minus that of the other essays, in units of r.

    For standardised scores, r = 1 - var(m - h) / (var m + var h). A group whose scores vary less
    has a lower r for the same errors, and one at the top of the scale has small errors for the
    same r. So its errors are set against the whole set's variances, and against its own, and the
    gap that is kinder to it counts. Its mean error is left to DSM.
    """
    h, m = (centre_by_group(_standardised(scores), codes) for scores in (human, system))
    sizes = np.bincount(codes)
    df = np.maximum(sizes - 1, 1)
    errors = (m - h) ** 2 * (sizes / df)[codes]
    own_variances = np.maximum(np.bincount(codes, h**2 + m**2) / df, 1e-12)
    whole, own = (gaps_by_group(1 - errors / each, codes) for each in (2, own_variances[codes]))
    mean = np.maximum(whole.mean, own.mean)
    low = np.maximum(whole.mean - whole.margin, own.mean - own.margin)
    to_rest = ratio(np.array(len(codes)), len(codes) - sizes)
    return Gaps(to_rest * mean, to_rest * (mean - low), np.maximum(whole.p, own.p))


def gaps_by_group(x: np.ndarray, codes: np.ndarray) -> Gaps:
    """Each group's mean minus the whole set's, by a t test of the group against the rest.

    A few essays often agree by luck, so neither side is taken to vary less than the whole set.
    """
    x = np.round(x - x.mean(), 12)  # Rounding error is no gap.
    sizes, sums, squares = (np.bincount(codes, x**power) for power in range(3))
    others = len(x) - sizes

    def variance_of_mean(n: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return ratio(np.maximum(ratio(squares - ratio(sums**2, n), n - 1), x.var()), n)

    variance = variance_of_mean(sizes, squares) + variance_of_mean(others, x @ x - squares)
    # A group's gap from the whole set is its gap from the rest, times the rest's share.
    mean, error = sums / sizes, np.sqrt(variance) * others / len(x)
    return tested(mean, error, np.minimum(sizes, others) - 1)


def tested(mean: np.ndarray, error: np.ndarray, df: np.ndarray) -> Gaps:
    """By a t test, from the means' standard errors."""
    p = 2 * special.stdtr(df, -ratio(np.abs(mean), error))
    return Gaps(mean, special.stdtrit(df, 0.975) * error, p)


def _standardised(scores: np.ndarray) -> np.ndarray:
    """All 0 if they do not vary."""
    return (scores - scores.mean()) / scores.std(ddof=1) if np.ptp(scores) else 0.0 * scores


def fairness_regressions(
    human: np.ndarray, system: np.ndarray, groups: np.ndarray
) -> dict[str, Regression]:
    """RSMTool's three: how much of the system's error does the group explain?"""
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


def centre_by_group(x: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return x - (np.bincount(codes, x) / np.bincount(codes))[codes]
