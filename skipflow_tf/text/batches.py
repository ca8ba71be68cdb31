"""Essays in batches that are bounded in rows and in size, so that memory follows the text."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

ESSAYS_A_CALL = 512
BYTES_A_CALL = 2_000_000


def batched(
    items: Iterable[Item], text_of: Callable[[Item], str], most: int = ESSAYS_A_CALL
) -> Iterator[list[Item]]:
    """It reads no further ahead than one batch."""
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(text_of(item).encode(errors="replace"))
        if len(batch) == most or size > BYTES_A_CALL:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def in_batches(texts: Sequence[str], most: int = ESSAYS_A_CALL) -> list[Sequence[str]]:
    """At least one, even if it is empty."""
    return [*batched(texts, str, most)] or [texts]


def batch_slices(texts: Sequence[str]) -> list[slice]:
    ends = itertools.accumulate(map(len, in_batches(texts)), initial=0)
    return list(itertools.starmap(slice, itertools.pairwise(ends)))
