import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

import skipflow_tf
from skipflow_tf import SkipFlowError, quadratic_weighted_kappa


@given(st.lists(st.tuples(st.integers(-2, 9), st.integers(-2, 9)), min_size=2), st.booleans())
def test_kappa_is_scikit_learns_over_the_whole_range(pairs, in_halves):
    human, system = np.transpose([(0, 1), (1, 1), *pairs])
    expected = cohen_kappa_score(human, system, labels=range(-2, 10), weights="quadratic")
    step = 0.5 if in_halves else 1
    assert quadratic_weighted_kappa(human * step, (system + 0.3) * step) == pytest.approx(expected)


def test_kappa_takes_labels_and_says_when_it_is_undefined():
    by_label = quadratic_weighted_kappa(["A1", "A2", "B2", "B2"], ["A1", "B2", "A2", "B2"])
    assert by_label == pytest.approx(0.4074, abs=1e-4)
    assert np.isnan(quadratic_weighted_kappa([1, None], [1, 2]))
    with pytest.raises(SkipFlowError, match="2 human scores, but 1"):
        quadratic_weighted_kappa([1, 2], [1])


def test_evaluate_names_keywords():
    assert skipflow_tf.evaluate([1, 2, 3] * 40, [1, 2, 3] * 40).verdict == "met"
    with pytest.raises(SkipFlowError) as caught:
        skipflow_tf.evaluate([1, 2, 9], [1, 2, 3], scale=(1, 3))
    assert "scale" in str(caught.value) and "--" not in str(caught.value)


@pytest.mark.slow
def test_a_built_model_learns_with_stock_compile_and_fit():
    from skipflow_tf.backend import keras

    keras.utils.set_random_seed(0)
    model = skipflow_tf.build_model("skipflow_tensor", vocabulary_size=20, max_length=30, delta=5)
    rng = np.random.default_rng(0)
    lengths = rng.integers(5, 31, 64)
    tokens = rng.integers(1, 20, (64, 30)) * (np.arange(30) < lengths[:, None])
    model.compile(keras.optimizers.Adam(0.01), "mse")
    model.fit(tokens, lengths / 30, epochs=20, verbose=0)
    assert np.corrcoef(model.predict(tokens, verbose=0)[:, 0], lengths)[0, 1] > 0.8


@pytest.mark.parametrize("arguments", [{"model": "skipflow_plus"}, {"epochs": 3}])
def test_build_model_refuses_what_it_would_ignore(arguments):
    with pytest.raises(SkipFlowError, match="not a Keras model|a setting of training"):
        skipflow_tf.build_model(**arguments)


@pytest.mark.asap
def test_asap_comes_with_its_standard_folds(asap_dir):
    dataset = skipflow_tf.load_asap(asap_dir, prompt=8)
    assert (len(dataset.essays.texts), len(dataset.folds), dataset.fold_source) == (
        723,
        5,
        "standard",
    )
