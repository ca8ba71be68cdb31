"""A run across prompts: the model from all of them, and a report on each as a new one."""

import contextlib
import dataclasses
import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skipflow_tf import files
from skipflow_tf.data.essays import Dataset
from skipflow_tf.data.tables import TEXT_RULES, table_writer
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import NAME, AcrossFolder
from skipflow_tf.models.across.batch import Batch
from skipflow_tf.models.across.model import ANCHORS, AcrossModel
from skipflow_tf.reporting.report import Report
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.run_folder import FORMAT_VERSION, report_inputs
from skipflow_tf.serving.across import MODEL_KEY
from skipflow_tf.training.description import verdict_and_files
from skipflow_tf.training.fold_files import defined
from skipflow_tf.training.new_prompts import Task, Trial, by_trait, hold_out, read_tasks
from skipflow_tf.training.run import versions

logger = logging.getLogger(__name__)

_PREFIXES = {0: "", ANCHORS: "anchored_"}
_SCORES = ["score", "raw_score", "low", "high"]
_SCORES += ["anchor", *(_PREFIXES[ANCHORS] + name for name in _SCORES)]


class _Trained(NamedTuple):
    """All of a run but its report."""

    config: dict[str, Any]
    metrics: dict[str, Any]
    scores: list[tuple[Task, pd.DataFrame]]  # With the columns `_SCORES`.


def train_across(
    datasets: Sequence[Dataset], output: Path, overwrite: bool, hide_text: bool
) -> list[AcrossFolder]:
    """Brings the folder of each trait, or the only one, up to date."""
    planned = {}
    for trait, own in by_trait(datasets).items():
        if len(own) < 2:
            raise SkipFlowError(
                f"--across_prompts needs two prompts or more, and {trait or 'the data'} has one."
            )
        planned[
            AcrossFolder(output / NAME / Path(own[0].name).name if trait else output / NAME)
        ] = own

    known: dict[tuple[str, ...], Batch] = {}
    with contextlib.ExitStack() as locks:
        for folder, own in planned.items():
            locks.enter_context(folder.locked())
            _check(folder, own, overwrite)
        for folder, own in planned.items():
            inputs = report_inputs(hide_text, _raters_and_groups_checksum(own))
            is_done = not overwrite and folder.exists() and folder.metrics_file.exists()
            if not is_done:
                _write(folder, _train(read_tasks(own, known)), inputs, is_new=True)
                continue
            logger.info(f"Keeping {folder.path}, already done.")
            if not folder.is_reported(inputs):
                _write(folder, _as_stored(folder, read_tasks(own, known)), inputs, is_new=False)
    return list(planned)


def _check(folder: AcrossFolder, datasets: Sequence[Dataset], overwrite: bool) -> None:
    others = [folder.path.parent] if datasets[0].trait else [r.path for r in folder.runs_below(1)]
    for other in filter(AcrossFolder.exists, map(AcrossFolder, others)):
        raise SkipFlowError(
            f"{other.path}: holds a run on other score columns. Choose another --output_dir."
        )
    if folder.exists() and not overwrite and folder.config().get("data") != _data(datasets):
        raise SkipFlowError(
            f"{folder.path}: holds a run made with other prompts, essays or scores. "
            "Choose another --output_dir, or replace it with --overwrite."
        )


def _data(datasets: Sequence[Dataset]) -> dict[str, Any]:
    checksums = {each.prompt: dataclasses.replace(each, folds=()).checksum() for each in datasets}
    shared = {name: getattr(datasets[0], name) for name in ("source", "prompt_column", "trait")}
    return {**shared, "checksums": checksums}


def _raters_and_groups_checksum(datasets: Sequence[Dataset]) -> str:
    shown = [[d.essays.groups, np.array(d.essays.second_scores).tolist()] for d in datasets]
    return hashlib.sha256(json.dumps(shown).encode()).hexdigest()


def _train(tasks: Sequence[Task]) -> _Trained:
    logger.info(f"Testing each of the {len(tasks)} prompts as a new one.")
    results = [(task, hold_out(task, tasks)) for task in tasks]
    config = {
        "format_version": FORMAT_VERSION,
        "model": NAME,
        "text_rules": TEXT_RULES,
        "data": _data([task.dataset for task in tasks]),
        "versions": versions(),
        MODEL_KEY: AcrossModel.fit([task.lesson for task in tasks]).to_json(),
    }
    prompts = [_figures(*result) for result in results]
    means = pd.DataFrame(prompts).drop(columns=["prompt", "essays", "scale"]).astype(float).mean()
    metrics = {name: defined(value) for name, value in means.items()}
    metrics |= {"synthetic": tasks[0].dataset.source == "sample", "prompts": prompts}
    return _Trained(config, metrics, [(task, _scores(trials)) for task, trials in results])


