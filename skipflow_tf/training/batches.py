"""Essays as token ids, and the batches made from them."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from skipflow_tf.text.vocabulary import PADDING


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
        for rows in _cut(rng.permutation(len(self)), size):
            yield self.padded(rows), self.targets[rows].astype(np.float32)

    def by_length(self, size: int) -> list[np.ndarray]:
        """The rows of each batch for scoring, where the order changes nothing."""
        return _cut(np.argsort([len(essay) for essay in self.tokens], kind="stable"), size)


def _cut(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
