"""What is shared between folds and between essays, against one fold and one batch at a time."""

import numpy as np
import pytest

from skipflow_tf.data.sample import load_sample
from skipflow_tf.models.plus import basis as table
from skipflow_tf.models.plus import reading
from skipflow_tf.models.plus.basis import Arrays, Basis, SideBySide
from skipflow_tf.models.plus.features import BUCKETS, read_features
from skipflow_tf.text.task import NO_TASK

TEXTS = ("", "zzz " * 300, "One.", *load_sample([1])[0].essays.texts[:9])
RNG = np.random.default_rng(0)


def read_table(texts):
    return reading.read_texts(texts, NO_TASK)[0]


def tf_idf(basis, batch, name):
    matrix = getattr(batch, name).to_scipy().toarray()
    matrix = (np.log(np.maximum(matrix, 1)) + (matrix > 0)) * basis[f"{name}_idf"].numpy()
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)


@pytest.mark.parametrize("traits", [1, 3])
def test_each_fold_gets_its_own_score(traits):
    bases = [Basis.fit(read_table(some)) for some in (TEXTS[3:8], TEXTS[6:])]  # 5 and 6 landmarks.
    batch = read_features(TEXTS)._replace(usage=read_table(TEXTS).dense().usage)
    weights, plain = [], []
    for basis in bases:
        blocks = basis.dense_blocks(batch) | {n: tf_idf(basis, batch, n) for n in table.SPARSE}
        own = {name: RNG.normal(size=(x.shape[1], traits)) for name, x in blocks.items()}
        weights.append(Arrays(own | {"intercept": (intercept := RNG.normal(size=traits))}))
        plain.append(intercept + sum(np.array(blocks[name]) @ own[name] for name in own))
    np.testing.assert_allclose(SideBySide.of(bases, weights).scores(batch), plain, atol=1e-4)


def test_a_view_of_the_table_has_the_graphs_blocks(monkeypatch):
    monkeypatch.setattr(table, "ROWS_AT_ONCE", 3)
    monkeypatch.setattr(reading, "ESSAYS_A_READING", 5)
    rows, weights = np.array([7, 1, 1, 0, 11, 4, 9]), RNG.normal(size=BUCKETS)
    view, batch = read_table(TEXTS)[rows], read_features([TEXTS[r] for r in rows])
    basis = Basis.fit(view)
    having = np.bincount(batch.words.buckets, minlength=BUCKETS)
    np.testing.assert_array_equal(view.essays_with("words"), having)
    found, plain = basis.views(view), basis.dense_blocks(batch._replace(usage=view.dense().usage))
    for name in ("size", "surface"):
        np.testing.assert_allclose(found[name], plain[name], atol=1e-4)
    for name in table.SPARSE:
        matrix = tf_idf(basis, batch, name)
        assert abs(found[name][np.array([4, 1])] - matrix[[4, 1]]).max() < 1e-6
        np.testing.assert_allclose(found[name][1:] @ weights, matrix[1:] @ weights, atol=1e-5)
