import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa

SCALES = [ScoreScale(0, 12), ScoreScale(-3, 3, 0.5), ScoreScale(40, 520, 40)]


@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=2, max_size=40),
    st.sampled_from(SCALES),
)
def test_equals_scikit_learn_on_any_scale(pairs, scale):
    assume(len(np.unique(pairs)) > 1)
    human, system = np.array(pairs).T
    expected = cohen_kappa_score(human, system, labels=range(13), weights="quadratic")
    unrounded = scale.points[system] + 0.3 * scale.step
    assert quadratic_weighted_kappa(scale.points[human], unrounded, scale) == pytest.approx(
        expected
    )


def test_scores_off_the_scale_count_as_its_ends():
    assert quadratic_weighted_kappa([0, 1, 3], [-5, 1.2, 9], ScoreScale(0, 3)) == 1


def test_a_constant_scorer_gets_zero():
    assert quadratic_weighted_kappa([0, 1, 3], [2, 2, 2], ScoreScale(0, 3)) == pytest.approx(0)


@pytest.mark.parametrize(
    ("human", "system"), [([], []), ([2, 2], [2.1, 1.9]), ([0, 1, 2], [0, 1, math.nan])]
)
def test_undefined_is_nan(human, system):
    assert math.isnan(quadratic_weighted_kappa(human, system, ScoreScale(0, 3)))


def test_unequal_lengths_are_refused_rather_than_broadcast():
    with pytest.raises(ValueError, match="3 human scores but 1"):
        quadratic_weighted_kappa([0, 1, 2], [1], ScoreScale(0, 3))
