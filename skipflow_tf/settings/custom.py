"""A user's own model, named as module:NAME or handed over, and how code is recognised."""

import ast
import contextlib
import functools
import hashlib
import importlib
import importlib.util
import inspect
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.variants import Variant, is_estimator

IN_MEMORY = "python"  # Stands for the module in the name of a Variant that was handed over.

_LIBRARIES = ("skipflow_tf", "keras", "functools")
_handed_over: list["_OwnName"] = []  # A stored run has only the text of its model's name.


def is_custom(model: str) -> bool:
    return ":" in model


def is_in_memory(model: str) -> bool:
    """Whether only this process knows the model, so that no worker can import it."""
    return model.startswith((f"{IN_MEMORY}:", "__main__:"))


def was_handed_over(model: str) -> bool:
    return model in _handed_over


def name_of(model: object) -> str:
    """`model` is a name, a `Variant` or a scikit-learn regressor."""
    if isinstance(model, str):
        return model
    if (variant := _as_variant(model)) is None:
        found = f"the class {model.__name__}" if isinstance(model, type) else type(model).__name__
        raise SkipFlowError(
            "model must be a name, a Variant, or a scikit-learn regressor with get_params, fit "
            f"and predict, not {found}."
        )
    name = _OwnName(
        IN_MEMORY + ":" + ("_".join(re.findall(r"[A-Za-z0-9]+", variant.label)) or "model")
    )
    name.variant = variant
    _handed_over[:] = [*(other for other in _handed_over if other.variant != variant), name]
    return name


def as_trained(model: str, checksum: str) -> str:
    """Of the models that were handed over under this name, the one with that `source_checksum`."""
    return next((x for x in _handed_over if x == model and source_checksum(x) == checksum), model)


class _OwnName(str):
    """It carries its model, since two may have one label. joblib can send a notebook's classes."""

    variant: Variant

    def __reduce__(self) -> tuple:
        return name_of, (self.variant,)


def _as_variant(model: object) -> Variant | None:
    if not is_estimator(model):
        return model if isinstance(model, Variant) else None
    steps = [step for _, step in getattr(model, "steps", [("", model)]) if hasattr(step, "fit")]
    return Variant(" + ".join(type(step).__name__ for step in steps), None, regressor=model)


def find_variant(model: str) -> Variant:
    """This runs the module's code, so `model` has to come from the user, never from a file."""
    for name in (model, *reversed(_handed_over)):
        if isinstance(name, _OwnName) and name == model:
            return name.variant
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
    if (variant := _as_variant(getattr(module, name, None))) is None:
        found = ", ".join(key for key, value in vars(module).items() if _as_variant(value))
        raise SkipFlowError(f"{module_name}: has no Variant {name}. It has {found or 'none'}.")
    return variant


def source_checksum(model: str) -> str:
    """Changes when the model's code is edited. It is empty for the package's own models.

    It covers the model's module and those of its layers; for a model in memory, its layers' code,
    or its estimator's parameters and code.
    """
    if not is_custom(model):
        return ""
    if is_in_memory(model):
        variant = find_variant(model)
        sources = [repr(variant.plain_parts), *map(_compiled, variant.layer_makers)]
        sources += [] if variant.estimator is None else [repr(_outline(variant.estimator, {}))]
    else:
        sources = [Path(inspect.getfile(each)).read_text("latin-1") for each in modules_of(model)]
    return hashlib.sha256(repr(sources).encode()).hexdigest()


def helpers_checksum(model: str) -> str:
    """Of the user's other modules that the model's own import. It is empty if there are none."""
    own = modules_of(model)
    helpers = imported_files(own, r"skipflow_tf(\..*)?")[len(own) :]
    return hashlib.sha256(repr(meaning_of(helpers)).encode()).hexdigest() if helpers else ""


def modules_of(model: str) -> list[ModuleType]:
    """The user's modules that define the model and its layers."""
    if not is_custom(model) or is_in_memory(model):
        return []
    makers = find_variant(model).layer_makers
    modules = [sys.modules[model.partition(":")[0]], *map(inspect.getmodule, makers)]
    in_files = [each for each in dict.fromkeys(modules) if each and each.__file__]
    return [each for each in in_files if each.__name__.split(".")[0] not in _LIBRARIES]


def imported_files(modules: Iterable[ModuleType], ignored: str) -> list[Path]:
    """The modules' files and all that they import, at any depth, without running any of it.

    It leaves out installed libraries, and the modules whose names match the pattern `ignored`.
    """
    packages = {Path(inspect.getfile(module)): module.__package__ for module in modules}
    own = {(package or "").split(".")[0] for package in packages.values()}
    seen: set[str] = set()
    files = list(packages)
    for file in files:  # The list grows as imports are found.
        for name in sorted({*_imports(file, packages[file])} - seen):
            seen.add(name)
            found = None if re.fullmatch(ignored, name) else _file_of(name, own)
            if found and found not in packages:
                packages[found] = name if found.stem == "__init__" else name.rpartition(".")[0]
                files.append(found)
    return files


