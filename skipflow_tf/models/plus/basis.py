"""Features -> the blocks in which the ridge model is linear."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.models.plus.arrays import Arrays
from skipflow_tf.models.plus.features import Features
from skipflow_tf.models.plus.ngrams import Counts
from skipflow_tf.models.plus.ridge import Matrix
from skipflow_tf.models.plus.table import DENSE, SPARSE, FeatureTable, TfIdf

MIN_ESSAYS = 2  # An n-gram in fewer is ignored.
LANDMARKS = 300
GAMMA = 0.1
MOST_DEVIATIONS = 4.0  # An essay far from all the others is not extrapolated to.


class Basis(Arrays):
    @classmethod
    def fit(cls, batches: Sequence[Features] | FeatureTable) -> "Basis":
        table = batches if isinstance(batches, FeatureTable) else FeatureTable.of(batches)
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

        # Nyström's features, whose products approximate the radial kernel between essays.
        surfaces = cls(arrays)._surface(dense).numpy()
        landmarks = np.random.default_rng(0).permutation(surfaces)[:LANDMARKS]
        values, vectors = np.linalg.eigh(_closeness(landmarks, landmarks).numpy().astype(float))
        kept = values > 1e-3
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        return cls({**arrays, "landmarks": landmarks, "whitening": whitening})

    def blocks(self, features: Features) -> dict[str, Counts | tf.Tensor]:
        return self.dense_blocks(features) | {name: self._tf_idf(features, name) for name in SPARSE}

    def dense_blocks(self, features: Features) -> dict[str, tf.Tensor]:
        closeness = _closeness(self._surface(features), self["landmarks"])
        blocks = {
            "size": self._standardised(features, "size"),
            "surface": closeness @ self["whitening"],
        }
        if "encoded_mean" in self:
            blocks["encoded"] = self._standardised(features, "encoded")
        return blocks

    def matrices(self, batches: Sequence[Features]) -> dict[str, Matrix]:
        """`blocks` for all the batches' essays, outside the graph."""
        blocks = self.views(FeatureTable.of(batches))
        return {name: block.whole() if name in SPARSE else block for name, block in blocks.items()}

    def views(self, table: FeatureTable) -> dict[str, Any]:
        """As `matrices`, but the n-grams' blocks are `TfIdf`s, which take no memory."""
        parts = [self.dense_blocks(chunk.dense()) for chunk in table.chunks()]
        dense = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return dense | {name: TfIdf(table, name, self[f"{name}_idf"].numpy()) for name in SPARSE}

    def _tf_idf(self, features: Features, name: str) -> Counts:
        block: Counts = getattr(features, name)
        values = (1 + tf.math.log(block.counts)) * tf.gather(self[f"{name}_idf"], block.buckets)
        norms = tf.gather(tf.sqrt(block.row_sums(values**2)), block.rows)
        return block._replace(counts=tf.math.divide_no_nan(values, norms))

    def _standardised(self, features: Features, name: str) -> tf.Tensor:
        z = tf.subtract(getattr(features, name), self[f"{name}_mean"]) * self[f"{name}_scale"]
        return tf.clip_by_value(z, -MOST_DEVIATIONS, MOST_DEVIATIONS) / z.shape[1] ** 0.5

    def _surface(self, features: Features) -> tf.Tensor:
        return tf.concat([self._standardised(features, name) for name in ("size", "style")], 1)


def _closeness(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """exp(−γ ‖a − b‖²): [n, features], [m, features] -> [n, m]"""
    return tf.exp(-GAMMA * tf.reduce_sum(tf.math.squared_difference(a[:, None], b[None]), 2))
