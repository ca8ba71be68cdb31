import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import RidgeCV

from skipflow_tf.models.plus import ridge


def problem(essays, seed=0):
    rng = np.random.default_rng(seed)
    counts = (rng.random((essays, 60)) < np.linspace(0.01, 0.5, 60)).astype(np.float32)
    blocks = {"signal": rng.normal(3, 1, (essays, 4)), "noise": sparse.csr_array(counts)}
    truth = 5 + blocks["signal"] @ [1, -2, 0.5, 0]
    return blocks, truth, truth + rng.normal(0, 0.5, essays)


def test_the_closed_form_equals_refitting_without_each_essay():
    rng = np.random.default_rng(0)
    x, y, noise = rng.normal(size=(12, 5)), rng.normal(size=12), rng.uniform(0.1, 1, 12)
    signal, expected = x @ x.T + 1, []
    for out in range(12):
        rest = np.arange(12) != out
        alpha = np.linalg.solve(signal[rest][:, rest] + np.diag(noise[rest]), y[rest])
        expected.append(y[out] - signal[out, rest] @ alpha)
    np.testing.assert_allclose(ridge.solve(signal, noise, y)[1], expected, atol=1e-9)


def test_a_sparse_block_gives_what_its_dense_copy_does():
    blocks, _, y = problem(200)
    fitted = ridge.fit_ridge(blocks, y)
    plain = ridge.fit_ridge({**blocks, "noise": blocks["noise"].toarray()}, y)
    np.testing.assert_allclose(fitted.predict(blocks), plain.predict(blocks), atol=1e-6)


def test_a_useless_block_is_shrunk_more_than_by_one_shared_penalty():
    (blocks, _, y), (new, truth, _) = problem(120), problem(500, seed=1)

    def joined(blocks):
        return np.hstack([blocks["signal"], blocks["noise"].toarray()])

    shared = RidgeCV(np.logspace(-2, 3, 20)).fit(joined(blocks), y).predict(joined(new))
    ours = ridge.fit_ridge(blocks, y).predict(new)
    assert np.mean((ours - truth) ** 2) < np.mean((shared - truth) ** 2)


@pytest.mark.parametrize("most_essays", [2000, 70])
def test_held_out_predictions_know_nothing_of_pure_noise(monkeypatch, most_essays):
    monkeypatch.setattr(ridge, "MOST_ESSAYS", most_essays)
    rng = np.random.default_rng(0)
    blocks, y = {"wide": rng.normal(size=(200, 2000))}, rng.normal(size=200)
    fitted = ridge.fit_ridge(blocks, y)
    assert np.corrcoef(fitted.predict(blocks), y)[0, 1] > 0.8
    assert abs(np.corrcoef(fitted.held_out, y)[0, 1]) < 0.25


def test_fitting_in_parts_comes_close_to_one_fit(monkeypatch):
    blocks, truth, y = problem(600)
    monkeypatch.setattr(ridge, "MOST_ESSAYS", 200)
    assert np.abs(ridge.fit_ridge(blocks, y).held_out - truth).mean() < 0.15


def test_constant_features_or_scores_give_the_mean():
    y = np.array([0.0, 1, 0, 1])
    assert ridge.fit_ridge({"same": np.ones((4, 2))}, y).intercept == pytest.approx(0.5, abs=0.01)
    np.testing.assert_allclose(ridge.fit_ridge({"x": np.eye(4)}, np.full(4, 0.3)).held_out, 0.3)


def test_an_essay_with_a_wild_score_counts_for_less(monkeypatch):
    blocks, truth, y = problem(100)
    y[np.argsort(truth)[:5]] += 15

    def error():
        return np.abs(ridge.fit_ridge(blocks, y).predict(blocks) - truth).mean()

    robust = error()
    monkeypatch.setattr(ridge, "OUTLIER", 1e9)  # Then every essay counts alike.
    assert robust < 0.7 * error()
