"""A user's own layers, in a module of theirs."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf import SkipFlowError
from skipflow_tf.backend import keras, tf
from skipflow_tf.settings import custom
from skipflow_tf.settings.config import Config
from skipflow_tf.text.reading import Reading
from skipflow_tf.training.cross_validation import check_inputs
from skipflow_tf.training.fold import run_fold

MODULE = """
import pathlib, keras, skipflow_tf
pathlib.Path(__file__).with_name("imported").touch()

class Cosine(keras.layers.Layer):
    def call(self, a, b):
        return -keras.losses.cosine_similarity(a, b)

class Dense(keras.layers.Layer):
    def build(self, embedded_shape):
        self.dense = keras.layers.Dense(8, "tanh")
        self.dense.build(embedded_shape)

    def call(self, embedded, lengths):
        return self.dense(embedded)

MINE = skipflow_tf.Variant("Mine", encoder=Dense, similarity=Cosine)
"""
DATASET = skipflow_tf.load_asap("sample", prompt=3)


@pytest.mark.slow
def test_it_trains_in_workers_and_opens_without_its_module(command, tmp_path):
    (tmp_path / "my_models.py").write_text(MODULE)
    flags = ["--model=my_models:MINE", "--data=sample", "--prompt=3", "--epochs=3", "--folds=0,1"]
    command("run", *flags, "--jobs=2", cwd=tmp_path)
    run = tmp_path / "runs/my_models.MINE/prompt_3"
    recorded = pd.read_csv(run / "fold_1/test_scores.csv")
    pd.DataFrame({"essay": DATASET.essays.texts_at(recorded["row"])}).to_csv(tmp_path / "new.csv")

    (tmp_path / "imported").unlink()
    path = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path)}}
    command("score", f"--model_dir={run}/fold_1", "--input=new.csv", "--output=out.csv", **path)
    scored = pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(scored["raw_score"], recorded["raw_score"], atol=1e-5)
    command("report", f"--input={run}", **path)
    command("score", f"--model_dir={run}", "--input=new.csv", "--explain", **path)
    shutil.copytree(run, tmp_path / "runs/cnn/prompt_3")
    command("run", "--model=cnn", *flags[1:], status=1, **path)
    assert not (tmp_path / "imported").exists()

    (tmp_path / "my_models.py").write_text(MODULE.replace("return -", "return 2 * "))
    assert "other code for the model" in command("run", *flags, status=1, cwd=tmp_path).stderr


class Normalised(keras.layers.Layer):
    """Has weights that no gradient moves, one that is never used, and a regularizer."""

    def __init__(self, decay=0.0, **kwargs):
        super().__init__(**kwargs)
        self.decay = decay

    def build(self, embedded_shape):
        self.norm = keras.layers.BatchNormalization(momentum=0.5)
        self.norm.build(embedded_shape)
        self.idle = self.add_weight(
            shape=(1,), initializer="ones", regularizer=keras.regularizers.L2(self.decay)
        )

    def call(self, embedded, lengths, training=False):
        return self.norm(embedded, training=training)


@pytest.mark.slow
@pytest.mark.parametrize("decay", [0.0, 0.1])
def test_statistics_and_regularizers_reach_the_kept_model(decay):
    variant = skipflow_tf.Variant("Normalised", encoder=lambda: Normalised(decay))
    config = Config.create(custom.name_of(variant), embeddings="random", epochs=1)
    trained = run_fold(config, Reading(DATASET), 0, score_test=False).trained
    layer = trained.engine.networks[0].model.get_layer("encoder")
    assert np.all(layer.norm.moving_variance.numpy() < 0.5)
    assert (layer.idle.numpy()[0] < 0.999) == bool(decay)


def test_a_layer_that_fails_is_named_before_training():
    name = custom.name_of(skipflow_tf.Variant("Odd", cell="rnn", similarity=keras.layers.ReLU))
    with pytest.raises(SkipFlowError, match="python:Odd: its layers cannot be built"):
        check_inputs([(Config.create(name, embeddings="random"), DATASET)])


def real(embedded, lengths):
    return tf.sequence_mask(lengths, tf.shape(embedded)[1])


def zeroed(embedded, lengths):
    return embedded * tf.cast(real(embedded, lengths), tf.float32)[..., None]


def encoder(make, call):
    class Encoder(keras.layers.Layer):
        def build(self, embedded_shape):
            self.inner = make()
            self.gate = self.add_weight(shape=(), initializer="zeros")
            call(self, tf.zeros((1, 4, embedded_shape[-1])), tf.constant([4]))

        def call(self, embedded, lengths):
            return call(self, embedded, lengths)

    return {"encoder": Encoder}


def similarity(call):
    class Similarity(keras.layers.Layer):
        def call(self, a, b):
            return call(tf.reduce_sum(a * b, 2))

    return {"cell": "rnn", "similarity": Similarity}


def convolution():
    return keras.layers.Conv1D(4, 3, padding="same")


def attention():
    return keras.layers.MultiHeadAttention(2, 4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parts", "fault"),
    [
        (encoder(convolution, lambda e, x, n: e.inner(x)), "encoder reads the padding"),
        (encoder(attention, lambda e, x, n: x + e.gate * e.inner(x, x)), "encoder reads the pad"),
        (
            encoder(convolution, lambda e, x, n: x + tf.reduce_mean(zeroed(x, n), 1, True)),
            "encoder reads the padding",
        ),
        (encoder(convolution, lambda e, x, n: x - tf.reduce_mean(x, 0)), "encoder mixes the rows"),
        (similarity(lambda s: tf.nn.softmax(s, axis=0)), "similarity mixes the rows"),
        (similarity(lambda s: s / tf.reduce_max(tf.abs(s))), "similarity mixes the rows"),
        (similarity(lambda s: tf.nn.dropout(s, 0.5)), "similarity gives other results each time"),
    ],
)
def test_a_layer_whose_scores_would_depend_on_the_batch_is_refused(parts, fault):
    name = custom.name_of(skipflow_tf.Variant("Odd", **parts))
    with pytest.raises(SkipFlowError, match=f"python:Odd: an essay's score .* its {fault}"):
        check_inputs([(Config.create(name, embeddings="random"), DATASET)])


@pytest.mark.slow
@pytest.mark.parametrize(
    "parts",
    [
        encoder(convolution, lambda e, x, n: e.inner(zeroed(x, n))),
        encoder(attention, lambda e, x, n: e.inner(x, x, attention_mask=real(x, n)[:, None])),
        encoder(keras.layers.BatchNormalization, lambda e, x, n: e.inner(x)),
        similarity(lambda s: tf.nn.softmax(s, axis=1)),
    ],
)
def test_a_layer_that_reads_each_essay_alone_is_not_refused(parts):
    name = custom.name_of(skipflow_tf.Variant("Sound", **parts))
    check_inputs([(Config.create(name, embeddings="random"), DATASET)])


def test_a_layer_from_a_notebook_is_known_by_its_code():
    def checksum(factor):
        exec(f"class Mine:\n def call(self, a, b): return {factor} * a", names := {})
        variant = skipflow_tf.Variant("Mine", similarity=names["Mine"])
        return custom.source_checksum(custom.name_of(variant))

    assert checksum(2) == checksum(2) != checksum(3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("absent:MINE", "No module named 'absent'"),
        ("broken:MINE", "broken, line 2: cannot be imported. NameError"),
        ("fine:OTHER", "has no Variant OTHER. It has MINE"),
        ("dir/fine.py:MINE", "name your model as my_models:NAME"),
    ],
)
def test_a_model_that_cannot_be_found_says_why(model, message, tmp_path, monkeypatch):
    (tmp_path / "broken.py").write_text("\noops")
    (tmp_path / "fine.py").write_text("import skipflow_tf\nMINE = skipflow_tf.Variant('Mine')")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SkipFlowError, match=message):
        Config.create(model)


def test_two_models_with_one_label_stay_apart():
    variants = [skipflow_tf.Variant("Twin", cell=cell) for cell in ("rnn", "gru")]
    first, second = (Config.create(custom.name_of(variant)) for variant in variants)
    assert [first.variant, second.variant] == variants
    # A stored run has only the name's text, and the checksum.
    stored = custom.as_trained("python:Twin", custom.source_checksum(first.model))
    assert Config(stored).variant == variants[0]
