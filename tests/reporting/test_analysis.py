import dataclasses
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation import measures, subgroups
from skipflow_tf.evaluation.groups import fairness_regressions
from skipflow_tf.evaluation.kappa import length_scores, quadratic_weighted_kappa
from skipflow_tf.evaluation.measures import Resamples, estimate
from skipflow_tf.reporting.analysis import analyse
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.reporting.verdict import judge

CASES = json.loads(Path(__file__).with_name("evaluation_cases.json").read_text())
EXPECTED = {name: case.get("values") for name, case in CASES["expected"].items()}
RSMTOOL_NAMES = {
    "wtkappa": "qwk",
    "corr": "r",
    "RMSE": "rmse",
    "R2": "r2",
    "SMD": "smd",
    "kappa": "kappa",
    "exact_agr": "exact",
    "adj_agr": "adjacent",
    "Variance of errors": "error_variance",
    "True score var": "true_variance",
    "MSE true": "true_mse",
    "PRMSE true": "prmse",
}
SCALE = ScoreScale(0, 5)


@pytest.fixture
def _tiny_groups_shown(monkeypatch):
    monkeypatch.setattr(subgroups, "SMALLEST_GROUP", 1)


def scored(human, raw, scale=SCALE, **more):
    return ReportData("Test", scale, [f"e{i}" for i in range(len(human))], human, raw, **more)


def rsmtool_essays(version="raw"):
    column = {key: [essay[key] for essay in CASES["essays"]] for key in CASES["essays"][0]}
    raw = EXPECTED["processed_scores"][version]
    return scored(column["human1"], raw, second=column["human2"], groups={"g": column["group"]})


def noisy(essays=600, noise=0.4, seed=0):
    random = np.random.default_rng(seed)
    human = random.integers(0, 6, essays).astype(float)
    return human, human + random.normal(0, noise, essays)


def assert_as_rsmtool(found, expected):
    shared = expected.keys() & RSMTOOL_NAMES.keys()
    assert len(shared) >= 3
    ours = {key: found[RSMTOOL_NAMES[key]].value for key in shared}
    assert ours == pytest.approx({key: expected[key] for key in shared}, abs=1e-9, rel=0)


@pytest.mark.parametrize("version", ["raw", "scale"])
@pytest.mark.usefixtures("_tiny_groups_shown")
def test_measures_equal_rsmtool(version):
    analysis = analyse(rsmtool_essays(version))
    found, trim, rounded = analysis.estimates, f"{version}_trim", f"{version}_trim_round"
    assert analysis.trimmed == pytest.approx(EXPECTED["processed_scores"][trim])
    assert analysis.rounded.tolist() == EXPECTED["processed_scores"][rounded]
    for table in ("human_system", "true_score"):
        assert_as_rsmtool(found["trimmed"], EXPECTED[table][trim])
        assert_as_rsmtool(found["rounded"], EXPECTED[table][rounded])
    assert_as_rsmtool(found["raters"], EXPECTED["human_human"])
    degradation = EXPECTED["degradation"]
    assert_as_rsmtool(found["degradation"], degradation[rounded] | degradation[trim])
    assert [group.name for group in analysis.groupings[0].shown] == ["A", "B"]
    for group in analysis.groupings[0].shown:
        expected = EXPECTED["dsm_by_group"][group.name]
        assert (group.essays, group.dsm.value, group.rounded_dsm) == pytest.approx(
            (expected["N"], expected[trim], expected[rounded]), abs=1e-9
        )


def test_pooled_smd_disattenuated_r_and_unused_scores_equal_rsmtool():
    found = analyse(rsmtool_essays()).estimates["trimmed"]
    assert found["pooled_smd"].value == pytest.approx(EXPECTED["smd_pooled"]["raw_trim"])
    r, reliability = EXPECTED["human_system"]["raw_trim"]["corr"], EXPECTED["human_human"]["corr"]
    assert found["disattenuated_r"].value == pytest.approx(r / math.sqrt(reliability))
    case = CASES["expected"]["qwk_unused_scores"]
    qwk = quadratic_weighted_kappa(case["human"], case["system"], SCALE)
    assert qwk == pytest.approx(case["values"]["wtkappa"])


