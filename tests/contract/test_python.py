"""The documented Python names, with their arguments, members and results."""

import inspect
import json
import pickle
import pkgutil
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import skipflow_tf
from tests.contract import released, stand_ins
from tests.contract.checks import assert_explains, assert_in_order

LEVELS = np.array(["A1", "A2", "B1", "B2"])


@pytest.fixture(scope="module")
def table():
    return stand_ins.sample(3)[:100]


@pytest.fixture(scope="module")
def result(table, tmp_path_factory):
    keywords = {"folds": [0, 1], "jobs": 1, "output_dir": tmp_path_factory.mktemp("runs")}
    return skipflow_tf.train(table, "ease_blrr", verbose=False, **keywords)


def test_the_names_are_exported():
    assert set(released.NAMES.split()) <= set(skipflow_tf.__all__)
    assert all(getattr(skipflow_tf, name) for name in skipflow_tf.__all__)


@pytest.mark.parametrize("call", [line.strip() for line in released.CALLS.strip().splitlines()])
def test_a_call_keeps_its_arguments(call):
    name, arguments = re.fullmatch(r"([\w.]+)\((.*)\)", call).groups()
    today = inspect.signature(pkgutil.resolve_name(f"skipflow_tf.{name}"))
    promised = inspect.signature(eval(f"lambda {arguments}: None")).parameters.values()

    today.bind_partial(**{each.name: None for each in promised})
    in_order = [each.name for each in promised if each.kind != each.KEYWORD_ONLY]
    assert list(today.bind_partial(*in_order).arguments) == in_order
    defaults = {each.name: each.default for each in promised if each.default is not each.empty}
    assert {name: today.parameters[name].default for name in defaults} == defaults


@pytest.mark.parametrize(("command", "function"), [("run", "train"), ("score", "score_file")])
def test_each_flag_is_a_keyword(command, function):
    names = re.findall(r"--(\w+)", released.FLAGS[f"skipflow {command}"])
    assert inspect.signature(getattr(skipflow_tf, function)).bind(**dict.fromkeys(names))


def test_bad_input_raises_a_value_error_that_names_the_keyword(table, tmp_path):
    with pytest.raises(skipflow_tf.SkipFlowError, match="score_column") as caught:
        skipflow_tf.train(table, "ease_blrr", score_column="absent", output_dir=tmp_path)
    assert isinstance(caught.value, ValueError)


def test_the_result_of_train(result):
    assert result.folder.parts[-2:] == ("ease_blrr", "essays")
    assert result.metrics == json.loads((result.folder / "metrics.json").read_text())
    assert result.qwk == result.metrics["qwk"] > 0.5 and result.metrics["dev_qwk"] > 0.5
    assert {"human_score", "raw_score"} <= set(result.predictions) and len(result.predictions) == 40
    assert isinstance(result.scorer, skipflow_tf.Scorer)


