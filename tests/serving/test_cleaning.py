"""The bare SavedModel flags every essay that a scorer would have cleaned."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skipflow_tf.backend import tf
from skipflow_tf.readers.essay_text import essay_in, essay_to_score
from tests.untidy import FORMS

PIECES = [
    *("Name:", "Student's name :", "Ana Diaz", "Class: 9B", "English 101", "Dear editor,"),
    *("2 March 2026", "Monday, March 2nd, 2026", "3/2/26", "They help us to learn.", "It rains"),
    *("<p>", "</P>", "<br />", "<img src=a>", "a<b", "&amp;", "&#39;", "[Type your essay here]"),
    *("Word count: 412", "(9 words)", "Works Cited", "Sources", "We all like it a lot. " * 6),
    *("\n", "\n", "\r\n", "\n\n", " ", "  ", "\t", "\xa0", ", ", " - "),
]


@pytest.fixture(scope="module")
def flags(sample_run):
    model = tf.saved_model.load(str(sample_run / "saved_model"))
    return lambda texts: model.signatures["serving_default"](text=tf.constant(texts))[
        "needs_cleaning"
    ].numpy()


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_whatever_cleaning_changes_is_flagged(flags, dice):
    texts = ["".join(dice.choices(PIECES, k=dice.randint(1, 9))) for _ in range(200)]
    texts += [f"{text}\nYes." for text in texts]
    changed = [text for text in texts if essay_in(text) != text]
    assert len(changed) > 20
    assert [text for text, flag in zip(changed, flags(changed), strict=True) if not flag] == []


def test_ordinary_essays_are_not_flagged(flags):
    sentence = "We met in the hall of our school, with all of our parents and many of the teachers"
    texts = ["Our Library\n\nIt helps.\nIf a < b, R&D wins.", f"{sentence} on 2 March 2026.\nYes."]
    assert not flags(texts).any()


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_essay_is_cleaned_once_however_often_it_is_handed_on(form):
    written = form("They help us. We like them.")
    assert essay_to_score(essay_to_score(essay_in(written))) == essay_in(written)
    assert essay_to_score(essay_in(written), rules=0) == written
