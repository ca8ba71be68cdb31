"""Whether agreement lies within groups of essays, or only between them.

Pool a task scored 0 to 3 with one scored 20 to 30, and a system that knows nothing but the task
correlates above .9 with the humans. Within each task it correlates at 0.
"""

import itertools
import math

import numpy as np

from skipflow_tf.evaluation.bootstrap import Estimate


def centre_by_group(x: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return x - (np.bincount(codes, x) / np.bincount(codes))[codes]


def share_between(x: np.ndarray, codes: np.ndarray) -> float:
    """The share of x's variance that lies between the groups, beyond chance (adjusted R^2)."""
    df = len(x) - (codes.max() + 1)
    if df == 0 or np.ptp(x) == 0:
        return 0.0
    return float(1 - np.sum(centre_by_group(x, codes) ** 2) / df / x.var(ddof=1))


def correlation_within(
    human: np.ndarray, system: np.ndarray, codes: np.ndarray, z: float = 1.96
) -> Estimate:
    """Pearson r once each group's means are taken away, with Fisher's interval of z errors."""
    h, m = (np.round(centre_by_group(scores, codes), 12) for scores in (human, system))
    df = len(h) - (codes.max() + 1) - 2
    if df < 1 or not h.any():
        return Estimate(math.nan, why="the human scores do not vary within the groups")
    # A system that gives one score to a whole group tells none of its essays apart.
    r = float(h @ m / math.sqrt((h @ h) * (m @ m))) if m.any() else 0.0
    centre, margin = math.atanh(np.clip(r, -0.999999, 0.999999)), z / math.sqrt(df)
    return Estimate(r, math.tanh(centre - margin), math.tanh(centre + margin))


def is_cut_from(scores: np.ndarray, other: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the groups are bands of `scores`, such as fail, pass and merit.

    Bands touch without overlapping, and the `other` scorer often strays into the next one.
    Tasks may also lie end to end, but then both scorers keep to them.
    """
    order = np.argsort(scores, kind="stable")
    steps, at_edge = np.diff(scores[order]), np.diff(codes[order]) != 0
    if at_edge.sum() != codes.max() or not steps[at_edge].all():
        return False
    bands = np.split(other[order], np.flatnonzero(at_edge) + 1)
    strays = sum(
        min(np.sum(low >= high.min()), np.sum(high <= low.max()))
        for low, high in itertools.pairwise(bands)
    )
    touch = steps[at_edge].min() <= steps[~at_edge].max(initial=0)
    return bool(touch and strays > 0.1 * len(scores))


def clusters_of(scores: np.ndarray) -> np.ndarray:
    """A code for each score, which changes wherever several usual steps in a row go unused."""
    values = np.unique(scores)
    steps = np.diff(values)
    widest_usual = 2.5 * np.median(steps) if len(steps) else 0
    edges = values[1:][steps > max(widest_usual, np.ptp(values) / 10)]
    return np.searchsorted(edges, scores, side="right")
