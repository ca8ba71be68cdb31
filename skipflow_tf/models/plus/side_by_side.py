"""Several folds' weights on n-grams in one table, so that an essay's n-grams are looked up once.

With v = 1 + log(count), a fold's score on a tf-idf block is Σ v idf w / √(Σ v² idf²). So each
block takes two products with the counts, however many folds there are.
"""

from collections.abc import Sequence

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.models.plus.arrays import Arrays
from skipflow_tf.models.plus.basis import Basis
from skipflow_tf.models.plus.features import Features
from skipflow_tf.models.plus.ngrams import Counts
from skipflow_tf.models.plus.table import SPARSE


class NgramWeights(Arrays):
    @classmethod
    def side_by_side(cls, bases: Sequence[Basis], weights: Sequence[Arrays]) -> "NgramWeights":
        arrays: dict[str, np.ndarray] = {}
        for name in SPARSE:
            idf = np.stack([basis[f"{name}_idf"] for basis in bases], 1)  # [BUCKETS, folds]
            stacked = np.stack([each[name] for each in weights], 1)  # [BUCKETS, folds, (traits)]
            arrays |= {name: (stacked.T * idf.T).T, f"{name}_squared_idf": idf**2}
        return cls(arrays)

    def scores(self, features: Features) -> tf.Tensor:
        """[batch, folds], or [batch, folds, traits]."""
        return sum(self._on_block(name, getattr(features, name)) for name in SPARSE)

    def _on_block(self, name: str, block: Counts) -> tf.Tensor:
        v = 1 + tf.math.log(block.counts)
        sums = block._replace(counts=v).dot(self[name])
        norms = tf.sqrt(block._replace(counts=v * v).dot(self[f"{name}_squared_idf"]))
        return tf.math.divide_no_nan(sums, norms[..., None] if sums.shape.rank == 3 else norms)
