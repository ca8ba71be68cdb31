"""Downloads, against a stand-in for the Hugging Face Hub on the loopback address."""

import hashlib
import http.server
import json
import threading
import time
import urllib.parse

import huggingface_hub.constants
import huggingface_hub.file_download
import numpy as np
import pytest
from safetensors.numpy import load, save

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.encoder.checkpoint import read_checkpoint
from skipflow_tf.text.vectors import check_embeddings, initial_embeddings, revision_of
from skipflow_tf.text.vocabulary import Vocabulary

OLD, NEW = "1" * 40, "2" * 40
WORDS = Vocabulary.build([["the", "cat", "sing"]])
ADVICE = "--embeddings=FILE.*--embeddings=random"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        name, found, rest = self.path.lstrip("/").partition("/resolve/")
        revision, _, file = map(urllib.parse.unquote, rest.partition("/"))
        commit = hub.refs.get(revision, revision)
        if found:
            hub.requests.append((self.command, file))
        if found and hub.faults[self.command]:
            self.answer(hub.faults[self.command].pop())
        elif name != "tiny/bert":
            self.answer(401, "RepoNotFound")
        elif hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            self.answer(401, "GatedRepo")
        elif commit not in hub.commits:
            self.answer(404, "RevisionNotFound")
        elif file not in hub.commits[commit]:
            self.answer(404, "EntryNotFound", commit)
        else:
            self.answer(200, commit=commit, body=hub.commits[commit][file])

    do_HEAD = do_GET

    def answer(self, status, error=None, commit=None, body=b""):
        self.send_response(status)
        headers = {"X-Error-Code": error, "X-Repo-Commit": commit, "Content-Length": str(len(body))}
        for header, value in (headers | {"ETag": hashlib.sha1(body).hexdigest()}).items():
            if value:
                self.send_header(header, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tiny_bert, tmp_path, monkeypatch):
    """It has `tiny/bert` at the tag `v1`, and with its weights negated at `main`."""
    old = {path.name: path.read_bytes() for path in tiny_bert.iterdir()}
    negated = save({name: -value for name, value in load(old["model.safetensors"]).items()})
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.commits = {OLD: old, NEW: old | {"model.safetensors": negated}}
        server.refs = {"v1": OLD, "refs/pr/1": OLD, "main": NEW}
        server.requests, server.faults, server.token = [], {"HEAD": [], "GET": []}, None
        address = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": address,
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": False,
        }.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        for module in (huggingface_hub.constants, huggingface_hub.file_download):  # New, and old.
            monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        monkeypatch.setenv("HF_TOKEN", "made_up")
        monkeypatch.setattr(time, "sleep", lambda _: None)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def table(source):
    return initial_embeddings(str(source), WORDS, 8, seed=0)[0][2:]


def checksums(source):
    return read_checkpoint(str(source), 3).checksums


def downloaded(hub):
    return [file for method, file in hub.requests if method == "GET"]


def shard(files):
    """Puts the embeddings in one file, and each layer in its own."""
    weights = load(files.pop("model.safetensors"))
    places = {n: f"{n.split('.')[2] if 'layer.' in n else 'table'}.safetensors" for n in weights}
    files["model.safetensors.index.json"] = json.dumps({"weight_map": places}).encode()
    for file in set(places.values()):
        files[file] = save({name: weights[name] for name in weights if places[name] == file})


def test_model_is_downloaded_once_and_then_stays_at_its_commit(hub, capfd):
    assert revision_of("tiny/bert") is None
    first = table("tiny/bert")
    assert downloaded(hub) == ["tokenizer.json", "model.safetensors"]
    hub.requests.clear()
    hub.refs["main"] = OLD
    capfd.readouterr()
    np.testing.assert_array_equal(table("tiny/bert"), first)
    assert (revision_of("tiny/bert"), hub.requests, capfd.readouterr()) == (NEW, [], ("", ""))


@pytest.mark.parametrize("revision", ["v1", "refs/pr/1", OLD])
def test_a_revision_is_followed_and_recorded(hub, tiny_bert, revision):
    source = f"tiny/bert@{revision}"
    np.testing.assert_array_equal(table("tiny/bert"), -table(tiny_bert))
    np.testing.assert_array_equal(table(source), table(tiny_bert))
    assert checksums(source) == checksums(tiny_bert)
    assert (revision_of(source), revision_of("tiny/bert")) == (OLD, NEW)


