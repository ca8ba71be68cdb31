"""The graph's word pieces against `tokenizers`, and its transformer against plain NumPy."""

import json
import shutil

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file
from scipy.special import erf, softmax

from skipflow_tf.backend import tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.plus.checkpoint import read_checkpoint
from skipflow_tf.models.plus.encoder import LONGEST_PASSAGE, Encoder
from skipflow_tf.models.plus.encodings import encode_all
from tests.graphs import repeats_in

TEXT = [tf.TensorSpec([None], tf.string)]


@pytest.fixture(scope="module")
def encoder(tiny_bert):
    return Encoder(read_checkpoint(str(tiny_bert)))


@pytest.fixture(scope="module")
def pieces(encoder):
    return tf.function(encoder.pieces, TEXT, autograph=False)


@pytest.fixture(scope="module")
def reference(tiny_bert):
    tokenizer = tokenizers.Tokenizer.from_file(str(tiny_bert / "tokenizer.json"))
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    return lambda text: list(tokenizer.encode(text, add_special_tokens=False).ids)


FRAGMENTS = ["the", "Cat", "ing", "s", "É", "ñ", "ж", "7", " ", "\n", ".", "'", "$", "a" * 60]


@given(texts=st.lists(st.lists(st.sampled_from(FRAGMENTS)).map("".join), min_size=1, max_size=3))
def test_pieces_equal_the_librarys(pieces, reference, texts):
    assert pieces(texts).to_list() == [reference(text) for text in texts]


def test_invisible_characters_change_no_piece(pieces):
    texts = ["The cat\u200bing.\u200c @CAPS\u00ad1 a\u3164\ufe0fb", "The cating. @CAPS1 ab"]
    hidden, plain = pieces(texts).to_list()
    assert hidden == plain


def test_no_op_is_as_large_as_the_batch_times_its_longest_essay(encoder):
    assert repeats_in(tf.function(encoder, TEXT, autograph=False)) == []


def plain_states(ids, w):
    def dense(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x, name):
        z = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return z * w[f"{name}.LayerNorm.weight"] + w[f"{name}.LayerNorm.bias"]

    table = {kind: w[f"embeddings.{kind}_embeddings.weight"] for kind in ("word", "position")}
    x = table["word"][[2, *ids, 3]] + table["position"][: len(ids) + 2]
    x = norm(x + w["embeddings.token_type_embeddings.weight"][0], "embeddings")
    for at in (f"encoder.layer.{layer}" for layer in range(3)):
        q, k, v = (dense(x, f"{at}.attention.self.{role}") for role in ("query", "key", "value"))
        heads = [softmax(q[:, h] @ k[:, h].T / 2, 1) @ v[:, h] for h in (slice(4), slice(4, 8))]
        x = x + dense(np.hstack(heads), f"{at}.attention.output.dense")
        x = norm(x, f"{at}.attention.output")
        h = dense(x, f"{at}.intermediate.dense")
        x = norm(x + dense(h * (1 + erf(h / 2**0.5)) / 2, f"{at}.output.dense"), f"{at}.output")
    return x[1:-1]


def test_features_are_the_mean_of_each_sentences_own_states(encoder, reference, tiny_bert):
    weights, run_on = load_file(tiny_bert / "model.safetensors"), reference("cat " * 70)
    passages = [
        [reference("The cats sing!?"), reference("the end.")],
        [run_on[:LONGEST_PASSAGE], run_on[LONGEST_PASSAGE:]],
    ]
    expected = [np.vstack([plain_states(p, weights) for p in essay]).mean(0) for essay in passages]
    encode = tf.function(encoder, TEXT, autograph=False)
    found = encode(["The cats sing!? the end.", "", "cat " * 70]).numpy()
    np.testing.assert_allclose(found[[0, 2]], expected, atol=5e-3)
    assert not found[1].any() and not encode([""]).numpy().any()


@pytest.mark.slow
def test_cached_features_are_reused_and_a_damaged_cache_is_not(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setenv("SKIPFLOW_CACHE", str(tmp_path))
    first = encode_all(str(tiny_bert), ["the cat"])
    (cached,) = tmp_path.glob("encodings/*.npy")
    np.save(cached, first + 1)
    np.testing.assert_array_equal(encode_all(str(tiny_bert), ["the cat"]), first + 1)
    cached.write_bytes(cached.read_bytes()[:-4])
    np.testing.assert_array_equal(encode_all(str(tiny_bert), ["the cat"]), first)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", json.dumps({"model_type": "gpt2"}), "takes an uncased BERT model"),
        ("config.json", "[]", "is damaged"),
        ("model.safetensors", "", "cannot be read as model weights"),
    ],
)
def test_another_kind_of_model_is_refused(tiny_bert, tmp_path, file, content, message):
    (shutil.copytree(tiny_bert, tmp_path / "model") / file).write_text(content)
    with pytest.raises(SkipFlowError, match=message):
        read_checkpoint(str(tmp_path / "model"))
