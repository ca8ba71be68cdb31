"""Finds the flags, routes and names that a page shows, and says which the product lacks."""

import ast
import contextlib
import inspect
import pkgutil
import re

from tests.contract import released
from tests.contract.pages import ROOT, examples, spans
from tests.contract.terminal import COMMAND, command_in, flags_in_help

# These look like our flags and routes, but are Dask's and a container's.
NOT_OURS = {"--nworkers", "--nthreads", "--memory-limit", "/models"}

_FLAG = r"(?<![\w-])--\w[\w-]*"
_REFERENCE_TABLE = r"^\| (?:Name|Member|Method|Attribute|Layer)\b.*\n\|[-:| ]+\n((?:\|.*\n)+)"


def routes_in(text):
    """(method, path). The method is None where the page gives none."""
    ours = (span for span in spans(text) if span not in NOT_OURS)
    matches = (re.fullmatch(r"(GET|POST) (/\S*)|(/[\w.]+)", span) for span in ours)
    return [(match[1], match[2] or match[3]) for match in matches if match]


def lacking_flags(text):
    """A flag after a command has to be that command's. One that stands alone may be any's."""
    lacking = []
    for code in [*spans(text), *(code for language, code in examples(text) if language == "sh")]:
        if code.startswith("--"):
            commands, rest = released.FLAGS, code
        elif match := COMMAND.search(code):
            command, rest = command_in(code[match.start() :])
            commands = [command]
            flags_in_help(command)  # It fails if there is no such command.
        else:
            continue
        for flag in set(re.findall(_FLAG, rest)) - {"--help", *NOT_OURS}:
            if not any(flag in flags_in_help(command) for command in commands):
                lacking.append(flag)
    return lacking


def lacking_variables(text):
    folders = (ROOT / "skipflow_tf", ROOT / "experiments")
    paths = (path for folder in folders for path in folder.rglob("*"))
    source = "".join(p.read_text("utf-8") for p in paths if p.suffix in (".py", ".sh", ".bash"))
    return [name for name in re.findall(r"\b(?:SKIPFLOW|ASAP)_[A-Z_]+", text) if name not in source]


def lacking_names(text, owners):
    """`owners` are the modules and objects whose members a page may name without a prefix."""
    lacking = [name for name in re.findall(r"\bskipflow_tf(?:\.\w+)+", text) if not _exists(name)]
    for rows in re.findall(_REFERENCE_TABLE, text, re.M):
        first_cells = " ".join(row.split("|")[1] for row in rows.splitlines())
        names = (re.match(r"\w*", span)[0] for span in spans(first_cells))
        lacking += [name for name in names if not any(hasattr(each, name) for each in owners)]
    for span in spans(text):
        if match := re.fullmatch(r"(\w+)\(.*\)", span):
            meant = [getattr(each, match[1]) for each in owners if hasattr(each, match[1])]
            if meant and not any(_takes(function, span) for function in meant):
                lacking.append(span)
    return lacking


def _exists(name):
    with contextlib.suppress(ImportError, AttributeError):
        pkgutil.resolve_name(name)
        return True
    return False


def _takes(function, call):
    call = ast.parse(call.replace(" *,", ""), mode="eval").body
    with contextlib.suppress(TypeError):
        keywords = {each.arg: None for each in call.keywords if each.arg}
        inspect.signature(function).bind_partial(*call.args, **keywords)
        return True
    return False