def test_several_runs_give_one_result_and_one_scorer(table, tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, rows in zip(paths, (table[:50], table[50:]), strict=True):
        rows.assign(task=path.stem).to_csv(path, index=False)
    keywords = {"prompt_column": "task", "folds": [0], "jobs": 1, "output_dir": tmp_path / "runs"}
    result = skipflow_tf.train(paths, "ease_blrr", **keywords)
    assert len(result.metrics["runs"]) == 2 and (result.folder / "prompt_a").is_dir()
    assert result.scorer.prompt_column == "task"
    scored = result.scorer.score(table["essay"][:2], prompts=["a", "c"])
    assert scored["score"].isna().tolist() == [False, True]


def test_a_scorer(result, table, tmp_path):
    scorer, texts = skipflow_tf.load(result.folder), table["essay"][:2].set_axis(["x", "y"])
    assert scorer.prompt_column is None and scorer.traits == [None]
    scored = scorer.score(texts=texts, prompts=None)
    assert scored.index.tolist() == ["x", "y"]
    assert_in_order(released.SCORE_COLUMNS.removesuffix(" penalty"), scored)
    scorer.save(folder=tmp_path / "copy")
    pd.testing.assert_frame_equal(skipflow_tf.load(tmp_path / "copy").score(texts), scored)


def test_score_file_counts_the_essays_and_advisories(result, table, tmp_path):
    pd.DataFrame({"id": [1, 2], "essay": [table["essay"][0], " "]}).to_csv(tmp_path / "in.csv")
    counts = skipflow_tf.score_file(result.folder, tmp_path / "in.csv", tmp_path / "out.jsonl")
    assert counts.essays == 2 and counts.advisories["blank"] == 1
    written = pd.read_json(tmp_path / "out.jsonl", lines=True)
    assert written["score"].isna().tolist() == [False, True]


@pytest.mark.slow
def test_a_scorer_across_prompts(across_run):
    across, new = skipflow_tf.load(across_run), stand_ins.next_term()
    assert across.needs_batch is True
    anchors = {row: new["score"][row] for row in across.pick_anchors(new["essay"])}
    scored = across.for_batch(new["essay"], "1:6", anchors).score(new["essay"])
    assert len(anchors) == 10 and scored["raw_score"].corr(new["score"]) > 0.6


def test_the_estimator(table, tmp_path):
    texts, labels = table["essay"], LEVELS[table["score"]]
    estimator = clone(skipflow_tf.EssayScorer(model="ease_blrr", scale=list(LEVELS), seed=1))
    estimator = pickle.loads(pickle.dumps(estimator.fit(texts, labels)))
    label, blank = estimator.predict([texts[0], ""])
    assert label in LEVELS and blank is None and estimator.score(texts, labels) > 0.5
    assert isinstance(estimator.scorer_, skipflow_tf.Scorer)
    assert_in_order(released.LABELLED_COLUMNS, estimator.scorer_.score(texts[:1]))
    assert "A1" in str(estimator.scale_) and isinstance(estimator.history_, pd.DataFrame)

    estimator.save(tmp_path / "kept")
    with pytest.raises(skipflow_tf.SkipFlowError):
        estimator.save(tmp_path / "kept", overwrite=False)
    estimator.save(folder=tmp_path / "kept", overwrite=True)
    assert skipflow_tf.load(tmp_path / "kept").score(texts[:1])["label"][0] == label


@pytest.mark.parametrize("scale", ["1:6", (1, 6), (1, 6, 0.5), None])
def test_evaluate_takes_a_scale_in_each_form(scale):
    report = skipflow_tf.evaluate([1, 2, 3, 4, None] * 20, [1, 2, 3, 4, 4] * 20, scale=scale)
    assert (report.verdict, report.qwk) == ("met", 1)
    assert report.measures.loc["rounded", "exact"]["value"] == 100


def test_evaluate_takes_all_its_arguments(tmp_path):
    table = stand_ins.school()[:120]
    report = skipflow_tf.evaluate(
        human=["TD", *table["score"][1:]],
        system={"old": table["content"], "new": table["style"]},
        second_rater=table["second_score"],
        groups=table[["school"]],
        prompts=["a"] * 60 + ["b"] * 60,
        texts=table["essay"],
        ids=table["id"],
        unscored=["TD"],
        title="Two scorers",
    )
    assert len(report.comparisons) == 2 and report.verdict in str(report).lower()
    report.save(tmp_path / "report.html")
    report.save(tmp_path / "report.json")
    assert "Two scorers" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "report.json").read_text()) == report.to_dict()


def test_evaluate_table_gives_a_runs_report(result):
    from skipflow_tf.reporting import evaluate_table

    report = evaluate_table(result.folder).to_dict()
    assert report["verdict"] == result.metrics["verdict"] and "comparisons" in report
    (part,) = report["parts"]
    assert set(released.REPORT_PART.split()) <= part.keys()
    assert all(set(released.REPORT_CHECK.split()) <= check.keys() for check in part["checks"])
    assert set(released.REPORT_REVIEW.split()) <= part["review"].keys()
    assert {"rounded", "trimmed"} <= part["measures"].keys()
    assert {"value", "low", "high"} <= part["measures"]["rounded"]["qwk"].keys()
    assert np.mean(list(part["fold_qwks"].values())) == pytest.approx(result.qwk)


def test_quadratic_weighted_kappa_rounds_to_the_scale():
    kappa = skipflow_tf.quadratic_weighted_kappa
    assert kappa([1, 2, 4, 4], [1, 4, 2, 4]) == pytest.approx(11 / 27)
    assert kappa([1, 1.5, 2], [1.1, 1.4, 2.2], scale=(1, 2, 0.5)) == 1


def test_load_asap(stand_in_files):
    dataset = skipflow_tf.load_asap(stand_in_files / "data/asap", prompt=3)
    essays, expected = dataset.essays, stand_ins.sample(3)[:40]
    assert dataset.fold_source == "seeded" and len(dataset.folds) == 5
    assert len(essays.ids) == 40 and list(essays.texts) == list(expected["essay"])
    assert skipflow_tf.quadratic_weighted_kappa(essays.scores, expected["score"], essays.scale) == 1
    for fold in dataset.folds:
        assert sorted([*fold.train, *fold.dev, *fold.test]) == list(range(40))
        assert list(essays.texts_at(fold.test)) == list(expected["essay"][fold.test])


def test_explain(result, table):
    from skipflow_tf.serving.explanation import explain

    assert_explains(explain(result.scorer, table["essay"][0]), table["essay"][0])
    assert list(explain(result.scorer, " ")["advisories"]) == ["blank"]


def test_tokenize():
    from skipflow_tf.text.nltk_tokens import tokenize

    assert " ".join(tokenize("Don’t ask @CAPS1's cat!")) == "do n't ask @caps1 's cat !"
