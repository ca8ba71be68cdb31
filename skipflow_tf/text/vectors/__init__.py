"""Initial word embeddings: from a vector file, from a Hugging Face model, or random."""

from skipflow_tf.text.vectors.embeddings import (
    DEFAULT_EMBEDDINGS,
    check_embeddings,
    initial_embeddings,
)

__all__ = ["DEFAULT_EMBEDDINGS", "check_embeddings", "initial_embeddings"]
