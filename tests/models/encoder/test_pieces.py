"""The graph's word pieces, byte pairs and unigrams against `tokenizers`."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from skipflow_tf.backend import tf
from skipflow_tf.models.encoder.checkpoint import read_checkpoint
from skipflow_tf.models.encoder.pieces import MOST_LETTERS, pieces_of
from tests.encoders import librarys_pieces, write_model
from tests.graphs import repeats_in


@pytest.fixture(
    scope="module", params=["uncased", "cased", "roberta", "roberta_with_space", "xlm_r"]
)
def folder(request, tmp_path_factory):
    return write_model(request.param, tmp_path_factory.mktemp(request.param))


@pytest.fixture(scope="module")
def pieces(folder):
    pieces = pieces_of(read_checkpoint(str(folder), 1))
    return tf.function(pieces, [tf.TensorSpec([None], tf.string)], autograph=False)


@pytest.fixture(scope="module")
def reference(folder):
    return librarys_pieces(folder)


FRAGMENTS = ["the", "Cat", "cat", "ing", "s", "a", "aaa", "É", "ñ", "ж", "猫", "ﬁ", *"7.'$"]
WORDS = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=12).map("".join) | st.just("🙂")


@given(texts=st.lists(st.lists(WORDS, max_size=8).map(" ".join), min_size=1, max_size=3))
@example(texts=["", "a" * (MOST_LETTERS - 1), "the cat's ...", ""])
def test_pieces_equal_the_librarys(pieces, reference, texts):
    assert pieces(texts).to_list() == [reference(text) if text else [] for text in texts]


def test_invisible_characters_spacing_and_typography_change_no_piece(pieces):
    hidden = " The  cat\u200bing.\u200c\n@CAPS\u00ad1 a\u3164\ufe0fb’s\u00a0"
    assert pieces([hidden]).to_list() == pieces(["The cating. CAPS ab's"]).to_list()


def test_a_very_long_word_is_unknown_or_read_in_parts(pieces, reference, folder):
    word = "a" * MOST_LETTERS
    expected = word * 3 if "cased" in folder.name else " ".join([word] * 3)
    assert pieces([word * 3]).to_list() == [reference(expected)]


def test_no_texts_and_broken_bytes_are_read(pieces):
    assert pieces(tf.zeros([0], tf.string)).to_list() == []
    assert pieces([b"the \xff"]).to_list() == pieces(["the \ufffd"]).to_list()


def test_no_op_is_as_large_as_the_batch_times_its_longest_essay(pieces):
    assert repeats_in(pieces) == []


@pytest.mark.slow
def test_unigrams_survive_in_a_saved_model(tmp_path):
    module = pieces_of(read_checkpoint(str(write_model("xlm_r", tmp_path)), 1))
    module.read = tf.function(lambda: module(tf.constant(["the ﬁ 猫"])).values, [], autograph=False)
    tf.saved_model.save(module, tmp_path / "model")
    found = tf.saved_model.load(tmp_path / "model").read()
    assert found.numpy().tolist() == librarys_pieces(tmp_path)("the ﬁ 猫")