@pytest.mark.parametrize("scale", [ScoreScale(-1, 1.5, 0.5), ScoreScale(200, 400, 40)])
def test_trimming_and_adjacent_agreement_go_by_the_step(scale):
    plain = rsmtool_essays()
    human, raw = (scale.minimum + scale.step * scores for scores in (plain.human, plain.raw))
    found, expected = analyse(scored(human, raw, scale)).estimates, analyse(plain).estimates
    assert found["rounded"]["adjacent"].value == expected["rounded"]["adjacent"].value
    assert found["trimmed"]["rmse"].value == pytest.approx(
        scale.step * expected["trimmed"]["rmse"].value
    )


def test_halves_round_to_the_even_score_on_a_scale_that_starts_at_one():
    analysis = analyse(scored([1, 2, 3, 4], [0.5, 1.5, 2.5, 3.5], ScoreScale(1, 6)))
    assert analysis.rounded.tolist() == [1, 2, 2, 4]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(1, 3)), max_size=20))
def test_counts_stand_for_repeated_essays(rows):
    human, system, counts = np.array([(0, 1, 1), (5, 3, 1), *rows], float).T
    found = measures.agreement(Resamples(counts[None]), human, system, SCALE)
    h, m = (np.repeat(scores, counts.astype(int)) for scores in (human, system))
    assert found["kappa"][0] == pytest.approx(cohen_kappa_score(h, m), abs=1e-9)
    assert found["qwk"][0] == pytest.approx(quadratic_weighted_kappa(h, m, SCALE), abs=1e-9)
    assert found["r"][0] == pytest.approx(np.corrcoef(h, m)[0, 1], abs=1e-9)


def test_the_interval_of_a_mean_is_the_textbook_one_and_repeats():
    x = np.random.default_rng(1).normal(5, 2, 3000)
    first, again = (estimate(lambda essays: {0: essays.mean(x)}, len(x))[0] for _ in range(2))
    margin = 1.96 * stats.sem(x)
    assert first == again
    assert (first.low, first.high) == pytest.approx(
        (x.mean() - margin, x.mean() + margin), abs=0.12 * margin
    )


@pytest.mark.parametrize("count", [3, 25])
def test_fairness_regressions_equal_least_squares(count):
    human, system = noisy(200)
    groups = np.arange(200) % count
    system += 0.2 * (groups == 1)

    def fit(y, *factors):
        design = np.hstack([factor[:, None] == np.unique(factor) for factor in factors])
        weights, _, rank, _ = np.linalg.lstsq(design.astype(float), y)
        return np.sum((y - design @ weights) ** 2), len(y) - rank

    found, error, ones = fairness_regressions(human, system, groups), system - human, np.ones(200)
    models = {
        "accuracy": (error**2, ones),
        "difference": (error, ones),
        "conditional": (error, human),
    }
    for name, (y, base) in models.items():
        (before, df_before), (after, df) = fit(y, base), fit(y, base, groups)
        f = (before - after) / (df_before - df) / (after / df)
        assert found[name].p == pytest.approx(stats.f.sf(f, df_before - df, df))
        assert found[name].gain == pytest.approx((before / df_before - after / df) / y.var(ddof=1))


def test_a_group_that_follows_from_the_score_has_no_conditional_regression():
    human, system = noisy(60)
    assert "already tells" in fairness_regressions(human, system, human > 2)["conditional"].why


def test_the_length_baseline_never_sees_the_scores_that_it_predicts():
    human, folds = noisy(100)[0], np.arange(100) % 5
    words = (10 + 2 * human) ** 2
    assert length_scores(words, human, folds) == pytest.approx(human)
    assert length_scores(np.full(100, 7), human, folds)[0] == pytest.approx(human[folds > 0].mean())
    changed = np.where(folds == 0, 0, human)
    assert length_scores(words, changed, folds)[folds == 0] == pytest.approx(human[folds == 0])


