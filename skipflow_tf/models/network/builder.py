"""One builder for every neural row of `variants.VARIANTS`."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from skipflow_tf import layers
from skipflow_tf.backend import keras
from skipflow_tf.settings.config import Config
from skipflow_tf.settings.variants import LayerMaker

# Token ids [batch, time] -> states [batch, time, units], by either of two paths.
#
# The paths hold the same weights, in layers of the same names, and compute the same states:
# - "packed" skips the padding, and is the fast one on a CPU;
# - "keras" is the stock layers, which choose cuDNN on a GPU.

RecurrentPath = Literal["packed", "keras"]
Tensor: TypeAlias = keras.KerasTensor


def encode(
    tokens: Tensor, lengths: Tensor, config: Config, vocabulary_size: int, path: RecurrentPath
) -> Tensor:
    """States past an essay's end are left unspecified: their readers take `lengths`."""
    variant = config.variant

    def embed(ids: Tensor) -> Tensor:
        x = keras.layers.Embedding(vocabulary_size, config.embedding_dim, name="embedding")(ids)
        return _dropout(x, config, path)

    def convolve(x: Tensor) -> Tensor:
        size = config.units, config.filter_width
        return keras.layers.Conv1D(*size, padding="same", name="convolution")(x)

    if variant.encoder:
        return own_layer(variant.encoder, "encoder")(embed(tokens), lengths)
    if path == "keras":
        x = embed(tokens)
        if variant.convolution:
            x = convolve(layers.ZeroPastEnd()(x, lengths))  # The last filters reach past the end.
        return _stock_recurrence(x, lengths, config) if variant.cell else x

    if not variant.convolution:
        return _packed_recurrence(embed(layers.Pack()(tokens, lengths)), lengths, config)
    gap = max(config.filter_width // 2, 1)
    x = layers.ZeroGaps(gap)(embed(layers.JoinRows(gap)(tokens, lengths)), lengths)
    x = layers.SplitRows(gap)(convolve(x), lengths)
    return _packed_recurrence(layers.Pack()(x, lengths), lengths, config) if variant.cell else x


def own_layer(make: LayerMaker, name: str) -> keras.layers.Layer:
    layer = make()
    layer.name = name  # Weights are matched between copies of a model by their layers' names.
    return layer


def _dropout(x: Tensor, config: Config, path: RecurrentPath) -> Tensor:
    if config.word_dropout:
        whole_tokens = (*[None] * (len(x.shape) - 1), 1)
        x = keras.layers.Dropout(config.word_dropout, noise_shape=whole_tokens)(x)
    dropout = layers.ByteDropout if path == "packed" else keras.layers.Dropout
    return dropout(config.embedding_dropout)(x)


def _packed_recurrence(x: Tensor, lengths: Tensor, config: Config) -> Tensor:
    def layer(name: str) -> keras.layers.Layer:
        if config.variant.cell == "att_lstm":
            return layers.PackedAttentionLSTM(config.units, config.attention_width, name=name)
        kinds = {"rnn": layers.PackedRNN, "gru": layers.PackedGRU, "lstm": layers.PackedLSTM}
        return kinds[str(config.variant.cell)](config.units, name=name)

    for depth in range(config.variant.depth):
        states = layer(f"forward_{depth}")(x, lengths)
        if config.variant.bidirectional:
            backward = layer(f"backward_{depth}")(layers.ReversePacked()(x, lengths), lengths)
            states = keras.layers.Concatenate()([states, layers.ReversePacked()(backward, lengths)])
        x = states
    return layers.Unpack()(x, lengths)


def _stock_recurrence(x: Tensor, lengths: Tensor, config: Config) -> Tensor:
    """No mask is passed: padding comes after every state that is read, so it changes none."""

    def layer(name: str) -> keras.layers.Layer:
        if config.variant.cell == "att_lstm":
            cell = layers.AttentionLSTMCell(config.units, config.attention_width)
            return keras.layers.RNN(cell, return_sequences=True, name=name)
        kinds = {"rnn": keras.layers.SimpleRNN, "gru": keras.layers.GRU, "lstm": keras.layers.LSTM}
        return kinds[str(config.variant.cell)](config.units, return_sequences=True, name=name)

    for depth in range(config.variant.depth):
        states = layer(f"forward_{depth}")(x)
        if config.variant.bidirectional:
            backward = layer(f"backward_{depth}")(layers.ReversePadded()(x, lengths))
            states = keras.layers.Concatenate()([states, layers.ReversePadded()(backward, lengths)])
        x = states
    return x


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
