"""The output of `score`: which scorer it names, and an old scorer's against a new one's."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import AcrossFolder
from skipflow_tf.reporting import evaluate, evaluate_table
from skipflow_tf.reporting.score_columns import Columns
from skipflow_tf.storage import checksum
from tests.contract.pages import ROOT, examples

ROWS = np.arange(300)
HUMAN = ROWS % 6 + 1
OLD, NEW = "s0123456789a", "sfedcba98765"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scoring(scorer, essays=ROWS, **noises):
    """A sheet in which a teacher marked every essay. Each keyword is a trait, or else `noise`."""
    table = pd.DataFrame(
        {"id": ROWS, "essay": [f"The essay on topic {k} is here." for k in essays]}
    )
    for trait, noise in noises.items():
        raw = np.random.default_rng(0).normal(HUMAN, noise).clip(1, 6)
        own = {"score": raw.round(), "raw_score": raw, "teacher_score": HUMAN}
        own |= {"accepted_score": None, "final_score": HUMAN}
        table = table.assign(**{f"{trait}_" * (trait != "noise") + k: x for k, x in own.items()})
    table = table.assign(advisories="", needs_review=False, in_training=False, scorer=scorer)
    marked = {"marked_at": "2026-03-02T09:00:00Z", "second_look": False, "check": "4f2a"}
    return table.assign(teacher_comment="", teacher_scale="", **marked)


def saved(**tables):
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    return [f"{name}.csv" for name in tables]


def first_screen(report):
    report.save("a.html", overwrite=True)
    return Path("a.html").read_text(encoding="utf-8").split("<body>")[1].split("<table")[0]


def test_a_table_names_its_scorer_in_every_form():
    report = evaluate_table(scoring(OLD, noise=0.3))
    assert report.to_dict()["parts"][0]["scorers"] == {OLD: 300} and report.verdict == "met"
    assert f"Scorer: {OLD}" in repr(report) and f"Scorer: {OLD}" in first_screen(report)
    assert "mixture" not in repr(report)


@pytest.mark.parametrize(("other", "shown"), [(NEW, NEW), (None, "(not recorded)")])
def test_two_classes_with_the_same_ids_are_one_table_that_mixes_scorers(other, shown):
    files = saved(a=scoring(OLD, noise=0.3), b=scoring(other, ROWS + 1000, noise=0.4)[:100])
    report = evaluate_table(files)
    assert not report.comparisons
    assert f"mixture, from 2 scorers: “{OLD}” and “{shown}”" in first_screen(report)


def test_a_scorer_is_not_named_for_people_or_for_another_system():
    table = scoring(["Ann", "Bob"] * 150, noise=0.3)
    assert "Ann" not in repr(evaluate_table(table))
    table = scoring(OLD, noise=0.3).assign(engine=HUMAN)
    assert OLD not in repr(evaluate_table(table, Columns(system="engine")))


def test_accepted_predictions_are_no_human_scores():
    table = scoring(OLD, noise=0.3)
    with pytest.raises(SkipFlowError, match="'final_score' holds predictions that were accepted"):
        evaluate_table(table, Columns(human="final_score"))
    resolved = table.drop(columns=["accepted_score", "teacher_score"])
    assert evaluate_table(resolved, Columns(human="final_score")).verdict == "met"


@pytest.mark.parametrize("without", [[], ["id"], ["essay"], ["scorer"]])
def test_two_scorings_lead_with_the_decision_for_each_trait(without):
    old, new = (
        scoring(OLD, style=3, voice=5, ideas=0.3),
        scoring(NEW, style=0.3, voice=2.8, ideas=3),
    )
    old.loc[:19, "in_training"] = new.loc[10:39, "in_training"] = True
    new = new.sample(frac=1, random_state=0)
    report = evaluate_table(saved(old=old.drop(columns=without), new=new))
    decisions = {
        "Trait: style": "“new.csv” is better, and it is good enough.",
        "Trait: voice": "“new.csv” is better, but it is not good enough.",
        "Trait: ideas": "“old.csv” is better, and it is good enough.",
    }
    assert {each.part: each.decision for each in report.comparisons} == decisions
    assert {each.essays for each in report.comparisons} == {260}
    assert repr(report).startswith(f"Trait: style. {decisions['Trait: style']}")
    top = first_screen(report)
    assert NEW in top and all(each in top.split("overview")[0] for each in decisions.values())


def test_copies_are_paired_whatever_their_order():
    old, new = (scoring(name, ROWS // 2, noise=noise) for name, noise in [(OLD, 1), (NEW, 0.3)])
    (found,) = evaluate_table(saved(old=old, new=new[::-1])).comparisons
    assert (found.essays, found.outcome) == (300, "better")


def test_scorings_with_different_marks_are_refused():
    new = scoring(NEW, noise=0.3).assign(teacher_score=[6, *HUMAN[1:]])
    with pytest.raises(SkipFlowError, match="new.csv: its human scores differ .* 1 of the 300"):
        evaluate_table(saved(old=scoring(OLD, noise=1), new=new))


def test_two_markers_sheets_from_one_scorer_are_one_table():
    files = saved(a=scoring(OLD, noise=0.3), b=scoring(OLD, noise=0.3))
    (analysis,) = evaluate_table(files, Columns(raters=("input_file",))).analyses
    assert analysis.double_scored == 300 and len(analysis.raters) == 2


NOISE = np.random.default_rng(0).normal(0, 1, 300)


@pytest.mark.parametrize(
    ("old", "new", "decision", "verdicts"),
    [
        (3 * NOISE, NOISE / 3, "“new” is better, and it is good enough.", ["missed", "met"]),
        (NOISE / 3, -NOISE / 3, "Neither is clearly better. Each is good enough.", ["met"] * 2),
        (
            3 * NOISE,
            3 * NOISE,
            "Neither is clearly better. Neither is good enough.",
            ["missed"] * 2,
        ),
        (
            NOISE,
            0.45 + 0 * NOISE,
            "“new” is better, but it is not good enough. “old” is good enough.",
            ["met", "missed"],
        ),
    ],
)
def test_each_system_has_its_own_verdict(old, new, decision, verdicts):
    report = evaluate(HUMAN, {"old": HUMAN + old, "new": HUMAN + new})
    found = report.to_dict()
    assert found["comparisons"][0]["decision"] == decision
    assert found["comparisons"][0]["verdicts"] == list(found["systems"].values()) == verdicts
    assert repr(report).endswith("Verdict: “old” {}, “new” {}.".format(*verdicts))
    assert f"new: {verdicts[1]}" in first_screen(report)


def unpacked(name):
    shutil.unpack_archive(ROOT / f"tests/stored/{name}.tar.xz", name)
    return next(Path(name).glob("runs/*"))


def scorers_in(folder):
    return {name for part in evaluate_table(folder).to_dict()["parts"] for name in part["scorers"]}


def test_a_runs_folder_names_the_scorer_in_it():
    run = unpacked("8970490/traits") / "prompt_3"
    expected = {checksum.of_export(run / "saved_model")}
    assert scorers_in(run) == scorers_in(run / "level/predictions.csv") == expected
    (run / "saved_model/assets.extra/advisories.json").write_text("{")
    assert scorers_in(run) == set()

    runs = unpacked("8970490/ease")
    each = {(k, None): checksum.of_export(runs / f"prompt_{k}/ease") for k in "34"}
    assert scorers_in(runs) == {checksum.combined(each)}
    across = unpacked("8970490/across")
    assert scorers_in(across) == {checksum.of_across(AcrossFolder(across).config())}


@pytest.mark.slow
def test_the_manuals_recipe_compares_a_scorer_of_an_earlier_release_with_another():
    """tests/contract runs the same lines in a shell."""
    manual = (ROOT / "docs/report.md").read_text(encoding="utf-8")
    *scorings, comparing = (
        [word.removeprefix("--").split("=") for word in line.split()[2:]]
        for _, line in examples(manual)
        if "old.csv" in line or "new.csv" in line
    )
    stored = unpacked("6ad2d56/ease") / "prompt_4", unpacked("8970490/ease") / "prompt_3"
    essays = pd.read_csv("8970490/ease/essays.csv").query("task == 4")[["essay", "score"]]
    essays.to_excel("next_term.xlsx", index=False)
    qwks = []
    for flags, run in zip(map(dict, scorings), stored, strict=True):
        shutil.copytree(run, flags["model_dir"])
        skipflow_tf.score_file(**flags)
        scores = pd.read_csv(flags["output"])["score"]
        qwks.append(skipflow_tf.quadratic_weighted_kappa(essays["score"].tolist(), scores, (0, 3)))
    (found,) = evaluate_table([path for flag, path in comparing if flag == "input"]).comparisons
    assert (found.baseline, found.system, found.essays) == ("old.csv", "new.csv", len(essays))
    assert found.values["qwk"] == pytest.approx(qwks) and qwks[0] != qwks[1]
