"""Training reads the essays as the scorer's graph will."""

import dataclasses
import functools

from skipflow_tf.data.essays import Essays
from skipflow_tf.text.mending import mend


def mended(essays: Essays) -> Essays:
    return dataclasses.replace(essays, texts=_mend_all(tuple(essays.texts)))


@functools.lru_cache(maxsize=1)  # A worker's folds have the same essays.
def _mend_all(texts: tuple[str, ...]) -> tuple[str, ...]:
    # An essay that needs no mending is not held twice.
    return tuple(text if (new := mend(text)) == text else new for text in texts)
