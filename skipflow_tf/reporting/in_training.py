"""Leaves out the essays that a scorer learnt from, on which it agrees with people too well."""

import itertools

import numpy as np

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.reporting.checks import FEWEST_TO_PASS
from skipflow_tf.reporting.rows import Rows
from skipflow_tf.reporting.score_columns import Columns


def without_learnt(whole: Rows, columns: Columns) -> Rows:
    """Systems are compared on the same essays, so one that any of them learnt from goes."""
    learnt = np.any([whole.truths(mark) for mark in columns.in_training], axis=0)
    if not learnt.any():
        return whole
    others = Rows(whole.source, list(itertools.compress(whole.rows, ~learnt)))
    scored = others.filled(str(columns.human), str(columns.system), *columns.rivals).sum()
    if scored < FEWEST_TO_PASS:
        raise SkipFlowError(
            f"{whole.source}: no verdict, as the scorer learnt from {learnt.sum():,} of these "
            f"{len(learnt):,} essays (column {' or '.join(map(repr, columns.in_training))}). A "
            f"check needs {FEWEST_TO_PASS} others with both scores, and there are {scored}. "
            "Use new essays, or read the run's own report."
        )
    return others