def meaning_of(files: Iterable[Path]) -> list[str]:
    """A checksum of each file's code, whatever its comments, docstrings, layout and place."""
    return sorted(_read(file)[0] for file in files)


def _imports(file: Path, package: str | None) -> Iterator[str]:
    """Every name that may be a module. To import one imports the packages above it too."""
    for name in _read(file)[1]:
        with contextlib.suppress(ImportError):  # A relative import outside any package.
            parts = importlib.util.resolve_name(name, package).split(".")
            yield from (".".join(parts[: end + 1]) for end in range(len(parts)))


def _file_of(name: str, own: set[str]) -> Path | None:
    """The packages in `own` count even if they are installed."""
    top, *rest = name.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # A module that was made in memory.
        return None
    if not spec or top in sys.stdlib_module_names:
        return None
    # Only a namespace package's search path is used, since importing a package may extend it.
    places = [spec.origin] if spec.origin else spec.submodule_search_locations or []
    for place in (Path(each.removesuffix("__init__.py")) for each in places):
        if top in own or not _holds_libraries(place.parent):
            module = place.joinpath(*rest)
            for file in filter(Path.is_file, (module / "__init__.py", module.with_suffix(".py"))):
                return file
    return None


@functools.cache
def _holds_libraries(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def _read(file: Path) -> tuple[str, list[str]]:
    try:
        return _parse(file.read_bytes())
    except SyntaxError as error:
        raise SkipFlowError(f"{file}, line {error.lineno}: {error.msg}.") from error


@functools.cache
def _parse(source: bytes) -> tuple[str, list[str]]:
    """The checksum of its syntax tree, and the names that it imports."""
    tree, names = ast.parse(source), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = "." * node.level + (f"{node.module}." if node.module else "")
            names += [start + alias.name for alias in node.names]
    return hashlib.sha256(ascii(_plain(tree)).encode()).hexdigest(), names


def _plain(part: object) -> object:
    """Unlike `ast.dump`, it leaves out docstrings, and the empty fields that each Python adds."""
    if isinstance(part, list):
        return [_plain(each) for each in part if not _is_docstring(each)]
    if isinstance(part, ast.AST):
        fields = {name: _plain(value) for name, value in ast.iter_fields(part)}
        return type(part).__name__, {k: v for k, v in fields.items() if v not in (None, [])}
    return part


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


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


def _outline(part: Any, seen: dict[int, tuple[int, object]]) -> object:
    """All that decides what an estimator learns, in a form that is the same in every process.

    Its `repr` would not do: that abridges, and names a function without showing its code.
    """
    if part is None or isinstance(part, str | bytes | int | float):
        return part
    if id(part) in seen:
        return f"as part {seen[id(part)][0]}"
    seen[id(part)] = len(seen), part  # It is kept alive, so that no other gets its id.
    within = functools.partial(_outline, seen=seen)
    if isinstance(part, list | tuple):
        return list(map(within, part))
    if isinstance(part, dict):
        return within(list(part.items()))
    if isinstance(part, set | frozenset):
        return sorted(repr(within(each)) for each in part)
    if isinstance(part, ModuleType):
        return part.__name__ if _is_library(part) else meaning_of([Path(inspect.getfile(part))])
    if isinstance(part, CodeType):
        return [part.co_code, part.co_names, within(part.co_consts)]
    if isinstance(part, functools.partial):
        return within([part.func, part.args, part.keywords])
    if isinstance(part, property):
        return within(part.fget)
    if isinstance(part, type) or inspect.isfunction(part):
        is_library = _is_library(inspect.getmodule(part))
        return [part.__qualname__, part.__module__ if is_library else within(_made_of(part))]
    if inspect.ismethod(part):
        return within([part.__func__, part.__self__])
    if hasattr(part, "__wrapped__"):  # A static method, or a cached function.
        return within(part.__wrapped__)
    if hasattr(part, "get_params"):
        return within([type(part), part.get_params(deep=False)])
    if not _is_library(inspect.getmodule(type(part))):
        return within([type(part), getattr(part, "__dict__", None)])
    import joblib

    try:
        return joblib.hash(part)
    except Exception:  # What cannot be pickled can raise anything.
        return _compiled(part)


def _made_of(part: Any) -> list:
    """A class's bases and members; or a function's code, and the values that the code names."""
    if isinstance(part, type):
        # Python and scikit-learn add members of their own, and not always at once.
        own = {k: v for k, v in vars(part).items() if inspect.isfunction(v) or k[0] != "_"}
        return [part.__bases__, own]
    codes = [part.__code__]
    for code in codes:  # The list grows as inner functions and comprehensions are found.
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    used = [part.__globals__.get(name) for code in codes for name in code.co_names]
    enclosed = [cell.cell_contents for cell in part.__closure__ or ()]
    return [part.__code__, part.__defaults__, part.__kwdefaults__, enclosed, used]


def _is_library(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return False
    file, top = getattr(module, "__file__", None), module.__name__.split(".")[0]
    if not file or top in (*sys.stdlib_module_names, *_LIBRARIES):
        return True
    return any(map(_holds_libraries, Path(file).parents))
