"""The bounds in setup.cfg agree with the two lists of versions, and leave room for neighbours."""

import configparser
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from skipflow_tf.text.nltk_tokens import tokenize

ROOT = Path(__file__).parents[1]


def specifiers(text):
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    return {canonicalize_name(r.name): r.specifier for r in map(Requirement, lines)}


def pins(file):
    found = specifiers((ROOT / file).read_text())
    return {name: Version(pin.version) for name, (pin,) in found.items()}


@pytest.fixture(scope="module")
def bounds():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    extras = [setup["options.extras_require"][name] for name in ("dask", "tensorboard")]
    return specifiers("\n".join([setup["options"]["install_requires"], *extras]))


def test_the_oldest_versions_are_the_lower_bounds(bounds):
    lowest = {n: Version(b.version) for n in bounds for b in bounds[n] if b.operator == ">="}
    assert pins("constraints-oldest.txt") == lowest


def test_the_tested_versions_are_within_the_bounds(bounds):
    tested = pins("constraints.txt")
    assert [name for name in bounds if tested[name] not in bounds[name]] == []


@pytest.mark.parametrize(
    "versions",
    [
        {"tokenizers": "0.22.2", "huggingface-hub": "0.36.2"},
        {"tokenizers": "0.23.3", "huggingface-hub": "2.8.0"},
    ],
    ids=["transformers 4.57", "transformers 5.27"],
)
def test_the_versions_that_transformers_needs_are_allowed(bounds, versions):
    assert all(version in bounds[name] for name, version in versions.items())


def test_the_installed_nltk_gives_the_tokens_of_the_results():
    assert tokenize("Just 'cause") == ["just", "'", "cause"]  # From NLTK 3.10.1.
    assert tokenize("Non.«Oui» dit-il") == ["non.", "«", "oui", "»", "dit-il"]  # From 3.10.2.
