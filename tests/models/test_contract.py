"""What every neural model has to do."""

import functools

import numpy as np
import pytest
from tensorflow.core.protobuf import saved_model_pb2

from skipflow_tf import layers
from skipflow_tf.backend import keras, tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.layers import SkipFlowPairs
from skipflow_tf.models.card import Card, TraitCard
from skipflow_tf.models.graph.engine import GraphEngine, SavedEngine
from skipflow_tf.models.network.fit import Examples
from skipflow_tf.models.network.network import Network, assign_weights, mean_of, weights_of
from skipflow_tf.models.network.step import TOKENS, Trainer
from skipflow_tf.models.skipflow import build_model
from skipflow_tf.settings.config import Config, settings_of
from skipflow_tf.settings.variants import VARIANTS
from skipflow_tf.text.vocabulary import RESERVED, Vocabulary

NEURAL = [name for name, variant in VARIANTS.items() if variant.neural and not variant.blended]
# Each has only parts that another row has too, in another size, number or pairing.
ALIKE = {"rnn_300", "gru_300", "lstm_300", "ml_lstm_3", "ml_lstm_4", "rnn_last", "gru_last"}
ALIKE |= {"skipflow_tensor_searched", "skipflow_cnn_bilinear", "lstm_hidden", "lstm_mean"}
VOCABULARY = Vocabulary((*RESERVED, *"abcdefghij"))
MAX_LENGTH = 30
SCALE = ScoreScale(0, 1)

_rng = np.random.default_rng(0)
ESSAYS = [_rng.integers(2, len(VOCABULARY), n).astype(np.int32) for n in (20, 2, 41, 9)]
TEXTS = [" ".join(VOCABULARY.words[i] for i in essay) for essay in ESSAYS]
BATCH = Examples(ESSAYS, np.zeros(4)).padded(np.arange(4))


def config_of(name):
    small = {"embedding_dropout": 0.1, "word_dropout": 0.1, "pooled_dropout": 0.0, "delta": 7}
    return Config.create(name, **{k: v for k, v in small.items() if k in settings_of(name)})


def new_model(name, path="packed"):
    keras.utils.set_random_seed(0)
    model = build_model(config_of(name), len(VOCABULARY), MAX_LENGTH, path=path)
    embedding = model.get_layer("embedding")
    embedding.set_weights([embedding.get_weights()[0] * 20])  # So that essays' scores differ.
    return model


def close(actual, expected):
    np.testing.assert_allclose(np.ravel(actual), np.ravel(expected), atol=1e-5)


def parameter_formula(name):
    variant, e, pairs = VARIANTS[name], 50, len(range(3, MAX_LENGTH, 7))
    d, count = variant.units, len(VOCABULARY) * e
    if variant.convolution:
        count += 3 * e * d + d
    # Every layer that is stacked on another has d = e.
    cell = {
        None: 0,
        "rnn": d * (e + d + 1),
        "gru": 3 * d * (e + d + 2),
        "lstm": 4 * d * (e + d + 1),
        "att_lstm": 20_200 + 17_700,
    }[variant.cell]
    directions = 1 + variant.bidirectional
    count += cell * variant.depth * directions
    if variant.summary == "attention":
        count += d * d + d
    if name == "lstm_hidden":
        return count + (d + 1) * 50 + 50 + 1
    if variant.similarity is None:
        return count + d * directions + 1
    similarity = {"bilinear": d * d, "tensor": 4 * (d * d + 2 * d + 2)}[variant.similarity]
    return count + similarity + (d + pairs + 1) * 50 + 50 + 1


@pytest.mark.parametrize("name", NEURAL)
def test_the_number_of_weights(name):
    sizes = (np.prod(weight.shape) for weight in weights_of(new_model(name)))
    assert sum(sizes) == parameter_formula(name)


