"""Checks that can fail before any training, or any overwriting, starts."""

from collections.abc import Sequence

from skipflow_tf.config import NO_ENCODER, Config
from skipflow_tf.data.essays import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.serving.card import MAX_CHARACTERS


def check_inputs(planned: Sequence[tuple[Config, Dataset]]) -> None:
    """Also fetches the word vectors and caches the tokens once, rather than in every worker."""
    for dataset in dict.fromkeys(dataset for _, dataset in planned):
        for essay_id, text in zip(dataset.essays.ids, dataset.essays.texts, strict=True):
            if len(text) > MAX_CHARACTERS:
                raise SkipFlowError(
                    f"{dataset.name}, essay {essay_id}: has {len(text):,} characters, and the "
                    f"limit is {MAX_CHARACTERS:,}. Shorten or remove it."
                )
    if neural := [(config, dataset) for config, dataset in planned if config.variant.neural]:
        from skipflow_tf.models.plus.checkpoint import read_checkpoint
        from skipflow_tf.text.nltk_tokens import tokenize_all
        from skipflow_tf.text.vectors import check_embeddings

        for source in {config.encoder for config, _ in neural} - {NO_ENCODER}:
            read_checkpoint(source)  # First: it may be refused with nothing large downloaded.
        for source in {config.embeddings for config, _ in neural}:
            check_embeddings(source)
        for dataset in dict.fromkeys(dataset for _, dataset in neural):
            tokenize_all(dataset.essays.texts)