def test_only_a_model_from_the_hub_has_a_revision(hub, tiny_bert):
    sources = ["random", "none", "", "a/b/c", "my vectors.txt", str(tiny_bert)]
    assert [revision_of(source) for source in sources] == [None] * 6
    assert hub.requests == []


def test_files_fetched_at_different_times_are_of_one_commit(hub, tiny_bert):
    hub.refs["main"] = OLD
    huggingface_hub.hf_hub_download("tiny/bert", "tokenizer.json")
    hub.refs["main"] = NEW
    np.testing.assert_array_equal(table("tiny/bert"), table(tiny_bert))
    assert revision_of("tiny/bert") == OLD


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_a_hub_that_stays_down_is_named(hub, method):
    hub.faults[method] = [503] * 99
    with pytest.raises(SkipFlowError, match=f"503.*{ADVICE}"):
        check_embeddings("tiny/bert")


def test_a_gated_model_needs_its_token(hub, tiny_bert, monkeypatch):
    hub.token = "also_made_up"
    with pytest.raises(SkipFlowError, match=f"gated repo.*{ADVICE}"):
        check_embeddings("tiny/bert@v1")
    monkeypatch.setenv("HF_TOKEN", hub.token)
    np.testing.assert_array_equal(table("tiny/bert@v1"), table(tiny_bert))


def test_only_the_needed_shards_are_downloaded_and_only_once(hub, tiny_bert):
    shard(hub.commits[OLD])
    np.testing.assert_array_equal(table("tiny/bert@v1"), table(tiny_bert))
    assert downloaded(hub)[1:] == ["model.safetensors.index.json", "table.safetensors"]
    assert checksums("tiny/bert@v1") == checksums(tiny_bert)
    assert downloaded(hub)[3:] == ["config.json", *(f"{layer}.safetensors" for layer in range(3))]
    hub.requests.clear()
    check_embeddings("tiny/bert@v1")
    checksums("tiny/bert@v1")
    assert hub.requests == []


@pytest.mark.parametrize(
    ("file", "change", "fetched"),
    [
        ("config.json", {"model_type": "gpt2"}, ["config.json"]),
        ("config.json", {"position_embedding_type": "relative_key"}, ["config.json"]),
        ("tokenizer.json", {"normalizer": None}, ["config.json", "tokenizer.json"]),
    ],
)
def test_an_unsupported_encoder_is_refused_before_its_weights(hub, file, change, fetched):
    hub.commits[NEW][file] = json.dumps(json.loads(hub.commits[NEW][file]) | change).encode()
    with pytest.raises(SkipFlowError, match="takes a BERT, RoBERTa or XLM-R model"):
        checksums("tiny/bert")
    assert downloaded(hub) == fetched


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("tiny/other", "Repository Not Found"),
        ("tiny/bert@v9", "Revision Not Found"),
        ("tiny/bert", "has no model.safetensors or model.safetensors.index.json"),
    ],
)
def test_what_is_missing_is_named_in_one_line(hub, source, message):
    del hub.commits[NEW]["model.safetensors"]
    with pytest.raises(SkipFlowError, match=rf"\A{source}: .*{message}.*{ADVICE}\.\Z"):
        check_embeddings(source)


def test_without_a_connection_a_cached_model_works_and_another_gets_advice(hub, tiny_bert):
    check_embeddings("tiny/bert@v1")
    hub.shutdown()
    hub.server_close()
    np.testing.assert_array_equal(table("tiny/bert@v1"), table(tiny_bert))
    with pytest.raises(SkipFlowError, match=f"refused.*{ADVICE}"):
        check_embeddings("tiny/bert")


@pytest.mark.parametrize(
    "source", ["glove.6B.50d.txt", "vectors/w2v.bin", "./glove", "a/b/c", "~x.vec"]
)
def test_mistyped_path_is_not_looked_for_online(hub, source):
    with pytest.raises(SkipFlowError, match=f"{source}: no such file"):
        check_embeddings(source)
    assert hub.requests == []


def test_mistyped_encoder_is_not_looked_for_online(hub, tiny_bert):
    for source in ("./bert", "~no_such_user", str(tiny_bert / "model.safetensors")):
        with pytest.raises(SkipFlowError, match="neither a folder nor a model's name"):
            checksums(source)
    assert hub.requests == []
