"""How sure a gap between a group and the whole set is."""

import dataclasses

import numpy as np
from scipy import special

from skipflow_tf.evaluation.bootstrap import ratio


@dataclasses.dataclass(frozen=True, eq=False)
class Gaps:
    """Each field is [groups], and NaN where a group, or the rest, has one essay."""

    mean: np.ndarray  # The group's mean minus the whole set's.
    margin: np.ndarray  # Half the width of its 95% interval.
    p: np.ndarray  # The chance of so wide a gap, either way, if the group is like the rest.


def gaps_by_group(x: np.ndarray, codes: np.ndarray) -> Gaps:
    """A t test of each group against the rest, with each side's own variance.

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
    df = np.minimum(sizes, others) - 1
    p = 2 * special.stdtr(df, -ratio(np.abs(mean), error))
    return Gaps(mean, special.stdtrit(df, 0.975) * error, p)


def bias_by_group(human: np.ndarray, system: np.ndarray, codes: np.ndarray) -> Gaps:
    """Each group's DSM. Both sets of scores must vary.

    Noise widens a system's spread, which gives an able group a negative DSM though it loses no
    points. So `p` is small only if the gap also shows in points, in the same direction.
    """
    dsm = gaps_by_group(system / system.std(ddof=1) - human / human.std(ddof=1), codes)
    points = gaps_by_group(system - min(1, system.std() / human.std()) * human, codes)
    p = np.where(dsm.mean * points.mean > 0, np.maximum(dsm.p, points.p), 1)
    return dataclasses.replace(dsm, p=p)
