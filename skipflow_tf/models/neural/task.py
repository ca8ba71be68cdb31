"""A fold's training and dev essays -> what a network learns from."""

import logging
from collections.abc import Sequence

import numpy as np

from skipflow_tf.config import Config
from skipflow_tf.data.essays import Essays, Fold
from skipflow_tf.models.neural.batches import Examples
from skipflow_tf.models.neural.fit import Task
from skipflow_tf.text.lengths import without_outliers
from skipflow_tf.text.nltk_tokens import tokenize_all
from skipflow_tf.text.vectors import initial_embeddings
from skipflow_tf.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

NEVER_CUT = 1000  # Tokens. Even beside short answers, an essay of this many costs little.


def prepare(
    config: Config, essays: Essays, fold: Fold, tokens: Sequence[Sequence[str]] | None = None
) -> tuple[Task, Vocabulary, float | None]:
    """Also returns the vocabulary, and the share of it that has pretrained vectors.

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
