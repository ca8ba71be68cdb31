"""The quick way through SkipFlow, against the model's own layers."""

import numpy as np
import pytest

from skipflow_tf.backend import tf
from skipflow_tf.models.network.network import FEWEST_IN_BULK, BulkSkipFlow, Network, mean_of
from skipflow_tf.models.skipflow import build_model
from skipflow_tf.settings.config import Config
from skipflow_tf.text.vocabulary import RESERVED, Vocabulary

WORDS = Vocabulary((*RESERVED, *"abcdefgh"))


def model_of(name="skipflow_tensor", **settings):
    config = Config.create(name, embeddings="random", embedding_dim=5, units=6, **settings)
    return build_model(config, len(WORDS), max_length=40)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings"),
    [("skipflow_tensor", {"delta": 7}), ("skipflow_bilinear", {"delta": 20, "pooling": "tokens"})],
)
def test_essays_of_any_length_get_the_layers_scores(name, settings):
    rng, model = np.random.default_rng(0), model_of(name, **settings)
    for weight in model.trainable_weights:
        weight.assign(rng.normal(0, 0.5, weight.shape))
    lengths = [
        0,
        1,
        16,
        17,
        200,
        *rng.integers(30, 60, FEWEST_IN_BULK + 5),
    ]  # 200 takes the layers.
    essays = [rng.choice(list("abcdefghz"), length).tolist() for length in lengths]
    padded = np.array([np.pad(WORDS.encode(essay), (0, 200 - len(essay))) for essay in essays])
    expected = model(padded)[:, 0].numpy()

    assert BulkSkipFlow.of(model) and expected.std() > 1e-3
    found = Network(model, WORDS)(tf.ragged.constant(essays, tf.string, 1))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_it_takes_no_other_model():
    others = [model_of("lstm_mean"), model_of(pairs="tokens"), mean_of([model_of(), model_of()])]
    assert [BulkSkipFlow.of(model) for model in others] == [None] * 3
