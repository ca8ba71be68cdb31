"""The built-in scorer, and what a person's marks do to a class's scores."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from reproduce import marking as experiment
from skipflow_tf import SkipFlowError
from skipflow_tf.models.across import BUILT_IN, learning

pytestmark = pytest.mark.slow

GERMAN = pd.read_csv(Path(__file__).parents[1] / "inputs/tables/german_made_up.csv")["text"]
BLANK, FOREIGN, STUB = 90, 91, 92
SCORES = ["score", "raw_score", "low", "high"]


@pytest.fixture(scope="module")
def sample():
    return skipflow_tf.load_asap("sample", prompt=2).essays


@pytest.fixture(scope="module")
def texts(sample):
    return [*sample.texts[:90], " ", GERMAN[0], "Sorry, I did not have time to do this."]


@pytest.fixture(scope="module")
def ranked(texts):
    return skipflow_tf.load().read(texts)


@pytest.fixture(scope="module")
def truth(sample):
    return sample.scores[:90]


@pytest.fixture(scope="module")
def ten(ranked, truth):
    return {row: truth[row] for row in ranked.mark().next}


def test_its_numbers_still_fit_the_features():
    stored = json.loads(BUILT_IN.read_text())
    found = experiment.probe(skipflow_tf.load().model)
    assert found == pytest.approx(stored["probe"], abs=2e-3), "Run experiments/built_in.sh."
    assert stored["text_rules"] == skipflow_tf.readers.TEXT_RULES


def test_with_no_marks_it_ranks_and_gives_no_scores(ranked, truth):
    marking = ranked.mark("1:6")
    scores = marking.scores
    assert scores[[*SCORES, "penalty", "final_score"]].isna().all(axis=None)
    assert scores["rank"][:90].corr(pd.Series(truth)) < -0.6
    assert scores["rank"].isna().to_numpy().nonzero()[0].tolist() == [BLANK, FOREIGN]
    assert scores["advisories"][[BLANK, FOREIGN]].tolist() == ["blank", "not_english"]
    assert "at least 5 marks" in str(marking)
    assert ranked.mark("1:6", guess_level=True).scores["score"][:90].notna().all()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda marks: dict(list(marks.items())[:4]), "too_few_marks"),
        (lambda marks: dict.fromkeys(marks, 4), "equal_marks"),
        (lambda marks: dict.fromkeys(marks, 4) | {STUB: 0}, "equal_marks"),
        (lambda marks: {row: 7 - mark for row, mark in marks.items()}, "marks_disagree"),
    ],
)
def test_marks_that_cannot_set_a_scale_give_no_scores(ranked, ten, change, reason):
    marking = ranked.mark("1:6", marks := change(ten))
    assert marking.traits[0].no_scores == reason
    assert marking.scores[SCORES].isna().all(axis=None)
    assert marking.scores["final_score"].dropna().to_dict() == marks


@pytest.mark.parametrize("level", [20, 70])
def test_a_strong_class_and_a_weak_one_get_their_own_levels(ranked, ten, truth, level):
    scores = ranked.mark("0:100", {row: level + 4 * mark for row, mark in ten.items()}).scores
    human = pd.Series(level + 4 * truth)
    assert scores["score"][:90].mean() == pytest.approx(human.mean(), abs=2.5)
    assert human.between(scores["low"][:90], scores["high"][:90]).mean() > 0.85


def test_it_learns_what_this_teacher_values(ranked, texts, truth):
    """Here that is few commas, which the ranking cannot know."""
    commas = pd.Series([text.count(",") / len(text) for text in texts[:90]]).rank(pct=True)
    taste = np.rint(40 + 8 * truth - 25 * commas)
    errors = []
    for count in (10, 30, 60):
        raw = ranked.mark("0:100", {r: taste[r] for r in range(count)}).scores["raw_score"]
        errors.append(np.abs(raw[60:90] - taste[60:]).mean())
    assert errors[0] > errors[1] > errors[2] and errors[2] < 0.8 * errors[0]


def test_a_slip_is_left_out_and_its_correction_counts(ranked, ten):
    marks = {row: 70 + 5 * mark for row, mark in ten.items()}
    best = max(marks, key=marks.get)
    slipped, corrected = (ranked.mark("0:100", marks | {best: mark}) for mark in (9, 96))
    without = ranked.mark("0:100", {row: mark for row, mark in marks.items() if row != best})
    assert list(slipped.traits[0].left_out) == [best]
    assert slipped.scores["final_score"][best] == 9
    np.testing.assert_allclose(slipped.scores["raw_score"], without.scores["raw_score"], atol=0.5)
    assert not corrected.traits[0].left_out
    assert (corrected.scores["raw_score"] - slipped.scores["raw_score"]).abs().max() > 0.1


@pytest.mark.parametrize(("scale", "level", "step"), [("0:100", 55, 5), ("1:6", 0, 1)])
def test_zeros_for_work_that_was_not_done_leave_the_scale_alone(ranked, ten, scale, level, step):
    marks = {row: level + step * mark for row, mark in ten.items()}
    copied = next(row for row in ranked.mark().scores["rank"].nsmallest(20).index if row not in ten)
    zeros = dict.fromkeys([BLANK, STUB, copied], 0)
    plain, marking = ranked.mark(scale, marks), ranked.mark(scale, marks | zeros)
    assert marking.traits[0].left_out.keys() == zeros.keys()
    assert (marking.scores["final_score"][list(zeros)] == 0).all()
    assert (marking.scores["raw_score"] - plain.scores["raw_score"])[:90].abs().mean() < step / 5


@pytest.fixture(scope="module")
def coarse():
    """A class on the scale 0 to 3, on which predictions are seldom far off."""
    essays = skipflow_tf.load_asap("sample", prompt=3).essays
    return skipflow_tf.load().read(essays.texts[:80]), essays.scores[:80]


def test_only_predictions_that_have_earned_it_are_accepted(coarse):
    ranked, truth = coarse
    marking = ranked.mark("0:3", dict(enumerate(truth[:25])))
    assert marking.scores["final_score"].count() == 25 and "nobody will have read" in str(marking)
    accepted, scores = marking.accept(), marking.scores
    assert accepted == [row for row in range(25, 80) if not scores["needs_review"][row]]
    assert scores["final_score"][accepted].equals(scores["score"][accepted])

    careless = ranked.mark(
        "0:3", dict(enumerate(np.where(np.arange(25) % 3, truth[:25], 3 - truth[:25])))
    )
    assert not careless.accept() and careless.scores["final_score"].count() == 25


def test_a_mark_does_not_vouch_for_itself(coarse):
    ranked, truth = coarse
    markings = [ranked.mark("0:3", dict(enumerate(truth[:40])) | {0: own}) for own in (1, 2)]
    held_out = np.diff([each.predictions.tracks[0].raw[0] for each in markings]).item()
    fitted = np.diff([each.scores["raw_score"][0] for each in markings]).item()
    assert abs(held_out) < 0.05 < 0.1 < fitted


def test_nor_do_the_marks_of_a_shared_essay_vouch_for_each_other(texts, truth):
    ranked, marks = skipflow_tf.load().read([*texts[:30], texts[0]]), dict(enumerate(truth[:20]))
    once, twice = (ranked.mark("1:6", marks | more).predictions for more in ({}, {30: truth[0]}))
    assert twice.tracks[0].raw == pytest.approx(once.tracks[0].raw)


def test_short_answers_start_with_no_credit(coarse, sample):
    stubs = skipflow_tf.load().read([" ".join(text.split()[:25]) for text in sample.texts[:30]])
    assert stubs.prior(sample.scale).slope == 0 and coarse[0].prior(sample.scale).slope > 0.6


def test_credit_fades_as_answers_get_shorter(coarse, sample):
    stubs = skipflow_tf.load().read([" ".join(text.split()[:66]) for text in sample.texts[:30]])
    assert coarse[0].prior(sample.scale).unlike < 0.2 < stubs.prior(sample.scale).unlike < 1


def test_a_slip_is_worth_a_second_look(coarse):
    ranked, truth = coarse
    best = int(ranked.mark().scores["rank"][truth == 3].idxmin())
    looks = ranked.mark("0:3", dict(enumerate(truth)) | {best: 1}).scores["second_look"]
    assert looks[best] and looks.sum() <= 8


def test_an_encoder_is_one_more_block_and_is_saved_with_the_scorer(
    texts, truth, tiny_bert, tmp_path
):
    essays, marks = texts[:30], dict(enumerate(truth[:15]))
    plain, read = (
        skipflow_tf.load().read(essays, encoder).mark("1:6", marks)
        for encoder in (None, str(tiny_bert))
    )
    assert (plain.scores["raw_score"] - read.scores["raw_score"]).abs().max() > 0.02
    assert plain.checksum != read.checksum
    read.scorer(essays).save(tmp_path / "saved")
    saved = skipflow_tf.load(tmp_path / "saved").score(essays)
    np.testing.assert_allclose(saved["raw_score"], read.scores["raw_score"], atol=1e-3)


def test_the_next_essays_cover_the_ranking_and_run_out():
    standing = np.random.default_rng(0).permutation(200)
    order = learning.to_mark(standing, [], 500)
    assert sorted(order) == list(range(200))
    assert sorted(standing[order[:10]]) == list(range(10, 200, 20))
    assert np.bincount(standing[order[:50]] // 20).tolist() == [5] * 10
    assert learning.to_mark(standing, order[:23], 5) == order[23:28]


def test_once_there_are_scores_the_next_essays_are_close_calls(ranked, ten):
    marking = ranked.mark("1:6", ten)
    gaps = (marking.scores["raw_score"] - marking.scores["score"]).abs()
    assert gaps[marking.next].mean() > 1.5 * gaps.mean()
    assert not ten.keys() & marking.next


@pytest.mark.parametrize("marks", [8, 20])
def test_the_held_out_residuals_are_those_of_fitting_again(marks):
    dice = np.random.default_rng(0)
    x, y = dice.normal(size=(marks, 12)), dice.normal(size=marks)
    found, misses = learning._ridge(x, y, 0.3)
    np.testing.assert_allclose(found, np.linalg.solve(x.T @ x + 0.3 * np.eye(12), x.T @ y))
    for row, miss in enumerate(misses):
        rest, target = np.delete(x, row, 0), np.delete(y, row)
        weights = np.linalg.solve(rest.T @ rest + 0.3 * np.eye(12), rest.T @ target)
        assert miss == pytest.approx(y[row] - x[row] @ weights)


def test_late_essays_join_the_class(ranked, texts, sample, ten):
    before = ranked.mark("1:6", ten).scores["raw_score"]
    after = skipflow_tf.load().read([*texts, *sample.texts[90:92]]).mark("1:6", ten).scores
    assert after["raw_score"][-2:].notna().all()
    assert (after["raw_score"] - before).abs().max() < 0.3


def test_traits_from_a_sheet_to_a_saved_scorer(texts, truth, tmp_path):
    grades = pd.Series(list("FEDCBA"), range(1, 7))
    table = pd.DataFrame({"essay": texts[:60]})
    table["ideas"] = pd.Series(grades[truth[:30]].tolist())
    table["style"] = pd.Series(grades[np.maximum(truth[:20] - 1, 1)].tolist())
    table.to_csv(tmp_path / "in.csv", index=False)
    options = {"scale": list(grades), "anchor_column": "ideas,style"}
    paths = {"input": tmp_path / "in.csv", "output": tmp_path / "out.csv"}
    skipflow_tf.score_file(**paths, **options, save_scorer=tmp_path / "saved")
    sheet = pd.read_csv(tmp_path / "out.csv")
    assert sheet["style_final_score"].equals(table["style"])
    assert (sheet["ideas_raw_score"] - sheet["style_raw_score"]).mean() > 0.5

    saved = skipflow_tf.load(tmp_path / "saved").score(table["essay"])
    numbers = saved.filter(regex="(score|low|high|penalty)$").columns
    assert list(saved.columns) == list(sheet.columns[3 : 3 + saved.shape[1]])
    np.testing.assert_allclose(saved[numbers], sheet[numbers], atol=1e-3)
    assert saved["in_training"].tolist() == sheet["in_training"].tolist()


def test_the_advisories_are_those_of_the_saved_scorer(texts):
    echo = texts[0] + "".join(f" It is a very good and fine idea number {n}." for n in range(60))
    essays = [*texts[:40], echo, " ".join(sorted(texts[2].split())), "?", "word " * 30_000]
    marking = skipflow_tf.load().read(essays).mark("0:20", guess_level=True)
    saved = marking.scorer(essays).score(essays)
    assert marking.scores["advisories"].tolist() == saved["advisories"].tolist()
    assert "repeated_text" in saved["advisories"][40] and saved["penalty"][40] > 0
    np.testing.assert_allclose(marking.scores["penalty"], saved["penalty"], atol=1e-3)


@pytest.mark.parametrize("essays", [GERMAN, [f"Das weiß ich nicht {n}" for n in range(30)]])
def test_a_class_in_another_language_is_refused(essays):
    with pytest.raises(SkipFlowError, match="do not seem to be in English"):
        skipflow_tf.load().read(essays)


def test_the_intervals_widen_for_a_teacher_whom_the_ranking_predicts_badly(ranked, truth):
    dice, inside = np.random.default_rng(0), []
    for _ in range(12):
        human = pd.Series(np.clip(np.rint(20 + 8 * truth + dice.normal(0, 22, 90)), 1, 100))
        scores = ranked.mark("0:100", human.sample(10, random_state=dice), True).scores[:90]
        inside.append(human.between(scores["low"], scores["high"]).mean())
    assert np.mean(inside) > 0.86
