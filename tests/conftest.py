import json
import os
import string
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings
from safetensors.numpy import save_file

from skipflow_tf.garbage import collect_garbage_less_often
from tests.warm_start import Program

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    collect_garbage_less_often()
    if not hasattr(config, "workerinput"):  # Parallel workers share their parent's cache.
        cache = tempfile.TemporaryDirectory(prefix="skipflow_cache_")
        config.add_cleanup(cache.cleanup)
        os.environ["SKIPFLOW_CACHE"] = cache.name
        # No test may fetch the standard folds from their real address.
        os.environ["SKIPFLOW_FOLDS_URL"] = Path(cache.name, "nowhere").as_uri()


def pytest_itemcollected(item):
    starts_a_process = {"command", "sample_run"} & set(item.fixturenames)
    if starts_a_process or any(map(item.get_closest_marker, ("asap", "browser"))):
        item.add_marker("slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("asap") and not os.environ.get("ASAP_DIR"):
        pytest.skip("set ASAP_DIR to run the tests on real ASAP")


@pytest.fixture(scope="session")
def asap_dir():
    return Path(os.environ["ASAP_DIR"])


@pytest.fixture(scope="session")
def command():
    """Runs `python -m skipflow_tf.NAME ...` in another process, and checks its exit status.

    With `cold` that is a new interpreter, for tests of starting up and of standard input.
    """

    def run(name, *arguments, status=0, env=None, cold=False, **options):
        arguments = ["-m", f"skipflow_tf.{name}", *map(str, arguments)]
        if cold:
            options |= {"capture_output": True, "text": True, "timeout": 600}
            done = subprocess.run(
                [sys.executable, *arguments], env=os.environ | (env or {}), **options
            )
        else:
            with Program(*arguments, env=env, **options) as program:
                done = program.wait()
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def sample_run(command, tmp_path_factory):
    """The folder of a two-fold SkipFlow run on the sample. Do not change it."""
    base = tmp_path_factory.getbasetemp()
    output = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "sample_run"
    with FileLock(f"{output}.lock"):
        if not output.exists():
            flags = ["--data=sample", "--prompt=1", "--folds=0,1", "--epochs=15", "--jobs=2"]
            done = command("run", *flags, "--tensorboard", f"--output_dir={output}", cold=True)
            (output / "stdout.txt").write_text(done.stdout)
            (output / "stderr.txt").write_text(done.stderr)
    return output / "skipflow_tensor" / "prompt_1"


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a BERT model with four layers of width 8, and random weights."""
    letters = string.ascii_lowercase
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *".?!,'$", "the", "cat", "##ing", *letters]
    pieces += [f"##{letter}" for letter in letters]
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            **dict.fromkeys(("clean_text", "handle_chinese_chars", "lowercase"), True),
            "strip_accents": None,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {piece: number for number, piece in enumerate(pieces)},
        },
    }
    config = {"model_type": "bert", "hidden_act": "gelu", "hidden_size": 8}
    config |= {"num_hidden_layers": 4, "num_attention_heads": 2}

    rows = {"word": len(pieces), "position": 64, "token_type": 2}
    shapes = {f"embeddings.{kind}_embeddings.weight": (count, 8) for kind, count in rows.items()}
    parts = {"embeddings.LayerNorm": (8,)}
    for at in (f"encoder.layer.{layer}" for layer in range(4)):
        square = ("self.query", "self.key", "self.value", "output.dense")
        parts |= {f"{at}.attention.{name}": (8, 8) for name in square}
        parts |= {f"{at}.intermediate.dense": (16, 8), f"{at}.output.dense": (8, 16)}
        parts |= {f"{at}.attention.output.LayerNorm": (8,), f"{at}.output.LayerNorm": (8,)}
    for name, shape in parts.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("bert")
    weights = {
        name: rng.normal(name.endswith("Norm.weight"), 0.4, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    save_file(weights, folder / "model.safetensors")
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text(json.dumps(config))
    return folder
