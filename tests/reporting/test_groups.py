"""Each group's accuracy is part of the verdict. experiments/verdict.py makes the cases."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from experiments.verdict import CASES, Case, is_raised, simulate
from skipflow_tf.evaluation.groups import accuracy_by_group
from skipflow_tf.evaluation.subgroups import compare_groups
from skipflow_tf.reporting import Report, evaluate, evaluate_table
from skipflow_tf.reporting.score_columns import Columns

ROOT = Path(__file__).parents[2]
BEYOND_REACH = (
    "Random for 200 who vary a third as much",
    "One score for 200 who vary half as much",
)


def test_a_system_that_is_useless_for_one_group_is_not_even_handed():
    table = ROOT / "tests/inputs/reports/useless_for_one_group.csv"
    report = evaluate_table(table, Columns(human="score", groups=("group",)))
    assert report.verdict == "missed" and "even-handed" not in repr(report)
    assert "less accurate for “learners” than" in report.in_brief()["findings"][0]


def test_a_group_that_is_scored_both_too_low_and_too_roughly_gets_both_findings():
    data = simulate(Case(fault="random"), 0)
    data.raw[:200] -= 0.6
    said = repr(Report("t", [data]))
    assert "“c0” lower than" in said and "less accurate for “c0”" in said


def test_the_accuracy_gap_is_the_kinder_of_two_plain_differences():
    data = simulate(Case((150, 150), spread=0.6), 0)
    data.raw[:150] += np.random.default_rng(0).normal(0, 0.5, 150)
    h, m = (x.reshape(2, -1) / x.std(ddof=1) for x in (data.human, data.raw))
    errors, spreads = (m - h).var(1, ddof=1), h.var(1, ddof=1) + m.var(1, ddof=1)
    gaps = np.ravel([np.diff(errors / 2), np.diff(errors / spreads)])
    found = accuracy_by_group(data.human, data.raw, np.arange(300) // 150)
    assert found.mean == pytest.approx([gaps.max(), -gaps.min()]) and np.ptp(gaps) > 0.05


@pytest.mark.parametrize(
    "name", [k for k, x in CASES.items() if x.double_marked is None and k not in BEYOND_REACH]
)
def test_only_a_fault_is_found_in_a_simulated_group(name):
    case = CASES[name]
    for seed in range(3):
        data = simulate(case, seed)
        found = compare_groups(
            "c", data.groups["class"], data.human, data.raw, data.scale, 0.025, 2
        )
        assert bool(found.biased) == (case.fault == "biased")
        assert found.inaccurate == (case.fault in ("random", "constant"))


def test_a_group_whose_scores_merely_vary_less_passes_with_a_low_qwk():
    report = Report("t", [simulate(Case((1500, 1500), spread=1 / 3), 0)])
    assert report.analyses[0].groupings[0].shown[0].qwk < 0.45
    assert "Met: The system is even-handed" in repr(report)


def test_the_worst_group_by_each_measure_is_among_those_shown():
    data = simulate(Case([100] * 8, fault="random"), 0)
    data.raw[100:400] += 0.6
    found = compare_groups("c", data.groups["class"], data.human, data.raw, data.scale, 0.025, 2)
    assert [(group.inaccurate, group.biased) for group in found.shown] == [(1, 0), (0, 1)]


def test_the_merged_small_groups_decide_nothing():
    data = simulate(Case((1000, 1000, *[2] * 5)), 0)
    assert Report("t", [data]).verdict == "met"
    data.raw[2000:] += 2
    report = Report("t", [data])
    assert report.verdict == "met" and "their 10 essays are scored at another" in report.cautions[0]
    alone = Report("t", [simulate(Case((1000, *[2] * 50)), 0)])
    assert "groups are too small to compare" in repr(alone)


def test_a_small_group_asks_for_essays_of_its_own():
    (verdict,) = Report("t", [simulate(Case((12, 4000)), 0)]).verdicts
    assert "“c0” has 12 essays" in verdict.findings[0].text
    assert int(verdict.headline.split()[3].replace(",", "")) < 2000 < verdict.essays_needed


@pytest.mark.parametrize("labels", [None, np.array(["", "A1", "A2", "B1", "B2", "C1", "C2"])])
def test_each_groups_flags_and_intervals_are_shown(tmp_path, labels):
    rows = np.arange(200)
    score, is_north = rows % 3 + 3, rows < 100
    human = score + np.where(is_north, 2 * (rows % 4 == 0), rows % 2) * np.where(score > 3, -1, 1)
    table = pd.DataFrame({"school": np.where(is_north, "North", "South"), "human": human})
    table = table.assign(score=score, raw_score=score + 0.1, low=score - 1, high=score + 1)
    table = table.assign(advisories="", needs_review=(rows % 10 == 0) | (rows < 30))
    if labels is not None:
        table = table.assign(human=labels[human], label=labels[score])
    report = evaluate_table(table, Columns(groups=("school",)))
    shown = report.to_dict()["parts"][0]["groups"][0]["shown"]
    assert [(x["flagged_share"], x["inside_share"]) for x in shown] == [(0.37, 0.75), (0.1, 1)]
    report.save(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<td>37%</td>" in page and "<td>75%</td>" in page


def test_shares_that_are_not_known_are_not_shown(tmp_path):
    report = evaluate([1, 2, 3] * 20, [1, 2, 3] * 20, groups=["a", "b"] * 30)
    assert report.to_dict()["parts"][0]["groups"][0]["shown"][0]["inside_share"] is None
    report.save(tmp_path / "a.html")
    assert "Flagged" not in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_published_simulations_are_the_scripts_and_bear_out_the_manual():
    table = pd.read_csv(ROOT / "experiments/results/verdict.csv", index_col="Case")
    assert table.index.tolist() == list(CASES)
    rates, is_fair = table["Raised"] / table["Trials"], table.index.str.startswith("Fair")
    found = rates[~is_fair].drop(list(BEYOND_REACH))
    assert rates[is_fair].max() <= 0.05 and found.min() >= 0.9
    manual = " ".join((ROOT / "docs/report.md").read_text(encoding="utf-8").split())
    assert f"at most {rates[is_fair].max():.1%}" in manual and f"least {found.min():.0%}" in manual
    assert is_raised(CASES["Random for 200 of 400"], 0) and not is_raised(Case(), 0)
