"""Two tasks that later papers set on ASAP, beside their figures: traits, and new prompts."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from absl import flags

from skipflow_tf.data import asap
from skipflow_tf.data.asap_traits import OVERALL, TRAITS, with_traits
from skipflow_tf.data.dataset import Dataset, Essays
from skipflow_tf.data.sources import load_asap_or_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import NAME
from skipflow_tf.settings.config import SAMPLE
from skipflow_tf.storage.files import user_path

from .experiment import PROMPTS, TRAIT_SWEEP
from .scores import SYNTHETIC, CellScores, Score, with_spread
from .sheet import MISSING, Sheet, fixed, print_sheets, store_figures
from .sweep.records import Prompt, Record, read_records
from .sweeping import arms_from, results_path, sweep

if TYPE_CHECKING:
    from skipflow_tf.training.across_run import Task, Trial

SAMRL, MOOSE = "SaMRL (Do, Ryu and Lee, 2024)", "MOOSE (ACL 2025)"
# By prompt, by trait, and the overall score. MTL-BiLSTM's are as later papers quote them.
PUBLISHED_ON_TRAITS = {
    "MTL-BiLSTM (Kumar and others, 2022)": (0.665, 0.638, 0.764),
    "ArTS (Do, Kim and Lee, 2024)": (0.717, 0.695, 0.754),
    SAMRL: (0.722, 0.705, 0.754),
}
SAMRL_BY_TRAIT = {
    OVERALL: 0.754,
    "content": 0.735,
    "prompt_adherence": 0.751,
    "language": 0.703,
    "narrativity": 0.728,
    "organization": 0.682,
    "conventions": 0.685,
    "word_choice": 0.688,
    "sentence_fluency": 0.691,
    "style": 0.710,
    "voice": 0.627,
}
# The mean over traits and then prompts, and the overall score's mean over prompts.
PUBLISHED_ON_NEW_PROMPTS = {
    "PMAES (Chen and Li, 2023)": (0.566, 0.671),
    "ProTACT (Do, Kim and Lee, 2023)": (0.592, 0.674),
    MOOSE: (0.642, 0.650),
}

MEASURED_ON_TRAITS = ("ridge",)  # The models that have committed cells.
LEFT_OUT = ("style", "voice")  # Of the new prompts' traits, since only one prompt has each.
BATCH_SIZES, DRAWS = (20, 50, 200), 3


def run_traits(given: flags.FlagValues) -> int:
    """ASAP's traits: each prompt's are fitted together, on the standard folds' training essays.

    experiments/traits.sh                                  all 80 cells; run it again to resume
    experiments/traits.sh --models=ridge --prompts=8       five of them

    The results file has a row for each model, prompt, trait and fold. The cells that it is made
    from, with their settings, are kept beside it.
    """
    path, arms = results_path(given, TRAIT_SWEEP.name), arms_from(given, TRAIT_SWEEP)
    models, cells = tuple(arm.model for arm in arms), _cells_path(path)
    if others := [model for model in models if model not in TRAIT_SWEEP.models]:
        raise SkipFlowError(f"--models takes {' or '.join(TRAIT_SWEEP.models)}, not {others[0]}.")
    if given.data == SAMPLE:
        raise SkipFlowError("The sample has no trait scores. This experiment needs ASAP.")
    if path.exists() and not cells.exists():
        raise SkipFlowError(f"{path}: has no {cells.name} beside it. Name another --results.")
    if not (outcome := sweep(given, TRAIT_SWEEP, arms, cells, traits="all")):
        return 0
    if not given.recorded_only and (rows := trait_rows(read_records(cells))).size:
        store_figures(path, rows.to_csv(index=False, lineterminator="\n"))
    print_sheets(given.format, by_prompt(outcome.scores, models), by_trait(outcome.scores, models))
    return outcome.status


def trait_cells(results: Path) -> CellScores:
    return CellScores(read_records(_cells_path(results)))


def trait_rows(cells: Iterable[Record]) -> pd.DataFrame:
    rows = []
    for cell in sorted(cells, key=Record.key):
        for trait in _traits_of(cell.prompt):
            try:
                qwk = float(cell.notes[trait])
            except (KeyError, ValueError):
                raise SkipFlowError(
                    f"Row {cell.row} of the recorded cells has no QWK for {trait}. "
                    "Delete the row to train that cell again."
                ) from None
            rows.append((cell.model, cell.prompt, trait, cell.fold, cell.seed, qwk))
    table = pd.DataFrame(rows, columns=["model", "prompt", "trait", "fold", "seed", "test_qwk"])
    return table if table["seed"].any() else table.drop(columns="seed")


def by_prompt(scores: CellScores, models: tuple[str, ...] = MEASURED_ON_TRAITS) -> Sheet:
    # The design was chosen on fold 0's dev essays, which are fold 4's test essays.
    unseen = scores.on_folds([fold for fold in scores.folds if fold != 4])
    rows = []
    for model in models:
        by_seed = []
        for table, without_fold_4 in zip(
            *(_tables(x, model) for x in (scores, unseen)), strict=True
        ):
            prompts, traits = table.mean(axis=1), table.mean()
            means = (
                prompts.mean(),
                traits.mean(),
                traits[OVERALL],
                without_fold_4.mean(axis=1).mean(),
            )
            whole = scores.has_every_prompt and prompts.notna().all()
            by_seed.append([*prompts, *(x if whole else np.nan for x in means)])
        rows.append([f"`{model}`", *map(_figure, zip(*by_seed, strict=True))])
    for name, figures in PUBLISHED_ON_TRAITS.items():
        blanks = [""] * len(scores.prompts)
        rows.append([f"{name}, as published", *blanks, *map(fixed, figures), ""])
    header = ["System", *map(str, scores.prompts), "By prompt", "By trait", "Overall score"]
    header.append("Without fold 4")
    notes = [f"Test QWK on each prompt, averaged over its traits. Folds: {scores.fold_list}."]
    notes += scores.seed_notes()
    return Sheet(header, rows, notes, warning=scores.warning, name="traits", best_of="column")


def by_trait(scores: CellScores, models: tuple[str, ...] = MEASURED_ON_TRAITS) -> Sheet:
    tables, rows = [_tables(scores, model) for model in models], []
    for trait, published in SAMRL_BY_TRAIT.items():
        if prompts := [prompt for prompt in scores.prompts if trait in _traits_of(prompt)]:
            ours = [_figure([x[trait][prompts].mean(skipna=False) for x in own]) for own in tables]
            rows.append([f"`{trait}`", ", ".join(map(str, prompts)), *ours, fixed(published)])
    header = ["Trait", "Prompts", *(f"`{model}`" for model in models), "SaMRL, as published"]
    notes = ["Test QWK on each trait, averaged over its prompts."]
    notes += ["The published figures are for all the prompts."] * (not scores.has_every_prompt)
    notes += scores.seed_notes()
    return Sheet(header, rows, notes, 2, scores.warning, name="by-trait", best_of="row")


def _cells_path(results: Path) -> Path:
    return results.with_stem(f"{results.stem}_cells")


def _traits_of(prompt: Prompt) -> tuple[str, ...]:
    return OVERALL, *TRAITS[int(prompt)][0]


def _tables(scores: CellScores, model: str) -> list[pd.DataFrame]:
    """For each seed, [prompts, traits]: the mean over the folds, or NaN where a fold is missing."""
    tables = []
    for seed in scores.seeds_of(model) or [0]:
        rows = trait_rows(r for r in scores.records if (r.model, r.seed) == (model, seed))
        kappas = rows.groupby(["prompt", "trait"])["test_qwk"]
        means = kappas.mean()[kappas.count() == len(scores.folds)].astype(float)
        tables.append(means.unstack().reindex(index=scores.prompts, columns=list(SAMRL_BY_TRAIT)))
    return tables


def _figure(by_seed: Sequence[float]) -> str:
    return MISSING if np.isnan(by_seed).any() else with_spread(Score([[x] for x in by_seed]))


def run_cross_prompt(given: flags.FlagValues) -> None:
    """New prompts (Ridley and others, 2021): test on one whole prompt, train on the other seven.

    experiments/cross_prompt.sh                  on ASAP and ASAP++, for nine traits
    experiments/cross_prompt.sh --data=sample    on synthetic essays, offline, for the overall score

    It also tries small batches of each prompt, and writes those figures beside the results.
    """
    path, source = results_path(given, "cross_prompt"), SAMPLE if given.data == SAMPLE else "asap"
    for file in filter(Path.exists, (path, _batches_path(path))):
        if not all(word.encode() in file.read_bytes() for word in (f"\n{NAME},", f",{source}")):
            raise SkipFlowError(f"{file}: holds other figures. Name another --results.")
    datasets = load_asap_or_sample(given.data, PROMPTS)
    if source != SAMPLE:
        data = user_path(given.data) if given.data else asap.default_path()
        datasets = [each for each in with_traits(datasets, data) if each.trait not in LEFT_OUT]
    for file, cells in zip((path, _batches_path(path)), measure_new_prompts(datasets), strict=True):
        store_figures(file, cells.round(6).to_csv(index=False, lineterminator="\n"))
    print_sheets(given.format, against_published(path), by_batch_size(path))


def measure_new_prompts(datasets: Sequence[Dataset]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Whole prompts on every trait, and small batches on the overall score."""
    from skipflow_tf.training import across_run

    whole: list[dict[str, Any]] = []
    small: list[dict[str, Any]] = []
    known: dict = {}
    for trait, own in across_run.by_trait(datasets).items():
        tasks = across_run.read_tasks(own, known)
        sizes = sorted(BATCH_SIZES * DRAWS) if trait in (None, OVERALL) else ()
        for task in tasks:
            whole += _rows(task, across_run.hold_out(task, tasks))
            for drawn in small_batches(task, sizes):
                small += _rows(drawn, across_run.hold_out(drawn, tasks))
    return pd.DataFrame(whole).sort_values("prompt", kind="stable"), pd.DataFrame(small)


