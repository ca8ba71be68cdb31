"""Stratified folds from a seed, for essays that come with no split of their own."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.data.essays import Fold
from skipflow_tf.errors import SkipFlowError


def seeded_folds(
    scores: ArrayLike, seed: int, groups: Sequence[Hashable] | None = None, count: int = 5
) -> tuple[Fold, ...]:
    """Divides the essays into `count` parts with like scores; five give a 60/20/20 split.

    Fold k tests on part k, chooses its epoch on part k - 1 and trains on the rest, as ASAP's
    standard folds do. Rows with equal entries in `groups` stay in one part.
    """
    if count < 3:
        raise SkipFlowError(f"Training, dev and test sets need at least 3 folds, not {count}.")
    values: list[float] = np.asarray(scores, float).tolist()
    rows_of: dict[Hashable, list[int]] = defaultdict(list)
    keys = range(len(values)) if groups is None else groups
    for row, key in zip(range(len(values)), keys, strict=True):
        rows_of[key].append(row)
    if len(rows_of) < count:
        what = "essays" if len(rows_of) == len(values) else "separate groups of essays"
        raise SkipFlowError(f"{count} folds need at least {count} {what}, not {len(rows_of)}.")

    part = _deal(list(rows_of.values()), values, seed, count)
    folds = []
    for k in range(count):
        test, dev = part == k, part == (k - 1) % count
        folds.append(Fold(np.flatnonzero(~(test | dev)), np.flatnonzero(dev), np.flatnonzero(test)))
    return tuple(folds)


def _deal(groups: list[list[int]], scores: list[float], seed: int, count: int) -> np.ndarray:
    """Each row's part. A group joins the part with fewest of its scores, then the smallest."""
    draw = random.Random(seed).random  # The one stream that Python promises never to change.
    # Large groups go first, so that small ones can even out what they leave. Going up the scale
    # spreads neighbouring scores over the parts, which stratifies even scores that occur once.
    groups = sorted(groups, key=lambda rows: (-len(rows), sum(scores[r] for r in rows), draw()))
    held: list[Counter[float]] = [Counter() for _ in range(count)]
    sizes = [0] * count
    part = np.empty(len(scores), int)
    for rows in groups:
        own = [scores[row] for row in rows]
        *_, k = min((sum(held[k][s] for s in own), sizes[k], draw(), k) for k in range(count))
        held[k].update(own)
        sizes[k] += len(rows)
        part[rows] = k
    return part
