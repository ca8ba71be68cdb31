"""The features of many essays outside the graph: read once, and small enough for 100,000."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from skipflow_tf.models.plus.features import ESSAYS_A_READING, Features, shared_reader
from skipflow_tf.models.plus.ngrams import BUCKETS, Counts
from skipflow_tf.text.batches import in_batches

SPARSE, DENSE = ("words", "characters"), ("size", "style", "encoded")
ROWS_AT_ONCE = 1000


@dataclasses.dataclass(frozen=True, eq=False)
class FeatureTable:
    """`table[rows]` is a view of some of its essays, and copies no features."""

    counts: dict[str, sparse.csr_array]  # For each of SPARSE.
    values: dict[str, np.ndarray]  # For those of DENSE that were read.
    rows: np.ndarray

    @classmethod
    def of(cls, batches: Iterable[Features]) -> "FeatureTable":
        parts: dict[str, list] = {}
        for batch in batches:
            for name, block in batch._asdict().items():
                if block is not None:
                    parts.setdefault(name, []).append(_compact(block) if name in SPARSE else block)
        counts = {name: sparse.vstack(parts.pop(name), "csr") for name in SPARSE}
        values = {name: np.concatenate(blocks) for name, blocks in parts.items()}
        return cls(counts, values, np.arange(len(values["size"])))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray | slice) -> "FeatureTable":
        return dataclasses.replace(self, rows=self.rows[rows])

    def chunks(self) -> Iterator["FeatureTable"]:
        """At least one, even if it is empty."""
        return (self[at : at + ROWS_AT_ONCE] for at in range(0, len(self) or 1, ROWS_AT_ONCE))

    def with_encoded(self, encoded: np.ndarray) -> "FeatureTable":
        return dataclasses.replace(self, values={**self.values, "encoded": encoded})

    def dense(self) -> Features:
        """Without the n-grams."""
        values = {name: block[self.rows] for name, block in self.values.items()}
        return Features(**dict.fromkeys(SPARSE) | values)  # type: ignore[arg-type]

    def essays_with(self, name: str) -> np.ndarray:
        """[BUCKETS]: how many of the essays have each n-gram."""
        used = (self.counts[name][chunk.rows].indices for chunk in self.chunks())
        return sum((np.bincount(some, minlength=BUCKETS) for some in used), np.zeros(BUCKETS))


@dataclasses.dataclass(frozen=True, eq=False)
class TfIdf:
    """`Basis`'s block of n-grams, for a table. Only the rows in use are ever weighted.

    As in NumPy, a slice of it is a view, and an array of rows gives a copy: a sparse matrix.
    """

    table: FeatureTable
    name: str
    idf: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.table), BUCKETS

    def __getitem__(self, rows: np.ndarray | slice) -> "TfIdf | sparse.csr_array":
        view = dataclasses.replace(self, table=self.table[rows])
        return view if isinstance(rows, slice) else view.whole()

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        views = (dataclasses.replace(self, table=chunk) for chunk in self.table.chunks())
        return np.concatenate([view.whole() @ weights for view in views])

    def whole(self) -> sparse.csr_array:
        block = self.table.counts[self.name][self.table.rows]
        values = (1 + np.log(block.data, dtype=np.float32)) * self.idf[block.indices]
        block.data = np.square(values, dtype=float)
        norms = np.sqrt(block.sum(axis=1)).astype(np.float32)
        block.data = values / np.repeat(np.where(norms, norms, 1), np.diff(block.indptr))
        return block


@functools.lru_cache(maxsize=1)  # A worker's folds have the same essays.
def read_table(texts: tuple[str, ...]) -> FeatureTable:
    batches = in_batches(texts, ESSAYS_A_READING)
    return FeatureTable.of(map(shared_reader().features, batches))


def _compact(counts: Counts) -> sparse.csr_array:
    """A count nearly always fits in a byte."""
    matrix = counts.to_scipy()
    matrix.data = matrix.data.astype(np.min_scalar_type(int(matrix.data.max(initial=0))))
    return matrix
