import math

import numpy as np
import pytest
from scipy import stats

from reproduce.significance import corrected_t_test
from skipflow_tf.errors import SkipFlowError

DIFFERENCES = [0.01, 0.02, 0.03, 0.04, 0.05]


def test_by_hand():
    # The variance is .00025, so the standard error is sqrt((1/5 + 1/3) * .00025) = .011547.
    test = corrected_t_test(DIFFERENCES, 1 / 3)
    assert test.t == pytest.approx(0.03 / 0.011547, rel=1e-5)
    margin = 2.776445 * 0.011547  # The t table's 97.5% point for four degrees of freedom.
    assert (test.low, test.high) == pytest.approx((0.03 - margin, 0.03 + margin), abs=1e-6)
    assert test.p == pytest.approx(0.0602, abs=1e-4)


def test_without_the_correction_it_is_the_paired_test():
    differences = np.random.default_rng(0).normal(-0.01, 0.02, 7)
    test, plain = corrected_t_test(differences, 0), stats.ttest_1samp(differences, 0)
    assert (test.t, test.p) == pytest.approx((plain.statistic, plain.pvalue))
    assert (test.low, test.high) == pytest.approx(tuple(plain.confidence_interval()))


def test_no_spread_gives_no_verdict():
    test = corrected_t_test([0.3 - 0.2, 0.1, 0.1], 1 / 3)
    assert test.difference == pytest.approx(0.1)
    assert math.isnan(test.p)


@pytest.mark.parametrize("differences", [[], [0.1], [0.1, math.nan]])
def test_too_little_to_test(differences):
    with pytest.raises(SkipFlowError, match="two or more folds"):
        corrected_t_test(differences, 1 / 3)
