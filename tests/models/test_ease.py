import json

import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge
from sklearn.svm import SVR

from skipflow_tf.data.asap import load_asap
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.sample import load_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.models.ease import model
from skipflow_tf.models.ease.features import Features
from skipflow_tf.models.ease.model import Ease

ODD_TEXTS = ["", " \n", "\x00", "\ud800", "你好。", "😀", "'" * 50_000, "y" * 50_000, "a." * 50_000]
SCALE = ScoreScale(0, 3)


def part(dataset, name):
    rows = getattr(dataset.folds[0], name)
    return dataset.essays.texts_at(rows), dataset.essays.scores[rows]


def fit(regressor, dataset):
    train, dev = part(dataset, "train"), part(dataset, "dev")
    return Ease.fit(regressor, *train, *dev, dataset.essays.scale, dataset.prompt_text)


@pytest.fixture(scope="module")
def dataset():
    return load_sample([1])[0]


@pytest.fixture(scope="module", params=["svr", "blrr"])
def ease(request, dataset):
    return fit(request.param, dataset)


@pytest.fixture
def saved(tmp_path):
    Ease.fit("blrr", ["a cat", "a big dog ran"], [0, 3], [], [], SCALE, None).save(tmp_path)
    return tmp_path


def test_it_learns(ease, dataset):
    texts, scores = part(dataset, "test")
    assert quadratic_weighted_kappa(scores, ease.predict(texts), ease.scale) > 0.6


def test_predictions_equal_scikit_learns(ease, dataset):
    (texts, scores), (unseen, _) = part(dataset, "train"), part(dataset, "test")
    features, rows = Features.fit(texts, scores, dataset.prompt_text)
    if isinstance(ease.regressor, model.Linear):
        reference = BayesianRidge().fit(rows, (scores - 7) / 5)
        assert ease.parameters == 415
    else:
        reference = SVR(C=ease.regressor.cost, gamma=ease.regressor.gamma, epsilon=0.1)
        assert ease.parameters == len(reference.fit(rows, (scores - 7) / 5).support_) + 1
    expected = np.clip(7 + 5 * reference.predict(features.transform(unseen)), 2, 12)
    np.testing.assert_allclose(ease.predict(unseen), expected, atol=0.01)  # libsvm's tolerance.


def test_svr_takes_the_machine_of_greatest_merit():
    rows = np.random.default_rng(0).normal(size=(20, 3))
    machine = model.fit_svr(rows, rows[:, 0], lambda m: (m.gamma, m.cost) == (1e-3, 10))
    assert (machine.gamma, machine.cost) == (1e-3, 10)


def test_batch_mates_change_nothing(ease, dataset, monkeypatch):
    texts = [*dataset.essays.texts[:4], *ODD_TEXTS]
    monkeypatch.setattr("skipflow_tf.text.batches.BYTES_A_CALL", 1000)
    together = ease.predict(texts)
    np.testing.assert_allclose(together, [ease.predict([text])[0] for text in texts], atol=1e-9)
    assert ((together >= 2) & (together <= 12)).all()
    assert ease.predict([]).shape == (0,)


def test_saving_and_loading(ease, dataset, tmp_path):
    (tmp_path / "history.csv").touch()
    ease.save(tmp_path)
    description = tmp_path / "ease.json"
    description.write_bytes(description.read_bytes().replace(b"\n", b"\r\n"))
    loaded, texts = Ease.load(tmp_path), dataset.essays.texts[:20]
    np.testing.assert_array_equal(loaded.predict(texts), ease.predict(texts))
    assert loaded.scale == ease.scale and list(loaded.resources) == ["nltk", "textblob"]
    assert sorted(f.name for f in tmp_path.iterdir()) == ["ease.json", "ease.npz", "history.csv"]


@pytest.mark.parametrize("regressor", ["svr", "blrr"])
@pytest.mark.parametrize(
    ("texts", "scores"),
    [(["One."], [2]), (["", ""], [0, 3]), (["a b", "c d"], [1, 1]), (["1 é", "2 3"], [0, 3])],
)
def test_degenerate_training_sets_give_their_mean(regressor, texts, scores, tmp_path):
    Ease.fit(regressor, texts, scores, texts[:1], scores[:1], SCALE, None).save(tmp_path)
    np.testing.assert_allclose(Ease.load(tmp_path).predict(["Hi.", ""]), np.mean(scores), 1e-6)


def test_other_scripts_are_refused():
    with pytest.raises(SkipFlowError, match="only the English alphabet"):
        Ease.fit("blrr", ["Привет, мир", "Пока"], [0, 3], [], [], SCALE, None)


@pytest.mark.parametrize(
    ("regressor", "essays", "message"),
    [("forest", 2, "svr or blrr"), ("svr", 0, "at least one"), ("svr", 10_001, "at most 10,000")],
)
def test_refusals(regressor, essays, message):
    with pytest.raises(SkipFlowError, match=message):
        Ease.fit(regressor, ["a"] * essays, [1] * essays, [], [], SCALE, None)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("ease.npz", lambda content: content[:-9], "damaged"),
        ("ease.json", lambda content: content[:-9], "not valid JSON"),
        ("ease.json", lambda content: b"[]", "does not describe"),
        ("ease.json", lambda content: content.replace(b"clean_bag", b"bag"), "damaged"),
        ("ease.json", lambda content: json.dumps({"format": 2}).encode(), "Upgrade"),
    ],
)
def test_damaged_files(saved, name, damage, message):
    (saved / name).write_bytes(damage((saved / name).read_bytes()))
    with pytest.raises(SkipFlowError, match=message):
        Ease.load(saved)


@pytest.mark.parametrize("name", ["ease.json", "ease.npz"])
def test_missing_files(saved, name):
    (saved / name).unlink()
    with pytest.raises(SkipFlowError, match=f"{name}: cannot be read"):
        Ease.load(saved)


def test_other_resource_versions_get_a_warning(saved, monkeypatch, caplog):
    Ease.load(saved)
    assert not caplog.text
    monkeypatch.setattr(model.importlib.metadata, "version", lambda package: "99")
    Ease.load(saved)
    assert "trained with nltk" in caplog.text and "99 is installed" in caplog.text


@pytest.mark.asap
@pytest.mark.parametrize(("regressor", "papers"), [("svr", 0.782), ("blrr", 0.784)])
def test_it_reaches_the_papers_figure_on_prompt_5(regressor, papers, asap_dir):
    (dataset,) = load_asap(asap_dir, [5])
    ease, (texts, scores) = fit(regressor, dataset), part(dataset, "dev")
    assert quadratic_weighted_kappa(scores, ease.predict(texts), ease.scale) > papers - 0.02
