"""Which cells a sweep has, in what order, and whether recorded cells belong with them."""

import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import kind_of
from skipflow_tf.settings.config import Config, settings_of
from skipflow_tf.settings.custom import source_checksum
from skipflow_tf.settings.variants import CONTROL
from skipflow_tf.storage.migrate import with_added_settings
from skipflow_tf.training.cell import Checksums
from skipflow_tf.training.choices import Choices

from .old_cells import OldCells
from .records import Key, Prompt, Record, key_of, place_of

# The paper's claims rest on these rows, so a sweep that is cut short has them whole.
_FIRST = (
    "skipflow_tensor",
    "skipflow_bilinear",
    "skipflow_cnn_tensor",
    "skipflow_cnn_bilinear",
    CONTROL,
    "lstm_mean",
    "lstm_300",
)


class Arm(NamedTuple):
    """A model, with the settings that an experiment fixes for it."""

    model: str
    settings: Mapping[str, Any] = {}


def config_of(arm: Arm, choices: Choices, prompt: Prompt, fold: int) -> Config:
    """A flag reaches only the models that use it."""
    used = settings_of(arm.model)
    flags = {name: value for name, value in choices.flags.items() if name in used}
    chosen = dataclasses.replace(choices, flags={**flags, **arm.settings})
    return chosen.config(arm.model, str(prompt) or None, fold)


@dataclasses.dataclass(frozen=True)
class Cell:
    """One model on one prompt and fold, with one seed."""

    config: Config
    prompt: Prompt
    fold: int
    seed: int
    varied: tuple[str, ...]
    checksums: Checksums
    source: str  # The checksum of a user's own model, so that editing it makes new cells.

    @functools.cached_property
    def key(self) -> Key:
        place = self.prompt, self.fold, self.seed
        return key_of(self.config.model, *place, self.config.settings(), self.varied, self.source)

    def __str__(self) -> str:
        settings = self.config.settings()
        varied = "".join(f" {name}={settings[name]}" for name in self.varied if name in settings)
        return f"{self.config.model}{varied}, {place_of(self.prompt, self.fold, self.seed)}"


