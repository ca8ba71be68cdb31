"""Python and the graph mend an essay in the same, stated way."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skipflow_tf.backend import tf
from skipflow_tf.models.plus import mending
from skipflow_tf.text.mending import mend, repeated_words

traced = tf.function(mending.mend, [tf.TensorSpec([None], tf.string)], autograph=False)
RUN = "one two three four five six seven eight nine ten eleven twelve"
SHORTER_RUN = RUN.removeprefix("one ")
FRAGMENTS = [*"aA1 .,?。\"”)(@'\n\u200bİ我", "no", ". ", " ", f" {RUN} ", "a " * 7]


def in_graph(texts):
    return [text.decode() for text in traced(tf.constant(texts, tf.string)).numpy()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (" It\u00a0en\u200bds.\n\nNext\t", "It ends. Next"),
        ("It ends.It.Goes on,and on?Yes.5 more", "It ends. It. Goes on, and on? Yes. 5 more"),
        ('So.@CAPS1 left."Go.”(Now)', 'So. @CAPS1 left. "Go.” (Now)'),
        ('So did I.Then,"@CAPS1', 'So did I. Then, "@CAPS1'),
        ("The U.S.A. paid $1,000.50 at 3:30, e.g. today...", None),
        ("I agree. Do you? I AGREE! (I agree.) Good.", "I agree. Do you? Good."),
        ("I agree. I agree with you. So I agree.", None),
        (f"{RUN} and {RUN}, again", f"{RUN} and again"),
        (f"{SHORTER_RUN} and {SHORTER_RUN}", None),
        ("我喜欢。很好！我喜欢。", "我喜欢。 很好！"),
        ("यह है। वह है। यह है।", "यह है। वह है।"),
    ],
)
def test_both_menders(text, expected):
    assert mend(text) == in_graph([text])[0] == (text if expected is None else expected)


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join), max_size=3))
def test_the_graph_equals_python_whatever_the_batch_mates(texts):
    assert in_graph(texts * 2) == list(map(mend, texts * 2))


def test_either_copy_can_be_the_repeat():
    words = ["It", "is.", "Why?", "It", "is."]
    assert (repeated_words(words), repeated_words(words, keep_last=True)) == ({3, 4}, {0, 1})
