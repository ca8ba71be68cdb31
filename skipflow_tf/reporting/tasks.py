"""Tells from the scores whether a column names tasks, whatever the column is called."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from skipflow_tf.data.tables import parse_number
from skipflow_tf.data.tables.names import name_words, word_set
from skipflow_tf.evaluation import pooling
from skipflow_tf.evaluation.bootstrap import Estimate

# Groups alone give r = .70 only if they hold .49 of the human scores' variance.
_TELLING_SHARE = 0.4
_FEWEST_A_TASK = 10
CLUSTERS = "score range"  # Stands for a column, where only gaps in the scores part the essays.
_RATING_WORDS = word_set("score rating rater human system model engine prediction predicted pred")
_TASK_WORDS = word_set("max maximum id")  # As in max_score.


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
        clusters = pooling.clusters_of(human).astype(str).tolist()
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
        share = pooling.share_between(human, codes)
        within = pooling.correlation_within(human, system, codes)
        if share < _TELLING_SHARE or not within.defined:
            continue
        numbers = np.array([parse_number(name) for name in names], float)
        is_rating = _looks_like_a_rating(numbers, codes, human)
        words = set(name_words(column))
        if is_rating and words & _RATING_WORDS and not words & _TASK_WORDS:
            continue
        # Even a good system agrees little among one writer's essays, or among essays that have
        # the same score from elsewhere. Such a column counts only if no agreement is left at all.
        if within.low > 0 and (
            len(human) < _FEWEST_A_TASK * len(names)
            or is_rating
            or pooling.is_cut_from(human, system, codes)
            or pooling.is_cut_from(system, human, codes)
        ):
            continue
        found.append(Pooling(column, len(names), share, within))
    return found


def share_a_rubric(human: np.ndarray, prompts: Sequence[str]) -> bool:
    """Whether the prompts' scores are alike in level, and none stops short of the others' ends."""
    scored = np.isfinite(human)
    human, codes = human[scored], pd.factorize(np.array(prompts, object)[scored])[0]
    if (
        not codes.any()
        or np.ptp(human) == 0
        or pooling.share_between(human, codes) >= _TELLING_SHARE
    ):
        return False
    each = pd.Series(human).groupby(codes).agg(["min", "max", "size"]).to_numpy()
    # On one rubric, a prompt would have about this many essays beyond its own range.
    expected = [size * np.mean((human < low) | (human > high)) for low, high, size in each]
    return max(expected) < 12


def _looks_like_a_rating(numbers: np.ndarray, codes: np.ndarray, human: np.ndarray) -> bool:
    """Numbers that rise with the human scores, and are on their scale or thin out at the ends."""
    rated = np.isfinite(numbers[codes])
    rating, human = numbers[codes][rated], human[rated]
    counts = np.unique(rating, return_counts=True)[1]
    if len(counts) < 3 or np.ptp(human) == 0 or np.corrcoef(rating, human)[0, 1] < 0.5:
        return False
    same_scale = np.mean((rating - human) ** 2) < human.var()
    return bool(same_scale or min(counts[0], counts[-1]) < counts.max() / 3)
