"""A run: a dataset, the settings of its folds, and the folder that has to match them."""

import contextlib
import dataclasses
import functools
import hashlib
import importlib.metadata
import platform
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import skipflow_tf
from skipflow_tf import custom, files
from skipflow_tf.config import NO_ENCODER, Config, with_added_settings
from skipflow_tf.data.essays import Dataset
from skipflow_tf.data.joint import JointDataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.run_folder import FORMAT_VERSION, RunFolder
from skipflow_tf.text.vectors import revision_of

_PACKAGES = ("tensorflow", "keras", "numpy", "nltk", "scikit-learn")


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    dataset: Dataset
    configs: tuple[Config, ...]  # One for each fold. They differ only with a settings file.
    together: bool = False  # Whether it is one trait of the run in the folder above.

    @property
    def files(self) -> RunFolder:
        return RunFolder(self.folder)

    @functools.cached_property
    def traits(self) -> list["Run"]:
        """Those that it fits together, if any."""
        datasets = self.dataset.traits if isinstance(self.dataset, JointDataset) else []
        return [Run(self.folder / each.folder, each, self.configs, True) for each in datasets]

    def fold_folder(self, fold: int) -> Path:
        return self.files.fold(fold).path

    def finished_folds(self) -> list[int]:
        return [fold for fold in self.files.folds() if fold < len(self.configs)]

    def is_summarised(self) -> bool:
        return all(run.files.is_summarised() for run in (self, *self.traits))

    @contextlib.contextmanager
    def claimed(self, overwrite: bool) -> Iterator["Run"]:
        """Locks the folder, and yields the run to train into.

        With `overwrite` that is a hidden one, which replaces the old run if the block finishes it.
        """
        self._check_nesting(overwrite)
        with self.files.locked():
            is_taken = self.files.folds() or self.files.traits_apart()
            run = self._replacement() if overwrite and is_taken else self
            run.check()
            if not run.finished_folds():
                run.files.clear()
                files.write_json(run.files.config_file, run.describe() | run._downloads())
            yield run
            if run is not self and run.is_summarised():
                self.files.replace()

    def _replacement(self) -> "Run":
        """An interrupted attempt with the same settings and essays is resumed."""
        run = dataclasses.replace(self, folder=self.files.replacement.path)
        try:
            run.check()
        except SkipFlowError:
            shutil.rmtree(run.folder)
        return run

    def holds_other_essays(self) -> bool:
        if not (self.files.folds() and self.files.exists()):
            return False
        return self.files.config().get("data", {}).get("checksum") != self.dataset.checksum()

    def check(self) -> None:
        """Raises if the folder holds folds that are damaged, or have other settings or essays."""
        if not self.files.folds() or self.files.is_being_replaced:
            return
        wanted = self.describe()
        before, now = _deciding(self.files.config()), _deciding(wanted)
        if changed := [name for name in now if before.get(name) != now[name]]:
            name = changed[0]
            what = f"--{name}={before.get(name)}" if name in wanted["settings"] else f"other {name}"
            if name == "traits":
                what = f"the traits {', '.join(before[name])}" if before[name] else "a single score"
            raise SkipFlowError(
                f"{self.folder}: holds a run made with {what}. "
                "Choose another --output_dir, or replace it with --overwrite."
            )
        for fold in self.finished_folds():
            self.files.fold(fold).result()
            for part in self.traits or [self]:
                stored = self.files.fold(fold, part.folder.name if part.together else None)
                stored.result()
                stored.test_scores(part.dataset.folds[fold].test)

    def _check_nesting(self, overwrite: bool) -> None:
        """`load` could not tell which is meant: a run, or the runs of its traits inside it."""
        if self.traits and overwrite:
            return
        others = (
            [RunFolder(self.folder.parent)] if self.dataset.trait else self.files.traits_apart()
        )
        for other in filter(RunFolder.exists, others):
            raise SkipFlowError(
                f"{other.path}: holds a run on other score columns. Choose another --output_dir."
            )

    def _downloads(self) -> dict[str, Any]:
        sources = map(self.configs[0].settings().get, ("embeddings", "encoder"))
        found = {name: revision_of(name) for name in sources if name not in (None, NO_ENCODER)}
        return {"revisions": {name: commit for name, commit in found.items() if commit}}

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
            "code_checksum": custom.source_checksum(self.configs[0].model) or None,
            "scale": dataclasses.asdict(dataset.essays.scale),
            "data": {
                "source": dataset.source,
                "prompt": dataset.prompt,
                "prompt_column": dataset.prompt_column,
                "trait": dataset.trait,
                **({"together": True} if self.together else {}),
                **({"traits": [each.folder.name for each in self.traits]} if self.traits else {}),
                "essays": len(dataset.essays),
                "groups": list(dataset.essays.groups),
                "fold_source": dataset.fold_source,
                "checksum": dataset.checksum(),
                "prompt_text_checksum": prompt_text
                and hashlib.sha256(prompt_text.encode()).hexdigest(),
            },
            "versions": versions(),
        }


def _deciding(description: dict[str, Any]) -> dict[str, Any]:
    """The parts of a run's config that decide a result, under the names that a message uses."""
    data = description.get("data", {})
    return {
        "traits": data.get("traits"),
        "essays, scores or folds": data.get("checksum"),
        "code for the model": description.get("code_checksum"),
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
