import http.server
import json
import threading

import huggingface_hub.constants
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file
from sklearn.decomposition import PCA

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.text.vectors import check_embeddings, initial_embeddings, model_folder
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


def test_wider_vectors_equal_scikit_learns_pca(tmp_path):
    source, vectors = vector_file(tmp_path, rows=150, width=12)
    table, coverage = initial_embeddings(source, VOCABULARY, 4, seed=0)
    assert_proportional(table[2:152], PCA(4).fit_transform(vectors))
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
    monkeypatch.setattr("skipflow_tf.text.vectors.embeddings.logger.warning", warnings.append)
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
    vectors = model_folder.read_vectors(tmp_path, ["a", "ab", "b", "az"])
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
    assert model_folder.read_vectors(tmp_path, ["a"])["a"].tolist() == [256]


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


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A local stand-in for the Hub that has one model, `tiny/model`."""
    folder = save_model(tmp_path)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.path)
            name = self.path.rpartition("/")[2]
            known = self.path.startswith("/tiny/model/")
            self.body = (folder / name).read_bytes() if known else b""
            self.send_response(200 if known else 404)
            self.send_header("Content-Length", str(len(self.body)))
            self.send_header("ETag", name.encode().hex())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        address = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_model_is_downloaded_once(hub, capfd):
    check_embeddings("tiny/model")
    hub.requests.clear()
    capfd.readouterr()
    _, coverage = initial_embeddings("tiny/model", Vocabulary.build([["a", "ab", "b", "z"]]), 2, 0)
    assert coverage == 0.75
    assert hub.requests == []
    assert capfd.readouterr() == ("", "")


def test_unknown_model_names_the_alternatives(hub):
    with pytest.raises(SkipFlowError, match="no public model.*=FILE.*--embeddings=random"):
        check_embeddings("tiny/other")


def test_offline_names_the_alternatives(hub, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(SkipFlowError, match="cannot be downloaded.*=FILE.*--embeddings=random"):
        check_embeddings("tiny/model")


@pytest.mark.parametrize("source", ["glove.6B.50d.txt", "vectors/w2v.bin", "./glove", "a/b/c"])
def test_mistyped_path_is_not_looked_for_online(hub, source):
    with pytest.raises(SkipFlowError, match=f"{source}: no such file"):
        check_embeddings(source)
    assert hub.requests == []
