"""SavedModels that share a graph still hold each their own numbers, for any loader."""

import numpy as np
import pytest

from skipflow_tf.backend import tf
from skipflow_tf.models.graph import saving
from skipflow_tf.text.graph import word_table

WORDS = ["café", "one", "other"]
WEIGHTS = {
    "first": [[2.0, 3.0]],
    "second": [[5.0, 7.0], [11.0, 0.0]],
    "zeros": np.zeros((10**5, 2)),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, traces = tmp_path_factory.mktemp("saved"), []
    table = word_table(["café", "one"], np.array([1.5, 2.5]), -1.0)

    def serve(text, arrays):
        traces.append(text)
        return {"score": table.lookup(text) * tf.reduce_sum(arrays["weights"])}

    for name, weights in WEIGHTS.items():
        arrays = {"weights": tf.constant(weights, tf.float32)}
        saving.save(folder / name, serve, arrays, [table], family=table)
    assert len(traces) == 1
    return folder


def expected(name):
    return np.array([1.5, 2.5, -1.0]) * np.sum(WEIGHTS[name])


def test_each_has_its_own_arrays_when_they_are_open_together(saved):
    models = {name: tf.saved_model.load(str(saved / name)) for name in WEIGHTS}
    for name, model in models.items():
        found = model.signatures["serving_default"](text=tf.constant(WORDS))["score"]
        np.testing.assert_allclose(found, expected(name))


@pytest.mark.parametrize("name", ["first", "second"])
def test_a_session_loads_them_as_tensorflow_serving_does(saved, name):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(saved / name))
        signature = graph.signature_def["serving_default"]
        found = session.run(signature.outputs["score"].name, {signature.inputs["text"].name: WORDS})
    np.testing.assert_allclose(found, expected(name))


def test_zeros_take_little_room(saved):
    size = sum(file.stat().st_size for file in (saved / "zeros/variables").iterdir())
    assert size < WEIGHTS["zeros"].size * 4 / 50