def small_batches(task: "Task", sizes: Iterable[int]) -> Iterator["Task"]:
    from skipflow_tf.models.across.batch import read_batch

    essays, dice = task.dataset.essays, np.random.default_rng(0)
    for size in sizes:
        rows = dice.permutation(task.batch.first_essays)[:size]
        ids, texts = tuple(essays.ids[row] for row in rows), tuple(essays.texts_at(rows))
        drawn = Essays(ids, texts, essays.scores[rows], essays.scale)
        dataset = task.dataset.with_essays(drawn)
        yield task._replace(dataset=dataset, batch=read_batch(texts)[0])


def _rows(task: "Task", trials: dict[int, "Trial"]) -> Iterator[dict[str, Any]]:
    dataset = task.dataset
    cell = {"model": NAME, "prompt": dataset.prompt, "trait": dataset.trait or OVERALL}
    for anchors, trial in trials.items():
        figures = trial.figures()
        first = {**cell, "anchors": anchors, "test_qwk": figures.pop("qwk")}
        yield first | figures | {"essays": len(dataset.essays), "data_source": dataset.source}


def against_published(path: Path) -> Sheet:
    if not path.exists():
        return Sheet([path.stem], [[MISSING]])
    cells, rows = pd.read_csv(path), []
    prompts = sorted(set(cells["prompt"]))
    for anchors, own in cells.groupby("anchors"):
        by_prompt = own.groupby("prompt")["test_qwk"].mean()
        overall = own["test_qwk"][own["trait"] == OVERALL].mean()
        label = f"Ours, {anchors} anchors" if anchors else "Ours, no anchors"
        rows.append([label, *map(fixed, [*by_prompt, by_prompt.mean(), overall])])
    for name, figures in PUBLISHED_ON_NEW_PROMPTS.items() if not _warning(cells) else ():
        rows.insert(-1, [f"{name}, as published", *[""] * len(prompts), *map(fixed, figures)])
    notes = [
        "QWK on each prompt, averaged over its traits, from a model that never saw the prompt.",
        "The last row is another protocol: ten of the prompt's essays are scored by a person, "
        "and left out of the test.",
    ]
    header = ["System", *map(str, prompts), "By prompt", "Overall score"]
    return Sheet(header, rows, notes, warning=_warning(cells), name="new-prompts")


