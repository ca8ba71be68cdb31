"""The padding-free layers against stock Keras: outputs and gradients."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf import layers
from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.packing import BLOCK

PAIRS = {
    "rnn": lambda: (layers.PackedRNN(6), keras.layers.SimpleRNNCell(6)),
    "gru": lambda: (layers.PackedGRU(6), keras.layers.GRUCell(6)),
    "lstm": lambda: (layers.PackedLSTM(6), keras.layers.LSTMCell(6)),
    "att_lstm": lambda: (layers.PackedAttentionLSTM(6, 3), layers.AttentionLSTMCell(6, 3)),
}
STOCK = {"rnn": keras.layers.SimpleRNN, "gru": keras.layers.GRU, "lstm": keras.layers.LSTM}
WIDTH = 2 * BLOCK + 5


def with_gradients(run, layer):
    @tf.function(autograph=False, reduce_retracing=True)
    def outputs_and_gradients(x, lengths, direction):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = run(x, lengths)
            y = tf.pad(y, [[0, 0], [0, WIDTH - tf.shape(y)[1]], [0, 0]])
            loss = tf.reduce_sum(y * direction)
        return [y, *map(tf.convert_to_tensor, tape.gradient(loss, [x, *layer.trainable_weights]))]

    specs = [([None, None, 4], tf.float32), ([None], tf.int32), ([None, None, 6], tf.float32)]
    return outputs_and_gradients.get_concrete_function(*(tf.TensorSpec(*spec) for spec in specs))


@pytest.mark.parametrize("name", PAIRS)
def test_outputs_and_gradients_equal_stock_keras(name):
    rng = np.random.default_rng(0)
    packed, cell = PAIRS[name]()
    options = {"return_sequences": True}
    stock = STOCK[name](6, **options) if name in STOCK else keras.layers.RNN(cell, **options)
    packed.build((None, 4))
    stock.build((None, None, 4))
    values = [rng.normal(size=weight.shape) / 3 for weight in stock.weights]
    packed.set_weights(values)
    stock.set_weights(values)
    ours = with_gradients(lambda x, n: layers.Unpack()(packed(layers.Pack()(x, n), n), n), packed)
    theirs = with_gradients(lambda x, n: layers.ZeroPastEnd()(stock(x), n), stock)

    def batch(lengths):
        x = rng.normal(size=(len(lengths), WIDTH, 4)).astype(np.float32)
        direction = rng.normal(size=(len(lengths), WIDTH, 6)).astype(np.float32) / 4
        return tf.constant(x), tf.constant(lengths, tf.int32), tf.constant(direction)

    for lengths in ([BLOCK + 1, WIDTH, 0, 1, BLOCK, WIDTH], [3], [0, 0]):
        inputs = batch(lengths)
        for actual, expected in zip(ours(*inputs), theirs(*inputs), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-5, rtol=1e-5)

    for gradient in ours(*batch([]))[2:]:  # BlockLSTM alone gives garbage on an empty batch.
        assert not gradient.numpy().any()


@pytest.mark.parametrize("width", [1, 2, 3, 6])
def test_a_convolution_on_joined_rows_equals_one_on_padded_rows(width):
    lengths = tf.constant([2, 0, 9, 1, 4])
    tokens = np.random.default_rng(0).integers(1, 7, (5, 9)) * tf.sequence_mask(lengths).numpy()
    embed, convolve = keras.layers.Embedding(7, 4), keras.layers.Conv1D(6, width, padding="same")
    gap = max(width // 2, 1)
    with tf.GradientTape(persistent=True) as tape:
        joined = layers.ZeroGaps(gap)(embed(layers.JoinRows(gap)(tokens, lengths)), lengths)
        ours = layers.SplitRows(gap)(convolve(joined), lengths)
        stock = layers.ZeroPastEnd()(
            convolve(layers.ZeroPastEnd()(embed(tokens), lengths)), lengths
        )
    assert joined.shape == (1, 16 + 5 * gap, 4)
    np.testing.assert_allclose(ours, stock, atol=1e-6)
    for weight in (*embed.weights, *convolve.weights):
        actual, expected = (tf.convert_to_tensor(tape.gradient(y, weight)) for y in (ours, stock))
        np.testing.assert_allclose(actual, expected, atol=1e-5)


@given(st.lists(st.integers(0, 3 * BLOCK), min_size=1, max_size=6))
def test_packing_loses_nothing_and_reverses_each_row_alone(lengths):
    n = tf.constant(lengths)
    x = np.arange(1.0, len(lengths) * 3 * BLOCK + 1, dtype=np.float32).reshape(len(lengths), -1, 1)
    packed = layers.Pack()(x, n)
    assert len(packed) == sum(-(-length // BLOCK) * BLOCK for length in lengths)

    forward = layers.Unpack()(packed, n).numpy()
    backward = layers.Unpack()(layers.ReversePacked()(packed, n), n).numpy()
    for row, length in enumerate(lengths):
        np.testing.assert_array_equal(forward[row, :length], x[row, :length])
        np.testing.assert_array_equal(backward[row, :length], x[row, :length][::-1])
        assert not forward[row, length:].any()


@pytest.mark.parametrize(
    "reader",
    [
        layers.MeanOverTime(),
        layers.MeanOverTime(20),
        layers.SkipFlowPairs(7, 50),
        layers.SkipFlowPairs(7, 30, wrap_at_own_length=True),
    ],
)
@pytest.mark.parametrize("lengths", [[BLOCK + 1, WIDTH, 0, 1, BLOCK, WIDTH], [4], [0, 0]])
def test_the_mean_and_the_pairs_read_packed_states_as_they_read_padded_ones(reader, lengths):
    x, n = tf.random.stateless_normal([len(lengths), WIDTH, 3], [0, 0]), tf.constant(lengths)

    def read(lay_out):
        with tf.GradientTape() as tape:
            tape.watch(x)
            found = tf.stack(tf.nest.flatten(reader(lay_out(x), n)))
            loss = tf.reduce_sum(found * tf.random.stateless_normal(found.shape, [0, 1]))
        return found, tf.convert_to_tensor(tape.gradient(loss, x))

    for packed, padded in zip(read(lambda x: layers.Pack()(x, n)), read(tf.identity), strict=True):
        np.testing.assert_allclose(packed, padded, atol=1e-6)
