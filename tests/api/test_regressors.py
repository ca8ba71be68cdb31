"""A user's scikit-learn regressor, under the protocol."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import cohen_kappa_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skipflow_tf
from skipflow_tf import SkipFlowError
from skipflow_tf.reporting import evaluate_table
from skipflow_tf.settings import custom

DATASET = skipflow_tf.load_asap("sample", prompt=3)
TEXTS = DATASET.essays.texts


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tfidf(alpha=1.0, **options):
    return make_pipeline(TfidfVectorizer(**options), Ridge(alpha, solver="lsqr"))


def train(model, data=DATASET, **keywords):
    return skipflow_tf.train(data, model, verbose=False, **{"folds": 0, **keywords})


def test_a_pipeline_learns_each_folds_training_essays_and_no_others():
    pipeline, essays = tfidf(), DATASET.essays
    result = train(pipeline, folds=None)
    raw, kappas = result.predictions.set_index("essay_id")["raw_score"], []
    for fold in DATASET.folds:
        fitted = clone(pipeline).fit(essays.texts_at(fold.train), essays.scores[fold.train])
        expected = fitted.predict(essays.texts_at(fold.test)).clip(0, 3)
        np.testing.assert_allclose(raw[np.array(essays.ids)[fold.test]], expected, atol=1e-6)
        both = essays.scores[fold.test], np.rint(expected)
        kappas.append(cohen_kappa_score(*both, labels=range(4), weights="quadratic"))
    assert result.qwk == pytest.approx(np.mean(kappas)) and result.qwk > 0.3
    assert not hasattr(pipeline[-1], "coef_")

    assert result.folder == Path("runs/python.TfidfVectorizer_Ridge/prompt_3")
    stored = {path.suffix for path in result.folder.rglob("*.*") if path.name != ".lock"}
    assert stored == {".csv", ".json", ".html"} and "Scorer:" not in repr(result)
    for folder in (result.folder, result.folder / "fold_0", result.folder.parent):
        with pytest.raises(SkipFlowError, match="keeps its predictions and no scorer"):
            skipflow_tf.load(folder)


def test_another_estimator_is_another_run():
    first = train(tfidf())
    assert len(train(tfidf(), folds=1).metrics["folds"]) == 2
    with pytest.raises(SkipFlowError, match="other parameters.*overwrite=True"):
        train(tfidf(1000))
    named = train(skipflow_tf.Variant("Strong penalty", regressor=tfidf(1000)))
    (found,) = evaluate_table([first.folder, named.folder]).comparisons
    assert (found.system, found.outcome) == ("python:Strong_penalty", "worse")
    assert train(tfidf(1000), overwrite=True).qwk == named.qwk


CELL = """
from sklearn.base import BaseEstimator, TransformerMixin
import numpy as np

WORDS = {"because", "however"}

def count(text):
    return sum(word in WORDS for word in text.split()) + len(text) / 100

class Counts(TransformerMixin, BaseEstimator):
    def __init__(self, power=1):
        self.power = power

    def fit(self, texts, scores=None):
        return self

    def transform(self, texts):
        return np.array([[count(text) ** self.power] for text in texts])
"""


def from_cell(source):
    exec(source, names := {"__name__": "__main__"})
    return make_pipeline(names["Counts"](), Ridge())


def test_an_estimator_is_known_by_its_parameters_and_all_its_code():
    def scaled(factor):
        return make_pipeline(FunctionTransformer(lambda x: x * factor), Ridge())

    def variants():
        edits = [("", ""), ("however", "thus"), ("100", "10"), ("**", "*"), ("power=1", "power=2")]
        yield from (from_cell(CELL.replace(*edit)) for edit in edits)
        yield from map(scaled, (1, 2, np.zeros(5000), np.eye(1, 5000, 2500)[0]))
        yield from (tfidf(stop_words=[*"a" * 999, word, *"b" * 999]) for word in "xy")
        yield from (tfidf(tokenizer=partial(str.split, sep=sep)) for sep in " ,")

    first, again = ([custom.source_checksum(custom.name_of(v)) for v in variants()] for _ in "ab")
    assert first == again and len(set(first)) == len(first)


@pytest.mark.slow
def test_a_notebooks_class_trains_in_workers_and_resumes_in_another_session():
    script = f"""{CELL}
