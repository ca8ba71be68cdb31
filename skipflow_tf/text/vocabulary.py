"""The most frequent tokens of the training essays, numbered."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.errors import SkipFlowError

PADDING = 0
UNKNOWN = 1
RESERVED = ("<PAD>", "<UNK>")  # No token looks like these: tokens are lower-case.
OUTLIER_RATIO = 4  # Times the upper quartile of the lengths. No essay of ASAP is that long.


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """`words[i]` has the id i. The first two entries stand for padding and unknown words."""

    words: tuple[str, ...]

    @classmethod
    def build(
        cls, token_lists: Iterable[Sequence[str]], size: int = 4000, fewest_essays: int = 1
    ) -> Self:
        """At most `size` entries, the reserved two included. Ties go by alphabetical order."""
        if size <= len(RESERVED):
            raise SkipFlowError(f"A vocabulary needs more than {len(RESERVED)} entries: {size}.")
        essays = list(map(tuple, token_lists))
        counts = collections.Counter(itertools.chain.from_iterable(essays))
        having = collections.Counter(itertools.chain.from_iterable(map(set, set(essays))))
        shared = (word for word in counts.keys() - RESERVED if having[word] >= fewest_essays)
        ranked = sorted(shared, key=lambda word: (-counts[word], word))
        return cls((*RESERVED, *ranked)[:size])

    def __len__(self) -> int:
        return len(self.words)

    @functools.cached_property
    def ids(self) -> dict[str, int]:
        """The id of each real word, without the reserved entries."""
        return dict(zip(self.words[len(RESERVED) :], itertools.count(len(RESERVED))))

    def encode(self, tokens: Sequence[str]) -> np.ndarray:
        """int32 [len(tokens)]."""
        return np.fromiter(map(self.ids.get, tokens, itertools.repeat(UNKNOWN)), np.int32)


def without_outliers(lengths: ArrayLike) -> np.ndarray:
    """The essays' lengths, but for those that are too long to stand for the others."""
    lengths = np.asarray(lengths)
    return lengths[lengths <= OUTLIER_RATIO * max(np.percentile(lengths, 75, method="lower"), 1)]
