"""The paper's experiments, as plain data."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from skipflow_tf import paper
from skipflow_tf.settings.config import PAPER_GRID, settings_of
from skipflow_tf.settings.variants import CANDIDATES, CONTROL, TABLE_2, VARIANTS

from .sweep.plan import Arm
from .sweep.records import CHECKOUT, COMMITTED, Record, read_records

PROMPTS = (1, 2, 3, 4, 5, 6, 7, 8)
FOLDS = (0, 1, 2, 3, 4)
BASELINE = "lstm_300"

COMMITTED_TABLE2 = CHECKOUT / COMMITTED / "table2.csv"  # Each network has its default recipe.
SHARED_TABLE2 = "table2_shared"  # The same rows, with --recipe=shared.

Grid = Mapping[str, Sequence[Any]]


@dataclasses.dataclass(frozen=True)
class Experiment:
    name: str  # Of its results file.
    models: tuple[str, ...]
    prompts: tuple[int, ...] = PROMPTS
    folds: tuple[int, ...] = FOLDS
    sample_folds: tuple[int, ...] = (0,)
    varied: tuple[str, ...] = ()  # The settings in which two cells of one model and fold differ.
    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    score_test: bool = True
    jobs: int | None = None
    borrows_from: tuple[str, ...] = ()  # Experiments that have some of the same cells.
    on_grid: bool = True  # Whether the varied settings take the paper's values.
    any_corpus: bool = False  # Whether it takes a user's own essays too.
    compares_folds: bool = False  # Then it needs two or more.

    @property
    def grid(self) -> Grid:
        names = [name for name in self.varied if name in PAPER_GRID and self.on_grid]
        return {name: PAPER_GRID[name] for name in names}


_SKIPFLOW = ("skipflow_tensor",)

TABLE2 = Experiment("table2", TABLE_2, any_corpus=True)
# Its cells are Table 2's.
SIGNIFICANCE = Experiment(
    "table2",
    (*_SKIPFLOW, "skipflow_bilinear"),
    sample_folds=(0, 1, 2),
    any_corpus=True,
    compares_folds=True,
)
TABLE3 = Experiment("table3", ("cnn_lstm", "lstm_attention"), varied=("ensemble",))
# Timed one at a time. The median of five epochs leaves out the first, which traces the graph.
TABLE4 = Experiment(
    "table4", tuple(paper.TABLE_4), (1,), (0,), defaults={"epochs": 5, "patience": 0}, jobs=1
)
FIGURE2 = Experiment(
    "figure2",
    _SKIPFLOW,
    sample_folds=(0, 1),
    varied=("slices",),
    defaults={"delta": 100},
    borrows_from=("table2", "figure3"),
)
FIGURE3 = Experiment(
    "figure3",
    _SKIPFLOW,
    sample_folds=(0, 1),
    varied=("delta",),
    defaults={"slices": 4},
    borrows_from=("table2", "figure2"),
)
SEARCH = Experiment("search", _SKIPFLOW, varied=tuple(PAPER_GRID), score_test=False)
# Two cheap prompts, one of each kind: a response to a source text, and a free essay. Fold 0 alone,
# since each other fold's dev essays are test essays too.
RECIPE_SEARCH = Experiment(
    "recipes",
    (*(model for model in TABLE_2 if VARIANTS[model].neural), CONTROL, *TABLE3.models),
    prompts=(4, 7),
    folds=(0,),
    varied=tuple(CANDIDATES["slow"]),
    score_test=False,
    on_grid=False,
)
TRAIT_SWEEP = Experiment("traits", ("ridge", "skipflow_plus"), defaults={"ridge_essays": "train"})


def committed_cells() -> list[Record]:
    """Table 2's, with each model's own recipe and with the shared one."""
    paths = filter(Path.exists, (COMMITTED_TABLE2, COMMITTED_TABLE2.with_stem(SHARED_TABLE2)))
    return [record for path in paths for record in _read_once(path, path.read_bytes())]


@functools.lru_cache(maxsize=4)
def _read_once(path: Path, content: bytes) -> list[Record]:
    """`content` tells one version of the file from the next."""
    return read_records(path)


def arms_of(models: Sequence[str], grid: Grid) -> list[Arm]:
    """Each model at every point of the grid, along the settings that it uses."""
    arms = []
    for model in models:
        names = [name for name in grid if name in settings_of(model)]
        for point in itertools.product(*(grid[name] for name in names)):
            arms.append(Arm(model, dict(zip(names, point, strict=True))))
    return arms