def _as_stored(folder: AcrossFolder, tasks: Sequence[Task]) -> _Trained:
    """A finished run keeps its model and its scores, whatever becomes of its report."""
    config = folder.config()
    order = list(config["data"]["checksums"])
    tasks = sorted(tasks, key=lambda task: order.index(task.dataset.prompt))
    human = [task.dataset.essays.scores for task in tasks]
    with contextlib.suppress(OSError, ValueError, KeyError):
        table = folder.predictions()
        if np.array_equal(table["human_score"], np.concatenate(human)):
            prompts = np.repeat(np.arange(len(tasks)), list(map(len, human)))
            scores = [(task, table.loc[prompts == k, _SCORES]) for k, task in enumerate(tasks)]
            return _Trained(config, folder.metrics(), scores)
    raise SkipFlowError(
        f"{folder.predictions_file}: is missing, changed or damaged, so the report cannot be made "
        "again. Restore it, or replace the run with --overwrite."
    )


def _write(folder: AcrossFolder, trained: _Trained, inputs: dict[str, Any], is_new: bool) -> None:
    """All is worked out before an old run is touched."""
    parts = [_report_data(*each) for each in trained.scores]
    report = Report("Each prompt as a new one, with no anchors", parts, inputs["hide_text"])
    predictions = pd.concat(_predictions(*each) for each in trained.scores)

    if is_new:
        folder.clear()
    with table_writer(folder.predictions_file, list(predictions.columns)) as writer:
        for cells in predictions.itertuples(index=False):
            writer.write(cells)
    report.save(folder.report_file, overwrite=True)
    files.write_json(folder.config_file, trained.config | {"report": inputs})
    files.write_json(folder.metrics_file, trained.metrics | report.in_brief())


def _figures(task: Task, trials: dict[int, Trial]) -> dict[str, Any]:
    essays = task.dataset.essays
    row = {"prompt": task.dataset.prompt, "essays": len(essays), "scale": str(essays.scale)}
    for count, trial in trials.items():
        row |= {_PREFIXES[count] + name: defined(value) for name, value in trial.figures().items()}
    return row


def _scores(trials: dict[int, Trial]) -> pd.DataFrame:
    """An anchor has no anchored scores, which would flatter the model."""
    table = pd.DataFrame(trials[0].scored)
    table["anchor"] = table.index.isin(trials[ANCHORS].anchors)
    for name, values in trials[ANCHORS].scored.items():
        table[_PREFIXES[ANCHORS] + name] = np.where(table["anchor"], np.nan, values)
    return table


def _words(task: Task) -> np.ndarray:
    return np.nan_to_num(task.batch.of_essays(task.batch.words))


def _predictions(task: Task, scores: pd.DataFrame) -> pd.DataFrame:
    essays = task.dataset.essays
    columns = {"essay_id": essays.ids, "prompt": task.dataset.prompt, "human_score": essays.scores}
    columns |= {**scores.to_dict("list"), "words": _words(task)}
    if essays.second_scores is not None:
        columns["second_score"] = essays.second_scores
    groups = {f"input_{n}" if n in columns else n: each for n, each in essays.groups.items()}
    return pd.DataFrame(columns | groups)


def _report_data(task: Task, scores: pd.DataFrame) -> ReportData:
    dataset, essays = task.dataset, task.dataset.essays
    return ReportData(
        title=f"Prompt {dataset.prompt}",
        scale=essays.scale,
        ids=essays.ids,
        human=essays.scores,
        raw=scores["raw_score"].to_numpy(),
        second=essays.second_scores,
        groups=essays.groups,
        words=_words(task),
        texts=essays.texts,
        facts={"Model": "Learnt from the other prompts alone, with no anchors"},
        synthetic=dataset.source == "sample",
    )


def describe(folder: AcrossFolder) -> str:
    metrics, data = folder.metrics(), folder.config()["data"]
    origin = {"asap": "ASAP ", "sample": "SYNTHETIC sample ", "own": ""}[data["source"]]
    trait = f" ({data['trait']})" if data["trait"] else ""
    rows = [*metrics["prompts"], {**metrics, "prompt": "mean", "essays": "", "scale": ""}]
    headings = {"prompt": "prompt", "essays": "essays", "scale": "scale"}
    headings |= {"correlation": "correlation", "qwk": "QWK, no anchors"}
    headings["anchored_qwk"] = f"QWK, {ANCHORS} anchors"
    table = pd.DataFrame(rows)[list(headings)].rename(columns=headings)
    return "\n".join(
        [
            f"Across {len(rows) - 1} {origin}prompts{trait}, "
            "each tested by a model that learnt from the others alone:",
            table.to_string(index=False, float_format="{:z.3f}".format, na_rep="n/a"),
            f"From low to high lay {metrics['coverage']:.0%} of the human scores, and with "
            f"anchors {metrics['anchored_coverage']:.0%}.",
            "The verdict is on the scores with no anchors.",
            *verdict_and_files(folder, with_findings=False),
            f"For a new prompt: skipflow score --model_dir={folder.path} --input=FILE "
            f"--scale=MIN:MAX --pick_anchors={ANCHORS}",
        ]
    )