import sys, skipflow_tf
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
model = make_pipeline(Counts(), Ridge())
print(skipflow_tf.train("sample", model, prompt=3, folds=sys.argv[1], jobs=2).qwk)
"""
    run = partial(subprocess.run, capture_output=True, text=True, check=True)
    assert "2 folds at a time" in run([sys.executable, "-c", script, "0,1"]).stderr
    resumed = run([sys.executable, "-c", script, "0-2"])
    assert "Keeping 2 of 3 folds" in resumed.stderr
    alone = train(from_cell(CELL), folds="0-2", output_dir="alone")
    assert float(resumed.stdout) == pytest.approx(alone.qwk)


def test_each_trait_has_a_clone_that_learns_the_essays_with_that_score():
    lengths = pd.Series(map(len, TEXTS))
    table = pd.DataFrame({"essay": TEXTS, "content": DATASET.essays.scores})
    table["length"] = pd.qcut(lengths, 5, labels=False).mask(lengths.index % 7 == 0)
    result = train(from_cell(CELL), table, score_column=["content", "length"], folds=None)
    folds = result.predictions.pivot(index="essay_id", columns="trait", values="fold").dropna()
    assert len(folds) == table["length"].count() and folds["content"].equals(folds["length"])
    assert result.metrics["runs"]["essays/length"]["qwk"] > 0.85
    with pytest.raises(SkipFlowError, match="keeps its predictions"):
        skipflow_tf.load(result.folder / "length")


def test_the_seed_reaches_a_random_state_that_was_left_unset():
    forest = make_pipeline(TfidfVectorizer(max_features=30), RandomForestRegressor(3))
    a, b, c = (
        train(forest, seed=seed, overwrite=True).predictions["raw_score"] for seed in (1, 1, 2)
    )
    assert a.equals(b) and not a.equals(c)


class Gives(BaseEstimator):
    def __init__(self, scores):
        self.scores = scores

    def fit(self, texts, scores):
        return self

    def predict(self, texts):
        return [self.scores] * len(texts)


@pytest.mark.parametrize(
    ("model", "keywords", "message"),
    [
        (Ridge(), {}, "fold 0: python:Ridge: cannot be fitted to a list of texts. ValueError"),
        (Ridge, {}, "not the class Ridge"),
        (TfidfVectorizer(), {}, "get_params, fit and predict, not TfidfVectorizer"),
        (Gives(np.nan), {}, "gave no finite score"),
        (Gives([1, 2]), {}, r"gave \d+ scores for \d+ essays"),
        (Gives("good"), {}, "cannot score a list of texts"),
        (tfidf(), {"epochs": 3}, "epochs has no effect"),
        (tfidf(), {"across_prompts": True}, "model has no effect"),
    ],
)
def test_what_cannot_be_trained_gets_one_line(model, keywords, message):
    with pytest.raises(SkipFlowError, match=message) as raised:
        train(model, **keywords)
    assert "\n" not in str(raised.value)


def test_essay_scorer_refuses_a_regressor():
    with pytest.raises(SkipFlowError, match="makes no scorer"):
        skipflow_tf.EssayScorer(tfidf()).fit(TEXTS, DATASET.essays.scores)


class Peeking(BaseEstimator):
    """It notes what it is given."""

    given = []

    def fit(self, X, y, X_val=None, y_val=None):
        self.given.append((X, X_val, y_val))
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def upper(texts):
    return [text.upper() for text in texts]


@pytest.mark.parametrize("steps", [0, 1, 2])
def test_a_regressor_that_asks_for_the_dev_essays_gets_them_and_no_test_essay(steps, monkeypatch):
    monkeypatch.setattr(Peeking, "given", [])
    model = make_pipeline(*[FunctionTransformer(upper)] * (steps - 1), Peeking())
    train(model if steps else Peeking())
    ((X, X_val, y_val),), essays, fold = Peeking.given, DATASET.essays, DATASET.folds[0]
    change = upper if steps == 2 else list
    assert (X, X_val) == (change(essays.texts_at(fold.train)), change(essays.texts_at(fold.dev)))
    np.testing.assert_array_equal(y_val, essays.scores[fold.dev])


@pytest.mark.parametrize("early_stopping", ["auto", True])
def test_scikit_learns_boosting_still_trains(early_stopping):
    dense = FunctionTransformer(lambda counts: counts.toarray())
    boosting = HistGradientBoostingRegressor(max_iter=5, early_stopping=early_stopping)
    result = train(make_pipeline(TfidfVectorizer(max_features=20), dense, boosting))
    assert result.predictions["raw_score"].std() > 0
