"""Word vectors -> states [batch, time, units]: the LSTM of Eq. 1, and the baselines' encoders.

Each can be built by three paths, which hold the same weights, in layers of the same names, and
compute the same states:
- "packed" skips the padding, and is the fast one on a CPU;
- "keras" is the stock layers, whose LSTM and GRU choose cuDNN on a GPU;
- "cudnn" is the same with cuDNN for the plain RNN too. It runs only on a GPU.
"""

from typing import Literal, TypeAlias

from skipflow_tf import layers
from skipflow_tf.backend import keras
from skipflow_tf.layers.recurrent import CudnnRNN
from skipflow_tf.settings.config import Config
from skipflow_tf.settings.variants import LayerMaker

RecurrentPath = Literal["packed", "keras", "cudnn"]
Tensor: TypeAlias = keras.KerasTensor


def lay_out(tokens: Tensor, lengths: Tensor, config: Config, path: RecurrentPath) -> Tensor:
    """Token ids [batch, time], arranged as `states_of` will want their vectors."""
    if path != "packed" or config.variant.encoder:
        return tokens
    if config.variant.convolution:
        return layers.JoinRows(_gap(config))(tokens, lengths)
    return layers.Pack()(tokens, lengths)


def dropout(words: Tensor, config: Config, path: RecurrentPath) -> Tensor:
    """Hides some whole words in training, and then some values of the others."""
    if config.word_dropout:
        whole_words = (*[None] * (len(words.shape) - 1), 1)
        words = keras.layers.Dropout(config.word_dropout, noise_shape=whole_words)(words)
    layer = layers.ByteDropout if path == "packed" else keras.layers.Dropout
    return layer(config.embedding_dropout)(words)


def states_of(x: Tensor, lengths: Tensor, config: Config, path: RecurrentPath) -> Tensor:
    """They may be packed, and past an essay's end are unspecified: readers take `lengths`."""
    variant = config.variant
    if variant.encoder:
        return own_layer(variant.encoder, "encoder")(x, lengths)
    if variant.convolution:
        x = _convolution(x, lengths, config, path)
    if not variant.cell:
        return x
    if path != "packed":
        return _stock_recurrence(x, lengths, config, path)
    packed = layers.Pack()(x, lengths) if variant.convolution else x
    return _packed_recurrence(packed, lengths, config)


def own_layer(make: LayerMaker, name: str) -> keras.layers.Layer:
    layer = make()
    layer.name = name  # Weights are matched between copies of a model by their layers' names.
    return layer


def _convolution(x: Tensor, lengths: Tensor, config: Config, path: RecurrentPath) -> Tensor:
    """The padding is zeroed first, since the last filters reach past an essay's end."""
    size = config.units, config.filter_width
    convolve = keras.layers.Conv1D(*size, padding="same", name="convolution")
    if path != "packed":
        return convolve(layers.ZeroPastEnd()(x, lengths))
    gap = _gap(config)
    return layers.SplitRows(gap)(convolve(layers.ZeroGaps(gap)(x, lengths)), lengths)


def _gap(config: Config) -> int:
    return max(config.filter_width // 2, 1)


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
    # The mean and the pairs read packed states, which saves a sixth of a step.
    return x if config.variant.summary == "mean" else layers.Unpack()(x, lengths)


def _stock_recurrence(x: Tensor, lengths: Tensor, config: Config, path: RecurrentPath) -> Tensor:
    """No mask is passed: padding comes after every state that is read, so it changes none."""

    def layer(name: str) -> keras.layers.Layer:
        if config.variant.cell == "att_lstm":
            cell = layers.AttentionLSTMCell(config.units, config.attention_width)
            return keras.layers.RNN(cell, return_sequences=True, name=name)
        if config.variant.cell == "rnn" and path == "cudnn":
            return CudnnRNN(config.units, name=name)
        kinds = {"rnn": keras.layers.SimpleRNN, "gru": keras.layers.GRU, "lstm": keras.layers.LSTM}
        return kinds[str(config.variant.cell)](config.units, return_sequences=True, name=name)

    for depth in range(config.variant.depth):
        states = layer(f"forward_{depth}")(x)
        if config.variant.bidirectional:
            backward = layer(f"backward_{depth}")(layers.ReversePadded()(x, lengths))
            states = keras.layers.Concatenate()([states, layers.ReversePadded()(backward, lengths)])
        x = states
    return x
