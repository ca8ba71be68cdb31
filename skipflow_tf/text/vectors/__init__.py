"""Initial word embeddings: from a vector file, from a Hugging Face model, or random."""

from skipflow_tf.text.vectors.checksum import inputs_checksum
from skipflow_tf.text.vectors.embeddings import (
    check_embeddings,
    initial_embeddings,
    revision_of,
)

__all__ = ["check_embeddings", "initial_embeddings", "inputs_checksum", "revision_of"]
