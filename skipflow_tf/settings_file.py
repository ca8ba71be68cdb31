"""Settings for single folds, as a search writes them and `--settings` reads them."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skipflow_tf import custom, files
from skipflow_tf.config import Config
from skipflow_tf.errors import SkipFlowError

FORMAT_VERSION = 1

FoldKey = tuple[str, str | None, int]  # Model, prompt, fold.
FoldSettings = Mapping[FoldKey, Mapping[str, Any]]


@dataclasses.dataclass(frozen=True)
class Choices:
    """What the user asked for. A flag overrides the file, and the file overrides the recipe."""

    recipe: str = "tuned"
    flags: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    by_fold: FoldSettings = dataclasses.field(default_factory=dict)

    def config(self, model: str, prompt: str | None = None, fold: int = 0) -> Config:
        from_file = self.by_fold.get((model, prompt, fold), {})
        return Config.create(model, self.recipe, **{**from_file, **self.flags})


def write_settings(path: Path, by_fold: FoldSettings) -> None:
    folds = [
        {"model": model, "prompt": prompt, "fold": fold, "settings": dict(settings)}
        for (model, prompt, fold), settings in by_fold.items()
    ]
    files.write_json(path, {"format_version": FORMAT_VERSION, "folds": folds})


def read_settings(path: Path) -> FoldSettings:
    stored = files.read_json(path)
    if not isinstance(stored, dict) or not isinstance(stored.get("folds"), list):
        raise SkipFlowError(f'{path}: is not a settings file: it has no list of "folds".')
    if (version := stored.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise SkipFlowError(
            f"{path}: has format {version!r}, and this release reads the number {FORMAT_VERSION}. "
            "Upgrade skipflow_tf if it is newer."
        )
    by_fold = {}
    for number, entry in enumerate(stored["folds"], 1):
        try:
            prompt = None if entry["prompt"] is None else str(entry["prompt"])
            key = (entry["model"], prompt, int(entry["fold"]))
            if not custom.is_custom(entry["model"]):  # A file may not have a module imported.
                Config.create(entry["model"], **entry["settings"])
            by_name = dict(entry["settings"])
        except KeyError as error:
            raise SkipFlowError(f"{path}, entry {number}: has no {error}.") from error
        except (TypeError, ValueError) as error:
            raise SkipFlowError(f"{path}, entry {number}: {error}") from error
        if key in by_fold:
            raise SkipFlowError(f"{path}, entry {number}: repeats a model, prompt and fold.")
        by_fold[key] = by_name
    return by_fold