@dataclasses.dataclass(frozen=True, eq=False)
class Plan:
    arms: Sequence[Arm]
    datasets: Mapping[Prompt, Dataset]
    folds: Sequence[int]
    choices: Choices = dataclasses.field(default_factory=Choices)
    varied: tuple[str, ...] = ()  # The settings in which two arms of one model may differ.
    score_test: bool = True
    on_offer: Sequence[Record] = ()  # Other experiments' cells.
    timed: Sequence[Record] = ()  # Cells from elsewhere, to estimate times by.
    old_cells: OldCells = dataclasses.field(default_factory=OldCells)
    # Every prompt of a user's essays, planned or not. A cell of any other is another corpus's.
    corpus: Mapping[Prompt, Dataset] = dataclasses.field(default_factory=dict)
    seeds: Sequence[int] = ()  # Each gets every cell, on the same folds.

    @property
    def every_seed(self) -> Sequence[int]:
        return self.seeds or [self.choices.flags.get("seed", Config.seed)]

    @functools.cached_property
    def cells(self) -> list[Cell]:
        """For each seed: the rows in `_FIRST`, then fold 0 of every other row, then the rest."""
        places = itertools.product(self.every_seed, self.folds, self.arms, self.datasets)
        cells = [self._cell(arm, prompt, fold, seed) for seed, fold, arm, prompt in places]
        order = {arm.model: place for place, arm in enumerate(self.arms)}

        def turn(cell: Cell) -> tuple[int, int, int]:
            if (model := cell.config.model) in _FIRST:
                return cell.seed, 0, _FIRST.index(model)
            return cell.seed, 1 if cell.fold == 0 else 2, order[model]

        return sorted(cells, key=turn)

    @functools.cached_property
    def borrowable(self) -> dict[Key, Record]:
        """The cells on offer that have the settings, the data and the code of one of ours."""
        keys = {cell.key for cell in self.cells}
        alike = [
            r for r in self.on_offer if r.key(self.varied) in keys and not self._differences(r)
        ]
        return {record.key(self.varied): record for record in self.old_cells.copies_of(alike)}

    def data_of(self, config: Config, prompt: Prompt, fold: int) -> dict[str, Any]:
        """The columns of a record that say what it was trained on."""
        dataset = self.datasets[prompt]
        columns: dict[str, Any] = {
            "data_source": dataset.source,
            "fold_source": dataset.fold_source,
            "data_checksum": self._checksums[prompt],
            "prompt_checksum": _prompt_checksum(config, dataset),
        }
        if dataset.source == "own":
            rows = dataset.folds[fold]
            columns |= {"train_essays": len(rows.train), "test_essays": len(rows.test)}
        return columns

    def check(self, records: Sequence[Record], path: Path) -> None:
        """Refuses a file whose cells must not be reused for ours, or averaged with them."""
        clashes = [(record, why) for record in records if (why := self._differences(record))]
        if clashes:
            record, why = clashes[0]
            more = f" {len(clashes) - 1} more rows differ too." if len(clashes) > 1 else ""
            raise SkipFlowError(
                f"{path}, row {record.row}: {record} was made with {'; '.join(why)}.{more} Give "
                "the same flags and data as then, or another --results file, or delete those rows."
            )

    def _cell(self, arm: Arm, prompt: Prompt, fold: int, seed: int) -> Cell:
        config = self._config(arm, prompt, fold, seed)
        checksums = self.old_cells.today(arm.model, config.settings())
        return Cell(config, prompt, fold, seed, self.varied, checksums, self._sources[arm.model])

    def _config(self, arm: Arm, prompt: Prompt, fold: int, seed: int) -> Config:
        config = config_of(arm, self.choices, prompt, fold)
        if not self.seeds:
            return config
        # An ensemble's members have consecutive seeds, and no two cells may share a member.
        return dataclasses.replace(config, seed=seed * config.ensemble % 2**31)

    @functools.cached_property
    def _checksums(self) -> dict[Prompt, str]:
        return {prompt: each.checksum() for prompt, each in (self.corpus or self.datasets).items()}

    @functools.cached_property
    def _sources(self) -> dict[str, str]:
        return {arm.model: source_checksum(arm.model) for arm in self.arms}

    def _differences(self, record: Record) -> list[str]:
        dataset = self.datasets.get(record.prompt) or next(iter(self.datasets.values()))
        if record.data_source != dataset.source:
            return [f"{record.data_source} data, not {dataset.source}"]
        if record.fold_source != dataset.fold_source:
            return [f"{record.fold_source} folds, not {dataset.fold_source}"]
        if self.corpus and record.prompt not in self.corpus:
            return ["another corpus or --prompt_column (these essays have no such prompt)"]
        if record.data_checksum != self._checksums.get(record.prompt, record.data_checksum):
            return ["other essays, scores or folds (the data checksum differs)"]
        if (record.test_qwk is not None) != self.score_test:
            return [f"{'no' if self.score_test else 'a'} test score, so by another experiment"]

        # Other prompts, folds and seeds of a planned model count too: they end up in the same mean.
        arm = next((arm for arm in self.arms if arm.model == record.model), None)
        if arm is None or record.source_checksum != self._sources[arm.model]:
            return []
        varied = {name: record.settings[name] for name in self.varied if name in record.settings}
        arm = Arm(arm.model, {**arm.settings, **varied})
        config = self._config(arm, record.prompt, record.fold, record.seed)
        wanted = config.settings()
        had = with_added_settings(record.model, record.settings, used=wanted)
        if record.seed not in self.every_seed:
            had["seed"] = config.seed
        differences = [
            f"{name}={had.get(name, 'unset')}, not {wanted.get(name, 'unset')}"
            for name in wanted | had
            if had.get(name) != wanted.get(name)
        ]
        if record.prompt in self.datasets:
            task = _prompt_checksum(config, dataset)
            differences += ["another --prompt_text"] * (record.prompt_checksum != task)
        return differences


def _prompt_checksum(config: Config, dataset: Dataset) -> str:
    task = dataset.prompt_text if kind_of(config).reads_prompt_text else None
    words = " ".join((task or "").split())
    return hashlib.sha256(words.encode()).hexdigest() if words else ""
