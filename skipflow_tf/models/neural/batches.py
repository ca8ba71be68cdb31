"""Essays as token ids, and the batches made from them."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from skipflow_tf.text.vocabulary import PADDING

MOST_PADDED_TOKENS = 2**18  # In a batch for scoring, unless it is a single essay.


@dataclasses.dataclass(frozen=True, eq=False)
class Examples:
    tokens: Sequence[np.ndarray]  # One int32 array of ids for each essay.
    targets: np.ndarray  # Scores scaled to [0, 1].
    min_width: int = 1  # Batches are padded to their longest essay, or to this.

    def __len__(self) -> int:
        return len(self.tokens)

    def padded(self, rows: np.ndarray) -> np.ndarray:
        essays = [self.tokens[row] for row in rows]
        batch = np.full((len(rows), max(self.min_width, *map(len, essays))), PADDING, np.int32)
        for line, essay in zip(batch, essays, strict=True):
            line[: len(essay)] = essay
        return batch

    def shuffled(
        self, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Batches of similar lengths would be faster, but cost accuracy: length predicts score."""
        for rows in np.split(rng.permutation(len(self)), range(size, len(self), size)):
            yield self.padded(rows), self.targets[rows].astype(np.float32)

    def by_length(self, size: int) -> list[np.ndarray]:
        """The rows of each batch for scoring, where the order changes nothing."""
        lengths = np.array([len(essay) for essay in self.tokens])
        batches: list[list[int]] = [[]]
        for row in np.argsort(lengths, kind="stable"):
            rows = len(batches[-1])
            if rows == size or (rows and (rows + 1) * lengths[row] > MOST_PADDED_TOKENS):
                batches.append([])
            batches[-1].append(row)
        return [np.array(rows) for rows in batches if rows]
