"""Keeps released import paths working. Only this folder knows what the package used to be.

`moved` is the table of old paths, and `Finder` makes Python's imports read it. The other modules
hold names that the package no longer uses, each as a thin call of what replaced it.
"""

import functools
import importlib
import importlib.abc
import importlib.machinery
import sys
from collections.abc import Sequence
from types import CodeType, ModuleType
from typing import Any

from skipflow_tf.compat.moved import MOVED

_PREFIX = "skipflow_tf."
_OLD_MODULES = {path.partition(":")[0] for path in MOVED}


class Finder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if not name.startswith(_PREFIX) or (old := name.removeprefix(_PREFIX)) not in _OLD_MODULES:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec and spec.origin:  # A folder that holds only stale bytecode has no origin.
            spec.loader = _Reduced(name, spec.origin)
            return spec
        is_package = any(other.startswith(f"{old}.") for other in _OLD_MODULES)
        return importlib.machinery.ModuleSpec(name, _Gone(), origin=name, is_package=is_package)


class _Reduced(importlib.machinery.SourceFileLoader):
    """Loads a module that is still there, though some of its names are not."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = functools.partial(_look_up, self.name.removeprefix(_PREFIX))


class _Gone(importlib.abc.Loader):
    """Loads a module whose file is gone."""

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix(_PREFIX)
        homes = [_module(home) for home in MOVED.get(old, "").split()]
        renamed = [path.partition(":")[2] for path in MOVED if path.startswith(f"{old}:")]
        if len(homes) == 1 and not renamed and not hasattr(module, "__path__"):
            sys.modules[module.__name__] = homes[0]
            return
        names = [name for home in homes for name in vars(home) if not name.startswith("_")]
        vars(module).update({name: _look_up(old, name) for name in (*names, *renamed)})

    def get_code(self, name: str) -> CodeType:
        """For `python -m`."""
        home = _PREFIX + MOVED[name.removeprefix(_PREFIX)].split()[0]
        source = f"import runpy; runpy.run_module({home!r}, run_name='__main__', alter_sys=True)"
        return compile(source, name, "exec")


def _look_up(old: str, name: str) -> Any:
    if renamed := MOVED.get(f"{old}:{name}"):
        home, _, new_name = renamed.partition(":")
        return getattr(_module(home), new_name)
    for home in () if name.startswith("_") else MOVED.get(old, "").split():
        if name in vars(_module(home)):
            return getattr(_module(home), name)
    raise AttributeError(f"module {_PREFIX + old!r} has no attribute {name!r}")


def _module(path: str) -> ModuleType:
    return importlib.import_module(_PREFIX + path)
