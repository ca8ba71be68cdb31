import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skipflow_tf
from skipflow_tf import EssayScorer, SkipFlowError

ESSAYS = skipflow_tf.load_asap("sample", prompt=3).essays
TEXTS, SCORES = list(ESSAYS.texts[:150]), ESSAYS.scores[:150]
NEW, NEW_SCORES = list(ESSAYS.texts[150:]), ESSAYS.scores[150:]


@pytest.fixture(scope="module")
def fitted():
    return EssayScorer("ease_blrr").fit(TEXTS, SCORES)


def test_it_predicts_on_the_scale_and_scores_by_qwk(fitted):
    predicted = fitted.predict(NEW)
    assert set(predicted) == {0, 1, 2, 3}
    qwk = skipflow_tf.quadratic_weighted_kappa(NEW_SCORES, predicted)
    assert fitted.score(NEW, NEW_SCORES) == pytest.approx(qwk) and qwk > 0.6
    assert fitted.predict([f"<p>{text}</p>" for text in NEW]).tolist() == predicted.tolist()
    assert fitted.score([*NEW, ""], [*NEW_SCORES, 0]) == pytest.approx(qwk)


def test_a_score_that_training_lacked_still_counts(fitted):
    wider = np.where(NEW_SCORES == 3, 5, NEW_SCORES)
    qwk = skipflow_tf.quadratic_weighted_kappa(wider, fitted.predict(NEW))
    assert fitted.score(NEW, wider) == pytest.approx(qwk)


def test_a_clone_has_the_settings_and_is_not_fitted(fitted):
    assert clone(EssayScorer("cnn", epochs=3)).get_params()["epochs"] == 3
    with pytest.raises(NotFittedError):
        clone(fitted).predict(NEW)
    with pytest.raises(TypeError, match="no setting 'epoch'"):
        EssayScorer(epoch=3)


def test_it_works_in_cross_validation_a_search_and_a_pipeline():
    assert cross_val_score(EssayScorer("ease_blrr"), TEXTS, SCORES, cv=2).min() > 0.4
    pipeline = make_pipeline(FunctionTransformer(lambda table: table[["essay"]]), EssayScorer())
    grid = {"essayscorer__model": ["ease_blrr", "ease_svr"], "essayscorer__seed": np.arange(1)}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise")
    search.fit(pd.DataFrame({"essay": TEXTS, "class": 7}), pd.Series(SCORES))
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.score(pd.DataFrame({"essay": NEW, "class": 8}), NEW_SCORES) > 0.5


def test_labels_go_in_and_come_out(fitted):
    levels = np.array(["A1", "A2", "B1", "B2"])
    scorer = EssayScorer("ease_blrr").fit(TEXTS, levels[SCORES.astype(int)])
    assert scorer.predict(NEW).tolist() == levels[fitted.predict(NEW).astype(int)].tolist()
    assert scorer.score(NEW, levels[NEW_SCORES.astype(int)]) == fitted.score(NEW, NEW_SCORES)


def test_saving_replaces_nothing_unasked(fitted, tmp_path):
    fitted.save(tmp_path / "scorer")
    with pytest.raises(SkipFlowError, match="overwrite=True"):
        fitted.save(tmp_path / "scorer")
    with pytest.raises(SkipFlowError, match="holds other files"):
        fitted.save(tmp_path, overwrite=True)
    fitted.save(tmp_path / "scorer", overwrite=True)
    loaded = skipflow_tf.load(tmp_path / "scorer")
    np.testing.assert_array_equal(loaded.score(NEW)["score"], fitted.predict(NEW))


@pytest.mark.slow
def test_a_network_survives_pickling_and_then_saving(tmp_path):
    scorer = EssayScorer("cnn", embeddings="random", epochs=3).fit(TEXTS, SCORES)
    assert scorer.history_["epoch"].tolist() == [1, 2, 3]
    pickle.loads(pickle.dumps(scorer)).save(tmp_path)
    saved, in_memory = skipflow_tf.load(tmp_path).score(NEW), scorer.scorer_.score(NEW)
    assert saved.pop("scorer").notna().all() and in_memory.pop("scorer").isna().all()
    pd.testing.assert_frame_equal(saved, in_memory, atol=1e-5)
