"""What the teacher is told to expect comes true, and only what has earned it can be accepted."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skipflow_tf.data.scores import parse_scale
from skipflow_tf.marking.markbook import Markbook
from skipflow_tf.marking.outlook import Outlook, Prior, steps_to_far
from skipflow_tf.marking.predictions import Predictions, Track
from skipflow_tf.marking.second_look import second_looks
from skipflow_tf.marking.students import Student

PRIOR = Prior(
    error=0.12, error_scatter=0.3, slope=0.8, slope_scatter=0.12, shift_scatter=1, unlike=0.1
)


def predicted(raw, marks, scale="1:6", flagged=(), groups=()):
    """The first essays have the `marks`."""
    scale, raw = parse_scale(scale), np.array(raw, float)
    students = [Student(str(n), group=[*groups, *[""] * len(raw)][n]) for n in range(len(raw))]
    book = Markbook(students, scale=scale)
    for student, mark in zip(students, marks, strict=False):
        book.give(student, "", float(mark))
    score = scale.nearest(raw)
    table = pd.DataFrame({"score": score, "low": np.maximum(score - 1, 1), "high": score})
    table["needs_review"] = table.index.isin(flagged)
    return Predictions(book, table, [Track("", scale, raw, score, PRIOR, dict(enumerate(marks)))])


def made_up(dice, error, size=60):
    raw = np.clip(dice.normal(3.5, 1, size), 1, 6)
    return raw, np.clip(np.rint(3.5 + 0.8 * (raw - 3.5) + dice.normal(0, error, size)), 1, 6)


@pytest.mark.parametrize(
    ("scale", "steps"),
    [("0:1", 1), ("0:2", 2), ("1:6", 2), ("1:5:0.5", 2), ("2:12", 3), ("0:100", 21)],
)
def test_far_off_is_over_a_step_and_over_a_fifth_of_the_scale(scale, steps):
    assert steps_to_far(parse_scale(scale)) == steps


def test_the_expected_counts_come_true_for_good_classes_and_poor_ones():
    dice, said, true = np.random.default_rng(0), [], []
    for error in dice.lognormal(np.log(0.55), 0.35, 180):
        raw, marks = made_up(dice, error)
        predictions = predicted(raw, marks[:30])
        (expected,), misses = predictions.expected, (marks - np.rint(raw))[30:]
        inside = list(predictions.chances("").values())[30:]
        said.append([expected.exact, expected.near, expected.far_off, sum(inside)])
        outcomes = misses == 0, abs(misses) == 1, abs(misses) > 1, np.isin(misses, [-1, 0])
        true.append(np.sum(outcomes, axis=1))
    said, true = np.array(said), np.array(true)
    for third in np.split(np.argsort(said[:, 0]), 3):
        np.testing.assert_allclose(said[third].mean(axis=0), true[third].mean(axis=0), atol=1.2)


@pytest.mark.parametrize(("error", "fewest", "most"), [(0.35, 19, 20), (1.1, 0, 0)])
def test_acceptance_is_earned(error, fewest, most):
    dice = np.random.default_rng(0)
    classes = (made_up(dice, error) for _ in range(20))
    assert (
        fewest <= sum(bool(predicted(raw, own[:30]).acceptable()) for raw, own in classes) <= most
    )


def test_predictions_must_beat_the_middle_mark():
    raw = np.tile([2.6, 3.0, 3.4, 3.6, 4.0], 16)
    predictions = predicted(raw, [3] * 59 + [4])
    assert predictions.expected[0].far_off < 0.5 and "middle mark" in predictions.refusal


def test_the_posterior_is_that_of_a_plain_grid():
    raw, marks = (own[:12] for own in made_up(np.random.default_rng(1), 0.5))
    scale, prior = parse_scale("1:6"), PRIOR._replace(unlike=1e-12)
    shift, slope, error = np.meshgrid(
        np.linspace(-0.4, 0.4, 81),
        np.linspace(0.2, 1.4, 61),
        np.geomspace(0.0577, 0.6, 60),
        sparse=True,
    )
    density = stats.norm.pdf(slope, 0.8, 0.12) * stats.norm.pdf(np.log(error), np.log(0.12), 0.3)
    for x, y in zip(scale.to_unit(raw) - 0.5, scale.to_unit(marks) - 0.5, strict=True):
        density = density * stats.norm.pdf(y, shift + slope * x, error)
    outlook = Outlook.of(prior, scale, 3.5, raw, marks)
    expected = [(density * own).sum() / density.sum() for own in (slope, 5 * error)]
    assert [outlook.slope, outlook.error] == pytest.approx(expected, rel=0.01)


def test_accepting_together_spares_advisories_groups_and_what_was_read():
    raw = np.tile([2.0, 3.0, 4.0, 5.0], 8)
    predictions = predicted(raw, raw[:24], flagged=[25], groups=[*[""] * 23, "Owls", "Owls"])
    book = predictions.book
    book.accept(book.students[26], "", 1.0)
    assert predictions.acceptable() == [27, 28, 29, 30, 31] and predictions.unread() == 5
    predictions.accept_together(predictions.acceptable())
    assert [final and final.value for final in book.finals("")[24:]] == [5, None, 1, 5, 2, 3, 4, 5]

    later = Predictions(
        book, predictions.scores.assign(score=np.r_[raw[:31], 4]), predictions.tracks
    )
    assert later.outdated() == [31]
    later.accept_together([26, 31])
    assert [book.finals("")[row] for row in (26, 31)] == [(1, "accepted"), (4, "accepted")]
    book.take_back_together()
    assert [final and final.value for final in book.finals("")[26:28]] == [1, None]


def test_a_second_look_is_for_the_furthest_tenth_beside_its_neighbours():
    raw = np.tile([2.0, 3.0, 4.0, 5.0, 6.0], 5)
    assert second_looks(predicted(raw, raw)) == {}
    marks = raw.copy()
    marks[[0, 4, 7]] = 3, 3, 6  # Off by 1, -3 and 2.
    looks = second_looks(predicted(raw, marks))
    assert [(row, own.is_high) for row, own in looks.items()] == [(4, False), (7, True)]
    assert [marks[own.beside].tolist() for own in looks.values()] == [[2, 4], [4, 5]]