@pytest.mark.parametrize("name", [name for name in NEURAL if name not in ALIKE])
@pytest.mark.slow
def test_contract(name, tmp_path):
    """One test a model, since tracing it is most of the cost."""
    model = new_model(name)
    predict = tf.function(model, [TOKENS], autograph=False)
    scores = predict(BATCH).numpy()
    assert np.ptp(scores) > 1e-3

    # Batch-mates, order and padding change nothing.
    close([predict(essay[None]) for essay in ESSAYS], scores)
    close(predict(np.pad(BATCH, [(0, 0), (0, 25)])[::-1]), scores[::-1])

    # The stock Keras layers, which a GPU takes, give the same from the same weights.
    stock = new_model(name, "keras")
    assign_weights(stock, weights_of(model))
    close(stock(BATCH), scores)

    Network(model, VOCABULARY).save(tmp_path)
    restored = Network.load(tmp_path)
    close(restored.model(BATCH), scores)

    card = Card(name, "saved_model", (TraitCard(None, SCALE, 0.1, None),), False, 1, 100)
    GraphEngine([restored], [SCALE]).export(tmp_path / "export", card)
    close(SavedEngine(tmp_path / "export", card).read(TEXTS).raw_score, scores)
    assert not [op for op in ops_in(tmp_path / "export") if "Cudnn" in op or "PyFunc" in op]

    before = [weight.numpy() for weight in weights_of(model)]
    trainer = Trainer(model, config_of(name), 1, tf.distribute.get_strategy())
    trainer.step(BATCH, np.array([0.1, 0.9, 0.8, 0.3], np.float32))
    for weight, old in zip(weights_of(model), before, strict=True):
        assert np.abs(weight.numpy() - old).max() > 1e-4, weight.path


def ops_in(folder):
    saved = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    graph = saved.meta_graphs[0].graph_def
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    ops = {node.op for node in nodes}
    assert "Sigmoid" in ops  # So the search does reach the model.
    return ops


def test_the_backward_lstm_starts_at_the_last_real_token():
    model = new_model("bilstm")
    mean = next(layer for layer in model.layers if layer.name.startswith("mean_over_time"))
    states = keras.Model(model.input, layers.Unpack()(*mean.input))(BATCH)

    reference = keras.layers.Bidirectional(keras.layers.LSTM(50, return_sequences=True))
    embedded = model.get_layer("embedding")(ESSAYS[0][None])
    reference(embedded)
    directions = [model.get_layer(name).get_weights() for name in ("forward_0", "backward_0")]
    reference.set_weights([*directions[0], *directions[1]])
    close(states[0, : len(ESSAYS[0])], reference(embedded))


@pytest.mark.slow
def test_four_stacked_lstms_have_the_stock_gradients_on_long_essays():
    essays = [np.random.default_rng(n).integers(2, len(VOCABULARY), n) for n in (300, 7, 130)]
    batch = Examples([essay.astype(np.int32) for essay in essays], np.zeros(3)).padded(np.arange(3))

    def gradients(model):
        @tf.function(autograph=False)
        def of_scores():
            with tf.GradientTape() as tape:
                scores = model(batch)
            return [tf.convert_to_tensor(g) for g in tape.gradient(scores, weights_of(model))]

        return of_scores()

    packed, stock = new_model("ml_lstm_4"), new_model("ml_lstm_4", "keras")
    assign_weights(stock, weights_of(packed))
    for ours, theirs in zip(gradients(packed), gradients(stock), strict=True):
        assert np.linalg.norm(ours - theirs) < 1e-4 * np.linalg.norm(theirs)


def test_an_untrained_model_starts_near_the_mean_score():
    model = build_model(Config.create("lstm_mean"), len(VOCABULARY), MAX_LENGTH, mean_score=0.8)
    np.testing.assert_allclose(model(BATCH), 0.8, atol=0.02)


@pytest.mark.parametrize("pairs", ["tokens", "none"])
def test_only_the_padded_mean_and_the_padded_pairs_reveal_the_length(pairs):
    def scores(pooling, pairs):
        config = Config.create("skipflow_cnn_tensor", filter_width=1, pooling=pooling, pairs=pairs)
        keras.utils.set_random_seed(0)
        model = build_model(config, len(VOCABULARY), MAX_LENGTH)
        return [float(model(np.full((1, n), 5))[0, 0]) for n in (5, 25)]

    assert np.ptp(scores("tokens", pairs)) < 1e-6
    assert np.ptp(scores("padded", pairs)) > 1e-6
    assert np.ptp(scores("tokens", "padded")) > 1e-6


def test_an_ensemble_is_the_mean_and_survives_saving(tmp_path):
    build = functools.partial(build_model, config_of("skipflow_tensor"), len(VOCABULARY), 30)
    members = [build(0.3), build(0.6)]
    mean_of(members).save(tmp_path / "model.keras")
    expected = (members[0](BATCH) + members[1](BATCH)) / 2
    close(keras.saving.load_model(tmp_path / "model.keras")(BATCH), expected)


def test_ids_padded_on_the_left_are_refused():
    model, left = new_model("cnn"), keras.utils.pad_sequences(ESSAYS)
    pairs, states = SkipFlowPairs(2, 8), tf.ones([*left.shape, 3])
    for read in (model, tf.function(model), lambda ids: pairs(states, mask=ids > 0)):
        with pytest.raises(tf.errors.InvalidArgumentError, match="padded on the right"):
            read(left)
