"""A run: a dataset, the settings of its folds, and the folder that has to match them."""

import contextlib
import dataclasses
import functools
import hashlib
import importlib.metadata
import logging
import platform
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import skipflow_tf
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import has_scorer, kind_of
from skipflow_tf.models.kind import placement_of
from skipflow_tf.readers import TEXT_RULES
from skipflow_tf.settings import custom
from skipflow_tf.settings.config import NO_ENCODER, Config, Hardware, settings_of
from skipflow_tf.settings.variants import SHARED
from skipflow_tf.storage import files, migrate
from skipflow_tf.storage.run_folder import FORMAT_VERSION, RunFolder
from skipflow_tf.text.vectors import inputs_checksum, revision_of
from skipflow_tf.training.choices import Choices

logger = logging.getLogger(__name__)

_PACKAGES = ("tensorflow", "keras", "numpy", "nltk", "scikit-learn")
_DATA = "essays, scores or folds"
# Either side may be unknown. A finished run needs its file of vectors no longer.
_CHECKED_IF_KNOWN = {
    "helpers_checksum": "code in the modules that the model's own imports",
    "inputs_checksum": "files of word vectors or of the encoder",
}


def plan_runs(
    datasets: Sequence[Dataset],
    model: str,
    choices: Choices,
    root: Path,
    hardware: Hardware,
    overwrite: bool,
) -> list["Run"]:
    """A run below `root` for each prompt, or for each of its traits if they are fitted apart."""
    runs, can_join = [], kind_of(choices.config(model)).fits_traits_together
    for whole in datasets:
        is_one_run = can_join and _goes_together(whole, root / whole.name, overwrite)
        for dataset in [whole] if is_one_run else whole.apart():
            folder = root / dataset.name
            own = choices if overwrite else _as_begun(choices, model, dataset, folder, hardware)
            configs = (own.config(model, dataset.prompt, k) for k in range(len(dataset.folds)))
            runs.append(Run(folder, dataset, tuple(configs), choices=own))
    return runs


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    dataset: Dataset
    configs: tuple[Config, ...]  # One for each fold. They differ only with a settings file.
    together: bool = False  # Whether it is one trait of the run in the folder above.
    choices: Choices = dataclasses.field(default_factory=Choices)  # Those behind `configs`.

    @property
    def files(self) -> RunFolder:
        return RunFolder(self.folder)

    @functools.cached_property
    def traits(self) -> list["Run"]:
        """Those that it fits together, if any."""
        datasets = self.dataset.parts() if self.dataset.traits[1:] else []
        return [
            Run(self.folder / each.traits[0].folder, each, self.configs, True, self.choices)
            for each in datasets
        ]

    def fold_folder(self, fold: int) -> Path:
        return self.files.fold(fold).path

    def finished_folds(self) -> list[int]:
        return [fold for fold in self.files.folds() if fold < len(self.configs)]

    def is_summarised(self) -> bool:
        return all(run.files.is_summarised() for run in (self, *self.traits))

    @contextlib.contextmanager
    def claimed(self, overwrite: bool, folds: Collection[int]) -> Iterator["Run"]:
        """Locks the folder, and yields the run to train `folds` into.

        With `overwrite` that is a hidden one, which replaces the old run if the block finishes it.
        """
        self._check_nesting(overwrite)
        with self.files.locked():
            is_taken = self.files.holds_work() or self.files.traits_apart()
            run = self._replacement(folds) if overwrite and is_taken else self
            run.check(folds)
            if not run.files.holds_work():
                run.files.clear()
                files.write_json(run.files.config_file, run.describe() | run._downloads())
            yield run
            if run is not self and run.is_summarised():
                self.files.replace()

    def _replacement(self, folds: Collection[int]) -> "Run":
        """An interrupted attempt with the same settings and essays is resumed."""
        run = dataclasses.replace(self, folder=self.files.replacement.path)
        try:
            run.check(folds)
        except SkipFlowError:
            shutil.rmtree(run.folder)
        return run

    def check(self, folds: Collection[int]) -> None:
        """Raises if training `folds` here would mix two runs, or lose a scorer."""
        if not self.files.holds_work() or self.files.is_being_replaced:
            return
        wanted = self.describe()
        with self.files.reading_config() as stored:
            stored = migrate.run_with_additions(stored, used=wanted["settings"])
            obstacle = self._obstacle(stored, wanted, set(folds))
        if obstacle:
            raise SkipFlowError(
                f"{self.folder}: {obstacle} Choose another --output_dir, or replace it with "
                "--overwrite."
            )
        for fold in self.finished_folds():
            self.files.fold(fold).result()
            for part in self.traits or [self]:
                own = self.files.fold(fold, part.folder.name if part.together else None)
                own.result()
                own.test_scores(part.dataset.folds[fold].test)

    def _obstacle(
        self, stored: dict[str, Any], wanted: dict[str, Any], folds: set[int]
    ) -> str | None:
        finished = set(self.finished_folds())
        before, now = _deciding(stored), _deciding(wanted)
        changed = [name for name in now if before.get(name) != now[name]]
        changed += [
            what
            for key, what in _CHECKED_IF_KNOWN.items()
            if stored[key] and wanted[key] and stored[key] != wanted[key]
        ]
        # Own essays are read, dealt into folds and given a vocabulary by the text rules. With
        # them, `plus` changed what it leaves out of any essay.
        is_affected = self.dataset.source == "own" or self.configs[0].variant.kind == "plus"
        has_old_rules = is_affected and stored["text_rules"] != TEXT_RULES
        if has_old_rules and (_DATA in changed or (folds - finished and not changed)):
            return (
                "holds a run from an earlier release, which read essays by other rules. Its "
                "scorer still works, but no fold can be added to it."
            )
        if changed and changed[0] in wanted["settings"]:
            flags = [
                f"--{name}={before.get(name)}" for name in changed if name in wanted["settings"]
            ]
            if stored["recipe"] not in (None, wanted["recipe"]):
                flags = [f"--recipe={stored['recipe']}"]
            return f"holds a run made with {' '.join(flags)}, and goes on only with the same."
        if changed[:1] == ["traits"]:
            what = f"the traits {', '.join(before['traits'])}" if before["traits"] else None
            return f"holds a run made with {what or 'a single score'}."
        if changed[:1] == ["keep_rare_words"]:
            return f"holds a run made with{'' if before[changed[0]] else 'out'} --keep_rare_words."
        if changed:
            return f"holds a run made with other {changed[0]}."
        behind_scorer = self.files.summarised_folds() or finished or range(len(self.configs))
        if gone := sorted(set(behind_scorer) - finished - folds):
            return f"its scorer has learnt from fold_{gone[0]}, which is gone, and would lose that."
        return None

    def _check_nesting(self, overwrite: bool) -> None:
        if self.traits and overwrite:
            return
        above = RunFolder(self.folder.parent)
        refuse_nested([above] if self.dataset.trait else self.files.traits_apart())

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
            "has_scorer": has_scorer(self.configs[0]),
            "settings": settings,
            "fold_settings": by_fold,
            "recipe": self.choices.recipe,
            "named": [name for name in settings if name in self.choices.named()],
            "text_rules": TEXT_RULES,
            "code_checksum": custom.source_checksum(self.configs[0].model) or None,
            "helpers_checksum": custom.helpers_checksum(self.configs[0].model) or None,
            "inputs_checksum": inputs_checksum(settings) or None,
            "scale": dataclasses.asdict(dataset.essays.scale),
            "data": {
                "source": dataset.source,
                "prompt": dataset.prompt,
                "prompt_column": dataset.prompt_column,
                "trait": dataset.trait,
                "together": self.together,
                "traits": [each.folder.name for each in self.traits] or None,
                "essays": len(dataset.essays),
                "groups": list(dataset.essays.groups),
                "fold_source": dataset.fold_source,
                "keep_rare_words": dataset.essays.keeps_rare_words,
                "checksum": dataset.checksum(),
                "prompt_text_checksum": prompt_text
                and hashlib.sha256(prompt_text.encode()).hexdigest(),
            },
            "versions": versions(),
            "report": None,
        }


