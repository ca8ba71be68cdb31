"""A program written against a release still imports, calls and passes flags as it did."""

import ast
import copy
import functools
import importlib
import inspect
import json
import textwrap
from pathlib import Path

import pytest

from tests.promises.interface import members

RELEASED = json.loads(Path(__file__).with_name("1978042.json").read_text())


def faults_of(module, name, parameters):
    *owners, last = name.split(".")
    try:
        owner = functools.reduce(getattr, owners, importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        return [f"{name}: {error}"]
    if not hasattr(owner, last):
        return [] if owners and last in attributes_of(owner) else [f"{name}: is gone"]
    if parameters is None:
        return []
    return [f"{name}: {fault}" for fault in calls_that_fail(getattr(owner, last), parameters)]


def attributes_of(kind):
    """Those that only an instance has."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("skipflow_tf")]
    sources = (textwrap.dedent(inspect.getsource(base)) for base in ours)
    return {name for source in sources for name in members(ast.parse(source).body[0])}


def calls_that_fail(function, parameters):
    """Calls with every argument by position, with every one by name, and with the fewest."""
    words, signature = parameters.replace("**", "").split(), inspect.signature(function)
    names = [word.rstrip("=") for word in words if word != "*"]
    positional = names[: words.index("*")] if "*" in words else names
    required = [name for name in names if name in words]
    for by_position, used in ((positional, names), ([], names), ([], required)):
        keywords = {name: name for name in used if name not in by_position}
        try:
            bound = signature.bind(*by_position, **keywords)
        except TypeError as error:
            yield str(error)
            continue
        for name, value in bound.arguments.items():
            if isinstance(value, str) and value != name:
                yield f"{value} is now taken for {name}"


@pytest.mark.parametrize("module", RELEASED["names"])
def test_every_public_name_still_imports_and_binds(module):
    importlib.import_module(module)
    names = RELEASED["names"][module].items()
    assert not [
        fault for name, parameters in names for fault in faults_of(module, name, parameters)
    ]


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_every_flag_still_parses(command):
    given = copy.deepcopy(importlib.import_module(command.removeprefix("experiments.")).FLAGS)
    assert given([command, *RELEASED["flags"][command].split()]) == [command]


@pytest.mark.parametrize(
    "today", [lambda b, a=0: 0, lambda a: 0, lambda a, b: 0, lambda a, c=0: 0, lambda a, c, b=0: 0]
)
def test_a_changed_signature_is_noticed(today):
    assert list(calls_that_fail(today, "a b="))
    assert not list(calls_that_fail(lambda a=0, b=0, c=0: 0, "a b="))


def test_a_missing_name_is_noticed():
    assert faults_of("skipflow_tf.config", "Config.colour", None)
    assert faults_of("skipflow_tf.config", "colour", None)
    assert faults_of("skipflow_tf.colour", "Config", None)
