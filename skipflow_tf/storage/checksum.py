"""A scorer's short checksum, by which a score can be traced to the scorer that gave it.

It covers what the files say rather than how they are laid out, so that it outlasts another
machine's line endings and `Scorer.save`. People record it: a later release must give the same one.
"""

import functools
import hashlib
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files, migrate
from skipflow_tf.storage.run_folder import ENGINES, RunFolder, read_versioned

_CARD = "assets.extra/scorer.json"
# What else scoring reads. Zipping and editing leave other files, such as ._NAME and NAME.bak.
_READ = (
    "saved_model.pb",
    "variables/variables.*",
    "assets.extra/advisories.json",
    "assets.extra/learnt.json",
    "assets.extra/norms*.json",
    "member_*/ease.json",
    "member_*/ease.npz",
)


def of_export(folder: Path) -> str:
    """Of a scorer's exported folder, such as a run's saved_model/ or ease/."""
    paths = {folder / _CARD, *(path for pattern in _READ for path in folder.glob(pattern))}
    return of_values({path.relative_to(folder).as_posix(): _content(path) for path in paths})


def of_run(run: RunFolder) -> str:
    """Of the scorer that a run left, which its traits may share. Empty if there is none."""
    owner = run.path.resolve().parent if run.shared_trait() else run.path
    exports = (owner / name for name in ENGINES if (owner / name / _CARD).exists())
    return next(map(of_export, exports), "")


def of_across(config: Mapping[str, Any]) -> str:
    """Of a scorer across prompts, from its config. The rest of that records its training."""
    return of_values([config["fitted"], config["text_rules"]])


def combined(by_task: Mapping[tuple[str | None, str | None], str]) -> str:
    """Of several runs, each under its (prompt, trait). A single run keeps its own."""
    rows = sorted([prompt or "", trait or "", own] for (prompt, trait), own in by_task.items())
    return of_values(rows) if rows[1:] else rows[0][2]


def of_values(values: Any) -> str:
    """Of anything that JSON can hold. The first letter keeps a spreadsheet from seeing a number."""
    return "s" + hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:11]


def _content(path: Path) -> Any:
    if path.match(_CARD):
        return _card(path)
    if path.suffix == ".json":
        stored = files.read_json(path)
        # EASE's own checksum depends on the library that compressed its arrays.
        return stored | {"checksum": None} if isinstance(stored, dict) else stored
    with files.reporting_failure(str(path)), path.open("rb") as file:
        if path.suffix != ".npz":
            return hashlib.file_digest(file, "sha256").hexdigest()
        try:
            return {name: array.tolist() for name, array in np.load(file).items()}
        except (EOFError, ValueError, zipfile.BadZipFile) as error:
            raise SkipFlowError(f"{path}: is damaged: {error}.") from error


def _card(path: Path) -> Any:
    """The same before and after `Scorer.save`, which migrates it and writes its empty fields."""
    beside = [each.name for each in path.parent.glob("*")]
    card = read_versioned(path, functools.partial(migrate.card_from_1, files_beside=beside))
    return _without_empty(card | {"format_version": None})


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _without_empty(each) for k, each in value.items() if each not in ([], None)}
    return list(map(_without_empty, value)) if isinstance(value, list) else value
