"""Features -> the blocks in which the ridge model is linear, in the graph and outside it."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from skipflow_tf.backend import tf
from skipflow_tf.models.plus.features import BUCKETS, ENGLISH_COLUMNS, Counts, Features, dot

SPARSE, DENSE = ("words", "characters"), ("size", "style", "usage", "encoded")
ROWS_AT_ONCE = 1000
MIN_ESSAYS = 2  # An n-gram in fewer is ignored.
LANDMARKS = 300
GAMMA = 0.1
MOST_DEVIATIONS = 4.0  # An essay far from all the others is not extrapolated to.


class Arrays(dict[str, tf.Tensor]):
    """Named float32 tensors."""

    def __init__(self, values: Mapping[str, ArrayLike]) -> None:
        with tf.device("CPU"):
            super().__init__({name: _as_float(value) for name, value in values.items()})

    def numpy(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy() for name, tensor in self.items()}


def _as_float(value: ArrayLike) -> tf.Tensor:
    return value if tf.is_tensor(value) else tf.constant(np.asarray(value, np.float32))


@dataclasses.dataclass(frozen=True, eq=False)
class FeatureTable:
    """The features of many essays outside the graph: read once, and small enough for 100,000.

    `table[rows]` is a view of some of its essays, and copies no features.
    """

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


def _compact(counts: Counts) -> sparse.csr_array:
    """A count nearly always fits in a byte."""
    matrix = counts.to_scipy()
    matrix.data = matrix.data.astype(np.min_scalar_type(int(matrix.data.max(initial=0))))
    return matrix


class Basis(Arrays):
    """What the training essays say about each feature: its rarity, or its mean and scale."""

    @classmethod
    def fit(cls, table: FeatureTable, is_english: bool = True) -> Self:
        arrays, dense = {}, table.dense()
        for name in SPARSE:
            having = table.essays_with(name)
            idf = 1 + np.log((1 + len(table)) / (1 + having))
            arrays[f"{name}_idf"] = np.where(having >= MIN_ESSAYS, idf, 0)
        for name in DENSE:
            if (values := getattr(dense, name)) is not None:
                deviation = values.std(axis=0, dtype=float)
                arrays[f"{name}_mean"] = values.mean(axis=0, dtype=float)
                arrays[f"{name}_scale"] = (deviation > 1e-4) / np.maximum(deviation, 1e-4)
                if not is_english:
                    arrays[f"{name}_scale"][ENGLISH_COLUMNS.get(name, [])] = 0

        # Nyström's features, whose products approximate the radial kernel between essays.
        surfaces = cls(arrays)._surface(dense).numpy()
        landmarks = np.random.default_rng(0).permutation(surfaces)[:LANDMARKS]
        values, vectors = np.linalg.eigh(_closeness(landmarks, landmarks).numpy().astype(float))
        kept = values > 1e-3
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        return cls({**arrays, "landmarks": landmarks, "whitening": whitening})

    def dense_blocks(self, features: Features) -> dict[str, tf.Tensor]:
        closeness = _closeness(self._surface(features), self["landmarks"])
        blocks = {
            "size": self._standardised(features, "size"),
            "surface": closeness @ self["whitening"],
        }
        optional = (name for name in ("usage", "encoded") if f"{name}_mean" in self)
        return blocks | {name: self._standardised(features, name) for name in optional}

    def views(self, table: FeatureTable) -> dict[str, Any]:
        """Every block, outside the graph. The n-grams' are `TfIdf`s, which take no memory."""
        parts = [self.dense_blocks(chunk.dense()) for chunk in table.chunks()]
        dense = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return dense | {name: TfIdf(table, name, self[f"{name}_idf"].numpy()) for name in SPARSE}

    def _standardised(self, features: Features, name: str) -> tf.Tensor:
        values = getattr(features, name)
        z = tf.subtract(values, self[f"{name}_mean"]) * self[f"{name}_scale"]
        return tf.clip_by_value(z, -MOST_DEVIATIONS, MOST_DEVIATIONS) / values.shape[1] ** 0.5

    def _surface(self, features: Features) -> tf.Tensor:
        return tf.concat([self._standardised(features, name) for name in ("size", "style")], -1)


def _closeness(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """exp(−γ ‖a − b‖²): [..., n, features], [..., m, features] -> [..., n, m]"""
    squares = tf.reduce_sum(a * a, -1, True) + tf.expand_dims(tf.reduce_sum(b * b, -1), -2)
    return tf.exp(GAMMA * (2 * tf.matmul(a, b, transpose_b=True) - squares))


class SideBySide(Basis):
    """Several folds' bases and weights, with an axis for folds, so that one pass scores them all.

    With v = 1 + log(count), a fold's score on a tf-idf block is Σ v idf w / √(Σ v² idf²). So each
    such block takes two products with the counts, however many folds there are.
    """

    @classmethod
    def of(cls, bases: Sequence[Basis], weights: Sequence[Arrays]) -> Self:
        """Each of `weights` is [columns, traits] for a block, or else [traits]."""
        landmarks = max(len(basis["landmarks"]) for basis in bases)
        folds = [_folded(*each, landmarks) for each in zip(bases, weights, strict=True)]
        # The folds come first, but for the n-grams, whose weights are looked up together.
        axes = {name: int(name.startswith(SPARSE)) for name in folds[0]}
        return cls({name: np.stack([own[name] for own in folds], axes[name]) for name in axes})

    def scores(self, features: Features) -> tf.Tensor:
        """[folds, batch, traits]"""
        on_ngrams = tf.add_n([self._on_ngrams(name, getattr(features, name)) for name in SPARSE])
        score = self["intercept"] + tf.transpose(on_ngrams, [1, 0, 2])
        score += _closeness(self._surface(features), self["landmarks"]) @ self["surface"]
        for name in filter(self.__contains__, DENSE):
            score += self._standardised(features, name) @ self[name]
        return score

    def _on_ngrams(self, name: str, block: Counts) -> tf.Tensor:
        """[batch, folds, traits]"""
        matrix, v = block.matrix(), 1 + tf.math.log(block.counts)
        sums = dot(matrix.with_values(v), self[name])
        squares = dot(matrix.with_values(v * v), self[f"{name}_squared_idf"])
        return tf.math.divide_no_nan(sums, tf.sqrt(squares))


def _folded(basis: Basis, weights: Arrays, landmarks: int) -> dict[str, np.ndarray]:
    """A fold's arrays, with the idf and the whitening taken into the weights."""
    own = basis.numpy() | weights.numpy()
    for name in SPARSE:
        idf = own.pop(f"{name}_idf")[:, None]
        own[name], own[f"{name}_squared_idf"] = own[name] * idf, idf**2
    own["surface"] = own.pop("whitening").astype(float) @ own["surface"]
    for name in ("landmarks", "surface"):  # A fold with few essays has fewer landmarks.
        own[name] = np.pad(own[name], [(0, landmarks - len(own[name])), (0, 0)])
    return {name: np.atleast_2d(array) for name, array in own.items()}
