import json

import numpy as np
import pandas as pd
import pytest

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.evaluation.measures import Resamples, first, qwk_after_reading
from skipflow_tf.reporting import evaluate, evaluate_table
from skipflow_tf.reporting.score_columns import Columns

DICE, SCALE = np.random.default_rng(0), ScoreScale(1, 6)
HUMAN = np.arange(300.0) % 6 + 1
NOISE = DICE.normal(0, 1, 300)
OLD, NEW = HUMAN + NOISE, HUMAN + 0.8 * NOISE
PROMPTS = np.arange(600) // 60


def qwk(system):
    return quadratic_weighted_kappa(HUMAN, system, SCALE)


def report_on(folder, system=None, **columns):
    pd.DataFrame({"human": HUMAN, **columns}).to_csv(folder / "a.csv", index=False)
    report = evaluate_table(folder / "a.csv", Columns(system=system))
    report.save(folder / "a.html", overwrite=True)
    return report, (folder / "a.html").read_text(encoding="utf-8")


def scored(priority):
    flags = {"advisories": "", "needs_review": first(priority, 0.1), "review_priority": priority}
    return {"score": SCALE.nearest(OLD), "raw_score": OLD, **flags}


def test_the_curves_equal_plain_replacement():
    system, read = SCALE.nearest(OLD + 0.5), first(np.abs(NOISE), 0.3)
    ranked, random = qwk_after_reading(Resamples(np.ones((1, 300))), HUMAN, system, read)
    assert read.sum() == 90 and ranked[0] == pytest.approx(qwk(np.where(read, HUMAN, system)))
    draws = [qwk(np.where(DICE.permutation(read), HUMAN, system)) for _ in range(300)]
    assert random[0] == pytest.approx(np.mean(draws), abs=0.002)


@pytest.mark.parametrize(("priority", "better"), [(abs(NOISE), True), (DICE.random(300), False)])
def test_the_report_says_whether_the_ranking_beats_chance(tmp_path, priority, better):
    report, page = report_on(tmp_path, **scored(priority))
    review = report.to_dict()["parts"][0]["review"]
    assert (review["flagged_share"], review["beats_random"]) == (0.1, better)
    assert review["curve"][0]["ranked"] == pytest.approx(qwk(OLD))
    for form in (repr(report), page):
        assert "10.0% of the essays are flagged" in form
        assert ("not clearly better than a random choice" in form) != better


def test_a_table_scored_without_a_priority_is_ranked_by_rounding(tmp_path):
    columns = scored(NOISE)
    del columns["review_priority"]
    assert report_on(tmp_path, **columns)[0].analyses[0].review.curve[-1].ranked > qwk(OLD)
    assert report_on(tmp_path, engine=OLD)[0].analyses[0].review is None


def test_a_paired_interval_finds_a_gain_that_the_separate_intervals_hide(tmp_path):
    report, page = report_on(tmp_path, "old, <new>", old=OLD, **{"<new>": NEW})
    old, new = (each.estimates["rounded"]["qwk"] for each in report.analyses)
    (found,) = json.loads(json.dumps(report.to_dict(), allow_nan=False))["comparisons"]
    assert new.low < old.high and found["differences"]["qwk"]["low"] > 0
    assert found["differences"]["qwk"]["value"] == pytest.approx(qwk(NEW) - qwk(OLD))
    assert (found["baseline"], found["system"], found["outcome"]) == ("old", "<new>", "better")
    assert found["summary"] in repr(report) and "&lt;new&gt; against old" in page
    assert "<new>" not in page
    assert evaluate(HUMAN, {"old": OLD, "<new>": NEW}).to_dict()["comparisons"] == [found]


def test_systems_are_compared_with_the_first_on_shared_essays_in_each_prompt():
    gappy = np.where(np.arange(300) < 20, np.nan, OLD)
    systems = pd.DataFrame({"a": NEW, "b": gappy, "c": NEW})
    report = evaluate(HUMAN, systems, prompts=np.arange(300) // 150)
    assert [(c.part, c.system, c.essays, c.outcome) for c in report.comparisons] == [
        ("Prompt: 0", "b", 130, "worse"),
        ("Prompt: 0", "c", 130, "not settled"),
        ("Prompt: 1", "b", 150, "worse"),
        ("Prompt: 1", "c", 150, "not settled"),
    ]


@pytest.mark.parametrize("names", [("human", "input_score"), ("input_score", "input_input_score")])
def test_a_table_scored_twice_compares_its_two_models_with_the_person(tmp_path, names):
    table = dict(zip(names, (HUMAN, SCALE.nearest(OLD)), strict=True)) | {"input_raw_score": OLD}
    table |= scored(NOISE) | {"score": SCALE.nearest(NEW), "raw_score": NEW}
    pd.DataFrame(table).to_csv(tmp_path / "a.csv", index=False)
    report = evaluate_table(tmp_path / "a.csv", Columns(system="input_raw_score,raw_score"))
    assert report.comparisons[0].values["qwk"] == pytest.approx((qwk(OLD), qwk(NEW)))


def test_many_comparisons_of_equal_systems_seldom_find_one_better():
    def finds_a_difference(seed):
        noise = np.random.default_rng(seed).normal(0, 0.8, (2, 600))
        human = np.tile(HUMAN, 2)
        report = evaluate(human, dict(zip("ab", human + noise, strict=True)), prompts=PROMPTS)
        summaries.extend(each.summary for each in report.comparisons)
        return any(each.outcome != "not settled" for each in report.comparisons)

    summaries = []
    assert sum(map(finds_a_difference, range(5))) <= 1
    assert any("Among 10 comparisons, that could be chance." in each for each in summaries)


def test_scoring_mostly_the_flagged_essays_is_a_caution_on_the_verdict(tmp_path):
    columns = scored(NOISE)
    human = np.where(first(NOISE, 0.2), HUMAN, np.nan)
    report, _ = report_on(tmp_path, **columns, human=human)
    assert any("mostly the flagged essays" in caution for caution in report.cautions)


def test_a_few_essays_settle_nothing():
    for size in (1, 5, 20):
        (found,) = evaluate(HUMAN[:size], {"a": 7 - HUMAN[:size], "b": HUMAN[:size]}).comparisons
        assert found.outcome == "not settled"


def test_a_column_with_a_comma_is_one_system_and_a_system_is_named_once(tmp_path):
    assert not report_on(tmp_path, "a,b", **{"a,b": OLD})[0].comparisons
    with pytest.raises(SkipFlowError, match="'a' is given for two purposes"):
        report_on(tmp_path, "a,a", a=OLD)
    with pytest.raises(SkipFlowError, match="missing"):
        report_on(tmp_path, "a,missing", a=OLD)
