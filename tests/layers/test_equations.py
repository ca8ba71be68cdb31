"""Each layer against its equation in plain NumPy."""

import numpy as np
import pytest

from skipflow_tf import layers
from skipflow_tf.backend import keras, tf

RNG = np.random.default_rng(0)
LENGTHS = np.array([11, 4, 0, 7], np.int32)
STATES = RNG.normal(size=(4, 11, 5)).astype(np.float32)  # The padding is not zero.


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def randomise(layer):
    values = [RNG.normal(size=weight.shape) / 2 for weight in layer.weights]
    layer.set_weights(values)
    return values


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("leading", [(3,), (3, 2)])
def test_neural_tensor_layer_is_equation_2(leading):
    a, b = RNG.normal(size=(2, *leading, 5)).astype(np.float32)
    layer = layers.NeuralTensorLayer(slices=4)
    layer(a, b)
    m, v, bias, u = randomise(layer)
    expected = np.empty(leading)
    for at in np.ndindex(leading):
        bilinear = np.array([a[at] @ m[k] @ b[at] for k in range(4)])
        expected[at] = sigmoid(u[:, 0] @ np.tanh(bilinear + np.r_[a[at], b[at]] @ v + bias))
    close(layer(a, b), expected)


def test_bilinear_layer_has_no_sigmoid():
    a, b = RNG.normal(size=(2, 3, 2, 5)).astype(np.float32)
    layer = layers.BilinearLayer()
    layer(a, b)
    (m,) = randomise(layer)
    close(layer(a, b), [[a[i, j] @ m @ b[i, j] for j in range(2)] for i in range(3)])


@pytest.mark.parametrize("layer", [layers.NeuralTensorLayer, layers.BilinearLayer])
def test_vectors_of_different_sizes_are_refused(layer):
    with pytest.raises(ValueError, match="known and equal"):
        layer()(np.ones((2, 3)), np.ones((2, 4)))


def test_pairs_start_at_3_and_wrap_around():
    assert layers.SkipFlowPairs(delta=4, max_length=13).positions == ([3, 7, 11], [7, 11, 2])


@pytest.mark.parametrize("max_length", [6, 11, 30], ids=["wider", "equal", "narrower"])
def test_pairs_do_not_depend_on_the_batch_width(max_length):
    def state(row, position):
        return STATES[row, position] if position < LENGTHS[row] else np.zeros(5)

    a, b = layers.SkipFlowPairs(4, max_length)(STATES, LENGTHS)
    starts = range(3, max_length, 4)
    close(a, [[state(row, i) for i in starts] for row in range(4)])
    close(b, [[state(row, (i + 4) % max_length) for i in starts] for row in range(4)])


def test_pairs_can_wrap_at_each_sequences_own_length():
    a, b = layers.SkipFlowPairs(4, 13, wrap_at_own_length=True)(STATES, LENGTHS)
    for row in (0, 1, 3):
        close(a[row], STATES[row, np.array([3, 7, 11]) % LENGTHS[row]])
        close(b[row], STATES[row, np.array([7, 11, 15]) % LENGTHS[row]])
    close(a[2], 0)


def test_pairs_need_a_position_below_the_length():
    with pytest.raises(ValueError, match="start < max_length"):
        layers.SkipFlowPairs(delta=2, max_length=3)


@pytest.mark.parametrize(
    ("padded_length", "divisors"), [(None, [11, 4, 1, 7]), (8, [11, 8, 8, 8]), (20, [20] * 4)]
)
def test_mean_over_time(padded_length, divisors):
    sums = np.array([STATES[row, :n].sum(axis=0) for row, n in enumerate(LENGTHS)])
    close(layers.MeanOverTime(padded_length)(STATES, LENGTHS), sums / np.c_[divisors])


def test_last_state_is_the_last_real_one():
    expected = [STATES[0, 10], STATES[1, 3], np.zeros(5), STATES[3, 6]]
    close(layers.LastState()(STATES, LENGTHS), expected)


def test_attention_pooling():
    layer = layers.AttentionPooling()
    layer(STATES, LENGTHS)
    w, v = randomise(layer)
    real = [STATES[row, :n] for row, n in enumerate(LENGTHS)]
    close(layer(STATES, LENGTHS), [softmax(np.tanh(h @ w) @ v[:, 0]) @ h for h in real])


@pytest.mark.parametrize("padded_length", [5, 11, 30])
def test_attention_over_the_padding_is_plain_attention_on_zero_states(padded_length):
    layer = layers.AttentionPooling(padded_length)
    layer(STATES, LENGTHS)
    w, v = randomise(layer)
    padded = [
        np.pad(STATES[row, :n], [(0, max(padded_length - n, 0)), (0, 0)])
        for row, n in enumerate(LENGTHS)
    ]
    close(layer(STATES, LENGTHS), [softmax(np.tanh(h @ w) @ v[:, 0]) @ h for h in padded])
    assert type(layer).from_config(layer.get_config()).padded_length == padded_length


def test_attention_cell_follows_its_four_equations():
    layer = keras.layers.RNN(layers.AttentionLSTMCell(4, width=3), return_sequences=True)
    layer(STATES)
    w1, b1, w2, b2, w3, b3, k, v, kernel, recurrent, bias = randomise(layer)
    h, c, a, window, expected = np.zeros(4), np.zeros(4), np.zeros(4), np.zeros((3, 4)), []
    for x in STATES[0]:
        i, f, g, o = np.split((np.r_[x, a] @ w1 + b1) @ kernel + h @ recurrent + bias, 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        a = softmax(np.tanh(window @ k + np.r_[c, h] @ w2 + b2) @ v[:, 0]) @ window
        expected.append(np.r_[h, a] @ w3 + b3)
        window = np.vstack([window[1:], expected[-1]])
    close(layer(STATES)[0], expected)


def test_byte_dropout_drops_its_rate_and_keeps_the_mean():
    layer, ones = layers.ByteDropout(0.6), tf.ones([4001, 51])
    first, second = (layer(ones, training=True).numpy() for _ in range(2))
    assert (first == 0).mean() == pytest.approx(0.6, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert (first != second).any()
    close(layer(ones), ones)


@pytest.mark.parametrize("similarity", [layers.NeuralTensorLayer, layers.BilinearLayer])
@pytest.mark.parametrize("ends_from", ["mask", "lengths"])
@pytest.mark.slow
def test_layers_work_in_a_users_model(similarity, ends_from, tmp_path):
    tokens = keras.Input((None,), dtype="int32")
    states, ends = keras.layers.Embedding(20, 6, mask_zero=ends_from == "mask")(tokens), {}
    if ends_from == "lengths":
        states = keras.layers.GRU(5, return_sequences=True)(states)
        ends = {"lengths": layers.TokenLengths()(tokens)}
    coherence = similarity()(*layers.SkipFlowPairs(delta=2, max_length=9, start=1)(states, **ends))
    features = keras.layers.Concatenate()([layers.MeanOverTime()(states, **ends), coherence])
    model = keras.Model(tokens, keras.layers.Dense(1)(features))
    model.compile("adam", "mse", jit_compile=False)
    batch = np.array([[3, 4, 5, 6, 0, 0, 0, 0], [7, 8, 9, 1, 2, 3, 4, 5]])
    model.fit(batch, np.array([0.0, 1.0]), verbose=0)

    close(model(batch)[:1], model(batch[:1, :4]))
    model.save(tmp_path / "model.keras")
    close(keras.saving.load_model(tmp_path / "model.keras")(batch), model(batch))
