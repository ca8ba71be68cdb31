import os
import tempfile
from pathlib import Path

import pytest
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
