"""A study is a sweep in which each cell gives a table of scores, with a row for each essay."""

import dataclasses
import functools
import hashlib
import json
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from absl import flags
from threadpoolctl import threadpool_limits

from reproduce.experiment import FOLDS, PROMPTS
from reproduce.sweep.ledger import BaseLedger
from reproduce.sweep.old_cells import KEEP, REMEDY, REPLACE, OldCells
from reproduce.sweep.plan import Arm, Cell, Plan
from reproduce.sweep.records import Key, Prompt
from reproduce.sweep.runner import run_sweep
from reproduce.sweep.session import Machines, workers_for
from reproduce.sweeping import define_old_cells
from skipflow_tf.commands import define_asap_or_sample, load_asap_or_sample
from skipflow_tf.data import asap
from skipflow_tf.data.dataset import Dataset, Fold
from skipflow_tf.data.sources import DataRequest
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import SAMPLE, Config, Hardware, settings_of, whole_numbers
from skipflow_tf.settings.variants import SHARED
from skipflow_tf.storage import files
from skipflow_tf.storage.files import user_path
from skipflow_tf.text.reading import Reading, in_worker
from skipflow_tf.text.vectors import inputs_checksum
from skipflow_tf.training.cell import Checksums, checksums_of
from skipflow_tf.training.choices import Choices
from skipflow_tf.training.cross_validation import check_inputs

if TYPE_CHECKING:
    from skipflow_tf.models.kind import Trained


@dataclasses.dataclass(frozen=True, eq=False)
class Trial:
    """What a measurement of one cell has to work with."""

    config: Config
    dataset: Dataset
    fold: Fold
    folder: Path
    old_cells: str | None = None

    @property
    def reading(self) -> Reading:
        return in_worker(self.dataset)

    def path(self, kind: str, model: str, *more: object) -> Path:
        """Named by all that decides its contents: the data, `model`'s settings, and `more`."""
        values = [getattr(self.config, name) for name in settings_of(model)]
        rows = [self.fold.train.tolist(), self.fold.dev.tolist()]
        key = json.dumps([values, self.dataset.checksum(), rows, more])
        return self.folder / kind / hashlib.sha256(key.encode()).hexdigest()[:16]

    def network(self) -> "Trained":
        """The config's network, which is trained once for all the studies that share a folder."""
        from skipflow_tf.models.graph.engine import GraphEngine
        from skipflow_tf.models.kind import Trained
        from skipflow_tf.models.network import fold as neural
        from skipflow_tf.models.network.network import Network

        dataset = self.dataset
        if self.config.model == "skipflow_plus":
            dataset = dataset.with_essays(self.reading.mended)
        folder = dataclasses.replace(self, dataset=dataset).path("networks", "skipflow_tensor")
        _settle(folder, checksums_of("skipflow_tensor", self.config.settings()), self.old_cells)
        if not folder.exists():
            new = neural.train(self.config, Reading(dataset), self.fold, _HARDWARE, lambda _: None)
            with files.atomic(folder) as draft:
                new.save(draft)
                np.savez(draft / "scores.npz", dev=new.dev_scores[:, 0], words=new.train_words)
        engine = GraphEngine([Network.load(folder)], self.dataset.scales)
        with np.load(folder / "scores.npz") as stored:
            return Trained(engine, stored["dev"][:, None], stored["words"], parameters=0)


Measure = Callable[..., pd.DataFrame]
_HARDWARE = Hardware("single")


@dataclasses.dataclass(frozen=True, eq=False)
class Study:
    plan: Plan  # Of one model.
    folder: Path
    jobs: int | None = None

    def changed(self, model: str = "", folds: Sequence[int] = (), **settings: Any) -> "Study":
        (arm,) = self.plan.arms
        arms = [Arm(model or arm.model, {**arm.settings, **settings})]
        plan = dataclasses.replace(self.plan, arms=arms, folds=folds or self.plan.folds)
        return dataclasses.replace(self, plan=plan)

    @property
    def cells(self) -> list[Cell]:
        return sorted(self.plan.cells, key=lambda cell: (cell.prompt, cell.fold))

    def trial(self, cell: Cell) -> Trial:
        dataset = self.plan.datasets[cell.prompt]
        fold = dataset.folds[cell.fold]
        return Trial(cell.config, dataset, fold, self.folder, self.plan.old_cells.decision)

    def tables(
        self,
        measure: Measure,
        *arguments: object,
        each: Mapping[Prompt, object] | None = None,
        reads: Sequence[str] = (),
    ) -> list[pd.DataFrame]:
        """`measure(trial, *arguments)` for each of `cells`, unless it is already stored.

        `each` has one more argument for each prompt. `reads` are files that no setting names.
        """
        paths, calls, decision = {}, {}, self.plan.old_cells.decision
        module = sys.modules[measure.__module__]
        code = self.plan.old_cells.code_checksum(self.plan.arms[0].model, module)
        for cell in self.cells:
            trial, own = self.trial(cell), (*arguments, *([each[cell.prompt]] if each else []))
            path = trial.path(measure.__name__, cell.config.model, own)
            paths[cell.key] = path.with_suffix(".csv")
            today = Checksums(code, inputs_checksum(cell.config.settings(), *reads))
            _settle(paths[cell.key], today, decision)
            calls[trial.dataset.name, cell.fold] = trial.fold, own
        ledger = _TableLedger(self.folder / measure.__name__, paths)
        train = functools.partial(_measure, measure, self.folder, decision, calls)
        with workers_for(self.plan, Machines(self.jobs, device="cpu")) as pools:
            if failures := run_sweep(self.plan, ledger, pools, train):
                raise SkipFlowError(f"{len(failures)} cells failed. Run again to retry.")
        return [pd.read_csv(path) for path in paths.values()]


