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
import pandas as pd

import skipflow_tf
from skipflow_tf import files
from skipflow_tf.config import Config, with_added_settings
from skipflow_tf.data.essays import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.serving.card import FORMAT_VERSION, read_versioned

# metrics.json is written last and removed first: it marks a finished run.
_SUMMARY = ("metrics.json", "predictions.csv", "report.html", "saved_model", "ease")
_REPLACEMENT = ".replacement"  # Where a run grows until it can replace the one that is there.
_READY = ".ready"  # Its name once it is finished, while its files are moved up.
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
        try:
            return [f["fold"] for f in files.read_json(path)["folds"]] == self.finished_folds()
        except (SkipFlowError, LookupError, TypeError):  # It is made again from the folds.
            return False

    @contextlib.contextmanager
    def claimed(self, overwrite: bool) -> Iterator["Run"]:
        """Locks the folder, and yields the run to train into.

        With `overwrite` that is a hidden one, which replaces the old run if the block finishes it.
        """
        self._check_nesting()
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.folder / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise SkipFlowError(f"{self.folder}: another run is writing to it.") from None
        with lock:
            self._move_ready_run_up()
            replacing = overwrite and any(self.folder.glob("fold_*"))
            run = self._replacement() if replacing else self
            run._remove(*run.folder.glob(".draft-*"))
            run.check()
            if not run.finished_folds():
                run._remove(*_SUMMARY, "tensorboard")
                files.write_json(run.folder / "config.json", run.describe())
            yield run
            if replacing and run.is_summarised():
                run.folder.rename(self.folder / _READY)
                self._move_ready_run_up()

    def _replacement(self) -> "Run":
        """An interrupted attempt with the same settings and essays is resumed."""
        run = dataclasses.replace(self, folder=self.folder / _REPLACEMENT)
        try:
            run.check()
        except SkipFlowError:
            self._remove(_REPLACEMENT)
        return run

    def _move_ready_run_up(self) -> None:
        """It can be killed at any point and called again: config.json moves first."""
        ready = self.folder / _READY
        if (ready / "config.json").exists():
            self._remove(*_SUMMARY, *self.folder.glob("fold_*"), "tensorboard")
        order = {"config.json": 0, "metrics.json": 2}
        for path in sorted(ready.glob("*"), key=lambda path: order.get(path.name, 1)):
            path.replace(self.folder / path.name)
        self._remove(_READY)

    def check(self) -> None:
        """Raises if the folder holds folds that are damaged, or have other settings or essays."""
        if not any(self.folder.glob("fold_*")) or (self.folder / _READY).exists():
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
        for fold in self.finished_folds():
            self._check_fold(fold)

    def _check_fold(self, fold: int) -> None:
        folder, name = self.fold_folder(fold), "result.json"
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            if {"dev_qwk", "test_qwk"} <= set(files.read_json(folder / name)):
                path = folder / (name := "test_scores.csv")
                rows = pd.read_csv(path, usecols=["row", "raw_score", "words"], dtype=float)["row"]
                is_whole = path.read_bytes().endswith(b"\n")
                if is_whole and rows.tolist() == self.dataset.folds[fold].test.tolist():
                    return
        raise SkipFlowError(
            f"{folder / name}: is missing, cut short or damaged. Restore it, or delete "
            f"{folder.name} to train that fold again."
        )

    def _check_nesting(self) -> None:
        """`load` could not tell which is meant: a run, or the runs of its traits inside it."""
        nested = self.folder.glob("[!.]*/config.json")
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
