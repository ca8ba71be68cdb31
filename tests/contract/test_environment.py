"""The environment variables. SKIPFLOW_TOKEN is in test_routes.py."""

import http.server
import shlex
import shutil
import sys
import threading

import pytest

import skipflow_tf
from tests.contract import stand_ins
from tests.contract.pages import ROOT
from tests.contract.terminal import OFFLINE, start, succeed

pytestmark = pytest.mark.slow


@pytest.fixture
def mirror():
    """A server on loopback that has the wrong contents for every file: (address, paths asked)."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"1\n")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_asap_is_in_asap_dir_or_else_in_data_asap(desk, monkeypatch):
    stand_ins.write_asap(desk / "elsewhere", essays=30)
    monkeypatch.chdir(desk)
    monkeypatch.setenv("ASAP_DIR", "elsewhere")
    assert len(skipflow_tf.load_asap().essays.texts) == 30
    monkeypatch.delenv("ASAP_DIR")
    assert len(skipflow_tf.load_asap().essays.texts) == 40


def test_the_folds_come_from_a_mirror_and_are_checked(mirror, tmp_path, monkeypatch):
    address, asked = mirror
    whole_prompt = stand_ins.sample(8).sample(723, replace=True, random_state=0, ignore_index=True)
    whole_prompt = whole_prompt.assign(essay_id=whole_prompt.index + 1, essay_set=8)
    whole_prompt.rename(columns={"score": "domain1_score"}).to_csv(tmp_path / "a.csv", index=False)
    settings = {"SKIPFLOW_FOLDS_URL": address, "SKIPFLOW_CACHE": str(tmp_path / "cache")}
    for name, value in (OFFLINE | settings).items():
        monkeypatch.setenv(name, value)
    assert skipflow_tf.load_asap(tmp_path / "a.csv", prompt=8).fold_source == "seeded"
    assert "/fold_0/train_ids.txt" in asked


def test_the_traits_come_from_a_mirror_and_are_checked(mirror, desk):
    address, asked = mirror
    flags = "--prompt=1 --traits=all --model=ridge"
    refused = start("skipflow run", flags, desk, {"SKIPFLOW_TRAITS_URL": address})
    assert refused.returncode and "Traceback" not in refused.stderr
    assert "/Prompt-1.csv" in asked


def test_a_script_runs_skipflow_python(tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho chosen >&2\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    script = shlex.quote(str(ROOT / "experiments/table1.sh"))  # By its path, so bash runs it.
    done = succeed(f"{script} --help", tmp_path, {"SKIPFLOW_PYTHON": str(python)})
    assert "chosen" in done.stderr


def test_a_model_is_read_from_hf_home_and_its_states_kept_in_skipflow_cache(
    command, desk, tiny_bert
):
    model, commit = desk / "hf/hub/models--tiny--bert", "0123456789" * 4
    shutil.copytree(tiny_bert, model / "snapshots" / commit)
    (model / "refs").mkdir()
    (model / "refs/main").write_text(commit)
    env = OFFLINE | {"SKIPFLOW_CACHE": str(desk / "cache"), "HF_HOME": str(desk / "hf")}
    flags = "--model=ridge --prompt=3 --folds=0 --encoder=tiny/bert --encoder_layer=1"
    command("run", *flags.split(), env=env, cwd=desk, cold=True)

    run = desk / "runs/ridge/prompt_3"
    assert commit in (run / "config.json").read_text()
    assert (run / "fold_0/encoder.json").exists()
    assert any(path.is_file() for path in (desk / "cache").rglob("*"))