def test_the_headline_is_the_mean_of_the_folds():
    analysis = analyse(scored([0, 5, 0, 5], [0.2, 4.9, 3, 3], folds=np.array([0, 0, 1, 1])))
    assert analysis.fold_qwks == pytest.approx({"0": 1, "1": 0})
    assert analysis.mean_fold_qwk == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("human", "raw", "second", "comparison", "measure", "why"),
    [
        ([1], [2], None, "trimmed", "smd", "only one essay"),
        ([3] * 30, [0.1, 2, 3] * 10, None, "trimmed", "r2", "every human score"),
        ([1, 2, 3] * 10, [0.1] * 30, None, "trimmed", "r", "every system score"),
        ([1, 2, 3], [2.1, 1.9, 2], None, "rounded", "r", "every rounded system score"),
        ([1, 2, 3], [1, 2, 3], [2, 2, 2], "degradation", "r", "a rater gave the same"),
        ([1, 2, 3], [1, 2, 3], [2, None, None], "raters", "r", "only one essay was scored twice"),
        ([1, 2, 3], [1, 2, 3], [3, 2, 1], "trimmed", "prmse", "raters differ"),
        ([1, 2, 3], [1, 2, 3], [3, 2, 1], "trimmed", "disattenuated_r", "not positively"),
    ],
)
def test_an_undefined_measure_says_why(human, raw, second, comparison, measure, why):
    found = analyse(scored(human, raw, second=second)).estimates[comparison][measure]
    assert math.isnan(found.value) and why in found.why


@pytest.mark.usefixtures("_tiny_groups_shown")
def test_rows_without_a_score_are_counted_by_group():
    data = scored([1, None, 3, 4, 0], [1, 2, math.inf, 4, 0], groups={"g": ["a", "a", "", "", "a"]})
    analysis = analyse(data)
    assert (analysis.no_human, analysis.no_system) == (["e1"], ["e2"])
    groups = [(group.name, group.essays, group.left_out) for group in analysis.groupings[0].shown]
    assert groups == [("(not given)", 1, 1), ("a", 2, 1)]
    assert "2 of 5 rows" in judge(analysis).cautions[0]
    with pytest.raises(SkipFlowError, match="no essay has both"):
        analyse(scored([1, None], [None, 2]))


def test_a_good_system_meets_the_thresholds_and_is_told_what_was_not_checked():
    verdict = judge(analyse(scored(*noisy())))
    assert (verdict.status, verdict.headline) == ("met", "Meets all 4 thresholds checked")
    assert len(verdict.cautions) == 1
    assert "length alone, the comparison with a second rater and fairness" in verdict.cautions[0]


def test_each_fault_misses_its_own_threshold():
    human, raw = noisy()
    data, names = scored(human, raw), np.where(np.arange(600) < 100, "few", "most")

    def missed(**changes):
        checks = judge(analyse(dataclasses.replace(data, **changes))).checks
        return [check.measure for check in checks if check.status == "missed"]

    assert missed(raw=raw - 0.5) == ["SMD, unrounded", "SMD, rounded"]
    assert missed(raw=noisy(noise=3)[1]) == ["Continuous QWK", "Pearson r"]
    assert missed(raw=noisy(noise=1.3)[1], second=human) == ["QWK degradation", "r degradation"]
    assert missed(groups={"g": names}) == []
    harsh = raw - 0.6 * (names == "few")
    assert missed(raw=harsh, groups={"g": names}) == ["DSM of “few” (N=100)"]


@pytest.mark.usefixtures("_tiny_groups_shown")
def test_spellings_of_a_group_are_one_group():
    names = ["Süd", "Süd", "süd ", "Su\u0308d.", "Ｓüd", "Sud"]
    grouping = analyse(scored(*noisy(6), groups={"g": names})).groupings[0]
    assert [(group.name, group.essays) for group in grouping.shown] == [("Sud", 1), ("Süd", 5)]
    assert grouping.respelt["süd"] == "Süd"


@pytest.mark.parametrize("raw", [[2] * 20, [2, 2.4] * 10])
def test_what_cannot_be_computed_is_neither_a_pass_nor_a_failure(raw):
    verdict = judge(analyse(scored([2] * 20, raw)))
    assert verdict.status == "unknown" and "every human score is the same" in str(verdict.findings)


def test_a_system_no_better_than_length_is_told_so():
    human, raw = noisy()
    verdict = judge(analyse(scored(human, raw, words=(10 + human) ** 2)))
    assert "The system is worse than a score from the word count alone." in verdict.cautions
