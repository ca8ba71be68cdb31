"""Features -> the blocks in which the ridge model is linear."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from skipflow_tf.backend import tf
from skipflow_tf.models.plus.arrays import Arrays
from skipflow_tf.models.plus.features import Features
from skipflow_tf.models.plus.ngrams import BUCKETS, Counts
from skipflow_tf.models.plus.ridge import Matrix

MIN_ESSAYS = 2  # An n-gram in fewer is ignored.
LANDMARKS = 300
GAMMA = 0.1
MOST_DEVIATIONS = 4.0  # An essay far from all the others is not extrapolated to.

_SPARSE, _DENSE = ("words", "characters"), ("size", "style", "encoded")


class Basis(Arrays):
    @classmethod
    def fit(cls, batches: Sequence[Features]) -> "Basis":
        arrays, essays = {}, sum(len(batch.size) for batch in batches)
        for name in _SPARSE:
            having = sum(np.bincount(getattr(b, name).buckets, minlength=BUCKETS) for b in batches)
            idf = 1 + np.log((1 + essays) / (1 + having))
            arrays[f"{name}_idf"] = np.where(having >= MIN_ESSAYS, idf, 0)
        for name in _DENSE:
            if getattr(batches[0], name) is not None:
                values = np.concatenate([getattr(batch, name) for batch in batches])
                deviation = values.std(axis=0, dtype=float)
                arrays[f"{name}_mean"] = values.mean(axis=0, dtype=float)
                arrays[f"{name}_scale"] = (deviation > 1e-4) / np.maximum(deviation, 1e-4)

        # Nyström's features, whose products approximate the radial kernel between essays.
        scaler = cls(arrays)
        surfaces = np.concatenate([scaler._surface(batch) for batch in batches])
        landmarks = np.random.default_rng(0).permutation(surfaces)[:LANDMARKS]
        values, vectors = np.linalg.eigh(_closeness(landmarks, landmarks).numpy().astype(float))
        kept = values > 1e-3
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        return cls({**arrays, "landmarks": landmarks, "whitening": whitening})

    def blocks(self, features: Features) -> dict[str, Counts | tf.Tensor]:
        closeness = _closeness(self._surface(features), self["landmarks"])
        blocks = {
            "size": self._standardised(features, "size"),
            "surface": closeness @ self["whitening"],
            **{name: self._tf_idf(features, name) for name in _SPARSE},
        }
        if "encoded_mean" in self:
            blocks["encoded"] = self._standardised(features, "encoded")
        return blocks

    def matrices(self, batches: Sequence[Features]) -> dict[str, Matrix]:
        """`blocks` for all the batches' essays, outside the graph."""
        parts: dict[str, list] = {}
        for batch in batches:
            for name, block in self.blocks(batch).items():
                parts.setdefault(name, []).append(block.to_scipy() if name in _SPARSE else block)
        return {
            name: sparse.vstack(some, "csr") if name in _SPARSE else np.concatenate(some)
            for name, some in parts.items()
        }

    def _tf_idf(self, features: Features, name: str) -> Counts:
        block: Counts = getattr(features, name)
        values = (1 + tf.math.log(block.counts)) * tf.gather(self[f"{name}_idf"], block.buckets)
        norms = tf.gather(tf.sqrt(block.row_sums(values**2)), block.rows)
        return block._replace(counts=tf.math.divide_no_nan(values, norms))

    def _standardised(self, features: Features, name: str) -> tf.Tensor:
        z = (getattr(features, name) - self[f"{name}_mean"]) * self[f"{name}_scale"]
        return tf.clip_by_value(z, -MOST_DEVIATIONS, MOST_DEVIATIONS) / z.shape[1] ** 0.5

    def _surface(self, features: Features) -> tf.Tensor:
        return tf.concat([self._standardised(features, name) for name in ("size", "style")], 1)


def _closeness(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """exp(−γ ‖a − b‖²): [n, features], [m, features] -> [n, m]"""
    return tf.exp(-GAMMA * tf.reduce_sum(tf.math.squared_difference(a[:, None], b[None]), 2))
