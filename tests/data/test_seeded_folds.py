import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.data.folds import seeded_folds
from skipflow_tf.errors import SkipFlowError


def held_out(folds):
    return [fold.test.tolist() for fold in folds]


@given(st.lists(st.integers(0, 12), min_size=5, max_size=120), st.integers(0, 9))
def test_each_essay_is_tested_once_and_each_score_is_spread_evenly(scores, seed):
    folds, everyone = seeded_folds(scores, seed), list(range(len(scores)))
    assert sorted(sum(held_out(folds), [])) == everyone
    for k, fold in enumerate(folds):
        assert sorted([*fold.train, *fold.dev, *fold.test]) == everyone
        assert fold.dev.tolist() == folds[k - 1].test.tolist()
    counts = np.array([np.bincount(np.array(scores)[f.test], minlength=13) for f in folds])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


def test_the_seed_decides_the_folds():
    scores = np.arange(100) % 4
    assert held_out(seeded_folds(scores, 1)) == held_out(seeded_folds(scores, 1))
    assert held_out(seeded_folds(scores, 1)) != held_out(seeded_folds(scores, 2))


def test_scores_that_occur_once_are_spread_along_the_scale():
    for fold in seeded_folds(np.arange(100), seed=0):
        assert (fold.test // 5).tolist() == list(range(20))


def test_groups_stay_together_in_parts_of_like_size_and_scores():
    random = np.random.default_rng(0)
    writers = np.concatenate([random.integers(0, 300, 940), np.full(60, -1)])
    scores = writers % 5 + random.integers(0, 2, 1000)
    folds = seeded_folds(scores, 0, groups=writers.tolist())
    for fold in folds:
        assert not set(writers[fold.test]) & set(writers[[*fold.train, *fold.dev]])
        assert abs(len(fold.test) - 200) <= 10
        assert abs(scores[fold.test].mean() - scores.mean()) < 0.15


def test_one_huge_group_leaves_no_part_empty():
    folds = seeded_folds([1] * 50 + [2, 3], 0, groups=["a"] * 50 + ["b", "c"], count=3)
    assert sorted(map(len, held_out(folds))) == [1, 1, 50]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "at least 5 essays, not 4"),
        ({"groups": "aabb", "count": 3}, "at least 3 separate groups of essays, not 2"),
        ({"count": 2}, "at least 3 folds"),
    ],
)
def test_too_few(options, message):
    with pytest.raises(SkipFlowError, match=message):
        seeded_folds([1, 2, 3, 4], 0, **options)
