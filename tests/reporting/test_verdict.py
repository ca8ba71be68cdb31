"""The verdict can be believed: seeded simulations count its two kinds of error."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.evaluation.groups import gaps_by_group
from skipflow_tf.evaluation.pooling import find_pooling
from skipflow_tf.evaluation.subgroups import compare_groups
from skipflow_tf.reporting import evaluate_table
from skipflow_tf.reporting.report import Report
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.reporting.score_columns import Columns

SCALE = ScoreScale(1, 6)


def report(human, raw, scale=SCALE, **more):
    return Report("t", [ReportData("t", scale, [""] * len(human), human, raw, **more)])


def classes(seed, sizes, spread=0.0, noise=0.5):
    """A fair system, and classes whose mean abilities differ by `spread`."""
    random = np.random.default_rng(seed)
    codes = np.repeat(np.arange(len(sizes)), sizes)
    ability = 3.5 + random.normal(0, spread, len(sizes))[codes] + random.normal(0, 0.9, len(codes))
    human, raw = ability + random.normal(0, [[0.3], [noise]], (2, len(codes)))
    return SCALE.nearest(human), np.clip(raw, 1, 6), [f"c{code}" for code in codes]


def tasks(seed, ranges, each=60):
    """A system that knows each essay's task, and nothing else."""
    random = np.random.default_rng(seed)
    low, high = np.repeat(ranges, each, axis=0).T
    human, raw = random.integers(low, high + 1, (2, len(low))).astype(float)
    return human, raw, [str(1 + row // each) for row in range(len(low))]


def accused(human, raw, names):
    grouping = compare_groups("class", names, human, raw, SCALE, most_shown=1)
    return [group.name for group in grouping.shown if group.biased]


@pytest.mark.parametrize("sizes", [[30] * 20, [200, 200], [12, 500], [1] * 60 + [100] * 3])
def test_at_most_one_fair_system_in_twenty_is_accused(sizes):
    assert np.mean([bool(accused(*classes(seed, sizes))) for seed in range(80)]) <= 0.05


def test_noise_is_not_called_a_bias_against_able_classes():
    def is_accused(seed):
        human, _, names = classes(seed, [300] * 4, spread=1)
        return bool(accused(human, np.random.default_rng(seed).normal(human, 0.7), names))

    assert np.mean(list(map(is_accused, range(60)))) <= 0.05


@pytest.mark.parametrize("sizes", [[200, 200], [200, 800], [200] + [30] * 20])
def test_a_bias_of_three_tenths_of_an_sd_in_a_group_of_200_is_found(sizes):
    def is_found(seed):
        human, raw, names = classes(seed, sizes)
        raw[:200] -= 0.3 * human.std()
        return bool(accused(human, raw, names))

    assert np.mean(list(map(is_found, range(60)))) >= 0.9


def test_a_harsh_rater_is_named_and_either_side_may_be_the_cause():
    table = Path(__file__).parents[1] / "inputs/tables/harsh_rater.csv"
    (part,) = evaluate_table(table, Columns(groups=("rater",))).to_dict()["parts"]
    assert part["findings"][0] == (
        "Missed: The system differs from the humans on 1 of the 3 groups of “rater”. Compared with "
        "the rest, it scores “Dr C” higher than they do. Either side may be the cause: the system, "
        "or the people who scored those essays."
    )
    assert [group["name"] for group in part["groups"][0]["shown"] if group["biased"]] == ["Dr C"]


@pytest.mark.parametrize(
    ("sizes", "shifts", "named"),
    [
        ([200, 200, 200], [0.8, 0, 0], {"c0"}),
        ([600, 150, 150], [-0.8, 0, 0], {"c0"}),
        ([200] * 5, [0.8, 0, 0, 0, -0.5], {"c0", "c4"}),
        ([200, 400], [0.8, 0], {"c0", "c1"}),  # Neither is the rest.
        ([4000, 100, 100], [0.8, 0, 0], {"c1", "c2"}),  # The first all but sets the standard.
    ],
)
def test_groups_that_only_balance_another_are_not_accused(sizes, shifts, named):
    def is_right(seed):
        human, raw, names = classes(seed, sizes)
        grouping = compare_groups("rater", names, human, raw + np.repeat(shifts, sizes), SCALE)
        return {group.name for group in grouping.shown if group.biased} == named

    assert np.mean(list(map(is_right, range(30)))) >= 0.9


def test_a_caution_names_its_parts_unless_it_is_true_of_them_all(tmp_path):
    human, raw, _ = classes(0, [200])
    lengths = {"long": (10 + human) ** 2, "mixed": np.arange(200.0)}
    parts = [ReportData(k, SCALE, range(200), human, raw, words=v) for k, v in lengths.items()]
    found = Report("t", parts)
    by_length, unchecked = found.to_dict()["cautions"]
    assert by_length == "long: The system is worse than a score from the word count alone."
    assert unchecked.startswith("Not checked")
    found.save(tmp_path / "report.html")
    assert by_length in (tmp_path / "report.html").read_text(encoding="utf-8").split("<article")[0]


def test_a_gap_is_tested_as_welch_would_where_no_side_is_unusually_uniform():
    x = np.random.default_rng(0).normal(size=400)
    x[200:] = x[:200] + 0.15
    found = gaps_by_group(x, np.arange(400) // 200)
    assert found.mean == pytest.approx([-0.075, 0.075])
    assert found.p == pytest.approx([stats.ttest_ind(x[:200], x[200:]).pvalue] * 2, rel=0.03)


@pytest.mark.parametrize(
    "ranges",
    [
        [(0, 3), (2, 12), (20, 30)],
        [(0, 3), (4, 7)],
        [(0, 3), (4, 10)],
        [(k, k + 2) for k in range(6)],
    ],
)
def test_agreement_that_lies_only_between_tasks_never_passes(ranges):
    for seed in range(8):
        human, raw, names = tasks(seed, ranges)
        found = report(human, raw, ScoreScale(0, 30), other_columns={"colour": names})
        assert found.verdict != "met" and "--prompt_column=colour" in repr(found)
        assert "Met:" not in repr(found)
    knows_the_mean = np.repeat(np.mean(ranges, axis=1), 60)
    found = report(human, knows_the_mean, ScoreScale(0, 30), groups={"colour": names})
    assert found.verdict == "missed" and found.analyses[0].pooling.within.value == 0


def test_a_good_system_passes_though_classes_differ_in_ability():
    shares = []
    for seed in range(15):
        human, raw, names = classes(seed, [30] * 20, spread=1.1)
        found = report(human, raw, other_columns={"class": names})
        assert found.verdict == "met"
        shares += [each.share for each in [found.analyses[0].pooling] if each]
    assert len(shares) > 10 and max(shares) > 0.55


def test_columns_that_restate_a_score_are_not_taken_for_tasks():
    random = np.random.default_rng(0)
    ability = random.normal(30, 8, 800)
    human, other, raw = np.rint(ability + random.normal(0, 3, (3, 800)))
    columns = {
        "band": np.array(list("EDCBA"))[np.digitize(human, [21, 27, 33, 39])],
        "awarded": np.array(list("EDCBA"))[np.digitize(raw, [21, 27, 33, 39])],
        "content": np.rint(other / 8),
        "gpt_score": np.rint(ability),
        "final": human,
        "student": np.argsort(np.argsort(other)) // 4,
    }
    assert find_pooling({k: list(map(str, v)) for k, v in columns.items()}, human, raw) is None


def test_another_trait_is_not_taken_for_tasks_in_a_small_set():
    alarms = {"syntax": 0, "level": 0}
    for seed in range(20):
        random = np.random.default_rng(seed)
        ability = random.normal(3, 0.7, 50)
        human, other = np.rint(2 * (ability + random.normal(0, 0.25, (2, 50)))) / 2
        raw = ability + random.normal(0, 0.7, 50)
        for name in alarms:
            alarms[name] += bool(find_pooling({name: list(map(str, other))}, human, raw))
    assert alarms["syntax"] <= 2 and alarms["level"] >= 10


def test_too_few_essays_settle_nothing_and_the_number_asked_for_does():
    human, raw, _ = classes(3, [60], noise=0.75)
    (few,) = report(human, raw).verdicts
    assert few.outcome == "not settled" and "missed" not in [c.outcome for c in few.checks]
    within_reach = [c.essays_needed for c in few.checks if c.essays_needed and not c.too_close]
    assert few.essays_needed > max(within_reach)  # One check is too close to call.
    assert few.headline == f"Not settled: at least {max(within_reach):,} essays are needed"
    needed = few.checks[0].essays_needed
    for copies, settles in [(needed // 120, False), (needed // 30, True)]:
        (more,) = report(np.tile(human, copies), np.tile(raw, copies)).verdicts
        assert (more.checks[0].essays_needed is None) == settles
    perfect = np.arange(12.0) % 6 + 1
    (lucky,) = report(perfect, perfect).verdicts
    assert (lucky.essays_needed, lucky.headline) == (30, "Not settled: about 30 essays are needed")


def test_a_measure_on_its_threshold_is_too_close_to_call_rather_than_short_of_essays():
    rng = np.random.default_rng(0)
    human = rng.integers(2, 6, 400).astype(float)
    noise = rng.uniform(-0.3, 0.3, 400)
    raw = human + noise - noise.mean() + 0.1499 * human.std(ddof=1)
    result = report(human, raw)
    (verdict,) = result.verdicts
    (close,) = [check for check in verdict.checks if check.too_close]
    assert close.measure == "SMD, unrounded" and close.essays_needed > 50 * 400
    assert verdict.headline == "Not settled: a measure lies almost on its threshold"
    assert "too close to call" in (said := str(verdict.findings)) and "would take" not in said
    (part,) = result.to_dict()["parts"]
    assert [check["measure"] for check in part["checks"] if check["too_close"]] == [close.measure]


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [
        ([100, 50, 1], {"c0": 100, "c1 (with smaller groups)": 51}),
        ([100, 9, 9], {"c0": 100, "(smaller groups)": 18}),
        ([1] * 40, {"(smaller groups)": 40}),
        ([3, 1], {}),
    ],
)
def test_a_small_group_is_neither_named_nor_left_to_be_worked_out(tmp_path, sizes, shown):
    human, raw, names = classes(0, sizes)
    names[-1] = names[-1].upper()
    found = report(human, raw, groups={"ethnicity": names})
    assert {group.name: group.essays for group in found.analyses[0].groupings[0].shown} == shown
    for name in ("report.html", "report.json"):
        found.save(tmp_path / name)
        written = (tmp_path / name).read_text(encoding="utf-8") + repr(found)
        assert not re.search(rf"\b{names[-1]}\b", written, re.I)


def test_one_prompt_can_fail_the_verdict_that_it_shares():
    human, raw, names = classes(0, [100] * 12, noise=0.3)
    assert report(human, raw, prompts=names).verdict == "met"
    lenient, shuffled = raw.copy(), raw.copy()
    lenient[:100] += 0.6
    shuffled[:100] = raw[100:200]
    assert "1 of the 12 groups of “prompt”" in repr(report(human, lenient, prompts=names))
    assert "less accurate for “c0”" in repr(report(human, shuffled, prompts=names))
    rougher = raw + np.random.default_rng(1).normal(0, 0.6, 1200) * (np.arange(1200) < 100)
    assert report(human, rougher, groups={"class": names}).verdict == "missed"
    assert report(human, rougher, prompts=names).verdict == "met"  # As that prompt would alone.


def test_the_json_is_strict_even_where_figures_are_undefined(tmp_path):
    found = report([2] * 20, [2] * 20, second=[2] * 20, groups={"g\ud83d": ["a", "b"] * 10})
    found.save(tmp_path / "report.json")
    read = json.loads((tmp_path / "report.json").read_bytes(), parse_constant=pytest.fail)
    assert read == found.to_dict() and read["verdict"] == "not settled"
    assert read["parts"][0]["measures"]["trimmed"]["r"]["value"] is None


def test_tasks_on_separate_scales_are_found_without_a_column():
    for seed in range(5):
        human, raw, _ = tasks(seed, [(0, 3), (20, 30)])
        pooled = report(human, raw, ScoreScale(0, 30))
        assert pooled.verdict != "met" and "--prompt_column" in str(pooled)
    close = human + np.random.default_rng(0).normal(0, 0.5, len(human))
    assert report(human, close, ScoreScale(0, 30)).verdict == "met"
