"""The layers, `build_model` and `Variant`, in a user's own Keras code."""

import keras
import numpy as np
import pytest

import skipflow_tf
from skipflow_tf import layers

pytestmark = pytest.mark.slow

TOKENS = np.array([[5, 6, 7, 8, 9], [5, 6, 0, 0, 0]], "int32")
LENGTHS = np.array([5, 2], "int32")
STATES = np.random.default_rng(0).normal(size=(2, 5, 4)).astype("float32")


def test_pairs_and_their_similarities():
    np.testing.assert_array_equal(layers.TokenLengths()(TOKENS), LENGTHS)
    a, b = layers.SkipFlowPairs(delta=2, max_length=5, start=0)(STATES, LENGTHS)
    np.testing.assert_array_equal(a[0], STATES[0, [0, 2, 4]])
    np.testing.assert_array_equal(b[0], STATES[0, [2, 4, 1]])
    assert layers.NeuralTensorLayer(slices=2)(a, b).shape == (2, 3)
    assert layers.BilinearLayer()(a, b).shape == (2, 3)


def test_summaries():
    short = STATES[1, :2]
    np.testing.assert_allclose(layers.MeanOverTime()(STATES, LENGTHS)[1], short.mean(0), 1e-5)
    np.testing.assert_allclose(layers.MeanOverTime(8)(STATES, LENGTHS)[1], short.sum(0) / 8, 1e-5)
    np.testing.assert_array_equal(layers.LastState()(STATES, LENGTHS)[1], short[-1])
    assert layers.AttentionPooling()(STATES, LENGTHS).shape == (2, 4)


def test_the_attention_cell():
    assert keras.layers.RNN(layers.AttentionLSTMCell(3, width=2))(STATES).shape == (2, 3)


@pytest.mark.parametrize("name", ["PackedLSTM", "PackedGRU", "PackedRNN", "PackedAttentionLSTM"])
def test_a_packed_recurrence(name):
    states = getattr(layers, name)(3)(layers.Pack()(STATES, LENGTHS), LENGTHS)
    assert layers.Unpack()(states, LENGTHS).shape == (2, 5, 3)


def test_rows_are_joined_and_split_again():
    joined = keras.ops.cast(layers.JoinRows(gap=1)(TOKENS, LENGTHS), "float32")[..., None]
    cleared = layers.ZeroGaps(gap=1)(joined + 1, LENGTHS)
    assert np.count_nonzero(cleared) == LENGTHS.sum()
    split = layers.SplitRows(gap=1)(cleared, LENGTHS)
    np.testing.assert_array_equal(split[..., 0], (TOKENS + 1) * (TOKENS > 0))


class Identity(keras.layers.Layer):
    def call(self, embedded, lengths):
        return embedded


class Dot(keras.layers.Layer):
    def call(self, a, b):
        return keras.ops.sum(a * b, axis=-1)


@pytest.mark.parametrize(
    "parts",
    [
        {"cell": "rnn", "summary": "last", "depth": 2},
        {"cell": "gru", "summary": "attention", "bidirectional": True},
        {"cell": "att_lstm", "summary": "mean", "units": 4},
        {"cell": "lstm", "convolution": True, "similarity": lambda: Dot()},
        {"encoder": Identity, "similarity": Dot},
    ],
    ids=lambda parts: parts.get("cell", "encoder"),
)
def test_a_variant_builds_from_its_parts(parts):
    variant = skipflow_tf.Variant("Mine", **parts)
    scores = skipflow_tf.build_model(variant, 10, 5, embedding_dim=4)(TOKENS).numpy()
    assert scores.size == 2 and ((scores > 0) & (scores < 1)).all()
