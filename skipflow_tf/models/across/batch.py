"""One prompt's essays, each measured against the others. No score takes part."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from skipflow_tf.backend import tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import FEWEST_ESSAYS
from skipflow_tf.models.encoder.cache import encode_all
from skipflow_tf.models.kind import MAX_CHARACTERS
from skipflow_tf.models.plus.basis import Arrays, Basis, FeatureTable
from skipflow_tf.models.plus.engine import Blend, UsedEncoder
from skipflow_tf.models.plus.features import BUCKETS, Features, read_features
from skipflow_tf.models.plus.guards import Guards, Ramp, against_repetition, repeated_share
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.graph_tokens import as_tensor, tokenize
from skipflow_tf.text.mending import mend

MOST_ESSAYS = 3000  # A larger batch is measured against a sample of this many.
LIKENESS_WEIGHT = 0.3  # Of each likeness, where all of size has 1, and all of style.
THEMES = 100

_DENSE, _SPARSE = ("size", "style"), ("words", "characters")
_AS_IN_PLUS = ("surface", "encoded")
_LENGTH, _SENTENCE_LENGTH = 0, 7  # Columns of size and of style.
_UNREPEATED = 0.9  # At least this share of a batch pays nothing for repeating itself.


@dataclasses.dataclass(frozen=True, eq=False)
class Batch:
    """Arrays have a row for each distinct essay that has words."""

    places: np.ndarray  # Each given essay's row in the others, or -1 if it cannot be scored.
    # Each is [rows, columns], and each column has a mean of 0. See `Yardstick`.
    blocks: dict[str, np.ndarray]
    repeated: np.ndarray  # The share of an essay's 4-grams that repeat an earlier one.
    words: np.ndarray
    log_length: float  # The essays' mean.

    @property
    def table(self) -> np.ndarray:
        """[rows, FEATURES]: the only block whose columns mean the same in every batch."""
        return self.blocks["table"]

    @property
    def first_essays(self) -> np.ndarray:
        """[rows]: the position of the first essay that has each."""
        rows, firsts = np.unique(self.places, return_index=True)
        return firsts[rows >= 0]

    def of_essays(self, values: np.ndarray) -> np.ndarray:
        """[rows] -> [essays], with NaN for those that cannot be scored."""
        return np.where(self.places < 0, np.nan, values[self.places])

    def scaled(self, weights: np.ndarray) -> np.ndarray:
        """So that `table @ weights` has a standard deviation of 1."""
        deviation = (self.table @ weights).std()
        return weights / deviation if deviation > 1e-6 else 0 * weights

    def penalties(self) -> np.ndarray:
        """[rows], in deviations of the scores."""
        return self.ramp().penalty(self.repeated)

    def ramp(self) -> Ramp:
        """The guard against repetition. The others would have to learn from this prompt."""
        return against_repetition(float(np.quantile(self.repeated, _UNREPEATED)))


class _LinearBasis(Basis):
    """A radial kernel's landmarks belong to one prompt, so style is also taken as it is."""

    def dense_blocks(self, features: Features) -> dict[str, tf.Tensor]:
        return super().dense_blocks(features) | {"style": self._standardised(features, "style")}

    def matrices(self, parts: Sequence[Features]) -> dict:
        blocks = self.views(FeatureTable.of(parts))
        return blocks | {name: blocks[name].whole() for name in _SPARSE}


