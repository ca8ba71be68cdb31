"""Essays in batches, bounded in rows and in bytes so that memory follows the text.

`Tokens` holds a batch as one array of word ids, so that each distinct word is worked on once.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

Item = TypeVar("Item")

ESSAYS_A_CALL = 512
BYTES_A_CALL = 2_000_000


def batched(
    items: Iterable[Item], text_of: Callable[[Item], str], most: int | None = None
) -> Iterator[list[Item]]:
    """It reads no further ahead than one batch."""
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(text_of(item).encode(errors="replace"))
        if len(batch) == (most or ESSAYS_A_CALL) or size > BYTES_A_CALL:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def in_batches(texts: Sequence[str], most: int | None = None) -> list[Sequence[str]]:
    """At least one, even if it is empty."""
    return [*batched(texts, str, most)] or [texts]


def batch_slices(texts: Sequence[str]) -> list[slice]:
    """Where each of `in_batches(texts)` lies."""
    ends = itertools.accumulate(map(len, in_batches(texts)), initial=0)
    return list(itertools.starmap(slice, itertools.pairwise(ends)))


@dataclasses.dataclass(frozen=True, eq=False)
class Tokens:
    """Token t is `words[ids[t]]`, and belongs to essay `owners[t]`."""

    words: np.ndarray  # [distinct words], of str objects
    ids: np.ndarray  # [tokens]
    owners: np.ndarray  # [tokens], ascending
    essays: int

    @classmethod
    def of(cls, essays: Sequence[Sequence[str]]) -> "Tokens":
        ids, words = pd.factorize(np.fromiter(itertools.chain.from_iterable(essays), object))
        owners = np.repeat(np.arange(len(essays)), [len(essay) for essay in essays])
        return cls(words, ids, owners, len(essays))

    def lengths(self) -> np.ndarray:
        return np.bincount(self.owners, minlength=self.essays)

    def select(self, wanted: np.ndarray) -> "Tokens":
        """The essays that the mask `wanted` picks."""
        kept, renumbered = wanted[self.owners], np.cumsum(wanted) - 1
        is_used = np.bincount(ids := self.ids[kept], minlength=len(self.words)) > 0
        ids, owners = (np.cumsum(is_used) - 1)[ids], renumbered[self.owners[kept]]
        return Tokens(self.words[is_used], ids, owners, int(wanted.sum()))

    def total(self, measure: Callable[[str], float]) -> np.ndarray:
        """For each essay, the sum of `measure` over its tokens."""
        values = np.array([measure(word) for word in self.words], dtype=float)
        return np.bincount(self.owners, values[self.ids], self.essays)

    def replace(self, rewrite: Callable[[str], Sequence[str]]) -> "Tokens":
        """Puts the words of `rewrite(word)`, which may be none or several, in each word's place."""
        parts = Tokens.of([rewrite(word) for word in self.words])
        sizes = parts.lengths()
        first_part, sizes = (np.cumsum(sizes) - sizes)[self.ids], sizes[self.ids]
        first_token = np.cumsum(sizes) - sizes
        picks = np.repeat(first_part - first_token, sizes) + np.arange(sizes.sum())
        return Tokens(parts.words, parts.ids[picks], np.repeat(self.owners, sizes), self.essays)

    def ngrams(self, shortest: int, longest: int) -> "Ngrams":
        """Every n-gram of those sizes. None crosses from one essay to the next."""
        names, blocks = [], []
        # Numbering the n-grams afresh at each size keeps (n-gram, next word) within an int64.
        starts, codes, spelled = np.arange(len(self.ids)), self.ids, self.words
        for size in range(1, longest + 1):
            if size > 1:
                ends = np.cumsum(self.lengths())[self.owners[starts]]
                fits = starts + size <= ends
                starts, base = starts[fits], max(len(self.words), 1)
                codes, pairs = pd.factorize(codes[fits] * base + self.ids[starts + size - 1])
                spelled = spelled[pairs // base] + " " + self.words[pairs % base]
            if size >= shortest:
                blocks.append(_counted(self.owners[starts], codes, (self.essays, len(spelled))))
                names += spelled.tolist()
        return Ngrams(names, sparse.hstack(blocks, format="csr"))


@dataclasses.dataclass(frozen=True, eq=False)
class Ngrams:
    """How often each n-gram occurs in each essay."""

    names: list[str]  # The words of each n-gram, joined by spaces.
    counts: sparse.csr_array  # [essays, names]

    def essays_with(self, among: np.ndarray) -> np.ndarray:
        """For each n-gram, how many essays have it, of those that the mask `among` picks."""
        return among.astype(np.int64) @ (self.counts > 0)

    def total(self, wanted: np.ndarray) -> np.ndarray:
        """For each essay, its occurrences of the n-grams that the mask `wanted` picks."""
        return self.counts @ wanted.astype(np.int64)

    def found_in(self, names: Iterable[str]) -> np.ndarray:
        known = set(names)
        return np.array([name in known for name in self.names], dtype=bool)

    def columns(self, names: Sequence[str]) -> np.ndarray:
        """Dense counts [essays, names], with zeros for an n-gram that no essay has."""
        where = pd.Index(self.names, dtype=object).get_indexer(pd.Index(names, dtype=object))
        dense = np.zeros((self.counts.shape[0], len(names)))
        dense[:, where >= 0] = self.counts[:, where[where >= 0]].toarray()
        return dense


def _counted(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each cell is named. One sort of them all is quicker than SciPy's of each row."""
    width = max(shape[1], 1)
    cells, counts = np.unique(rows * width + columns, return_counts=True)
    row_starts = np.searchsorted(cells, np.arange(shape[0] + 1) * width)
    return sparse.csr_array((counts.astype(np.int32), cells % width, row_starts), shape=shape)
