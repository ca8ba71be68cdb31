"""Several runs in one report. A run here is its predictions and its config, with no scorer."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.reporting import evaluate_table

ROOT, SCALE = Path(__file__).parents[2], ScoreScale(1, 6)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predictions(noise, essays=0, marks=None):
    """`essays` picks the ids, and `marks` the human scores. Fold 0's lie close together."""
    fold = np.arange(150) % 3
    human = np.random.default_rng(essays if marks is None else marks).integers(1, 7, 150)
    human = np.where(fold == 0, human.clip(3, 4), human)
    raw = np.clip(
        human + np.random.default_rng([essays, round(100 * noise)]).normal(0, noise, 150), 1, 6
    )
    ids = [f"{essays}-{row}" for row in range(150)]
    columns = {"human_score": human, "score": SCALE.nearest(raw), "raw_score": raw}
    return pd.DataFrame({"essay_id": ids, "fold": fold, **columns})


def write(folder, table, model=None, **data):
    """`folder` is OUTPUT/MODEL/PROMPT, unless `model` is given."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    config = {"format_version": 2, "model": model or folder.parts[1], "settings": {}}
    config |= {"scale": {"minimum": 1, "maximum": 6}, "data": {"source": "own", **data}}
    (folder / "config.json").write_text(json.dumps(config))
    if table is not None:
        table.to_csv(folder / "predictions.csv", index=False)
    return str(folder)


def mean_qwk(table):
    def kappa(fold):
        scores = fold["human_score"], fold["score"].astype(int)
        return cohen_kappa_score(*scores, labels=range(1, 7), weights="quadratic")

    return np.mean([kappa(fold) for _, fold in table.groupby("fold")])


def plain_interval(olds, news):
    """Draws ids, as the report does, and takes each part's QWK on the rows that have them."""
    ids = pd.concat(olds)["essay_id"].unique()
    picks = np.random.default_rng(0).integers(len(ids), size=(200, len(ids)))

    def qwk(table, drawn):
        rows = pd.Index(table["essay_id"]).get_indexer(drawn)
        fold, human, raw = table[["fold", "human_score", "raw_score"]].to_numpy()[rows[rows >= 0]].T
        folds = [fold == k for k in set(fold)]
        return np.mean([quadratic_weighted_kappa(human[k], raw[k], SCALE) for k in folds])

    pairs = list(zip(olds, news, strict=True))
    draws = [np.mean([qwk(b, ids[pick]) - qwk(a, ids[pick]) for a, b in pairs]) for pick in picks]
    return pytest.approx(np.percentile(draws, [2.5, 97.5]))


def interval(comparison):
    return [comparison.differences["mean_qwk"].low, comparison.differences["mean_qwk"].high]


OLD, NEW = predictions(1.2), predictions(0.5)


@pytest.mark.parametrize("ending", ["", "/predictions.csv"])
def test_two_runs_get_the_mean_of_their_folds_and_a_paired_interval(ending):
    shuffled = NEW.sample(frac=1, random_state=0)
    runs = [write("runs/old/essays", OLD) + ending, write("runs/new/essays", shuffled) + ending]
    report = evaluate_table(runs)
    (found,) = report.comparisons
    assert (found.baseline, found.system, found.outcome) == ("old", "new", "better")
    assert found.values["mean_qwk"] == pytest.approx((mean_qwk(OLD), mean_qwk(NEW)))
    assert abs(found.values["qwk"][0] - mean_qwk(OLD)) > 0.05
    assert interval(found) == plain_interval([OLD], [NEW])
    assert f"{mean_qwk(NEW):.3f} against {mean_qwk(OLD):.3f} on the same 150" in repr(report)
    report.save("both.html")
    page = Path("both.html").read_text(encoding="utf-8")
    assert "new against old" in page and "QWK, mean of the folds" in page and "0-17" not in page


def test_a_half_is_rounded_as_the_run_rounded_it():
    raw = np.floor(OLD["raw_score"]) + 0.5
    halves = OLD.assign(raw_score=raw, score=SCALE.nearest(raw))
    report = evaluate_table([write("runs/old/essays", halves), write("runs/new/essays", NEW)])
    assert report.comparisons[0].values["mean_qwk"][0] == pytest.approx(mean_qwk(halves))
    assert report.analyses[0].mean_fold_qwk == pytest.approx(mean_qwk(halves))


def test_three_runs_are_compared_with_the_first_on_the_folds_that_all_trained():
    tables = {"a": OLD, "b": NEW[NEW["fold"] > 0], "c": predictions(2)}
    report = evaluate_table([write(f"runs/{name}/essays", t) for name, t in tables.items()])
    a, b, c = (mean_qwk(table[table["fold"] > 0]) for table in tables.values())
    assert [(each.system, each.essays, each.values["mean_qwk"]) for each in report.comparisons] == [
        ("b", 100, pytest.approx((a, b))),
        ("c", 100, pytest.approx((a, c))),
    ]
    caution = "System: a; System: c: These figures are of the 100 essays that every system scored,"
    assert f"{caution} in folds 1, 2. Its own are of 150." in report.cautions


