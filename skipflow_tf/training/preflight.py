"""Checks that can fail before any training, or any overwriting, starts."""

from collections.abc import Sequence

from skipflow_tf import files
from skipflow_tf.config import Config
from skipflow_tf.data.essays import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import kind_of
from skipflow_tf.models.card import MAX_CHARACTERS


def check_inputs(planned: Sequence[tuple[Config, Dataset]]) -> None:
    """Also fetches the word vectors and caches the tokens once, rather than in every worker."""
    files.clear_essays_from_cache()
    for dataset in dict.fromkeys(dataset for _, dataset in planned):
        for essay_id, text in zip(dataset.essays.ids, dataset.essays.texts, strict=True):
            if len(text) > MAX_CHARACTERS:
                raise SkipFlowError(
                    f"{dataset.name}, essay {essay_id}: has {len(text):,} characters, and the "
                    f"limit is {MAX_CHARACTERS:,}. Shorten or remove it."
                )
    for kind in dict.fromkeys(kind_of(config) for config, _ in planned):
        configs, datasets = zip(
            *(pair for pair in planned if kind_of(pair[0]) is kind), strict=True
        )
        kind.prepare(configs, list(dict.fromkeys(datasets)))
