"""Describes a checkout's public names and flags. A release's description is committed beside this.

PYTHONPATH=RELEASE:RELEASE/experiments python tests/promises/interface.py RELEASE > NAME.json
"""

import ast
import importlib
import inspect
import json
import sys
from pathlib import Path


def describe(root):
    package = [path.relative_to(root) for path in sorted(root.glob("skipflow_tf/**/*.py"))]
    names = {module_name(path): _names(root / path, module_name(path)) for path in package}
    scripts = [*package, *(path.relative_to(root) for path in root.glob("experiments/*.py"))]
    commands = [module_name(p) for p in scripts if "\nif __name__ ==" in (root / p).read_text()]
    return {"names": names, "flags": {name: _flags(name) for name in sorted(commands)}}


def module_name(path):
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


def parameters(function):
    """As in `a b= * c= **`: the names, with = where there is a default."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return None
    words = []
    for each in signature.parameters.values():
        if each.kind in (each.KEYWORD_ONLY, each.VAR_POSITIONAL) and "*" not in words:
            words.append("*")
        if each.kind == each.VAR_KEYWORD:
            words.append("**")
        elif each.kind != each.VAR_POSITIONAL:
            words.append(each.name + "=" * (each.default is not each.empty))
    return " ".join(words)


def members(definition):
    """The public methods, fields and attributes in a class's source."""
    own = [
        node.attr
        for node in ast.walk(definition)
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and getattr(node.value, "id", None) == "self"
    ]
    return [name for name in dict.fromkeys([*_defined(definition), *own]) if name[0] != "_"]


def _names(path, name):
    module, tree, found = importlib.import_module(name), ast.parse(path.read_text()), {}
    for public in [*_defined(tree), *getattr(module, "__all__", ())]:
        if public[0] != "_":
            found[public] = _parameters_if_ours(getattr(module, public))
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and node.name in found:
            for member in members(node):
                value = getattr(getattr(module, node.name), member, None)
                found[f"{node.name}.{member}"] = _parameters_if_ours(value)
    return found


def _parameters_if_ours(value):
    ours = callable(value) and getattr(value, "__module__", "").startswith("skipflow_tf")
    return parameters(value) if ours else None


def _defined(tree):
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in getattr(node, "targets", None) or [node.target]:
                yield from (each.id for each in ast.walk(target) if isinstance(each, ast.Name))


def _flags(command):
    """An argument that each flag accepts."""
    given = importlib.import_module(command.removeprefix("experiments.")).FLAGS
    examples = {"bool": "", "int": "=2", "float": "=0.5"}

    def example(flag):
        choices = getattr(flag.parser, "enum_values", None)
        return f"={choices[-1]}" if choices else examples.get(flag.flag_type(), "=1")

    return " ".join(f"--{name}{example(given[name])}" for name in given)


if __name__ == "__main__":
    print(json.dumps(describe(Path(sys.argv[1])), indent=1))
