"""A fold's training and dev essays -> what a network learns from."""

from collections.abc import Sequence

import numpy as np

from skipflow_tf.config import Config
from skipflow_tf.data.essays import Essays, Fold
from skipflow_tf.text.nltk_tokens import tokenize_all
from skipflow_tf.text.vectors import initial_embeddings
from skipflow_tf.text.vocabulary import Vocabulary
from skipflow_tf.training.batches import Examples
from skipflow_tf.training.fit import Task


def prepare(
    config: Config, essays: Essays, fold: Fold, tokens: Sequence[Sequence[str]] | None = None
) -> tuple[Task, Vocabulary, float | None]:
    """Also returns the vocabulary, and the share of it that has pretrained vectors.

    `tokens`, for every essay, replace NLTK's.
    """
    if tokens is None:
        tokens = tokenize_all(essays.texts)
    vocabulary = Vocabulary.build((tokens[row] for row in fold.train), config.vocabulary_size)
    embeddings, coverage = initial_embeddings(
        config.embeddings, vocabulary, config.embedding_dim, config.seed
    )

    def examples(rows: np.ndarray) -> Examples:
        ids = [vocabulary.encode(tokens[row]) for row in rows]
        return Examples(ids, essays.scale.to_unit(essays.scores[rows]))

    task = Task(examples(fold.train), examples(fold.dev), essays.scale, embeddings)
    return task, vocabulary, coverage
