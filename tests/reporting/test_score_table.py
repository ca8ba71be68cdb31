import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import parse_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.reporting import evaluate_table
from skipflow_tf.reporting.score_columns import Columns
from skipflow_tf.reporting.score_table import read_score_table

ESSAY = "Computers help people to learn about faraway places."
PREDICTIONS = """essay_id,fold,human_score,score,raw_score,words,second_score,label,school
007,0,1,1,1.2,80,2,A2,North
1E5,1,2,2,1.8,120,,B1,South
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text, scale=None, **columns):
        path = tmp_path / "scores.csv"
        path.write_text(text, encoding="utf-8")
        return read_score_table(path, Columns(**columns), scale and parse_scale(scale))[1]

    return read_text


@pytest.mark.parametrize(
    "header",
    [
        "human,system",
        "Teacher Mark,AI Mark",
        "score,prediction",
        "human_score,score",
        "y_true,y_pred",
        "sc1,engineScore",
    ],
)
def test_usual_names_are_inferred(read, header):
    (data,) = read(f"id,{header}\na,1,1.4\nb,2,2.5\nc,3,2.9\n")
    assert (data.ids, data.human.tolist()) == (["a", "b", "c"], [1, 2, 3])
    assert data.raw.tolist() == [1.4, 2.5, 2.9]
    assert (data.scale, data.second, data.texts) == (ScoreScale(1, 3), None, None)


def test_a_second_rater_is_inferred_beside_a_first_but_not_beside_a_resolved_score(read):
    (data,) = read("id,rater1,rater2,model\na,1,2,1.1\nb,2,3,2.2\n")
    assert data.second.tolist() == [2, 3] and data.scale == ScoreScale(1, 3)
    (data,) = read("id,human_score,rater1,rater2,model\na,3,1,2,3.1\nb,4,2,2,4.2\n")
    assert data.human.tolist() == [3, 4] and data.second is None


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("id,human,model_a,model_b\na,1,1,1\n", {}, "'model_a', 'model_b'. Choose with --system"),
        ("id,x,y\na,1,1\n", {}, "Its columns are 'id', 'x', 'y'. Choose with --human_column"),
        ("id,x,y\na,1,1\n", {"human": "x", "system": "X"}, "'x' is given for two purposes"),
        ("id,human,system\n", {}, "no scores"),
        ("id,human,system\na,1,\nb,,2\n", {}, "no row has a score in both"),
        ("id,human,system\na,1,1\nb,2,2\nc,2,oops\n", {}, "'system', row 4: 'oops' is not"),
        ("id,human,system\na,1,1\nb,7,2\n", {"scale": "1:6"}, "'human', row 3: '7' is off"),
        ("id,human,system\na,A2,1\nb,B1,2\n", {}, "holds labels, but 'system' holds numbers"),
        ("prompt,human,system\n" + "".join(f"{p},1,1\n" for p in range(101)), {}, "over 100"),
    ],
    ids=range(9),
)
def test_what_is_unclear_is_refused_with_its_cause(read, text, columns, message):
    with pytest.raises(SkipFlowError, match=message):
        read(text, **columns)


def test_a_spreadsheet_reads_like_a_clean_file(read, tmp_path):
    (typed,) = read("\ufeffSpring trial;;\n\nID;Human;System\r\n007;1,5;1,25\r\n\r\n1E5;2;2,5\r\n")
    frame = pd.DataFrame({"ID": ["007", "1E5"], "Human": [1.5, 2], "System": [1.25, 2.5]})
    frame.to_excel(tmp_path / "scores.xlsx", index=False)
    (saved,) = read_score_table(tmp_path / "scores.xlsx", Columns())[1]
    for data in (typed, saved):
        assert data.ids == ["007", "1E5"] and data.scale == ScoreScale(1.5, 2, 0.5)
        assert (data.human.tolist(), data.raw.tolist()) == ([1.5, 2], [1.25, 2.5])


def test_an_inferred_scale_takes_in_the_points_that_only_the_system_gave(read, caplog):
    assert read("id,human,system\na,2,1\nb,3,3\nc,4,6\nd,4,99\n")[0].scale == ScoreScale(1, 6)
    assert "row 5: the system's score is trimmed to fit 1 to 6" in caplog.text


def test_one_human_score_throughout_is_still_read(read):
    assert read("id,human,system\na,3,2.5\nb,3,3.2\n")[0].human.tolist() == [3, 3]


def test_another_engines_labels_or_ranks(read):
    (data,) = read("id,human,system\na,B1,a2\nb,B2,C1\n")
    assert data.scale.labels == ("A2", "B1", "B2", "C1")
    assert (data.human.tolist(), data.raw.tolist()) == ([1, 2], [0, 3])
    (data,) = read("id,human,system\na,ok,0.8\nb,top,2.2\n", scale="weak,ok,top")
    assert (data.human.tolist(), data.raw.tolist()) == ([1, 2], [0.8, 2.2])


def test_the_output_of_score_keeps_and_reports_unscored_rows(read, caplog):
    (data,) = read(
        "id,essay,input_score,score,raw_score,low,high,advisories,needs_review\n"
        f"a,{ESSAY},2,1,1.2,1,2,,false\na,{ESSAY},3,3,3.4,2,4,,false\n"
        f"c,,2,,,,,blank,true\nd,{ESSAY},,3,2.9,2,4,,false\n"
    )
    np.testing.assert_equal(data.human, [2, 3, 2, np.nan])
    np.testing.assert_equal(data.raw, [1.2, 3.4, np.nan, 2.9])
    assert (data.texts[0], data.words.tolist()) == (ESSAY, [8, 8, 0, 8])
    assert data.scale == ScoreScale(1, 4)
    assert "row 4: left out, with no system score" in caplog.text
    assert "row 5: left out, with no human score" in caplog.text
    assert "rows 2, 3: ids repeat" in caplog.text


@pytest.mark.parametrize(("low", "high", "top"), [("B1", "B2", "C1"), ("meh", "neat", "neat")])
def test_the_ranks_that_score_wrote_are_matched_to_their_labels(read, low, high, top):
    (data,) = read(f"id,level,score,raw_score,label\na,{low},2,2.2,{low}\nb,{top},3,2.9,{high}\n")
    assert data.scale.labels[:2] == (low, high)
    assert data.human[0] == 0 and data.raw == pytest.approx([0.2, 0.9])


def test_each_prompt_has_its_own_scale_unless_they_are_pooled(read):
    text = "essay_set,human,system\n" + "1,0,0.1\n2,10,10.2\n1,1,0.7\n2,11,10.9\n3,,4\n" * 10
    first, second = read(text)
    assert (first.scale, second.scale) == (ScoreScale(0, 1), ScoreScale(10, 11))
    assert (second.title, second.ids[:2]) == ("Prompt: 2", ["row 3", "row 5"])
    assert first.unscored_prompts == ["3"]
    assert len(read(text, prompt="", scale="0:11")) == 1


def test_a_runs_folder_gives_the_scale_groups_and_histories(tmp_path):
    scale = ScoreScale(0, 3, labels=("A1", "A2", "B1", "B2"))
    config = {
        "scale": dataclasses.asdict(scale),
        "data": {"groups": ["school"], "source": "sample"},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "predictions.csv").write_text(PREDICTIONS)
    (tmp_path / "fold_1").mkdir()
    (tmp_path / "fold_1/history.csv").write_text("epoch,seconds,loss,dev_qwk\n1,2.5,0.25,\n")
    (data,) = read_score_table(tmp_path, Columns())[1]
    assert (data.scale, data.synthetic, data.ids) == (scale, True, ["007", "1E5"])
    assert (data.human.tolist(), data.raw.tolist(), data.second[0]) == ([1, 2], [1.2, 1.8], 2)
    assert (data.groups, data.words.tolist()) == ({"school": ["North", "South"]}, [80, 120])
    assert data.folds.tolist() == ["0", "1"] and data.histories[1]["loss"].tolist() == [0.25]

    # An ensemble's members follow one another in the file, and would make the curve double back.
    (tmp_path / "fold_1/history.csv").write_text("epoch,loss,seed\n1,0.5,7\n2,0.4,7\n1,0.3,8\n")
    assert read_score_table(tmp_path, Columns())[1][0].histories[1]["epoch"].tolist() == [1, 2]

    (tmp_path / "config.json").write_text("[]")
    with pytest.raises(SkipFlowError, match="config.json: is damaged"):
        read_score_table(tmp_path / "predictions.csv", Columns())


def judged(tmp_path, table, scale=None, unscored=(), **columns):
    path = tmp_path / "scores.csv"
    pd.DataFrame(table).to_csv(path, index=False)
    return evaluate_table(path, Columns(**columns), scale, unscored=unscored)


def ratings(count, noise=0.4, low=1, high=6):
    random = np.random.default_rng(0)
    human = random.integers(low, high + 1, count)
    return human, human + random.normal(0, noise, count)


def as_scored(raw, scale, prefix=""):
    points = {"score": raw, "low": raw - 1, "high": raw + 1}
    return {prefix + name: scale.nearest(x) for name, x in points.items()} | {
        f"{prefix}raw_score": raw,
        "advisories": "",
    }


@pytest.mark.parametrize("columns", [{}, {"prompt": ""}])
def test_tasks_are_found_in_a_column_that_nobody_named(tmp_path, columns):
    offsets = np.repeat([0, 8, 20], 60)
    human, system = offsets + np.random.default_rng(0).integers(0, 4, (2, 180))
    table = {"item_id": offsets, "human": human, "system": system}
    report = judged(tmp_path, table, **columns)
    assert report.verdict == "missed" and "--prompt_column=item_id" in repr(report)


def test_zeros_for_not_rated_hold_back_a_pass_until_they_are_named(tmp_path, caplog):
    human, raw = ratings(400, noise=1.2)
    table = {"h1": human, "h2": np.where(np.arange(400) % 4, 0, human), "system": raw}
    report = judged(tmp_path, table)
    assert report.verdict == "not settled" and "`unscored` to 0" in caplog.text
    assert "`unscored` to 0" in repr(report)
    cleared = judged(tmp_path, table, unscored=["0"]).to_dict()
    blanks = judged(tmp_path, table | {"h2": np.where(table["h2"], human, np.nan)}).to_dict()
    assert cleared == blanks and cleared["verdict"] == "missed"


def test_each_trait_that_score_wrote_is_judged_without_flags(tmp_path, caplog):
    (human, raw), scale = ratings(200), ScoreScale(1, 6)
    table = {"content": human, "input_style_score": human}
    for trait, scores in {"content": raw, "style": raw[::-1], "voice": raw}.items():
        table |= as_scored(scores, scale, f"{trait}_")
    found = judged(tmp_path, table).to_dict()
    verdicts = {part["title"]: part["verdict"] for part in found["parts"]}
    assert verdicts == {"Trait: content": "met", "Trait: style": "missed"}
    assert found["verdict"] == "missed" and "human scores for 'voice'" in caplog.text
    for one in ({"human": "Content"}, {"system": "content_raw_score"}):
        assert judged(tmp_path, table, **one).verdict == "met"


def test_prompts_on_one_rubric_get_the_models_scale_and_one_verdict(tmp_path):
    (human, raw), scale = ratings(660, 0.2, low=2, high=5), ScoreScale(1, 5, 0.5)
    table = {"prompt": np.arange(660) % 44, "input_score": [3.5, *human[1:]]}
    report = judged(tmp_path, table | as_scored(raw, scale))
    (analysis,) = report.analyses
    assert (analysis.data.scale, analysis.data.human[0], report.verdict) == (scale, 3.5, "met")
    assert len(analysis.by_prompt.shown) == 44
    report.save(tmp_path / "report.html")
    assert "By prompt" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_prompts_whose_scales_end_at_different_scores_stay_apart(tmp_path):
    human = np.concatenate([ratings(200, low=0, high=top)[0] for top in (3, 4)])
    report = judged(tmp_path, {"prompt": np.arange(400) // 200, "human": human, "system": human})
    assert [each.data.scale.maximum for each in report.analyses] == [3, 4]


@pytest.mark.parametrize(
    ("between", "scale"),
    [
        (np.random.default_rng(1).uniform(0, 1, 100).round(4), None),
        (np.arange(100) % 3 / 3, None),
        (np.arange(100) % 2 / 2, "1:6"),
        (np.eye(100)[0] / 2, None),
    ],
)
def test_averaged_human_scores_get_the_measures_that_apply(tmp_path, between, scale):
    whole, raw = ratings(100, high=5)
    human, raw = whole + between, np.clip(raw, 1, 5)
    report = judged(tmp_path, {"human": human, "system": raw}, scale)
    found = report.analyses[0].estimates
    assert found["trimmed"]["r"].value == pytest.approx(np.corrcoef(human, raw)[0, 1])
    assert found["rounded"]["rmse"].value == pytest.approx(
        np.mean((human - raw.round()) ** 2) ** 0.5
    )
    report.save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "kappa" not in found["rounded"] and "Exact agreement" not in page


@pytest.mark.parametrize(("slip", "cause"), [(3.3, "falls between"), (99, "lies far from")])
def test_a_slip_is_not_taken_for_an_average(tmp_path, slip, cause):
    human, raw = ratings(100)
    human = human + (slip == 99) * np.linspace(0, 1, 100)
    with pytest.raises(SkipFlowError, match=cause):
        judged(tmp_path, {"human": [slip, *human[1:]], "system": raw})
