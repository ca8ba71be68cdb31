"""The raters are judged too."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from experiments.verdict import CASES, Case, simulate
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.raters import compare_raters
from skipflow_tf.reporting import Report, evaluate, evaluate_table
from skipflow_tf.reporting.score_columns import Columns

INPUTS = Path(__file__).parents[1] / "inputs/reports"
NAMES = np.array(["Ann", "Bob", "Cy", "<Dee>"])


def double_marked(harshness=0.8, noise=0.3, essays=400):
    """Each essay has two of four raters, in every pairing. The last of them is harsh."""
    random, rows = np.random.default_rng(0), np.arange(essays)
    quality = random.normal(3.7, 1.1, essays)
    first, second = rows % 4, (rows + 1 + rows // 4 % 3) % 4
    table = pd.DataFrame({"id": rows, "system": random.normal(quality - harshness / 4, 0.4)})
    for score, rater, who in [("human", "who", first), ("second_score", "checker", second)]:
        table[score] = np.rint(random.normal(quality - harshness * (who == 3), noise)).clip(1, 6)
        table[rater] = NAMES[who]
    return table


def one_row_a_rating(table):
    second = table.assign(human=table["second_score"], who=table["checker"])
    return pd.concat([table, second], ignore_index=True).drop(columns=["second_score", "checker"])


def degradation(report):
    return [c.outcome for c in report.verdicts[0].checks if "degradation" in c.measure]


def test_raters_who_agree_too_little_are_no_yardstick():
    report = evaluate_table(INPUTS / "second_rater_harsh.csv", Columns(human="score"))
    assert report.verdict == "not settled" and degradation(report) == ["not settled"] * 2
    assert "The raters agree too little" in report.in_brief()["findings"][0]
    assert report.cautions[0].startswith("The second rater is harsh: 0.96 points below")
    assert report.verdicts[0].essays_needed is None


@pytest.mark.parametrize(
    ("noise", "essays", "outcome", "words"),
    [(0.3, 400, "met", "Meets all"), (0.6, 120, "not settled", "may agree too little")],
)
def test_the_raters_must_be_shown_to_agree(noise, essays, outcome, words):
    report = evaluate_table(double_marked(0, noise, essays))
    assert degradation(report) == [outcome] * 2 and words in repr(report)


def test_a_system_below_even_poor_raters_still_misses():
    table = double_marked(0, noise=1)
    assert degradation(evaluate_table(table.assign(system=table["id"] % 6))) == ["missed"] * 2


@pytest.mark.parametrize("role", ["raters", "groups"])
def test_a_rater_who_marks_at_random_is_named(role):
    columns = Columns(human="score", **{role: ("rater",)})
    report = evaluate_table(INPUTS / "one_rater_random.csv", columns)
    assert report.verdict != "met" and "“Dee”" in report.in_brief()["findings"][0]
    assert not any(word in repr(report) for word in ("Ann", "Bob", "Cy", "could be chance"))


@pytest.mark.parametrize("name", [k for k, x in CASES.items() if x.double_marked is not None])
def test_only_a_fault_is_found_in_a_simulated_rater(name):
    data = simulate(case := CASES[name], 0)
    raters = compare_raters(data.ratings, data.raw, 0.025)
    assert [x.name for x in raters if x.careless] == ["c0"] * (case.fault == "careless")
    assert [x.name for x in raters if x.stands_apart] == ["c0"] * (case.fault == "harsh")


def test_nobody_is_called_harsh_from_different_students():
    report = Report("t", [simulate(Case([300] * 4, "harsh", double_marked=0), 0)])
    assert "c0" not in repr(report) and "whether a rater is harsh" in report.cautions[-1]


def test_a_harsh_rater_is_named_alike_from_two_columns_or_two_rows(tmp_path, caplog):
    table = double_marked()
    wide = evaluate_table(table, Columns(raters=("who", "checker")))
    rows = one_row_a_rating(table)
    rows.loc[::7, "who"] = rows["who"].str.lower() + " "
    long = evaluate_table(rows, Columns(raters=("who",)))
    more = {"second_rater": table["second_score"], "raters": table[["who", "checker"]]}
    for other in (long, evaluate(table["human"], table["system"], **more)):
        assert other.analyses[0].raters == wide.analyses[0].raters
        assert other.measures.equals(wide.measures)
    assert "ids repeat" not in caplog.text

    gaps = (table["human"] - table["second_score"]) * np.where(table["who"] == "<Dee>", 1, -1)
    gaps = gaps[(table["who"] == "<Dee>") | (table["checker"] == "<Dee>")]
    dee, *others = wide.analyses[0].raters
    assert not any(rater.stands_apart for rater in others)
    assert dee.severity.low == pytest.approx(
        stats.ttest_1samp(gaps, 0).confidence_interval().low, 0.03
    )
    assert wide.cautions[0].startswith(f"“<Dee>” is harsh: {-gaps.mean():.2f} points below")
    wide.save(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<th>&lt;Dee&gt;</th>" in page and "<Dee>" not in page


def test_a_harsh_rater_is_named_though_the_second_raters_are_not():
    report = evaluate_table(double_marked(), Columns(raters=("who",)))
    assert [x.name for x in report.analyses[0].raters if x.stands_apart] == ["<Dee>"]


def test_a_students_two_essays_are_not_two_marks_of_one(caplog):
    rows = one_row_a_rating(double_marked())
    rows.loc[400:, "system"] += 0.01
    (analysis,) = evaluate_table(rows, Columns(raters=("who",))).analyses
    assert len(analysis.data.ids) == 800 and not any(x.shared for x in analysis.raters)
    assert "ids repeat" in caplog.text


@pytest.mark.parametrize(
    ("raters", "message"),
    [
        (("nobody",), "nobody"),
        (("who", "checker", "id"), "--rater_column names 3 columns"),
        (("second_score",), "'second_score' is given for two purposes"),
    ],
)
def test_a_wrong_column_of_raters_is_refused(raters, message):
    with pytest.raises(SkipFlowError, match=message):
        evaluate_table(double_marked(), Columns(second_rater="second_score", raters=raters))


@pytest.mark.filterwarnings("error")
@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from("ab "), st.sampled_from([1, 3, None]))),
    st.sampled_from([1, 12]),
)
def test_any_pattern_of_ratings_gives_a_report(tmp_path_factory, rows, copies):
    rows = [(f"{k}.{n}", k, *rest) for k, *rest in [(0, "a", 2), *rows] for n in range(copies)]
    ids, system, raters, human = zip(*rows, strict=True)
    report = evaluate(human, system, "0:3", raters=raters, ids=ids)
    report.save(path := tmp_path_factory.getbasetemp() / "any.html", overwrite=True)
    assert len(report.analyses[0].data.ids) == len({row[0] for row in rows if row[3]})
    assert ">nan" not in path.read_text(encoding="utf-8")
