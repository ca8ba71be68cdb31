"""SkipFlow (Tay, Phan, Luu and Hui, AAAI 2018), from token ids to a score.

Every network that the package trains is built here. The paper's baselines are the same model with
a part swapped or left out, as their rows in `settings/variants.py` say.

    xₜ = E[wₜ]                                         word vectors
    hₜ = LSTM(hₜ₋₁, xₜ)                                Eq. 1
    e  = (h₁ + ... + h_L) / L                          the essay, as one vector
    sⱼ = σ(uᵀ tanh(aᵀ M[1:k] b + V [a; b] + bias))     Eq. 2, for each pair (a, b) = (hᵢ, hᵢ₊δ)
    o  = f(W [e; s₁; ...; sₙ] + bias)                  Eq. 3
    y  = σ(wᵀ o + bias)                                Eq. 4

The pairs start at i = 3 and lie δ apart. L is the length of the longest training essay, and states
past an essay's end are zero. Training minimises the mean of (y − y*)², which is Eq. 5.

The layers of Eq. 2 are in `layers/coherence.py`, and the training step is in `network/step.py`.
docs/paper.md lists our choices where the paper is silent.
"""

import numpy as np

from skipflow_tf import layers
from skipflow_tf.backend import keras
from skipflow_tf.models.network import encoders
from skipflow_tf.models.network.encoders import RecurrentPath, Tensor
from skipflow_tf.settings.config import Config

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

    `max_length` is L, and `mean_score` is the mean training score in [0, 1].
    """
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    lengths = layers.TokenLengths()(tokens)  # [batch]
    states = encode(
        tokens, lengths, config, vocabulary_size, path
    )  # h: [batch, time, d], or packed

    features = pool(states, lengths, config, max_length)  # e: [batch, d]
    features = keras.layers.Dropout(config.pooled_dropout)(features)
    if config.variant.similarity and config.pairs != "none":
        pair_scores = coherence(states, lengths, config, max_length)  # s: [batch, n]
        features = keras.layers.Concatenate()([features, pair_scores])

    if config.variant.has_hidden_layer:  # Eq. 3
        hidden = keras.layers.Dense(config.hidden_units, config.hidden_activation, name="hidden")
        features = hidden(features)

    # Eq. 4. The bias starts where an untrained model gives the mean score.
    mean = float(np.clip(mean_score, 0.01, 0.99))
    bias = keras.initializers.Constant(float(np.log(mean / (1 - mean))))
    score = keras.layers.Dense(1, "sigmoid", bias_initializer=bias, name="score")(features)
    return keras.Model(tokens, score, name=config.model.replace(":", "."))


def encode(
    tokens: Tensor, lengths: Tensor, config: Config, vocabulary_size: int, path: RecurrentPath
) -> Tensor:
    """The word vectors xₜ, and then Eq. 1. A baseline has another encoder in the LSTM's place."""
    ids = encoders.lay_out(tokens, lengths, config, path)  # On a CPU, without the padding.
    words = keras.layers.Embedding(vocabulary_size, config.embedding_dim, name="embedding")(ids)
    words = encoders.dropout(words, config, path)
    return encoders.states_of(words, lengths, config, path)


def pool(states: Tensor, lengths: Tensor, config: Config, max_length: int) -> Tensor:
    """The mean e of the states. Some baselines take the last state, or an attended mean."""
    if config.variant.summary == "last":
        return layers.LastState()(states, lengths)
    padded_length = max_length if config.pooling == "padded" else None
    if config.variant.summary == "attention":
        return layers.AttentionPooling(padded_length, name="attention")(states, lengths)
    return layers.MeanOverTime(padded_length)(states, lengths)


def coherence(states: Tensor, lengths: Tensor, config: Config, max_length: int) -> Tensor:
    """The neural coherence features s₁ ... sₙ. One layer scores all the pairs."""
    pairs = layers.SkipFlowPairs(
        config.delta,
        max(max_length, config.start + 1),  # So that the shortest essays still make one pair.
        config.start,
        wrap_at_own_length=config.pairs == "tokens",
    )
    a, b = pairs(states, lengths)  # hᵢ and hᵢ₊δ: two of [batch, n, d]

    similarity = config.variant.similarity
    if callable(similarity):
        return encoders.own_layer(similarity, "coherence")(a, b)
    if similarity == "bilinear":
        return layers.BilinearLayer(name="coherence")(a, b)  # aᵀ M b
    return layers.NeuralTensorLayer(config.slices, name="coherence")(a, b)  # Eq. 2
