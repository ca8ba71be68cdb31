"""Finds the tasks that a table pools, whatever their column is called.

Pool a task scored 0 to 3 with one scored 20 to 30, and a system that knows nothing but the task
correlates above .9 with the humans. Within each task it correlates at 0.
"""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from skipflow_tf.evaluation.groups import centre_by_group
from skipflow_tf.evaluation.measures import Estimate
from skipflow_tf.readers import parse_number
from skipflow_tf.readers.names import name_words, word_set

CLUSTERS = "score range"  # Stands for a column, where only gaps in the scores part the essays.
_TELLING_SHARE = 0.4  # Tasks alone give r = .70 only if they hold .49 of the scores' variance.
_FEWEST_A_TASK = 10
_RATING_WORDS = word_set("score rating rater human system model engine prediction predicted pred")
_TASK_WORDS = word_set("max maximum id prompt task set level grade")  # As in max_score.


@dataclasses.dataclass(frozen=True)
class Pooling:
    """A column whose groups differ enough to account for the agreement."""

    column: str
    groups: int
    share: float  # Of the human scores' variance, between the groups.
    within: Estimate  # Pearson r within them.


def find_pooling(
    columns: Mapping[str, Sequence[str]], human: np.ndarray, system: np.ndarray
) -> Pooling | None:
    """Of the columns that could name tasks, the one that leaves the least agreement."""
    found = _poolings(columns, human, system)
    if not found:  # Tasks on separate scales show in the scores, even if no column names them.
        clusters = clusters_of(human).astype(str).tolist()
        found = _poolings({CLUSTERS: [f"cluster {code}" for code in clusters]}, human, system)
    return min(found, key=lambda each: each.within.value, default=None)


def _poolings(
    columns: Mapping[str, Sequence[str]], human: np.ndarray, system: np.ndarray
) -> list[Pooling]:
    found = []
    for column, values in columns.items():
        codes, names = pd.factorize(np.array(values, object), use_na_sentinel=False)
        if not 2 <= len(names) <= len(human) / 3:
            continue
        share = share_between(human, codes)
        within = correlation_within(human, system, codes)
        if share < _TELLING_SHARE or not within.defined:
            continue
        numbers = np.array([parse_number(name) for name in names], float)
        signs, words = _signs_of_a_rating(numbers, codes, human), set(name_words(column))
        if signs + bool(words & _RATING_WORDS) >= 2 and not words & _TASK_WORDS:
            continue  # Such as another trait of the rubric.
        # Even a good system agrees little among one writer's essays, or among essays that have
        # the same score from elsewhere. Such a column counts only if no agreement is left at all.
        if within.low > 0 and (
            len(human) < _FEWEST_A_TASK * len(names)
            or signs
            or is_cut_from(human, system, codes)
            or is_cut_from(system, human, codes)
        ):
            continue
        found.append(Pooling(column, len(names), share, within))
    return found


def _signs_of_a_rating(numbers: np.ndarray, codes: np.ndarray, human: np.ndarray) -> int:
    """If the numbers rise with the scores: one for being on their scale, one for a thin end."""
    rated = np.isfinite(numbers[codes])
    rating, human = numbers[codes][rated], human[rated]
    counts = np.unique(rating, return_counts=True)[1]
    if len(counts) < 3 or np.ptp(human) == 0 or np.corrcoef(rating, human)[0, 1] < 0.5:
        return 0
    same_scale = np.mean((rating - human) ** 2) < human.var()
    return int(same_scale) + int(min(counts[0], counts[-1]) < counts.max() / 3)


def share_a_rubric(human: np.ndarray, prompts: Sequence[str]) -> bool:
    """Whether the prompts' scores are alike in level, and none stops short of the others' ends."""
    scored = np.isfinite(human)
    human, codes = human[scored], pd.factorize(np.array(prompts, object)[scored])[0]
    if not codes.any() or np.ptp(human) == 0 or share_between(human, codes) >= _TELLING_SHARE:
        return False
    each = pd.Series(human).groupby(codes).agg(["min", "max", "size"]).to_numpy()
    # On one rubric, a prompt would have about this many essays beyond its own range.
    expected = [size * np.mean((human < low) | (human > high)) for low, high, size in each]
    return max(expected) < 12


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
