"""Writes the tables and plots of the docs. To add one, add a line to `BLOCKS` or `PLOTS`."""

import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from absl import flags

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files

from . import beyond_paper, doc_tables, marking
from .beyond_paper import trait_cells
from .experiment import (
    FIGURE2,
    FIGURE3,
    FOLDS,
    SHARED_TABLE2,
    TABLE3,
    TABLE4,
    Experiment,
    arms_of,
)
from .figures import Effect, Plot, against_paper, effect_plot
from .other_tables import read_figures, table1, table3, table4
from .scores import CellScores
from .sheet import Sheet
from .study_tables import FORMATS, read_sheet
from .sweep.records import CHECKOUT, COMMITTED, read_records
from .sweeping import logger

# Each takes the folder of results.
BLOCKS: dict[str, Callable[[Path], Sheet]] = {
    "table1": lambda folder: table1(read_figures(folder / "table1.csv")),
    "table2": lambda folder: doc_tables.every_model(
        _scores(folder), _scores(folder, SHARED_TABLE2)
    ),
    "table3": lambda folder: table3(_scores(folder, "table3", TABLE3.varied), _scores(folder)),
    "table4": lambda folder: table4(
        _scores(folder, "table4").on_folds(TABLE4.folds), TABLE4.models
    ),
    "headline": lambda folder: doc_tables.headline(_scores(folder)),
    "systems": doc_tables.systems,
    "claims": lambda folder: doc_tables.claims(_scores(folder)),
    "hidden_length": lambda folder: doc_tables.hidden_length(
        _scores(folder, SHARED_TABLE2),
        _scores(folder, "table2_own_length"),
        _scores(folder, "table3_shared", TABLE3.varied),
    ),
    "traits": lambda folder: beyond_paper.by_prompt(trait_cells(folder / "traits.csv")),
    "cross_prompt": lambda folder: beyond_paper.against_published(folder / "cross_prompt.csv"),
    "cross_prompt_batches": lambda folder: beyond_paper.by_batch_size(folder / "cross_prompt.csv"),
    "marking": lambda folder: marking.by_marks(folder / "marking.csv"),
    **{name: functools.partial(read_sheet, name) for name in FORMATS},
}

# Each becomes docs/figures/NAME.png.
PLOTS: dict[str, Callable[[Path], Plot]] = {
    "table2": lambda folder: against_paper(_scores(folder)),
    "figure2": lambda folder: effect_plot(effect(folder, FIGURE2)),
    "figure3": lambda folder: effect_plot(effect(folder, FIGURE3)),
}

_MARKER = re.compile(r"<!-- (BEGIN|END) (\S+) -->\s*")


def run_rebuild(given: flags.FlagValues) -> None:
    """Rewrites the tables and plots of the manual from experiments/results/.

    experiments/rebuild.sh            needs neither the data nor TensorFlow
    experiments/rebuild.sh --check    changes nothing, and fails if anything is out of date
    """
    stale = ", ".join(str(path.relative_to(CHECKOUT)) for path in out_of_date(CHECKOUT))
    if not given.check:
        rebuild(CHECKOUT)
    elif stale:
        raise SkipFlowError(f"Out of date: {stale}. Run experiments/rebuild.sh.")
    logger.info(f"Updated {stale}." if stale else "The docs agree with the recorded cells.")


def rebuild_flags() -> flags.FlagValues:
    given = flags.FlagValues()
    flags.DEFINE_bool("check", False, "Only says what is out of date.", flag_values=given)
    return given


def out_of_date(root: Path) -> list[Path]:
    pages = [page for page in _pages(root) if _text(page) != _rebuilt(page, root)]
    return pages + [path for path, plot in _plots(root).items() if not plot.is_saved_at(path)]


def rebuild(root: Path) -> None:
    for page in _pages(root):
        if (text := _rebuilt(page, root)) != _text(page):
            files.write_text(page, text)
    for path, plot in _plots(root).items():
        plot.save(path)


def _pages(root: Path) -> list[Path]:
    patterns = ("README.md", "docs/*.md", "experiments/README.md")
    return [page for pattern in patterns for page in sorted(root.glob(pattern))]


def _plots(root: Path) -> dict[Path, Plot]:
    return {
        root / f"docs/figures/{name}.png": plot(root / COMMITTED) for name, plot in PLOTS.items()
    }


def _text(page: Path) -> str:
    return page.read_text(encoding="utf-8")


def _rebuilt(page: Path, root: Path) -> str:
    """The page, with all between `<!-- BEGIN name -->` and `<!-- END name -->` made anew."""
    lines, opened = [], None
    for number, line in enumerate(_text(page).splitlines(keepends=True), 1):
        if not (marker := _MARKER.fullmatch(line)):
            lines += [line] * (opened is None)
            continue
        kind, name = marker.groups()
        if name not in BLOCKS:
            raise SkipFlowError(
                f"{page}, line {number}: there is no block {name!r}, only {', '.join(BLOCKS)}."
            )
        if opened != (name if kind == "END" else None):
            expected = f"END {opened}" if opened else f"BEGIN {name}"
            raise SkipFlowError(f"{page}, line {number}: needs <!-- {expected} --> before it.")
        if kind == "END":
            lines.append(f"\n{BLOCKS[name](root / COMMITTED).render()}\n\n")
        lines.append(line)
        opened = name if kind == "BEGIN" else None
    if opened:
        raise SkipFlowError(f"{page}: ends without <!-- END {opened} -->.")
    return "".join(lines)


def _scores(folder: Path, name: str = "table2", varied: Sequence[str] = ()) -> CellScores:
    return CellScores(read_records(folder / f"{name}.csv", varied))


def effect(folder: Path, experiment: Experiment) -> Effect:
    """On the folds that are complete, which the figure names; while none is, on those begun."""
    records = read_records(folder / f"{experiment.name}.csv", experiment.varied)
    arms = arms_of(experiment.models, experiment.grid)
    begun = sorted({record.fold for record in records})
    complete = [
        fold
        for fold in begun
        if all(CellScores(records, folds=[fold]).test_qwk(a.model, **a.settings) for a in arms)
    ]
    return Effect(CellScores(records, folds=complete or begun or FOLDS), experiment, arms)
