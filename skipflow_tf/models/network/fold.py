"""Trains a neural model on one fold."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from skipflow_tf.backend import keras
from skipflow_tf.data.dataset import Essays, Fold
from skipflow_tf.models.devices import place
from skipflow_tf.models.graph.engine import GraphEngine
from skipflow_tf.models.kind import OnEpoch, Trained
from skipflow_tf.models.network.fit import Examples, Task, fit
from skipflow_tf.models.network.network import Network, mean_of, weights_of
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.text.nltk_tokens import tokenize_all
from skipflow_tf.text.reading import Reading
from skipflow_tf.text.vectors import initial_embeddings
from skipflow_tf.text.vocabulary import Vocabulary, without_outliers

logger = logging.getLogger(__name__)

NEVER_CUT = 1000  # Tokens. Even beside short answers, an essay of this many costs little.
LEAST_USEFUL_QWK = 0.1


def train(
    config: Config,
    reading: Reading,
    fold: Fold,
    hardware: Hardware,
    on_epoch: OnEpoch,
    essays: Essays | None = None,
) -> Trained[GraphEngine]:
    """`essays` take the place of the dataset's own texts and scores."""
    essays = essays or reading.dataset.essays
    placement, scale = place(hardware), essays.scale
    tokens = reading.once(tokenize_all, essays.texts, essays.is_public)
    keras.backend.clear_session()  # A worker trains many folds.
    fits = []
    for seed in range(config.seed, config.seed + config.ensemble):
        member = dataclasses.replace(config, seed=seed % 2**31)
        task, vocabulary, coverage = prepare(member, essays, fold, tokens)
        fits.append(fit(member, task, placement, on_epoch))

    if not all(each.best.dev_qwk >= LEAST_USEFUL_QWK for each in fits):
        logger.warning(
            f"warning: {reading.dataset.name}: a fold's network learnt next to nothing: its dev "
            f"QWK never reached {LEAST_USEFUL_QWK}. Check the scores, or try more `epochs` or "
            "another `learning_rate`."
        )
    network = Network(mean_of([each.model for each in fits]), vocabulary)
    return Trained(
        engine=GraphEngine([network], [scale]),
        dev_scores=scale.from_unit(np.mean([each.dev_scores for each in fits], axis=0))[:, None],
        train_words=np.array([len(essay) for essay in task.train.tokens]),
        parameters=sum(weight.numpy().size for weight in weights_of(network.model)),
        history=[epoch for each in fits for epoch in each.history],
        best_epochs=[each.best.epoch for each in fits],
        coverage=coverage,
        save=network.save,
        embedding_parameters=len(fits) * task.embeddings.size,
        vocabulary_size=len(vocabulary),
    )


def prepare(
    config: Config, essays: Essays, fold: Fold, tokens: Sequence[Sequence[str]] | None = None
) -> tuple[Task, Vocabulary, float | None]:
    """What a network learns from; the vocabulary; and the share of it that has pretrained vectors.

    `tokens`, for every essay, replace NLTK's.
    """
    if tokens is None:
        tokens = tokenize_all(essays.texts, essays.is_public)
    tokens = _with_outliers_cut(tokens, essays, fold.train)
    learnt = (tokens[row] for row in fold.train)
    vocabulary = Vocabulary.build(learnt, config.vocabulary_size, essays.fewest_sharing)
    embeddings, coverage = initial_embeddings(
        config.embeddings, vocabulary, config.embedding_dim, config.seed
    )

    def examples(rows: np.ndarray) -> Examples:
        ids = [vocabulary.encode(tokens[row]) for row in rows]
        return Examples(ids, essays.scale.to_unit(essays.scores[rows]))

    task = Task(examples(fold.train), examples(fold.dev), essays.scale, embeddings)
    return task, vocabulary, coverage


def _with_outliers_cut(
    tokens: Sequence[Sequence[str]], essays: Essays, train: np.ndarray
) -> list[Sequence[str]]:
    """A training batch takes memory for its rows times its longest essay."""
    most = max(2 * without_outliers([len(tokens[row]) for row in train]).max(), NEVER_CUT)
    kept = list(tokens)
    for row in train:
        if len(tokens[row]) > most:
            kept[row] = tokens[row][:most]
            logger.warning(
                f"warning: essay {essays.ids[row]} has {len(tokens[row]):,} tokens, far more than "
                "the others, so the network learns from its opening only."
            )
    return kept
