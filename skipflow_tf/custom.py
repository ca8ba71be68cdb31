"""A user's own `Variant`: named as module:NAME, or handed over from Python."""

import hashlib
import importlib
import inspect
import os
import re
import sys
import traceback
from pathlib import Path
from types import CodeType

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.variants import Variant

IN_MEMORY = "python"  # Stands for the module in the name of a Variant that was handed over.

_handed_over: dict[str, Variant] = {}


def is_custom(model: str) -> bool:
    return ":" in model


def is_in_memory(model: str) -> bool:
    """Whether only this process knows the model, so that no worker can train it."""
    return model.startswith((f"{IN_MEMORY}:", "__main__:"))


def name_of(model: str | Variant) -> str:
    if isinstance(model, str):
        return model
    name = IN_MEMORY + ":" + ("_".join(re.findall(r"[A-Za-z0-9]+", model.label)) or "model")
    _handed_over[name] = model
    return name


def find_variant(model: str) -> Variant:
    """This runs the module's code, so `model` has to come from the user, never from a file."""
    if model in _handed_over:
        return _handed_over[model]
    module_name, _, name = model.partition(":")
    if not all(part.isidentifier() for part in (*module_name.split("."), name)):
        raise SkipFlowError(f"{model}: name your model as my_models:NAME, for my_models.py.")
    if not {"", os.getcwd()} & set(sys.path):  # noqa: PTH109
        sys.path.append(os.getcwd())  # noqa: PTH109
    importlib.import_module("skipflow_tf.backend")  # Quietly, before the module imports Keras.
    try:
        module = importlib.import_module(module_name)
    except Exception as error:  # The user's code can raise anything.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [
            f", line {f.lineno}" for f in frames if Path(f.filename).stem in module_name.split(".")
        ]
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
        raise SkipFlowError(
            f"{module_name}{''.join(lines[-1:])}: cannot be imported. {cause}"
        ) from error
    if not isinstance(variant := getattr(module, name, None), Variant):
        found = ", ".join(key for key, value in vars(module).items() if isinstance(value, Variant))
        raise SkipFlowError(f"{module_name}: has no Variant {name}. It has {found or 'none'}.")
    return variant


def source_checksum(model: str) -> str:
    """Changes when the model's code is edited. It is empty for the package's own models.

    It covers the model's module and those of its layers; for a model in memory, its layers' code.
    """
    if not is_custom(model):
        return ""
    variant = find_variant(model)
    makers = variant.layer_makers
    if is_in_memory(model):
        plain = [value for value in vars(variant).values() if not callable(value)]
        sources = [repr(plain), *map(_compiled, makers)]
    else:
        modules = [sys.modules[model.partition(":")[0]], *map(inspect.getmodule, makers)]
        paths = [m.__file__ for m in modules if m and m.__name__.split(".")[0] not in _LIBRARIES]
        sources = [Path(path).read_text("latin-1") for path in dict.fromkeys(paths) if path]
    return hashlib.sha256(repr(sources).encode()).hexdigest()


_LIBRARIES = ("skipflow_tf", "keras", "functools")


def _compiled(part: object) -> str:
    """A notebook's classes have no source file, but their methods have bytecode."""
    if isinstance(part, CodeType):
        return repr([part.co_code, part.co_names, *map(_compiled, part.co_consts)])
    if inspect.isfunction(part):
        used = [part.__globals__.get(name) for name in part.__code__.co_names]
        classes = [each for each in used if isinstance(each, type) and part.__name__ == "<lambda>"]
        return repr([*map(_compiled, (part.__code__, part.__defaults__, *classes))])
    if isinstance(part, type):
        return repr([_compiled(each) for each in vars(part).values() if inspect.isfunction(each)])
    return re.sub(r" at 0x\w+", "", repr(part))
