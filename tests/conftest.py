import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # Parallel workers share their parent's cache.
        cache = tempfile.TemporaryDirectory(prefix="skipflow_cache_")
        config.add_cleanup(cache.cleanup)
        os.environ["SKIPFLOW_CACHE"] = cache.name
        # No test may fetch the standard folds from their real address.
        os.environ["SKIPFLOW_FOLDS_URL"] = Path(cache.name, "nowhere").as_uri()


def pytest_runtest_setup(item):
    if item.get_closest_marker("asap") and not os.environ.get("ASAP_DIR"):
        pytest.skip("set ASAP_DIR to run the tests on real ASAP")


@pytest.fixture(scope="session")
def asap_dir():
    return Path(os.environ["ASAP_DIR"])


@pytest.fixture(scope="session")
def command():
    """Runs `python -m skipflow_tf.NAME ...` as a user would, and checks its exit status."""

    def run(name, *arguments, status=0, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", f"skipflow_tf.{name}", *map(str, arguments)],
            capture_output=True,
            text=True,
            env={**os.environ, **(env or {})},
            timeout=600,
            **options,
        )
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
            done = command("run", *flags, "--tensorboard", f"--output_dir={output}")
            (output / "stdout.txt").write_text(done.stdout)
            (output / "stderr.txt").write_text(done.stderr)
    return output / "skipflow_tensor" / "prompt_1"
