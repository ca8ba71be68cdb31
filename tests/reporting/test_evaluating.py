import json

import numpy as np
import pandas as pd
import pytest

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.reporting import evaluate, evaluate_table
from skipflow_tf.reporting.score_columns import Columns

HUMAN = np.arange(120) % 6 + 1
SYSTEM = HUMAN + np.random.default_rng(0).normal(0, 0.4, 120)
QWK = quadratic_weighted_kappa(HUMAN, SYSTEM, ScoreScale(1, 6))


@pytest.mark.parametrize(
    ("human", "system", "scale"),
    [
        (HUMAN.tolist(), list(SYSTEM), None),
        (HUMAN, SYSTEM.astype("float32")[:, None], "1:6"),
        (pd.Series([*HUMAN, None], dtype="Int64"), pd.Series([*SYSTEM, 1], range(5, 126)), (1, 6)),
        (HUMAN / 2, iter(SYSTEM / 2), (0.5, 3, 0.5)),
        (pd.Categorical.from_codes(HUMAN - 1, list("uvwxyz")), SYSTEM - 1, list("uvwxyz")),
    ],
)
def test_scores_come_in_any_container_and_scales_in_any_form(human, system, scale):
    report = evaluate(human, system, scale)
    assert report.verdict == "met" and report.qwk == pytest.approx(QWK)
    assert report.measures.loc["rounded", "qwk"]["value"] == report.qwk
    assert "Met: The system agrees" in repr(report)


def test_it_gives_what_the_command_gives_for_the_same_table(tmp_path):
    second = np.where(np.arange(120) % 5, HUMAN, 9)
    table = pd.DataFrame(
        {"human": HUMAN, "system": SYSTEM, "second": second, "school": [*"ab"] * 60}
    )
    table.to_csv(tmp_path / "a.csv", index=False)
    columns = Columns(second_rater="second", groups=("school",))
    evaluate_table(tmp_path / "a.csv", columns, unscored=["9"]).save(tmp_path / "a.json")
    for groups in (table["school"], table[["school"]], {"school": list(table["school"])}):
        more = {"second_rater": second, "groups": groups, "unscored": 9, "title": "a.csv"}
        found = evaluate(HUMAN, SYSTEM, **more).to_dict()
        assert found == json.loads((tmp_path / "a.json").read_bytes())


def test_prompts_are_judged_apart_and_texts_reach_the_second_page(tmp_path):
    prompts = np.arange(120) // 60
    more = {"texts": ["Some words."] * 120, "ids": range(500, 620), "prompts": prompts}
    report = evaluate(HUMAN + 10 * prompts, np.where(prompts, 17 - SYSTEM, SYSTEM), **more)
    qwks = [report.measures.loc[f"Prompt: {k}", "rounded", "qwk"]["value"] for k in (0, 1)]
    assert report.verdict == "missed" and qwks[0] > 0.9 and report.qwk == np.mean(qwks)
    report.save(str(tmp_path / "a.html"))
    assert "Some words." in (tmp_path / "a_essays.html").read_text(encoding="utf-8")
    with pytest.raises(SkipFlowError, match="end it in .html"):
        report.save(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("there", "output"), [("a.json", "a.json"), ("a.html", "a.html"), ("a_essays.html", "a.html")]
)
def test_saving_replaces_a_file_only_when_told_to(tmp_path, there, output):
    (tmp_path / there).write_text("mine")
    report = evaluate(HUMAN, SYSTEM)
    with pytest.raises(SkipFlowError, match=f"{there}: exists.* overwrite=True"):
        report.save(tmp_path / output)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    report.save(tmp_path / output, overwrite=True)
    assert (tmp_path / there).read_bytes() != b"mine"


@pytest.mark.parametrize(
    ("human", "system", "message"),
    [
        ([1, 2], [1], "system has 1 entries, but human has 2"),
        ([], [], "no scores"),
        ("score", [1], "human must be a list"),
        ([1, 2], np.ones((2, 3)), "system must be a list"),
        ([1, 2], [1, np.inf], "row 1: 'inf' is not a number"),
        (pd.Series([1, 2]), pd.Series([2, 1], [1, 0]), "same index in different orders"),
    ],
)
def test_what_cannot_be_paired_or_read_is_refused(human, system, message):
    with pytest.raises(SkipFlowError, match=message):
        evaluate(human, system)
