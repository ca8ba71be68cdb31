"""The contract: what the manual shows keeps working, however the package is arranged inside.

These tests use only the commands, the routes and the documented Python names. They ask that what
is documented be there, and never that nothing else is.
"""

import os
import re
import shutil

import pytest
from filelock import FileLock

from tests.contract import stand_ins
from tests.contract.terminal import succeed


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Fills a folder for all of pytest's workers to share. Tests must not change it."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def made(name, fill):
        folder = base / f"contract_{name}"
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                draft = tmp_path_factory.mktemp("draft")
                fill(draft)
                draft.rename(folder)
        return folder

    return made


@pytest.fixture(scope="session")
def stand_in_files(once, tiny_bert):
    return once("files", lambda folder: stand_ins.write_all(folder, tiny_bert))


@pytest.fixture
def desk(stand_in_files, tmp_path):
    """A folder to work in, with the stand-in files."""
    return shutil.copytree(stand_in_files, tmp_path / "desk", symlinks=True)


@pytest.fixture(scope="session")
def trained(once, stand_in_files):
    """Gives the `runs` folder that `skipflow run FLAGS` leaves among the stand-in files."""

    def runs(flags):
        def train(folder):
            shutil.copytree(stand_in_files, folder, symlinks=True, dirs_exist_ok=True)
            succeed(f"skipflow run {flags} --jobs=1", folder)

        return once(re.sub(r"\W+", "_", flags), train) / "runs"

    return runs


@pytest.fixture(scope="session")
def plus_run(trained):
    return trained("--data=essays.xlsx --folds=0") / "skipflow_plus/essays"


@pytest.fixture(scope="session")
def traits_run(trained):
    flags = "--data=essays.xlsx --model=ridge --score_column=style,content --folds=0"
    return trained(flags) / "ridge/essays"


@pytest.fixture(scope="session")
def prompt_runs(trained):
    flags = "--data=past_terms.xlsx --model=ease_blrr --prompt_column=task --folds=0"
    return trained(flags) / "ease_blrr"


@pytest.fixture(scope="session")
def across_run(trained):
    flags = "--data=past_terms.xlsx --prompt_column=task --across_prompts"
    return trained(flags) / "across_prompts"