def by_batch_size(path: Path) -> Sheet:
    if not (path.exists() and _batches_path(path).exists()):
        return Sheet([path.stem], [[MISSING]])
    whole, small = pd.read_csv(path), pd.read_csv(_batches_path(path))
    parts = {f"{size} essays": cells for size, cells in small.groupby("essays")}
    parts["Whole prompt"] = whole[whole["trait"] == OVERALL]
    parts["Whole prompt, all traits"] = whole
    rows = []
    for label, cells in parts.items():
        for anchors, own in cells.groupby("anchors"):
            means = own.groupby("prompt").mean(numeric_only=True).mean()
            shares = (f"{means[name]:.0%}" for name in ("coverage", "width"))
            figures = map(fixed, means[["correlation", "test_qwk"]])
            rows.append([label, str(anchors), *figures, *shares])
    header = ["Batch", "Anchors", "Correlation", "QWK", "Inside the interval", "Its width"]
    notes = [
        f"Means over the prompts, of the overall score unless stated. A small batch is drawn "
        f"{DRAWS} times from each prompt. The width is a share of the scale."
    ]
    return Sheet(header, rows, notes, warning=_warning(whole), name="batches")


def _batches_path(path: Path) -> Path:
    return path.with_stem(f"{path.stem}_batches")


def _warning(cells: pd.DataFrame) -> str:
    return SYNTHETIC * (SAMPLE in set(cells["data_source"]))
