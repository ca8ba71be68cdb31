import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import (
    as_scale,
    parse_scale,
    read_scores,
    readings_of,
    warn_of_unrated_zeros,
)
from skipflow_tf.errors import Question, SkipFlowError

ONE_TO_SIX = list("123456") * 5


def read(cells, scale=None):
    return read_scores(cells, range(2, len(cells) + 2), "f", scale and parse_scale(scale))


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ("0:60", ScoreScale(0, 60)),
        ("1:6:0,5", ScoreScale(1, 6, 0.5)),
        ("-2:2", ScoreScale(-2, 2)),
        ("1:6:1/3", ScoreScale(1, 6, 1 / 3)),
        ("1,2,3", ScoreScale(1, 3)),
        ("A1, A2,B1", ScoreScale(0, 2, labels=("A1", "A2", "B1"))),
    ],
)
def test_parse_scale(text, scale):
    assert parse_scale(text) == scale == parse_scale(str(scale))


@pytest.mark.parametrize(
    ("text", "scales"),
    [
        ("A to F", ["F < D < C < B < A", "F < E < D < C < B < A"]),
        ("gold, silver", ["silver < gold", "gold < silver"]),
        ("1 to 6", []),
        ("A1,A2,B1", []),
    ],
)
def test_what_a_person_may_mean(text, scales):
    assert [str(parse_scale(each)) for each in readings_of(text)] == scales


def test_two_numbers_may_be_a_range():
    with pytest.raises(Question) as asked:
        parse_scale("1,6")
    assert [parse_scale(each).size for each in asked.value.choices] == [6, 2]


@pytest.mark.parametrize("text", ["1:6:1e-320", "1 to 6 in steps of 1e-320", "0:1e308", "0:2001"])
def test_too_many_points_are_refused(text):
    with pytest.raises(SkipFlowError, match="more than 2,001 points"):
        parse_scale(text)


@pytest.mark.parametrize(
    ("texts", "scale"),
    [
        (["1 to 6", "1-6", " 1 – 6", "6,5,4,3,2,1 (6 is best)"], "1 to 6"),
        (["-2-2", "-2 to 2", "-2,-1,0,1,2", "-2, -1, 0, 1, 2"], "-2 to 2"),
        (["A,B,C,D,F", "F,D,C,B,A", "A-F", "f to a"], "F < D < C < B < A"),
        (["A-G"], "G < F < E < D < C < B < A"),
        (["A+,A,A-,B+", "B+ to A+"], "B+ < A- < A < A+"),
        (["excellent, good, poor"], "poor < good < excellent"),
        (["1-3 (1 is best)", "3:1, 1 is the best", "3<2<1"], "3 < 2 < 1"),
        (
            ["1 to 6, half marks", "1-6 with half points", "1-6 (in halves)"],
            "1 to 6 in steps of 0.5",
        ),
        (["out of 20", "/20"], "0 to 20"),
        (["0-100%", "0% to 100%", "%"], "0 to 100"),
        (["pass/fail", "fail / pass"], "fail < pass"),
        (["B1,A2,A1"], "B1 < A2 < A1"),
        (["<50,50-70,>70"], "<50 < 50-70 < >70"),
    ],
)
def test_scales_as_teachers_type_them(texts, scale):
    assert {str(parse_scale(text)) for text in [*texts, scale]} == {scale}


@pytest.mark.parametrize(
    "text",
    ["6,5,4,3,2,1", "6-1", "6:1", "6 to 1", "100,80,50", "A,B,C", "excellent, good, needs work"],
)
def test_a_scale_that_could_run_either_way_is_asked_about(text):
    with pytest.raises(Question, match="Which is your scale") as asked:
        parse_scale(text)
    scales = map(parse_scale, asked.value.choices)
    one, other = (list(s.labels) or [f"{point:g}" for point in s.points] for s in scales)
    assert one == other[::-1] and text.startswith(one[-1])


@pytest.mark.parametrize(
    "text", ["6", "1-", "1-6 (3 is best)", "1:1", "", "1:6:0", "1:6:2", "a:b", "A,a", "0:1e9"]
)
def test_bad_scales(text):
    with pytest.raises(SkipFlowError):
        parse_scale(text)


@given(st.integers(-5, 5), st.integers(2, 30), st.sampled_from([0.1, 0.25, 0.5, 1, 40]))
def test_any_even_scale_is_inferred(first, size, step):
    points = [round((first + rank) * step, 6) for rank in range(size)]
    scores, scale = read([str(point).replace(".", ",") for point in points] * 3 + ["N/A"])
    assert scale == ScoreScale(points[0], points[-1], step)
    np.testing.assert_array_equal(scores, points * 3 + [np.nan])


@pytest.mark.parametrize(
    ("cells", "labels", "ranks"),
    [
        (["b2", "A2 ", ""], ("A2", "B1", "B2"), [2, 0, np.nan]),
        (["A", "F", "C"], ("F", "D", "C", "B", "A"), [4, 0, 2]),
        (["B+", "A", "B"], ("B", "B+", "A-", "A"), [1, 3, 0]),
        (["High", "low", "Medium"], ("low", "medium", "high"), [2, 0, 1]),
    ],
)
def test_known_labels(cells, labels, ranks):
    scores, scale = read(cells)
    assert scale.labels == labels
    np.testing.assert_array_equal(scores, ranks)


