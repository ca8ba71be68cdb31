"""The graph's transformer against the states that `transformers` gave, in tests/encoders.py."""

import json
import shutil

import numpy as np
import pytest

from skipflow_tf.backend import tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.encoder.checkpoint import read_checkpoint
from skipflow_tf.models.encoder.transformer import LONGEST_PASSAGE, Encoder
from tests import encoders
from tests.graphs import repeats_in


def traced(function):
    return tf.function(function, [tf.TensorSpec([None], tf.string)], autograph=False)


@pytest.mark.parametrize("name", [name for name in encoders.MODELS if name != "roberta_with_space"])
def test_every_layers_states_equal_those_of_transformers(name, tmp_path):
    encoder = Encoder(read_checkpoint(str(encoders.write_model(name, tmp_path)), 99), "sentence")
    found = encoder.every_layer(tf.constant(encoders.TEXTS))
    np.testing.assert_allclose(found, json.loads(encoders.STATES.read_text())[name], atol=5e-3)


def test_no_layer_above_the_one_that_is_read_is_loaded(tiny_bert):
    checkpoint = read_checkpoint(str(tiny_bert), 2)
    assert not [name for name in checkpoint.weights if name.startswith("encoder.layer.2")]
    expected = np.array(json.loads(encoders.STATES.read_text())["uncased"])[:, 1]
    np.testing.assert_allclose(
        Encoder(checkpoint, "sentence")(tf.constant(encoders.TEXTS)), expected, atol=5e-3
    )


def sentence(pieces):
    return "cat " * (pieces - 1) + ". "


@pytest.mark.parametrize(
    ("context", "passages"),
    [
        ("sentence", ["The cats sing!? ", "the end. ", "cat " * LONGEST_PASSAGE, "the cat"]),
        ("passage", [sentence(100) + sentence(40), sentence(90) + sentence(30), sentence(9)]),
        ("passage", ["cat " * 254, "the cat"]),
    ],
)
def test_features_are_the_mean_of_each_passages_own_states(tiny_bert, context, passages):
    encoder = Encoder(read_checkpoint(str(tiny_bert), 1), context)
    encode, sizes = traced(encoder), encoder.pieces(tf.constant(passages)).row_lengths()
    expected = np.average([encode([passage])[0] for passage in passages], 0, sizes)
    found = encode(["the cat", "".join(passages), "", *["the " * 60] * 20]).numpy()
    np.testing.assert_allclose(found[1], expected, atol=1e-5)
    assert not found[2].any() and not encode([""]).numpy().any()
    assert repeats_in(encode) == []


def test_a_passage_is_more_than_its_sentences(tiny_bert):
    checkpoint, text = read_checkpoint(str(tiny_bert), 1), tf.constant(["the cat. the end."])
    assert not np.allclose(
        Encoder(checkpoint, "passage")(text), Encoder(checkpoint, "sentence")(text), 0.01
    )


def test_a_checksum_covers_the_tokenizer_and_the_layers_that_are_read(tmp_path):
    def checksums(name, layers):
        return read_checkpoint(str(encoders.write_model(name, tmp_path)), layers).checksums

    assert checksums("roberta", 2) == checksums("roberta", 4)[:2]
    assert len({*checksums("roberta", 4), *checksums("roberta_with_space", 4)}) == 8


def tokenizer(name, **changes):
    return json.dumps(encoders.MODELS[name][2] | changes)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", json.dumps({"model_type": "gpt2"}), "takes a BERT, RoBERTa or XLM-R"),
        ("config.json", "[]", "is damaged"),
        ("tokenizer.json", tokenizer("roberta", pre_tokenizer=None), "takes a BERT"),
        ("tokenizer.json", tokenizer("xlm_r", normalizer={"type": "Lowercase"}), "takes a BERT"),
        ("tokenizer.json", tokenizer("uncased").replace("[CLS]", "[BOS]"), "takes a BERT"),
        ("tokenizer.json", tokenizer("roberta").replace('"a t"', '"a b c"'), "is damaged"),
        ("tokenizer.json", tokenizer("roberta"), "fewer pieces than its tokenizer.json"),
        ("model.safetensors", "", "cannot be read as model weights"),
    ],
    ids=lambda value: value[:20],
)
def test_another_kind_of_model_is_refused(tiny_bert, tmp_path, file, content, message):
    (shutil.copytree(tiny_bert, tmp_path / "model") / file).write_text(content)
    with pytest.raises(SkipFlowError, match=message):
        read_checkpoint(str(tmp_path / "model"), 1)
