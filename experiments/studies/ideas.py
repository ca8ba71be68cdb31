"""Changes to the network that the ablation measures. None is in the package."""

import dataclasses
from collections.abc import Callable

import numpy as np

from skipflow_tf import layers
from skipflow_tf.backend import keras, tf
from skipflow_tf.data.dataset import Essays, Fold
from skipflow_tf.models.encoder.checkpoint import read_checkpoint
from skipflow_tf.models.encoder.pieces import WordPieces
from skipflow_tf.models.network.devices import place
from skipflow_tf.models.network.encoders import RecurrentPath
from skipflow_tf.models.network.fit import Task, fit
from skipflow_tf.models.network.fold import prepare
from skipflow_tf.models.skipflow import encode
from skipflow_tf.settings.config import DEFAULT_EMBEDDINGS, Config, Hardware
from skipflow_tf.text.nltk_tokens import tokenize_all
from skipflow_tf.text.vocabulary import Vocabulary

MOST_SENTENCES = 40


@dataclasses.dataclass(frozen=True, eq=False)
class _SentencePairs(Task):
    """Each pair is two neighbouring sentences, and a sentence is the mean of its states."""

    stops: tuple[int, ...] = ()

    def new_model(self, config: Config, path: RecurrentPath) -> keras.Model:
        def sentence_means(inputs: list[tf.Tensor]) -> tf.Tensor:
            ids, states = inputs
            stop = tf.cast(tf.reduce_any(ids[..., None] == self.stops, 2), tf.int32)
            number = tf.where(ids > 0, tf.cumsum(stop, 1, exclusive=True), -1)
            members = tf.one_hot(number, MOST_SENTENCES, axis=1)  # [batch, sentences, time]
            return members @ states / tf.maximum(tf.reduce_sum(members, 2, keepdims=True), 1)

        tokens = keras.Input((None,), dtype="int32")
        lengths = layers.TokenLengths()(tokens)
        states = encode(tokens, lengths, config, len(self.embeddings), path)
        pooled = layers.MeanOverTime(max(map(len, self.train.tokens)))(states, lengths)
        pooled = keras.layers.Dropout(config.pooled_dropout)(pooled)
        shape = (MOST_SENTENCES, config.units)
        sentences = keras.layers.Lambda(sentence_means, shape)([tokens, states])
        tensor = layers.NeuralTensorLayer(config.slices, name="coherence")
        features = keras.layers.Concatenate()([pooled, tensor(sentences[:, :-1], sentences[:, 1:])])
        hidden = keras.layers.Dense(config.hidden_units, config.hidden_activation, name="hidden")
        mean = self.train.targets.mean()
        bias = keras.initializers.Constant(float(np.log(mean / (1 - mean))))
        score = keras.layers.Dense(1, "sigmoid", bias_initializer=bias, name="score")
        model = keras.Model(tokens, score(hidden(features)))
        model.get_layer("embedding").set_weights([self.embeddings * config.embedding_scale])
        return model


def _sentence_pairs(config: Config, essays: Essays, fold: Fold) -> Task:
    task, vocabulary, _ = prepare(config, essays, fold)
    stops = tuple(vocabulary.ids[stop] for stop in ".?!" if stop in vocabulary.ids)
    return _SentencePairs(task.train, task.dev, task.scale, task.embeddings, stops=stops)


def _subwords(config: Config, essays: Essays, fold: Fold) -> Task:
    """A word outside the commonest half of the vocabulary is read as its BERT word pieces."""
    tokens, size = tokenize_all(essays.texts, essays.is_public), config.vocabulary_size
    common = Vocabulary.build((tokens[row] for row in fold.train), size // 2).ids
    rare = sorted({word for essay in tokens for word in essay} - common.keys())
    ids = read_checkpoint(DEFAULT_EMBEDDINGS).vocabulary
    names = {number: piece.removeprefix("##") for piece, number in ids.items()}
    pieces = dict(zip(rare, WordPieces(ids)(tf.constant(rare, tf.string)).to_list(), strict=True))
    spelled = {word: [names[number] for number in numbers] for word, numbers in pieces.items()}
    tokens = [[part for word in essay for part in spelled.get(word, [word])] for essay in tokens]
    return prepare(config, essays, fold, tokens)[0]


def _ranking_loss(config: Config, essays: Essays, fold: Fold) -> Task:
    """Adds RankNet's loss over the pairs of a batch that have different scores."""
    task = prepare(config, essays, fold)[0]
    deviation = float(task.train.targets.std())

    def loss(scores: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        order = tf.sign(targets[:, None] - targets)
        wrong = tf.abs(order) * tf.nn.softplus(-2 * order * (scores[:, None] - scores) / deviation)
        return tf.square(scores - targets) + deviation**2 * tf.reduce_mean(wrong, 1)

    return dataclasses.replace(task, loss=loss)


IDEAS: dict[str, Callable[[Config, Essays, Fold], Task]] = {
    "Pairs of sentences": _sentence_pairs,
    "Subword inputs": _subwords,
    "A ranking loss": _ranking_loss,
}


def dev_scores(idea: str, config: Config, essays: Essays, fold: Fold) -> np.ndarray:
    """In [0, 1]."""
    placement = place(Hardware("single"))
    keras.backend.clear_session()
    return fit(config, IDEAS[idea](config, essays, fold), placement, lambda epoch: None).dev_scores
