"""Essays that a scorer learnt from are no check of it."""

import numpy as np
import pandas as pd
import pytest

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.reporting import evaluate_table
from skipflow_tf.reporting.score_columns import Columns

ROWS = np.arange(300)
HUMAN = ROWS % 6 + 1
NOISY = np.clip(HUMAN + np.random.default_rng(0).normal(0, 3, 300), 1, 6)


def scored(learnt, prefix=""):
    """The columns of a scorer that is right only on the essays that it learnt from."""
    raw = np.where(learnt, HUMAN, NOISY)
    columns = {"score": raw.round(), "raw_score": raw, "advisories": "", "in_training": learnt}
    return {prefix + name: values for name, values in columns.items()}


@pytest.fixture
def judged(tmp_path):
    def report(table, name="a.csv", **columns):
        frame = pd.DataFrame({"human": HUMAN, **table})
        (frame.to_excel if name.endswith("xlsx") else frame.to_csv)(tmp_path / name, index=False)
        return evaluate_table(tmp_path / name, Columns(**columns))

    return report


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_they_are_left_out_and_counted(judged, name):
    table = scored(ROWS < 240)
    report = judged(table, name)
    others = judged(pd.DataFrame({"human": HUMAN, **table})[240:].to_dict("list"), name)
    assert report.verdict == "missed" and report.measures.equals(others.measures)
    (part,) = report.to_dict()["parts"]
    assert (part["essays"], part["in_training"], part["left_out"]) == (60, 240, 0)
    assert "Left out because the scorer learnt from them: 240 of" in str(report)
    assert judged(table | {"in_training": ""}, name).verdict == "met"


@pytest.mark.parametrize(
    "table",
    [
        scored(ROWS < 300),
        scored(ROWS < 271),
        scored(ROWS < 200) | {"human": np.where(ROWS < 229, HUMAN, np.nan)},
    ],
)
def test_too_few_others_give_no_verdict(judged, table):
    with pytest.raises(SkipFlowError, match=r"a.csv: no verdict, .* there are (0|29)\. "):
        judged(table)


@pytest.mark.parametrize(
    ("system", "essays"),
    [
        (None, [200]),
        ("score", [200]),
        ("input_raw_score", [250]),
        ("input_score", [250]),
        ("input_raw_score,raw_score", [150, 150]),
        ("other_engine", [250]),
    ],
)
def test_each_scoring_has_its_own_mark(judged, system, essays):
    table = {"other_engine": NOISY} | scored(ROWS >= 250, "input_") | scored(ROWS < 100)
    assert [part["essays"] for part in judged(table, system=system).to_dict()["parts"]] == essays


def test_the_mark_holds_for_every_trait_and_for_a_renamed_score(judged):
    table = scored(ROWS < 100)
    traits = {f"{trait}_{name}": table[name] for trait in "ab" for name in ("score", "raw_score")}
    traits |= {"a": HUMAN, "b": HUMAN, "advisories": "", "in_training": ROWS < 100}
    renamed = {"engine": table["raw_score"], "IN_TRAINING": ROWS < 100}
    for each, count in [(traits, 2), (renamed, 1)]:
        assert [part["essays"] for part in judged(each).to_dict()["parts"]] == [200] * count


def test_an_earlier_mark_is_not_taken_for_a_task(judged):
    table = {"input_in_training": HUMAN + ROWS // 6 % 2 > 3} | scored(ROWS < 0)
    (part,) = judged(table).to_dict()["parts"]
    assert part["pooling"] is None and part["essays"] == 300


@pytest.mark.parametrize(
    "columns", [{"groups": ("in_training",)}, {"prompt": "in_training"}, {"human": "in_training"}]
)
def test_the_mark_can_be_given_no_other_use(judged, columns):
    with pytest.raises(SkipFlowError, match="'in_training' marks the essays"):
        judged(scored(ROWS < 100), **columns)


def test_a_mark_that_is_neither_true_nor_false_is_refused(judged):
    with pytest.raises(SkipFlowError, match="'in_training', row 2: 'WAHR' is neither"):
        judged(scored(ROWS < 100) | {"in_training": np.where(ROWS < 100, "WAHR", "FALSCH")})
