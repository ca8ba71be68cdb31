"""A run's folder: what it was made with, and which folds it already holds."""

import contextlib
import dataclasses
import hashlib
import importlib.metadata
import platform
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

import skipflow_tf
from skipflow_tf import files
from skipflow_tf.config import Config, with_added_settings
from skipflow_tf.data.essays import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.serving.card import FORMAT_VERSION, read_versioned

# metrics.json is written last and removed first: it marks a finished run.
_SUMMARY = ("metrics.json", "predictions.csv", "report.html", "saved_model", "ease")
_PACKAGES = ("tensorflow", "keras", "numpy", "nltk", "scikit-learn")


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    dataset: Dataset
    configs: tuple[Config, ...]  # One for each fold. They differ only with a settings file.

    def fold_folder(self, fold: int) -> Path:
        return self.folder / f"fold_{fold}"

    def finished_folds(self) -> list[int]:
        """A fold's folder appears whole or not at all."""
        return [fold for fold in range(len(self.configs)) if self.fold_folder(fold).is_dir()]

    def is_summarised(self) -> bool:
        if not (path := self.folder / "metrics.json").exists():
            return False
        return [fold["fold"] for fold in files.read_json(path)["folds"]] == self.finished_folds()

    @contextlib.contextmanager
    def claimed(self, overwrite: bool) -> Iterator[None]:
        """Locks the folder, and makes sure that what it holds belongs to this run."""
        self._check_nesting()
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.folder / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise SkipFlowError(f"{self.folder}: another run is writing to it.") from None
        with lock:
            self._remove(*self.folder.glob(".draft-*"))
            if overwrite:
                self._remove(*_SUMMARY, *self.folder.glob("fold_*"), "tensorboard")
            self.check()
            if not self.finished_folds():
                files.write_json(self.folder / "config.json", self.describe())
            yield

    def check(self) -> None:
        """Raises if the folder holds folds that were made with other settings or essays."""
        if not any(self.folder.glob("fold_*")):
            return
        stored, wanted = read_versioned(self.folder / "config.json"), self.describe()
        before, now = _deciding(stored), _deciding(wanted)
        if changed := [name for name in now if before.get(name) != now[name]]:
            name = changed[0]
            what = f"--{name}={before.get(name)}" if name in wanted["settings"] else f"other {name}"
            raise SkipFlowError(
                f"{self.folder}: holds a run made with {what}. "
                "Choose another --output_dir, or replace it with --overwrite."
            )

    def _check_nesting(self) -> None:
        """`load` could not tell which is meant: a run, or the runs of its traits inside it."""
        nested = self.folder.glob("*/config.json")
        if self.dataset.trait:
            nested = self.folder.parent.glob("config.json")
        if other := next(nested, None):
            raise SkipFlowError(
                f"{other.parent}: holds a run on other score columns. Choose another --output_dir."
            )

    def describe(self) -> dict[str, Any]:
        dataset, settings = self.dataset, self.configs[0].settings()
        by_fold = {
            str(fold): {k: v for k, v in config.settings().items() if v != settings[k]}
            for fold, config in enumerate(self.configs)
            if config != self.configs[0]
        }
        prompt_text = dataset.prompt_text
        return {
            "format_version": FORMAT_VERSION,
            "model": self.configs[0].model,
            "settings": settings,
            "fold_settings": by_fold,
            "scale": dataclasses.asdict(dataset.essays.scale),
            "data": {
                "source": dataset.source,
                "prompt": dataset.prompt,
                "prompt_column": dataset.prompt_column,
                "trait": dataset.trait,
                "essays": len(dataset.essays),
                "groups": list(dataset.essays.groups),
                "fold_source": dataset.fold_source,
                "checksum": dataset.checksum(),
                "prompt_text_checksum": prompt_text
                and hashlib.sha256(prompt_text.encode()).hexdigest(),
            },
            "versions": versions(),
        }

    def _remove(self, *names: str | Path) -> None:
        for path in (self.folder / Path(name).name for name in names):
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)


def _deciding(description: dict[str, Any]) -> dict[str, Any]:
    """The parts of a config.json that decide a result, under the names that a message uses."""
    data = description.get("data", {})
    return {
        "essays, scores or folds": data.get("checksum"),
        **with_added_settings(description.get("model", ""), description.get("settings", {})),
        "settings for some folds": description.get("fold_settings"),
        "prompt text": data.get("prompt_text_checksum"),
    }


def versions() -> dict[str, str]:
    found = {"skipflow_tf": skipflow_tf.__version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[package] = importlib.metadata.version(package)
    return found
