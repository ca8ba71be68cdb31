import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from joblib.externals.loky.backend.process import LokyProcess

from skipflow_tf.training.workers import collect_garbage_less_often
from tests.encoders import write_model
from tests.warm_start import finish, start_worker

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    collect_garbage_less_often()
    if not hasattr(config, "workerinput"):  # Parallel workers share their parent's cache.
        cache = tempfile.TemporaryDirectory(prefix="skipflow_cache_")
        config.add_cleanup(cache.cleanup)
        os.environ["SKIPFLOW_CACHE"] = cache.name
        # No test may fetch the standard folds or the traits from their real addresses.
        for name in ("SKIPFLOW_FOLDS_URL", "SKIPFLOW_TRAITS_URL"):
            os.environ[name] = Path(cache.name, "nowhere").as_uri()


def pytest_itemcollected(item):
    starts_a_process = {"command", "sample_run"} & set(item.fixturenames)
    if starts_a_process or any(map(item.get_closest_marker, ("asap", "browser"))):
        item.add_marker("slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("asap") and not os.environ.get("ASAP_DIR"):
        pytest.skip("set ASAP_DIR to run the tests on real ASAP")


@pytest.fixture(autouse=True)
def warm_workers(request, monkeypatch):
    if not request.node.get_closest_marker("cold_workers"):
        monkeypatch.setattr(LokyProcess, "_Popen", staticmethod(start_worker))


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
            done = finish(*arguments, env=env, **options)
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
    return write_model("uncased", tmp_path_factory.mktemp("bert"))
