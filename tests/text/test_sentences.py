import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skipflow_tf.backend import tf
from skipflow_tf.text.graph_tokens import tokenize
from skipflow_tf.text.sentences import sentences, split_sentences

in_graph = tf.function(
    lambda texts: split_sentences(tokenize(texts)),
    [tf.TensorSpec([None], tf.string)],
    autograph=False,
)
FRAGMENTS = [*"aB1 .!?。।\"”'()」…\n\u200b我İ", "word", ". ", "''", "`", "e\u0301", "@CAPS1"]


@pytest.mark.parametrize(
    "parts",
    [
        ["One.  ", "Two?!\n", "Three... and J. K. Rowling"],
        ['He said "Stop." ', "(So I did.) ", "“Why?” ", '"Because."'],
        ["我喜欢读书。", "你呢？", "很好！"],
        ["「行こう。」", "雨だ。"],
        ["यह किताब है। ", "वह घर है।"],
        ["لماذا؟ ", "نعم."],
        [""],
    ],
)
def test_where_sentences_end(parts):
    assert sentences("".join(parts)) == parts


@settings(max_examples=300)
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS), min_size=8).map("".join))
def test_pythons_sentences_are_the_graphs_and_join_up_to_the_text(text):
    def letters(tokens):
        return [c for c in b"".join(tokens).decode() if c.isalnum()]

    parts = sentences(text)
    assert "".join(parts) == text
    expected = in_graph([text]).to_list()[0] or [[]]
    found = in_graph(parts).merge_dims(1, 2).to_list()
    assert list(map(letters, found)) == list(map(letters, expected))