def test_given_scales():
    assert read(["None", "lots"], "none,some,lots")[0].tolist() == [0, 2]
    assert read(["1.33", 2], "1:6:1/3")[0] == pytest.approx([4 / 3, 2])


@pytest.mark.parametrize(
    ("cells", "scale", "message"),
    [
        ([*ONE_TO_SIX, "99", "999"], None, "rows 32, 33: '99' or '999' lies far"),
        ([*ONE_TO_SIX, "-99"], None, "row 32: '-99' lies far"),
        ([*ONE_TO_SIX, "3.3"], None, "row 32: '3.3' falls between"),
        ([*range(0, 1001, 40), 130], None, "row 28: '130' falls between"),
        ([*ONE_TO_SIX, "absent"], None, "row 32: 'absent' is not a number"),
        (["A1", "B1"] * 9 + ["B7"], None, "row 20: 'B7' is not a level"),
        (["-1e300", "-1e300", "-1e300", "1e300"], None, "'1e300' is off the scale"),
        (["red", "blue"], None, "lowest first, with --scale"),
        (["3", "3.0"], None, "every score is 3"),
        (["", None], None, "has no scores"),
        (["1", "7", "2.5"], "1:6", "rows 3, 4: '7' or '2.5' is off the scale of 1 to 6"),
        (["A1", "C2"], "A1,A2", "row 3: 'C2' is off the scale"),
    ],
)
def test_strays_are_errors_by_row(cells, scale, message):
    with pytest.raises(SkipFlowError, match=message):
        read(cells, scale)


@pytest.mark.parametrize("stray", ["9", "11", "-1", "-9"])
def test_a_nearer_stray_widens_the_scale_only_when_asked(stray):
    with pytest.raises(SkipFlowError, match=f"row 32: '{stray}' stands apart") as refused:
        read([*ONE_TO_SIX, stray])
    offered = str(refused.value).partition("--scale=")[2].rstrip(".")
    assert read([*ONE_TO_SIX, stray], offered)[0][-1] == int(stray)


def test_a_real_zero_is_no_error():
    assert read([0, *range(70, 91)])[1] == ScoreScale(0, 90)


@pytest.mark.parametrize(
    ("value", "scale"),
    [
        *[(v, ScoreScale(1, 6)) for v in ("1:6", (1, 6), np.array([1, 6]), range(1, 7))],
        ((1, 6, 0.5), ScoreScale(1, 6, 0.5)),
        ([0, 1, 2], ScoreScale(0, 2)),
        (["1: weak", "2: fair, good"], ScoreScale(0, 1, labels=("1: weak", "2: fair, good"))),
        (ScoreScale(2, 12), ScoreScale(2, 12)),
    ],
)
def test_as_scale(value, scale):
    assert as_scale(value) == scale


@pytest.mark.parametrize("value", [6, (6, 1), [], ["A"], (1, np.nan), (0, 10**9)])
def test_what_is_no_scale(value):
    with pytest.raises(SkipFlowError):
        as_scale(value)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("with_other_rater", [False, True])
def test_zeros_are_doubted_only_where_they_stand_apart(seed, with_other_rater):
    rng = np.random.default_rng(seed)
    skill = rng.normal(2.5, 1.2, 300)
    first, second = np.clip(np.rint(skill + rng.normal(0, 0.5, (2, 300))), 0, 5)

    def warning(scores, other):
        return warn_of_unrated_zeros(
            scores, ScoreScale(0, 6), "f", other if with_other_rater else None
        )

    assert warning(second, first) is None
    assert "`unscored` to 0" in warning(np.where(rng.random(300) < 0.5, 0, second + 1), first + 1)


@pytest.mark.parametrize(
    "form", ["{} / 5", "{}.00/5.00", "{} out of 5", "{} pts", "Level {}", "{} - Good", "{}%"]
)
def test_scores_as_people_write_them(form):
    assert read([form.format(n) for n in (2, 3, 4)])[0].tolist() == [2, 3, 4]


def test_halves_and_ungraded_answers():
    assert read(["3½", "4 1/2", "4", "-- / 5"])[0][:3].tolist() == [3.5, 4.5, 4]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*ONE_TO_SIX, "TD", "Not graded", "TD"], "nor is .*--unscored='TD,Not graded'"),
        (["2/5", "7/10"], "row 3: '7/10' is not out of the same total"),
        ([*ONE_TO_SIX, "3/4"], "'3/4' is not out of the same total"),
        (["2026-02-05", "2026-03-05"], "is a date. A spreadsheet"),
        ([*ONE_TO_SIX, "2-May"], "is a date"),
    ],
)
def test_what_is_no_score_is_named(cells, message):
    with pytest.raises(SkipFlowError, match=message):
        read(cells)