class _TableLedger(BaseLedger):
    """A file for each cell."""

    def __init__(self, folder: Path, paths: Mapping[Key, Path]) -> None:
        super().__init__(folder)
        self._paths = paths

    def finished(self) -> set[Key]:
        stored = {key: path for key, path in self._paths.items() if path.exists()}
        return {key for key, path in stored.items() if path.read_bytes().endswith(b"\n")}

    def enter(self, cell: Cell, measured: pd.DataFrame) -> str:
        files.write_text(self._paths[cell.key], measured.to_csv(index=False))
        return self.path.name


def _settle(path: Path, today: Checksums, decision: str | None) -> None:
    """Leaves at `path` only what counts as today's, and notes today's checksums beside it."""
    note = path.with_suffix(".json")
    before = Checksums(*files.read_json(note)) if note.exists() else None
    if before == today:
        return
    if path.exists() and decision == REPLACE:
        (shutil.rmtree if path.is_dir() else Path.unlink)(path)
    elif path.exists() and before and decision != KEEP:
        raise SkipFlowError(
            f"{path.parent}: has cells from before a change to {today.edit_since(before)}. {REMEDY}"
        )
    files.write_json(note, today)


def _measure(
    measure: Measure,
    folder: Path,
    old_cells: str | None,
    calls: dict,
    config: Config,
    dataset: Dataset,
    k: int,
    _: bool,
) -> pd.DataFrame:
    from skipflow_tf.models.devices import place

    fold, arguments = calls[dataset.name, k]
    place(_HARDWARE)  # One thread.
    with threadpool_limits(1):
        return measure(Trial(config, dataset, fold, folder, old_cells), *arguments)


def define_flags(results: str) -> flags.FlagValues:
    given = flags.FlagValues()
    define_asap_or_sample(given)
    flags.DEFINE_list("prompts", "1-8", "Prompts to train.", flag_values=given)
    flags.DEFINE_integer("epochs", Config.epochs, "Most epochs.", flag_values=given)
    text = "Cells to train at once. [as in table2.sh]"
    flags.DEFINE_integer("jobs", None, text, lower_bound=1, flag_values=given)
    flags.DEFINE_string("output_dir", "runs/studies", "Keeps networks, scores.", flag_values=given)
    flags.DEFINE_string("results", None, f"Also writes {results} here.", flag_values=given)
    define_old_cells(given)
    return given


def feedback_prize(path: str) -> Dataset:
    """Feedback Prize 3's essays, on the folds that their `test_fold` column gives."""
    traits = ["cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions"]
    columns = {"score_column": traits, "split_column": "test_fold", "scale": "1:5:0.5"}
    return DataRequest(path, columns=columns).load(Config.seed)[0]


def study_from(
    given: flags.FlagValues, model: str, folds: Sequence[int] = (0,)
) -> tuple[Study, list[Dataset]]:
    """Also returns all eight prompts, from which edits borrow."""
    asap.check_prompts(prompts := whole_numbers("prompts", given.prompts))
    if max(folds) not in FOLDS:
        raise SkipFlowError(f"There is no fold {max(folds)}: the folds are 0 to {FOLDS[-1]}.")
    everything = load_asap_or_sample(given, PROMPTS)
    prompts.sort(key=lambda prompt: -sum(map(len, everything[prompt - 1].essays.texts)))
    # The slowest start first.
    datasets: dict[Prompt, Dataset] = {prompt: everything[prompt - 1] for prompt in prompts}
    settings = {"epochs": given.epochs} | ({"embeddings": "random"} if given.data == SAMPLE else {})
    # The shared recipe is that of skipflow_plus's network, which the studies take apart.
    choices, old_cells = Choices(SHARED, settings), OldCells(given.old_cells)
    plan = Plan([Arm(model)], datasets, folds, choices, old_cells=old_cells)
    check_inputs([(cell.config, datasets[cell.prompt]) for cell in plan.cells])
    return Study(plan, user_path(given.output_dir), given.jobs), everything
