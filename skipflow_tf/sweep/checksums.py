"""What decides a cell's figures besides its settings and data: the code, and local files."""

import dataclasses
import hashlib
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import skipflow_tf
from skipflow_tf import custom, variants
from skipflow_tf.config import Config, variant_of
from skipflow_tf.models import kind_of
from skipflow_tf.sweep import cell
from skipflow_tf.text.vectors import inputs_checksum

# These only choose a cell's model, settings and data, which are compared by value, or print its
# figures. Any module that is not named here counts, so that a new one cannot be overlooked.
_DECIDES_NO_FIGURE = (
    r"skipflow_tf(\.models|\.(config|custom|errors|files|recipes|settings_file|variants)"
    r"|\.(api|commands|compat|reproduce|sweep|data\.(asap|sample|sources|tables)).*)?"
)


class Checksums(NamedTuple):
    code_checksum: str
    inputs_checksum: str

    def edit_since(self, before: "Checksums") -> str:
        """What has changed, in words. Empty if nothing has."""
        if self.inputs_checksum != before.inputs_checksum:
            return "the files of word vectors or of the encoder"
        return "the training code" if self.code_checksum != before.code_checksum else ""


def checksums_of(model: str, settings: Mapping[str, Any]) -> Checksums:
    return Checksums(code_checksum(model), inputs_checksum(settings))


def code_checksum(model: str, *others: ModuleType) -> str:
    """Of the model's parts, and of all that its training and the `others` import."""
    variant = dataclasses.replace(variant_of(model), label="", table=None)
    parts = [value for value in vars(variant).values() if not callable(value)]
    code = custom.meaning_of(_code_files(model, *others))
    return hashlib.sha256(repr([parts, code]).encode()).hexdigest()


def has_uncommitted_edits(model: str) -> bool:
    files = *_code_files(model), Path(variants.__file__)
    return cell.commit_of(Path(skipflow_tf.__file__).parent, *files).endswith("-dirty")


def _code_files(model: str, *others: ModuleType) -> list[Path]:
    kind = sys.modules[type(kind_of(Config(model))).__module__]
    modules = cell, kind, *custom.modules_of(model), *others
    return custom.imported_files(modules, _DECIDES_NO_FIGURE)
