"""One builder for every neural row of `variants.VARIANTS`."""

from collections.abc import Sequence

import numpy as np

from skipflow_tf import layers
from skipflow_tf.backend import keras
from skipflow_tf.config import Config
from skipflow_tf.models.neural.encoders import RecurrentPath, Tensor, encode, own_layer

# The settings that `build_model` reads. The others belong to training.
NETWORK_SETTINGS = (
    *("embedding_dim", "units", "filter_width", "attention_width", "pooling", "delta", "pairs"),
    *("start", "slices", "hidden_units", "hidden_activation"),
    *("word_dropout", "embedding_dropout", "pooled_dropout"),
)


def build_model(
    config: Config,
    vocabulary_size: int,
    max_length: int,
    mean_score: float = 0.5,
    path: RecurrentPath = "packed",
) -> keras.Model:
    """Token ids [batch, time], padded on the right with 0 -> scores in [0, 1], [batch, 1].

    `max_length` is the paper's L, and `mean_score` the mean training score in [0, 1].
    """
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    lengths = layers.TokenLengths()(tokens)
    states = encode(tokens, lengths, config, vocabulary_size, path)  # Eq. 1

    features = _summarise(states, lengths, config, max_length)
    features = keras.layers.Dropout(config.pooled_dropout)(features)
    if config.variant.similarity and config.pairs != "none":
        coherence = _coherence(states, lengths, config, max_length)  # Eq. 2
        features = keras.layers.Concatenate()([features, coherence])
    if config.variant.has_hidden_layer:
        hidden = keras.layers.Dense(config.hidden_units, config.hidden_activation, name="hidden")
        features = hidden(features)  # Eq. 3

    mean = float(np.clip(mean_score, 0.01, 0.99))
    bias = keras.initializers.Constant(float(np.log(mean / (1 - mean))))
    score = keras.layers.Dense(1, "sigmoid", bias_initializer=bias, name="score")(features)  # Eq. 4
    return keras.Model(tokens, score, name=config.model.replace(":", "."))


def _summarise(states: Tensor, lengths: Tensor, config: Config, max_length: int) -> Tensor:
    if config.variant.summary == "last":
        return layers.LastState()(states, lengths)
    if config.variant.summary == "attention":
        return layers.AttentionPooling(name="attention")(states, lengths)
    return layers.MeanOverTime(max_length if config.pooling == "padded" else None)(states, lengths)


def _coherence(states: Tensor, lengths: Tensor, config: Config, max_length: int) -> Tensor:
    at_least_one_pair = max(max_length, config.start + 1)
    own_length = config.pairs == "tokens"
    pairs = layers.SkipFlowPairs(config.delta, at_least_one_pair, config.start, own_length)
    a, b = pairs(states, lengths)
    if callable(similarity := config.variant.similarity):
        return own_layer(similarity, "coherence")(a, b)
    if similarity == "tensor":
        return layers.NeuralTensorLayer(config.slices, name="coherence")(a, b)
    return layers.BilinearLayer(name="coherence")(a, b)


def weights_of(model: keras.Model) -> list[keras.Variable]:
    """The trainable weights, in an order that is the same on both recurrent paths."""
    by_name = sorted(model.layers, key=lambda layer: layer.name)
    return [weight for layer in by_name for weight in layer.trainable_weights]


def statistics_of(model: keras.Model) -> list[keras.Variable]:
    """The weights that no gradient moves, such as a user's batch normalisation has."""
    by_name = sorted(model.layers, key=lambda layer: layer.name)
    return [weight for layer in by_name for weight in layer.non_trainable_weights]


def assign_weights(model: keras.Model, values: Sequence) -> None:
    """`values` are for `weights_of(model)`, and then, if there are more, `statistics_of(model)`."""
    weights = weights_of(model)
    weights += statistics_of(model) if len(values) > len(weights) else []
    for weight, value in zip(weights, values, strict=True):
        weight.assign(value)


def mean_of(models: Sequence[keras.Model]) -> keras.Model:
    """An ensemble: the mean of the models' scores."""
    if len(models) == 1:
        return models[0]
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    members = [
        keras.Model(model.input, model.output, name=f"member_{number}")
        for number, model in enumerate(models)
    ]
    mean = keras.layers.Average()([member(tokens) for member in members])
    return keras.Model(tokens, mean, name=models[0].name)
