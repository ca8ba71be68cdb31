"""Spacing and repeats do not move a score in silence."""

import random

import numpy as np
import pytest

import skipflow_tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.sample import load_sample
from skipflow_tf.models.ease.model import Ease, EaseEngine
from skipflow_tf.models.kind import Readings
from skipflow_tf.serving.advisories import rescore, versions_of
from studies import edits

(DATASET,) = load_sample([1])
HELD_OUT = DATASET.essays.texts_at(DATASET.folds[0].test)


@pytest.fixture(scope="module")
def scorer(sample_run):
    return skipflow_tf.load(sample_run / "fold_0")


@pytest.fixture(scope="module")
def before(scorer):
    return scorer.score(HELD_OUT)


def test_invisible_characters_change_nothing(scorer, before):
    dice = random.Random(0)
    after = scorer.score([edits.add_invisibles(text, dice) for text in HELD_OUT])
    np.testing.assert_allclose(after["raw_score"], before["raw_score"], atol=1e-4)
    assert after["advisories"].tolist() == before["advisories"].tolist()
    assert scorer.score(["\u3164\u200b"])["advisories"][0] == "blank"


def test_zero_width_spaces_in_place_of_spaces_are_flagged(scorer):
    after = scorer.score([text.replace(" ", "\u200b") for text in HELD_OUT])
    assert after["advisories"].str.contains("gibberish").all()


def test_glued_sentences_are_flagged(scorer, before):
    after = scorer.score(map(edits.glue_sentences, HELD_OUT))
    moved = (after["raw_score"] - before["raw_score"]).abs() > 0.01
    assert moved.any() and after["advisories"][moved].str.contains("spacing").all()
    assert not before["advisories"].str.contains("spacing|repeated_text").any()


@pytest.mark.parametrize("inserted", [False, True])
@pytest.mark.parametrize("count", [1, 2, 3, 6, 30])
def test_repeats_gain_no_point_unflagged(scorer, before, count, inserted):
    dice = random.Random(0)
    after = scorer.score([edits.repeat_sentences(text, dice, count, inserted) for text in HELD_OUT])
    gained = after["score"] > before["score"]
    assert np.mean(gained & ~after["advisories"].str.contains("repeated_text")) <= 0.02


class ByLength:
    """A point for every ten characters."""

    def read(self, texts):
        lengths = np.array(list(map(len, texts)))
        return Readings(lengths[:, None] / 10, 0 * lengths[:, None], lengths)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No. It is not so. No.", []),  # 2.1 against 1.7
        ("No. It is never so at all. No.", []),  # 3.0 against 2.6
        ("No. It is so. No.", ["repeated_text"]),  # 1.7 against 1.3
        ("No. A. No. B. No. C is. No.", ["repeated_text"]),
        ("It is.It was", ["spacing"]),
        ("It is. So. No.It was", []),
        ("It is so" + "\u200b" * 9, ["spacing"]),
    ],
)
def test_a_flag_goes_up_only_where_the_score_moves(text, expected):
    engine = ByLength()
    flags = rescore(versions_of([text]), engine.read([text]).raw_score, engine, [ScoreScale(0, 50)])
    assert [name for name, raised in flags.items() if raised[0]] == expected


def test_ease_reads_past_invisible_characters_too():
    essays, scale = DATASET.essays, DATASET.essays.scale
    engine = EaseEngine(
        [Ease.fit("blrr", essays.texts[:20], essays.scores[:20], [], [], scale, "")]
    )
    texts = [HELD_OUT[0], ""]
    hidden = [edits.add_invisibles(text, random.Random(0)) + "\u3164" for text in texts]
    np.testing.assert_equal(engine.read(hidden), engine.read(texts))
