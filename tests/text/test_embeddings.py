import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.text.vectors import check_embeddings, initial_embeddings, read_model_vectors
from skipflow_tf.text.vocabulary import Vocabulary

WORDS = [f"w{i:03}" for i in range(200)]
VOCABULARY = Vocabulary.build([WORDS])


def vector_file(folder, rows, width):
    vectors = np.random.default_rng(1).normal(3, np.linspace(1, 9, width), (rows, width))
    lines = [" ".join([WORDS[i], *map(str, vector)]) for i, vector in enumerate(vectors)]
    (folder / "vectors.txt").write_text("\n".join(lines))
    return str(folder / "vectors.txt"), vectors


def assert_proportional(actual, expected):
    np.testing.assert_allclose(actual / actual.std(), expected / expected.std(), atol=1e-4)


def test_random_is_seeded():
    table, coverage = initial_embeddings("random", VOCABULARY, 8, seed=3)
    assert (table.shape, table.dtype, coverage) == ((202, 8), np.float32, None)
    assert not table[0].any()
    assert table[1:].std() == pytest.approx(1)
    assert np.array_equal(table, initial_embeddings("random", VOCABULARY, 8, seed=3)[0])
    assert not np.array_equal(table, initial_embeddings("random", VOCABULARY, 8, seed=4)[0])


def test_wider_vectors_keep_their_principal_components(tmp_path):
    source, vectors = vector_file(tmp_path, rows=150, width=12)
    table, coverage = initial_embeddings(source, VOCABULARY, 4, seed=0)
    centred = vectors - vectors.mean(axis=0)
    axes = np.linalg.svd(centred)[2][:4]
    signs = np.sign([axis[np.abs(axis).argmax()] for axis in axes])  # Largest entry positive.
    assert_proportional(table[2:152], centred @ axes.T * signs)
    assert table[152:].std() == pytest.approx(1, abs=0.15)
    assert table[1:].std() == pytest.approx(1)
    assert coverage == 0.75


@pytest.mark.parametrize("dim", [3, 6])
def test_vectors_that_fit_are_kept_and_filled_out(tmp_path, dim):
    source, vectors = vector_file(tmp_path, rows=200, width=3)
    table, _ = initial_embeddings(source, VOCABULARY, dim, seed=0)
    assert_proportional(table[2:, :3], vectors - vectors.mean(axis=0))
    np.testing.assert_allclose(table[2:, 3:].std(axis=0), 1, atol=0.2)


@pytest.mark.parametrize("rows", [1, 2])
def test_low_coverage_warns_and_goes_on(tmp_path, monkeypatch, rows):
    warnings = []
    monkeypatch.setattr("skipflow_tf.text.vectors.logger.warning", warnings.append)
    table, coverage = initial_embeddings(vector_file(tmp_path, rows, 12)[0], VOCABULARY, 4, seed=0)
    assert coverage == rows / 200
    assert table[1:].std() == pytest.approx(1)
    assert table[1:].all()
    assert "of the vocabulary" in warnings[0]


TABLE = np.array([[9, 9], [1, 2], [3, 6], [5, 0]], np.float32)
BERT = {
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {"[UNK]": 0, "a": 1, "##b": 2, "b": 3},
    },
}
XLM_R = {
    "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
    "model": {
        "type": "Unigram",
        "unk_id": 0,
        "vocab": [["<unk>", 0.0], ["▁a", -1.0], ["b", -1.0], ["▁b", -1.0]],
    },
}


def save_model(folder, tokenizer=BERT, name="embeddings.word_embeddings.weight", table=TABLE):
    (folder / "tokenizer.json").write_text(json.dumps({"version": "1.0", **tokenizer}))
    save_file({name: table}, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("tokenizer", [BERT, XLM_R])
def test_a_word_is_the_mean_of_its_pieces(tmp_path, tokenizer, dtype):
    save_model(tmp_path, tokenizer, table=TABLE.astype(dtype))
    vectors = read_model_vectors(tmp_path, ["a", "ab", "b", "az"])
    assert {w: v.tolist() for w, v in vectors.items()} == {"a": [1, 2], "ab": [2, 4], "b": [5, 0]}


def test_gpt2_words_are_spelled_with_their_space(tmp_path):
    alphabet = [*map(chr, [*range(33, 127), *range(161, 173), *range(174, 324)]), "Ġa"]
    gpt2 = {
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True},
        "model": {
            "type": "BPE",
            "vocab": {piece: i for i, piece in enumerate(alphabet)},
            "merges": ["Ġ a"],
        },
    }
    save_model(tmp_path, gpt2, "transformer.wte.weight", np.arange(257.0)[:, None])
    assert read_model_vectors(tmp_path, ["a"])["a"].tolist() == [256]


@pytest.mark.parametrize("name", ["tokenizer.json", "model.safetensors"])
def test_damaged_model_folder(tmp_path, name):
    (save_model(tmp_path) / name).write_text("{")
    with pytest.raises(SkipFlowError, match=f"{name}: cannot be read"):
        check_embeddings(str(tmp_path))
    (tmp_path / name).unlink()
    with pytest.raises(SkipFlowError, match=f"has no {name}"):
        check_embeddings(str(tmp_path))


def test_model_with_no_table(tmp_path):
    with pytest.raises(SkipFlowError, match="no word-piece table"):
        check_embeddings(str(save_model(tmp_path, name="conv.weight")))


def test_the_tokenizers_own_padding_and_truncation_are_not_applied(tmp_path):
    padding = {"strategy": {"Fixed": 4}, "direction": "Right", "pad_to_multiple_of": None}
    padding |= {"pad_id": 3, "pad_type_id": 0, "pad_token": "b"}
    truncation = {"direction": "Right", "max_length": 1, "strategy": "LongestFirst", "stride": 0}
    save_model(tmp_path, BERT | {"padding": padding, "truncation": truncation})
    assert read_model_vectors(tmp_path, ["ab"])["ab"].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ([], "is damaged"),
        ({"weight_map": {"conv.weight": "a.safetensors"}}, "lists none of the weights"),
        ({"weight_map": {"wte.weight": "a.safetensors"}}, "has no a.safetensors"),
    ],
)
def test_damaged_shards(tmp_path, index, message):
    (save_model(tmp_path) / "model.safetensors").unlink()
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(SkipFlowError, match=message):
        check_embeddings(str(tmp_path))
