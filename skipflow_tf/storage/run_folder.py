"""The files of a run's folder. No other module knows their names.

    config.json  metrics.json  predictions.csv  report.html  report_essays.html
    saved_model/ or ease/  tensorboard/
    fold_K/      result.json  test_scores.csv  history.csv  saved_model/ or ease/

A fold's folder also holds its model, in files that belong to the kind of model.

Traits that are fitted together make one run. Each fold keeps a trait's result and test scores in
traits/TRAIT/. From those the run makes TRAIT/, which is laid out as a run is but holds no model.
"""

import contextlib
import dataclasses
import functools
import operator
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pandas as pd

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import open_table, parse_number
from skipflow_tf.storage import files, migrate
from skipflow_tf.storage.scratch import DRAFT

FORMAT_VERSION = 2  # Of a run's folder and everything in it.
ENGINES = ("saved_model", "ease")  # The folders that a scorer is exported to.
TEST_COLUMNS = ["row", "raw_score", "words", "needs_review", "review_priority"]
_REPORT_VERSION = 3  # A finished run whose report has another is given a new report.


@dataclasses.dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config_file(self) -> Path:
        return self.path / "config.json"

    @property
    def metrics_file(self) -> Path:
        """It is written last and removed first, so it marks a finished run."""
        return self.path / "metrics.json"

    @property
    def predictions_file(self) -> Path:
        return self.path / "predictions.csv"

    @property
    def report_file(self) -> Path:
        return self.path / "report.html"

    @property
    def essays_file(self) -> Path:
        return essays_beside(self.report_file)

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    def fold(self, number: int, trait: str | None = None) -> "FoldFolder":
        return FoldFolder(self.path / f"fold_{number}", trait)

    def folds(self) -> list[int]:
        """Those that are finished."""
        names = (path.name.removeprefix("fold_") for path in self.path.glob("fold_*/"))
        return sorted(int(name) for name in names if name.isdecimal())

    def exists(self) -> bool:
        return self.config_file.exists()

    def holds_work(self) -> bool:
        """Folds, or what was made from them: users delete folds to save space."""
        made = (self.predictions_file, *(self.path / name for name in ENGINES))
        return bool(self.folds()) or any(map(Path.exists, made))

    def config(self) -> dict[str, Any]:
        return read_versioned(self.config_file, migrate.config_from_1)

    @contextlib.contextmanager
    def reading_config(self) -> Iterator[dict[str, Any]]:
        """Blames the file for any key that the block misses in it."""
        try:
            yield self.config()
        except (AttributeError, KeyError, TypeError) as error:
            raise SkipFlowError(f"{self.config_file}: is damaged: {error}.") from error

    def metrics(self) -> dict[str, Any]:
        return files.read_json(self.metrics_file)

    def predictions(self) -> pd.DataFrame:
        missing = {"keep_default_na": False, "na_values": [""]}  # A group may be called "NA".
        return pd.read_csv(self.predictions_file, dtype={"essay_id": str}, **missing)

    def histories(self) -> dict[int, pd.DataFrame]:
        folds = {number: self.fold(number) for number in self.folds()}
        return {
            number: fold.history() for number, fold in folds.items() if fold.history_file.exists()
        }

    def is_summarised(self) -> bool:
        """Whether the summary covers every finished fold. A damaged one is made again."""
        return self.summarised_folds() == self.folds()

    def summarised_folds(self) -> list[int] | None:
        with contextlib.suppress(SkipFlowError, LookupError, TypeError):
            return [fold["fold"] for fold in self.metrics()["folds"]]
        return None

    def is_reported(self, inputs: dict[str, Any]) -> bool:
        """Whether its report is made from these `report_inputs`, with its essays if wanted."""
        wants_essays = not inputs["hide_text"]
        with self.reading_config() as config:
            return config["report"] == inputs and self.essays_file.exists() == wants_essays

    def runs_below(self, depth: int) -> list["RunFolder"]:
        """The runs of a model's prompts lie one folder down, and their traits' two."""
        found = self.path.glob("[!.]*/" * depth + self.config_file.name)
        return [RunFolder(path.parent) for path in sorted(found)]

    def traits(self) -> list["RunFolder"]:
        """The folders of the traits that it fits together, if any."""
        names = self._stored("data", "traits") or ()
        return [RunFolder(self.path / Path(str(name)).name) for name in names]

    def shared_trait(self) -> str | None:
        """Its trait, if that is one of several which the run above it fits together."""
        return self._stored("data", "trait") if self._stored("data", "together") else None

    def lacks_scorer(self) -> bool:
        """Whether it is a run of a user's estimator, which leaves only its predictions."""
        return self._stored("has_scorer") is False

    def traits_apart(self) -> list["RunFolder"]:
        """The runs inside it that have each a trait, and a model, of their own."""
        return [run for run in self.runs_below(1) if run.shared_trait() is None]

    @staticmethod
    def needs_name(name: str) -> bool:
        """Whether a trait's folder of this name would be taken for a part of the run itself."""
        own = r"fold_\d+|tensorboard|(config|metrics)\.json|predictions\.csv|report(_essays)?\.html"
        return name.lower() in ENGINES or bool(re.fullmatch(own, name, re.IGNORECASE))

    def _stored(self, *keys: str) -> Any:
        """Whoever needs the rest of a damaged config will say so."""
        with contextlib.suppress(SkipFlowError, LookupError, TypeError):
            return functools.reduce(operator.getitem, keys, self.config())
        return None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Also clears up after a command that was killed."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise SkipFlowError(f"{self.path}: another run is writing to it.") from None
        with lock:
            self._move_ready_run_up()
            _remove(*self.path.glob(f"{DRAFT}*"), *self.replacement.path.glob(f"{DRAFT}*"))
            yield

    def clear(self) -> None:
        """Removes the run, and leaves any files of the user's own."""
        _remove(self.metrics_file, self.predictions_file, self.tensorboard)
        _remove(self.report_file, self.essays_file)
        _remove(*(self.path / name for name in ENGINES), *(self.fold(k).path for k in self.folds()))
        for trait in self.runs_below(1):
            trait.clear()
            _remove(trait.config_file, trait.path / ".lock")
            with contextlib.suppress(OSError):
                trait.path.rmdir()

    @property
    def replacement(self) -> "RunFolder":
        """Where a new run grows until it can take this one's place."""
        return RunFolder(self.path / ".replacement")

    @property
    def is_being_replaced(self) -> bool:
        return self._ready.path.exists()

    def replace(self) -> None:
        self.replacement.path.rename(self._ready.path)
        self._move_ready_run_up()

    @property
    def _ready(self) -> "RunFolder":
        return RunFolder(self.path / ".ready")

    def _move_ready_run_up(self) -> None:
        """It can be killed at any point and called again, because the config moves first."""
        if (ready := self._ready).exists():
            self.clear()
        order = {ready.config_file: 0, ready.metrics_file: 2}
        for path in sorted(ready.path.glob("*"), key=lambda path: order.get(path, 1)):
            _move(path, self.path / path.name)
        _remove(ready.path)


