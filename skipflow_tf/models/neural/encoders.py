"""Token ids [batch, time] -> states [batch, time, units], by either of two paths.

The paths hold the same weights, in layers of the same names, and compute the same states:
- "packed" skips the padding, and is the fast one on a CPU;
- "keras" is the stock layers, which choose cuDNN on a GPU.
"""

from typing import Literal, TypeAlias

from skipflow_tf import layers
from skipflow_tf.backend import keras
from skipflow_tf.config import Config
from skipflow_tf.variants import LayerMaker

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
