"""New prompts (Ridley and others, 2021): test on one whole prompt, train on the other seven.

experiments/cross_prompt.sh                  on ASAP and ASAP++, for nine traits
experiments/cross_prompt.sh --data=sample    on synthetic essays, offline, for the overall score

It also tries small batches of each prompt, and writes those figures beside the results.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from absl import flags

from reproduce.experiment import PROMPTS
from reproduce.figure_files import store_figures
from reproduce.scores import SYNTHETIC
from reproduce.sheet import MISSING, Sheet, fixed
from reproduce.sweep_flags import define_files, results_path
from skipflow_tf.commands import launch
from skipflow_tf.data import asap
from skipflow_tf.data.asap_traits import OVERALL, with_traits
from skipflow_tf.data.dataset import Dataset, Essays
from skipflow_tf.data.sources import load_asap_or_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import NAME
from skipflow_tf.settings.config import SAMPLE
from skipflow_tf.storage.files import user_path

if TYPE_CHECKING:
    from skipflow_tf.training.across_run import Task, Trial

LEFT_OUT = ("style", "voice")  # Only one prompt has each.
BATCH_SIZES, DRAWS = (20, 50, 200), 3
# The mean over traits and then prompts, and the overall score's mean over prompts.
PUBLISHED = {
    "PMAES (Chen and Li, 2023)": (0.566, 0.671),
    "ProTACT (Do, Kim and Lee, 2023)": (0.592, 0.674),
    "MOOSE (ACL 2025)": (0.642, 0.650),
}

FLAGS = flags.FlagValues()
define_files(FLAGS, "cross_prompt")


def measure(datasets: Sequence[Dataset]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Whole prompts on every trait, and small batches on the overall score."""
    from skipflow_tf.training.across_run import by_trait, hold_out, read_tasks

    whole: list[dict[str, Any]] = []
    small: list[dict[str, Any]] = []
    known: dict = {}
    for trait, own in by_trait(datasets).items():
        tasks = read_tasks(own, known)
        for task in tasks:
            whole += _rows(task, hold_out(task, tasks))
            for drawn in _small_batches(task) if trait in (None, OVERALL) else ():
                small += _rows(drawn, hold_out(drawn, tasks))
    return pd.DataFrame(whole).sort_values("prompt", kind="stable"), pd.DataFrame(small)


def _small_batches(task: "Task") -> Iterator["Task"]:
    from skipflow_tf.models.across.batch import read_batch

    essays, dice = task.dataset.essays, np.random.default_rng(0)
    distinct = np.unique(task.batch.places, return_index=True)[1]
    for size in np.repeat(BATCH_SIZES, DRAWS):
        rows = dice.permutation(distinct[task.batch.places[distinct] >= 0])[:size]
        ids, texts = tuple(essays.ids[row] for row in rows), tuple(essays.texts_at(rows))
        drawn = Essays(ids, texts, essays.scores[rows], essays.scale)
        dataset = dataclasses.replace(task.dataset, essays=drawn)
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
    for name, figures in PUBLISHED.items() if not _warning(cells) else ():
        rows.insert(-1, [f"{name}, as published", *[""] * len(prompts), *map(fixed, figures)])
    notes = [
        "QWK on each prompt, averaged over its traits, from a model that never saw the prompt.",
        "The last row is another protocol: ten of the prompt's essays are scored by a person, "
        "and left out of the test.",
    ]
    header = ["System", *map(str, prompts), "By prompt", "Overall score"]
    return Sheet(header, rows, notes, warning=_warning(cells))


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
    return Sheet(header, rows, notes, warning=_warning(whole))


def _batches_path(path: Path) -> Path:
    return path.with_stem(f"{path.stem}_batches")


def _warning(cells: pd.DataFrame) -> str:
    return SYNTHETIC * (SAMPLE in set(cells["data_source"]))


def main() -> None:
    path, source = results_path(FLAGS, "cross_prompt"), SAMPLE if FLAGS.data == SAMPLE else "asap"
    for file in filter(Path.exists, (path, _batches_path(path))):
        if not all(word.encode() in file.read_bytes() for word in (f"\n{NAME},", f",{source}")):
            raise SkipFlowError(f"{file}: holds other figures. Name another --results.")
    datasets = load_asap_or_sample(FLAGS.data, PROMPTS)
    if source != SAMPLE:
        data = user_path(FLAGS.data) if FLAGS.data else asap.default_path()
        datasets = [each for each in with_traits(datasets, data) if each.trait not in LEFT_OUT]
    for file, cells in zip((path, _batches_path(path)), measure(datasets), strict=True):
        store_figures(file, cells.round(6).to_csv(index=False, lineterminator="\n"))
    sheets = against_published(path), by_batch_size(path)
    print("\n\n".join(sheet.render(FLAGS.format) for sheet in sheets))


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