def refuse_nested(others: Sequence[RunFolder]) -> None:
    """`load` could not tell which is meant: a run, or the runs of its traits inside it."""
    for other in filter(RunFolder.exists, others):
        raise SkipFlowError(
            f"{other.path}: holds a run on other score columns. Choose another --output_dir."
        )


def versions() -> dict[str, str]:
    found = {"skipflow_tf": skipflow_tf.__version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[package] = importlib.metadata.version(package)
    return found


def _goes_together(dataset: Dataset, folder: Path, overwrite: bool) -> bool:
    """Whether its traits can be one run. If not, it says why."""
    if len(dataset.traits) == 1:
        return True
    for part in dataset.parts():
        if not all(len(f.train) and len(f.dev) and len(f.test) for f in part.folds):
            logger.warning(
                f"warning: {dataset.name}, column {part.trait!r}: has no score in a part of a fold "
                "that the traits would share, so each trait is fitted by itself."
            )
            return False
    names = {trait.folder for trait in dataset.traits}
    if any(map(RunFolder.needs_name, names)):
        logger.info(f"{folder}: a trait has the name of a run's file, so each is fitted by itself.")
        return False
    begun_apart = {run.path.name for run in RunFolder(folder).traits_apart()}
    if begun_apart and not (overwrite and begun_apart <= names):
        logger.info(
            f"{folder}: holds a separate run for each trait, and goes on with those. To fit the "
            "traits together, name them all and add `overwrite`."
        )
        return False
    return True


def _as_begun(
    choices: Choices, model: str, dataset: Dataset, folder: Path, hardware: Hardware
) -> Choices:
    """A run that is under way goes on with the defaults that it was begun with."""
    run, resumed = RunFolder(folder), choices
    if run.holds_work() and run.exists() and not run.is_being_replaced:
        with run.reading_config() as stored:
            had = migrate.run_with_additions(stored, used=settings_of(model))["settings"]
            unnamed = {name: value for name, value in had.items() if name not in stored["named"]}
        folds = [((model, dataset.prompt, fold), unnamed) for fold in range(len(dataset.folds))]
        resumed = choices.resuming(folds, folder, "add --overwrite")
    if hardware.strategy != "multi_worker":
        return resumed
    # Only the chief has the folder, and every worker must train alike.
    placement = placement_of(choices.config(model), hardware)
    assert placement is not None
    (shared,) = placement.from_chief([resumed.recipe == SHARED])
    return dataclasses.replace(choices, recipe=SHARED) if shared else choices


def _deciding(description: dict[str, Any]) -> dict[str, Any]:
    """The parts of a run's config that decide a result, under the names that a message uses."""
    data = description["data"]
    return {
        "traits": data["traits"],
        _DATA: data["checksum"],
        "code for the model, or other parameters": description["code_checksum"],
        **description["settings"],
        "settings for some folds": description["fold_settings"],
        "keep_rare_words": data["keep_rare_words"],
        "prompt text": data["prompt_text_checksum"],
    }