def test_runs_that_divide_the_essays_differently_keep_their_own_folds():
    other = NEW.assign(fold=np.arange(150) // 30)
    report = evaluate_table([write("runs/old/essays", OLD), write("runs/new/essays", other)])
    assert interval(report.comparisons[0]) == plain_interval([OLD], [other])
    assert any("different folds" in caution for caution in report.cautions)


def test_models_folders_are_compared_by_prompt_and_on_their_mean():
    olds, news = ([predictions(noise, essays) for essays in (1, 2)] for noise in (1.2, 0.5))
    for model, tables in {"old": [*olds, predictions(1, 3)], "new": news}.items():
        for prompt, table in enumerate(tables, 1):
            write(f"runs/{model}/prompt_{prompt}", table, prompt=str(prompt))
    report = evaluate_table(["runs/old", "runs/new"])
    mean, *each = report.comparisons
    assert [found.part for found in each] == ["Prompt: 1", "Prompt: 2"]
    assert (mean.part, mean.essays) == ("Mean of the 2 prompts", 300)
    expected = [np.mean(list(map(mean_qwk, tables))) for tables in (olds, news)]
    assert mean.values["mean_qwk"] == pytest.approx(expected)
    assert interval(mean) == plain_interval(olds, news)
    assert "Left out, with no essay that every system scored: “Prompt: 3”." in report.cautions
    report.save("both.html")

    assert len(evaluate_table("runs/old").analyses) == 3
    with pytest.raises(SkipFlowError, match="runs: holds runs of new and of old"):
        evaluate_table("runs")


def test_traits_are_paired_whether_fitted_together_apart_or_alone():
    olds, news = ([predictions(noise, marks=marks) for marks in (0, 9)] for noise in (1.2, 0.5))
    write("runs/old/essays", None, traits=["style", "voice"])
    for trait, old, new in zip(["style", "voice"], olds, news, strict=True):
        write(f"runs/old/essays/{trait}", old, trait=trait, together=True)
        write(f"runs/new/essays/{trait}", new, trait=trait)
    mean, *_ = evaluate_table(["runs/old/essays", "runs/new/essays"]).comparisons
    assert (mean.part, mean.essays) == ("Mean of the 2 traits", 150)
    assert interval(mean) == plain_interval(olds, news)

    (found,) = evaluate_table(["runs/old/essays", write("runs/one/essays", news[1])]).comparisons
    assert found.part == "Trait: voice"
    assert found.values["mean_qwk"] == pytest.approx((mean_qwk(olds[1]), mean_qwk(news[1])))
    with pytest.raises(SkipFlowError, match="human scores differ"):
        evaluate_table(["runs/old/essays/style", "runs/new/essays/voice"])


@pytest.mark.parametrize(
    ("folders", "names"),
    [
        (["slow/ridge/essays", "fast/ridge/essays"], ["slow", "fast"]),
        (["slow/ridge/essays", "fast/ridge/prompt_1"], ["slow", "fast"]),
        (["runs/ridge/raw", "runs/ridge/clean"], ["raw", "clean"]),
        (["a/x/ridge/essays", "b/x/ridge/essays", "b/y/ridge/essays"], ["a/x", "b/x", "b/y"]),
    ],
)
def test_runs_of_one_model_are_named_by_what_differs_in_their_paths(folders, names):
    report = evaluate_table([write(folder, NEW, "ridge") for folder in folders])
    assert [each.data.system for each in report.analyses] == names
    assert {each.outcome for each in report.comparisons} == {"not settled"}


def test_predictions_are_compared_without_their_folders_too():
    OLD.to_csv("old.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    for given, name in [(["old.csv", "new.csv"], "new.csv"), ([OLD, NEW], "run 2")]:
        (found,) = evaluate_table(given).comparisons
        assert found.system == name
        assert found.values["mean_qwk"] == pytest.approx((mean_qwk(OLD), mean_qwk(NEW)))


def test_tables_with_different_essays_are_still_one_table():
    halves = [NEW[NEW["fold"] == 0], NEW[NEW["fold"] > 0]]
    runs = [write(f"{k}/ridge/essays", half) + "/predictions.csv" for k, half in enumerate(halves)]
    for number, half in enumerate(halves):
        half.to_csv(f"{number}.csv", index=False)
    for given in (runs, ["0.csv", "1.csv"]):
        report = evaluate_table(given)
        assert not report.comparisons
        assert report.analyses[0].mean_fold_qwk == pytest.approx(mean_qwk(NEW))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("link", "link/predictions.csv: is given twice"),
        ("runs/old/essays/predictions.csv", "old/essays/predictions.csv: is given twice"),
        ("runs/others/essays", "others/essays/predictions.csv: shares no scored essay with runs"),
        ("runs/remarked/essays", "remarked/essays/predictions.csv: its human .* 1 of the 150"),
        ("runs/repeats/essays", "repeats/essays/predictions.csv: ids repeat"),
        ("runs/unfinished/essays", "unfinished/essays: holds no finished run"),
        ("runs/two", "two/a/predictions.csv and .*two/b/predictions.csv: are different runs"),
        ("table.csv", "table.csv: is not a run's predictions"),
        ("nowhere", "nowhere: no such file or folder"),
    ],
)
def test_what_cannot_be_compared_is_refused_with_its_file_and_cause(second, message):
    Path("link").symlink_to(write("runs/old/essays", OLD))
    write("runs/others/essays", predictions(1, essays=1))
    write("runs/remarked/essays", NEW.assign(human_score=[1, *NEW["human_score"][1:]]))
    write("runs/repeats/essays", pd.concat([NEW, NEW[:1]]))
    write("runs/unfinished/essays", None)
    write("runs/two/a", NEW)
    write("runs/two/b", NEW)
    Path("table.csv").write_text("human,system\n1,2\n")
    with pytest.raises(SkipFlowError, match=message):
        evaluate_table(["runs/old/essays", second])


def test_the_command_does_not_pool_two_models_that_share_no_essay(tmp_path):
    runs = [write("runs/old/essays", OLD), write("runs/new/essays", predictions(1, essays=1))]
    flags = [f"--input={tmp_path / run}/predictions.csv" for run in runs]
    command = [sys.executable, "-m", "skipflow_tf.report", *flags, f"--output={tmp_path}/a.html"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert "shares no scored essay" in done.stderr and not Path("a.html").exists()
