"""The study of acceptance counts what it says."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from skipflow_tf.data.sample import load_sample
from studies import classes

(DATASET,) = load_sample([3])


def pooled(essays):
    rows = [found for _, found in classes.counted(classes.Source("Sample", [essays]), 1)]
    return pd.DataFrame(rows, pd.MultiIndex.from_product([["Sample"], ["small", "large"]]))


@pytest.mark.slow
def test_real_marks_earn_acceptance_and_shuffled_ones_do_not():
    shuffled = np.random.default_rng(0).permutation(DATASET.essays.scores)
    real, chance = (
        pooled(DATASET.essays),
        pooled(dataclasses.replace(DATASET.essays, scores=shuffled)),
    )
    assert real["unmarked"].tolist() == [18, 120] and real["slips"].tolist() == [5, 5]
    large = classes.accepted(real).iloc[-1]
    assert large["Accepted, %"] > 80 and large["Accepted and far off, %"] < 5
    assert classes.slips_found(real)["Pointed out, %"].iloc[-1] >= 80
    said = classes.expected(real).iloc[-1]
    assert said["Exact: said, %"] == pytest.approx(said["Exact: true, %"], abs=15)
    assert chance["accepted"].iloc[-1] == 0 and chance["found"].sum() < real["found"].sum()
