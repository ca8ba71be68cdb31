"""Folds for essays that have no standard ones: from a seed, or from the user's own split."""

import functools
import logging
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.data.copies import copies
from skipflow_tf.data.dataset import Fold
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import parse_number
from skipflow_tf.readers.cells import quoted
from skipflow_tf.readers.table import list_rows

logger = logging.getLogger(__name__)

_PART_CALLED = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}
_MOST_FOLDS = 20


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


def linked_groups(texts: Sequence[str], writers: Sequence[str] | None) -> np.ndarray:
    """A number for each essay, shared by those that a chain of copies or writers links."""
    parent = list(range(len(texts)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    first_by: dict[str, int] = {}
    by_one_writer = [
        (first_by.setdefault(key, index), index)
        for index, writer in enumerate(writers or ())
        if (key := "".join(writer.casefold().split()))
    ]
    for first, second in (*_copies(tuple(texts)), *by_one_writer):
        parent[root(second)] = root(first)
    return np.array([root(index) for index in range(len(texts))])


@functools.lru_cache(maxsize=1)  # A prompt's traits have the same essays.
def _copies(texts: tuple[str, ...]) -> list[tuple[int, int]]:
    return list(copies(texts))


def given_folds(
    cells: Sequence[str],
    rows: np.ndarray,
    scores: np.ndarray,
    groups: np.ndarray,
    seed: int,
    where: str,
) -> tuple[Fold, ...]:
    """One fold from train, dev and test; or, from fold numbers, one that tests on each."""
    numbers = [parse_number(cell.lower().removeprefix("fold").lstrip("_")) for cell in cells]
    numbered = numbers.count(None) < len(cells) / 2
    parts = np.array(numbers if numbered else [_PART_CALLED.get(c.lower()) for c in cells], object)
    if unknown := [index for index, part in enumerate(parts) if part is None]:
        expected = "a fold number" if numbered else "train, dev or test"
        raise SkipFlowError(
            f"{where}, {list_rows(rows[unknown].tolist())}: {quoted(cells[unknown[0]])} is not "
            f"{expected}."
        )
    _tell_of_crossings(parts, groups, rows, where)

    def fold(test: object, dev: object) -> Fold:
        is_free = ~np.isin(groups, groups[parts == test])
        train, held = (
            np.flatnonzero(is_free & (parts != dev)),
            np.flatnonzero(is_free & (parts == dev)),
        )
        if not len(train) or (not len(held) and len(set(groups[train])) < 5):
            raise SkipFlowError(f"{where}: leaves too few training essays.")
        if not len(held):
            held = train[seeded_folds(scores[train], seed, groups[train].tolist())[0].test]
        return Fold(np.setdiff1d(train, held), held, np.flatnonzero(parts == test))

    present = sorted(set(parts))
    if numbered and not 2 <= len(present) <= _MOST_FOLDS:
        raise SkipFlowError(f"{where}: needs 2 to {_MOST_FOLDS} fold numbers, not {len(present)}.")
    if not numbered and (absent := [part for part in ("train", "test") if part not in present]):
        raise SkipFlowError(f"{where}: no scored essay is marked {absent[0]}.")
    if len(present) == 2:
        logger.info("%s: a fifth of the training essays serve as the dev set.", where)
    if not numbered:
        return (fold("test", "dev"),)
    if present != list(range(len(present))):
        values = ", ".join(f"{number:g}" for number in present)
        logger.info("%s: %s are folds 0 to %d of the run.", where, values, len(present) - 1)
    return tuple(
        fold(test, present[k - 1] if len(present) > 2 else None) for k, test in enumerate(present)
    )


def _tell_of_crossings(parts: np.ndarray, groups: np.ndarray, rows: np.ndarray, where: str) -> None:
    part_of = dict(zip(groups.tolist(), parts, strict=True))
    crossing = [g for g, part in zip(groups.tolist(), parts, strict=True) if part_of[g] != part]
    if crossing:
        logger.warning(
            "warning: %s, %s: copies, or one writer's essays, are in different parts of the split. "
            "Where one of them is tested, the others are not learnt from.",
            *(where, list_rows(rows[np.isin(groups, crossing)].tolist())),
        )