class FoldFolder:
    """It appears whole or not at all."""

    def __init__(self, path: Path, trait: str | None = None) -> None:
        """`trait` is the name of a trait's folder, for that trait's part of a shared fold."""
        self.path, own = path, path if trait is None else path / "traits" / trait
        self.result_file = own / "result.json"
        self.test_scores_file = own / "test_scores.csv"
        self.history_file = path / "history.csv"

    def result(self) -> dict[str, Any]:
        with contextlib.suppress(SkipFlowError, TypeError):
            if {"dev_qwk", "test_qwk"} <= set(result := files.read_json(self.result_file)):
                return result
        raise self._damaged(self.result_file)

    def test_scores(self, rows: np.ndarray) -> pd.DataFrame:
        """The TEST_COLUMNS, for the test essays at `rows`. Those on review are NaN if unknown."""
        with contextlib.suppress(OSError, ValueError, KeyError):
            table = pd.read_csv(self.test_scores_file, converters={"raw_score": _exactly})
            is_whole = self.test_scores_file.read_bytes().endswith(b"\n")
            if is_whole and table["row"].tolist() == rows.tolist():
                return migrate.held_out_scores(table)[TEST_COLUMNS]
        raise self._damaged(self.test_scores_file)

    def history(self) -> pd.DataFrame:
        """Its epochs. Of an ensemble, only the first member's, so that they make one curve."""
        table = open_table(self.history_file)
        rows = [[parse_number(cell) for cell in row.cells.values()] for row in table]
        epochs = pd.DataFrame(rows, columns=table.columns, dtype=float)
        return epochs[epochs["seed"] == epochs["seed"][0]] if rows and "seed" in epochs else epochs

    def copy_to(self, path: Path) -> None:
        """Its figures, without its model."""
        with files.atomic(path) as draft:
            shutil.copytree(self.result_file.parent, draft)
            if self.history_file.exists():
                shutil.copy(self.history_file, draft)

    def _damaged(self, file: Path) -> SkipFlowError:
        return SkipFlowError(
            f"{file}: is missing, cut short or damaged. Restore it, or delete "
            f"{self.path.name} to train that fold again."
        )


def essays_beside(report: Path) -> Path:
    """The private page that has the essays and ids which a report leaves out."""
    return report.with_name(f"{report.stem}_essays.html")


def report_inputs(hide_text: bool, checksum: str) -> dict[str, Any]:
    """What a run's config records of its report. `checksum` covers the raters and the groups."""
    return {"version": _REPORT_VERSION, "hide_text": hide_text, "checksum": checksum}


def read_versioned(path: Path, from_1: Callable[[dict], dict]) -> dict[str, Any]:
    """In today's format. `from_1` is the file's function in `migrate`."""
    stored = files.read_json(path)
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise SkipFlowError(f"{path}: is damaged, or not skipflow_tf's: it has no format_version.")
    if version > FORMAT_VERSION:
        raise SkipFlowError(
            f"{path}: has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade skipflow_tf."
        )
    try:
        return (from_1(stored) if version == 1 else stored) | {"format_version": FORMAT_VERSION}
    except (AttributeError, KeyError, TypeError) as error:
        raise SkipFlowError(f"{path}: is damaged: {error}.") from error


def _exactly(text: str) -> float:
    return float(text or "nan")


def _move(source: Path, target: Path) -> None:
    """A trait's folder is still there if it holds files of the user's own."""
    if source.is_dir() and target.is_dir():
        for path in list(source.iterdir()):
            _move(path, target / path.name)
    else:
        source.replace(target)


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