class Yardstick:
    """What is usual in a batch. It puts any essay, a later one too, on the batch's footing.

    It gives these blocks, all linear in what `plus` reads:

    table    Size, style and six likenesses. With an essay's tf-idf vector x, a likeness is
             x · Σᵢ qᵢ xᵢ over the batch's essays i. For q = 1 that is how typical its wording is.
             For q = standardised size or sentence length, it is how like the wording of the fuller
             essays, or of those whose sentences run on.
    surface  `plus`'s radial kernel on size and style.
    themes   x along the directions in which the batch's wording varies most, each weighted by its
             singular value. What many essays share is then learnt from few marks.
    encoded  An encoder's mean state, standardised, if one was asked for.
    """

    def __init__(self, parts: Sequence[Features], encoder: UsedEncoder | None) -> None:
        self._encoder = encoder
        self._basis = _LinearBasis.fit(FeatureTable.of(parts))
        blocks = self._basis.matrices(parts)
        dense, sizes = np.hstack([blocks[name] for name in _DENSE]), blocks["size"].shape[1]
        to_q = np.zeros((dense.shape[1], 3))
        to_q[:sizes, 1] = to_q[sizes + _SENTENCE_LENGTH, 2] = 1
        to_q *= _inverse_deviations(dense @ to_q)
        q = (dense - dense.mean(axis=0)) @ to_q + [1, 0, 0]

        # For each block of n-grams, the weights of its three likenesses.
        self._on_ngrams, self._on_dense = {}, {}  # [BUCKETS, 3] and [size + style, 3]
        for name in _SPARSE:
            sums = blocks[name].T @ q
            # Each essay is in the sum, and like itself, which no later essay can be. As far as
            # that is all there is to a likeness, as in a small batch, q itself takes its place.
            own_share = len(q) / np.maximum((sums**2).sum(axis=0), len(q))
            trust = (1 - own_share) ** 2
            scale = trust * _inverse_deviations(blocks[name] @ sums)
            self._on_ngrams[name] = LIKENESS_WEIGHT * scale * sums
            self._on_dense[name] = LIKENESS_WEIGHT * (1 - trust) * to_q

        self._shared = np.flatnonzero(np.concatenate([self._basis[f"{n}_idf"] for n in _SPARSE]))
        self._on_themes = _themes(self._wording(blocks))  # [shared n-grams, themes]
        self._means = {name: x.mean(axis=0) for name, x in self._uncentred(blocks).items()}

    def blocks(self, features: Features) -> dict[str, np.ndarray]:
        uncentred = self._uncentred(self._basis.matrices([features]))
        return {name: block - self._means[name] for name, block in uncentred.items()}

    def blend(
        self,
        weights: Mapping[str, np.ndarray],
        intercept: np.ndarray,
        severity: np.ndarray,
        ramp: Ramp,
    ) -> Blend:
        """`intercept + Σ block @ weights`, as a model that reads one essay at a time.

        The last axis of the weights, the intercept and the severity is for traits.
        """
        intercept = intercept - sum(self._means[name] @ own for name, own in weights.items())
        arrays = {"intercept": intercept, "severity": severity}
        arrays |= {name: weights[name] for name in _AS_IN_PLUS if name in weights}
        on_wording = np.zeros((len(_SPARSE) * BUCKETS, len(intercept)))
        on_wording[self._shared] = self._on_themes @ weights["themes"]
        dense, *likenesses = np.split(weights["table"], [-6, -3])
        for name, own, themes in zip(_SPARSE, likenesses, np.split(on_wording, 2), strict=True):
            arrays[name] = self._on_ngrams[name] @ own + themes
            dense = dense + self._on_dense[name] @ own
        arrays["size"], arrays["style"] = np.split(dense, [self._basis["size_mean"].shape[0]])
        guards = Guards.of(repeated_text=ramp)
        turned = np.zeros(len(intercept), bool)
        return Blend(None, self._basis, Arrays(arrays), guards, turned, encoder=self._encoder)

    def _uncentred(self, blocks: dict) -> dict[str, np.ndarray]:
        dense = np.hstack([blocks[name] for name in _DENSE])
        alike = (blocks[n] @ self._on_ngrams[n] + dense @ self._on_dense[n] for n in _SPARSE)
        return {
            "table": np.hstack([dense, *alike]),
            **{name: blocks[name].astype(float) for name in _AS_IN_PLUS if name in blocks},
            "themes": (self._wording(blocks) @ self._on_themes).astype(float),
        }

    def _wording(self, blocks: dict) -> sparse.csr_array:
        return sparse.hstack([blocks[name] for name in _SPARSE], "csr")[:, self._shared]


def _themes(wording: sparse.csr_array) -> np.ndarray:
    if not wording.shape[1]:  # No two essays have anything in common.
        return np.zeros((0, 1))
    _, values, directions = randomized_svd(wording, THEMES, n_iter=1, random_state=0)
    # The matrix is not centred, so its first direction is the typical wording, and outweighs all.
    return directions.T * np.minimum(values, values[:2].min())


def read_batch(texts: Sequence[str], encoder: UsedEncoder | None = None) -> tuple[Batch, Yardstick]:
    # In an order of their own, so that the order in which they came changes nothing.
    distinct = sorted({text for text in texts if _has_words(text)})
    if len(distinct) < FEWEST_ESSAYS:
        raise SkipFlowError(
            f"There are too few essays. Each is placed among the others on its task, which takes "
            f"at least {FEWEST_ESSAYS} different essays, and there are {len(distinct)}."
        )
    distinct = [distinct[row] for row in np.random.default_rng(0).permutation(len(distinct))]
    as_read = mend(distinct)

    def features_of(essays: Sequence[str]) -> Features:
        encoded = encoder and encode_all(encoder.name, essays, encoder.layer, encoder.context)
        return read_features(essays)._replace(encoded=encoded)

    sample = list(map(features_of, in_batches(as_read[:MOST_ESSAYS])))
    yardstick = Yardstick(sample, encoder)
    parts = list(map(yardstick.blocks, sample))
    if rest := as_read[MOST_ESSAYS:]:
        parts += [yardstick.blocks(features_of(some)) for some in in_batches(rest)]

    repeated, words = [], []
    for tokens in map(tokenize, map(as_tensor, in_batches(as_read))):
        repeated.append(repeated_share(tokens))
        words.append(tokens.row_lengths())
    place_of = {text: row for row, text in enumerate(distinct)}
    places = np.array([place_of.get(text, -1) for text in texts])
    log_length = float(np.concatenate([part.size[:, _LENGTH] for part in sample]).mean())
    blocks = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    shares, counts = map(np.concatenate, (repeated, words))
    return Batch(places, blocks, shares, counts, log_length), yardstick


def _has_words(text: str) -> bool:
    return len(text) <= MAX_CHARACTERS and any(map(str.isalnum, text))


def _inverse_deviations(columns: np.ndarray) -> np.ndarray:
    """0 for a column that does not vary."""
    deviations = columns.std(axis=0)
    return (deviations > 1e-4 * (1 + np.abs(columns).max(axis=0))) / np.maximum(deviations, 1e-4)
