"""Sends a share of a file's essays to raters: those with advisories, then the likeliest errors."""

import logging
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation import measures
from skipflow_tf.readers.cells import NO_ESSAY, advisories_of

Rows = TypeVar("Rows")

logger = logging.getLogger(__name__)


def check_share(share: float | None) -> None:
    if share is not None and not (isinstance(share, int | float) and 0 <= share <= 1):
        raise SkipFlowError(f"--review_share={share}: give a share from 0 to 1, such as 0.2.")


def add_reading_advisories(scored: pd.DataFrame, essays: Sequence[str]) -> None:
    """Puts the advisories from reading and cleaning each essay before the scorer's own."""
    if not any(map(advisories_of, essays)):
        return
    merged = []
    for read, raised in zip(map(advisories_of, essays), scored["advisories"], strict=True):
        is_absent = NO_ESSAY & set(read)  # Which says more than `blank`.
        names = read if is_absent else (*read, *raised.split(";"))
        merged.append(";".join(filter(None, dict.fromkeys(names))))
    scored["advisories"] = merged
    newly_advised = (scored["advisories"] != "") & ~scored["needs_review"]
    scored["needs_review"] |= newly_advised
    scored["review_priority"] += newly_advised


def within_share(
    batches: Iterable[tuple[Rows, pd.DataFrame]], share: float
) -> Iterator[tuple[Rows, pd.DataFrame]]:
    """The same batches, with `needs_review` set for `share` of all their essays.

    The last essay can displace the first, so the batches wait in a file that has no name.
    """
    priorities, flagged = [], 0
    with tempfile.TemporaryFile() as waiting:
        for rows, scored in batches:
            pickle.dump((rows, scored), waiting)
            priorities.append(scored["review_priority"].to_numpy(float))
            flagged += int(scored["needs_review"].sum())
        chosen = measures.first(np.concatenate([[], *priorities]), share)
        if flagged > chosen.sum():
            logger.warning(
                f"warning: {flagged:,} of {len(chosen):,} essays have advisories, which is more "
                f"than --review_share={share:g}. All of them need review."
            )
        waiting.seek(0)
        for priority in priorities:
            rows, scored = pickle.load(waiting)
            own, chosen = np.split(chosen, [len(priority)])
            scored["needs_review"] |= own
            yield rows, scored
