"""Python strings -> the batches that a graph takes."""

from collections.abc import Sequence

from skipflow_tf.backend import tf

ESSAYS_A_CALL = 512
BYTES_A_CALL = 2_000_000  # Bounds the memory that very long essays take.


def batch_slices(texts: Sequence[str]) -> list[slice]:
    """At least one, even if it is empty."""
    slices, start, size = [], 0, 0
    for row, text in enumerate(texts):
        if row - start == ESSAYS_A_CALL or size > BYTES_A_CALL:
            slices.append(slice(start, row))
            start, size = row, 0
        size += len(text.encode(errors="replace"))
    return [*slices, slice(start, len(texts))]


def in_batches(texts: Sequence[str]) -> list[Sequence[str]]:
    return [texts[some] for some in batch_slices(texts)]


def as_tensor(texts: Sequence[str]) -> tf.Tensor:
    return tf.constant([text.encode(errors="replace") for text in texts], tf.string)
