"""What is shared between folds and between essays, against one fold and one batch at a time."""

import numpy as np
import pytest

from skipflow_tf.backend import tf
from skipflow_tf.data.sample import load_sample
from skipflow_tf.models.plus import basis as table
from skipflow_tf.models.plus import features
from skipflow_tf.models.plus.basis import Arrays, Basis, NgramWeights
from skipflow_tf.models.plus.features import BUCKETS, LazyStructure, hashed, shared_reader
from skipflow_tf.models.plus.guards import Guards

TEXTS = ("", "zzz " * 300, "One.", *load_sample([1])[0].essays.texts[:9])
RNG = np.random.default_rng(0)


@pytest.mark.parametrize("traits", [(), (3,)])
def test_each_fold_gets_its_own_score_on_ngrams(traits):
    read = shared_reader().features
    bases = [Basis.fit([read(some)]) for some in (TEXTS[3:8], TEXTS[6:])]
    weights = [
        Arrays({n: RNG.normal(size=(BUCKETS, *traits)) for n in table.SPARSE}) for _ in bases
    ]
    found = NgramWeights.side_by_side(bases, weights).scores(read(TEXTS))
    for fold, (basis, own) in enumerate(zip(bases, weights, strict=True)):
        blocks = basis.blocks(read(TEXTS))
        plain = sum(blocks[name].to_scipy() @ own[name].numpy() for name in table.SPARSE)
        np.testing.assert_allclose(found[:, fold], plain, atol=1e-5)


def test_each_fold_gets_its_own_suspicions_however_the_essays_are_read(monkeypatch):
    monkeypatch.setattr(features, "ESSAYS_A_READING", 5)
    shapes = {"bigram_odds": BUCKETS, "sentence_weights": (BUCKETS, 4), "filler_bias": ()}
    folds = [Guards({k: RNG.normal(size=shape) for k, shape in shapes.items()}) for _ in range(2)]
    found = Guards.side_by_side(folds).suspicions(shared_reader().structure(TEXTS))
    for fold, guards in enumerate(folds):
        np.testing.assert_allclose(
            found[:, fold], guards.suspicions(LazyStructure(TEXTS)), atol=1e-5
        )


def test_a_sentences_terms_are_its_words_and_its_opening():
    terms = shared_reader().structure(["so it is. so", ""]).sentences.to_scipy()
    plain = [["so", "it", "is", ".", "^so", "^ so it"], ["so", "^so", "^ so"]]
    expected = hashed(tf.ragged.constant(plain)).to_list()
    assert [sorted(terms[[row]].indices) for row in range(2)] == list(map(sorted, expected))


def test_a_view_of_the_table_has_the_graphs_blocks(monkeypatch):
    monkeypatch.setattr(table, "ROWS_AT_ONCE", 3)
    monkeypatch.setattr(table, "ESSAYS_A_READING", 5)
    rows, weights = np.array([7, 1, 1, 0, 11, 4, 9]), RNG.normal(size=BUCKETS)
    view, batch = table.read_table(TEXTS)[rows], shared_reader().features([TEXTS[r] for r in rows])
    basis = Basis.fit(view)
    having = np.bincount(batch.words.buckets, minlength=BUCKETS)
    np.testing.assert_array_equal(view.essays_with("words"), having)
    found, plain = basis.views(view), basis.blocks(batch)
    for name in ("size", "surface"):
        np.testing.assert_allclose(found[name], plain[name], atol=1e-4)
    for name in table.SPARSE:
        matrix = plain[name].to_scipy()
        assert abs(found[name][np.array([4, 1])] - matrix[[4, 1]]).max() < 1e-6
        np.testing.assert_allclose(found[name][1:] @ weights, matrix[1:] @ weights, atol=1e-5)
