"""A run across prompts: the model from all of them, and a report on each as a new one."""

import contextlib
import dataclasses
import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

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
from skipflow_tf.run_folder import FORMAT_VERSION
from skipflow_tf.serving.across import MODEL_KEY
from skipflow_tf.training.fold_files import defined
from skipflow_tf.training.new_prompts import Task, Trial, by_trait, hold_out, read_tasks
from skipflow_tf.training.run import versions

logger = logging.getLogger(__name__)

_PREFIXES = {0: "", ANCHORS: "anchored_"}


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
            config = _config(own, hide_text)
            is_done = not overwrite and folder.exists() and folder.metrics_file.exists()
            if is_done and folder.config().get("report") == config["report"]:
                logger.info(f"Keeping {folder.path}, already done.")
            else:
                _write(folder, read_tasks(own, known), config, hide_text)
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


def _config(datasets: Sequence[Dataset], hide_text: bool) -> dict[str, Any]:
    shown = [[d.essays.groups, np.array(d.essays.second_scores).tolist()] for d in datasets]
    checksum = hashlib.sha256(json.dumps(shown).encode()).hexdigest()
    return {
        "format_version": FORMAT_VERSION,
        "model": NAME,
        "text_rules": TEXT_RULES,
        "data": _data(datasets),
        "report": {"hide_text": hide_text, "checksum": checksum},
        "versions": versions(),
    }


def _write(
    folder: AcrossFolder, tasks: Sequence[Task], config: dict[str, Any], hide_text: bool
) -> None:
    """All is worked out before an old run is touched."""
    logger.info(f"Testing each of the {len(tasks)} prompts as a new one.")
    results = [(task, hold_out(task, tasks)) for task in tasks]
    model = AcrossModel.fit([task.lesson for task in tasks])
    parts = [_report_data(task, trials[0], hide_text) for task, trials in results]
    report = Report("Each prompt as a new one, with no anchors", parts)
    predictions = pd.concat(_predictions(*result) for result in results)
    prompts = [_figures(*result) for result in results]
    means = pd.DataFrame(prompts).drop(columns=["prompt", "essays", "scale"]).astype(float).mean()

    folder.clear()
    files.write_json(folder.config_file, {**config, MODEL_KEY: model.to_json()})
    with table_writer(folder.predictions_file, list(predictions.columns)) as writer:
        for cells in predictions.itertuples(index=False):
            writer.write(cells)
    report.save(folder.report_file)
    metrics = {name: defined(value) for name, value in means.items()}
    metrics |= {"synthetic": report.synthetic, "verdict": report.verdict, "prompts": prompts}
    files.write_json(folder.metrics_file, metrics)


def _figures(task: Task, trials: dict[int, Trial]) -> dict[str, Any]:
    essays = task.dataset.essays
    row = {"prompt": task.dataset.prompt, "essays": len(essays), "scale": str(essays.scale)}
    for count, trial in trials.items():
        row |= {_PREFIXES[count] + name: defined(value) for name, value in trial.figures().items()}
    return row


def _predictions(task: Task, trials: dict[int, Trial]) -> pd.DataFrame:
    """An anchor has no anchored scores, which would flatter the model."""
    essays = task.dataset.essays
    is_anchor = np.isin(np.arange(len(essays)), trials[ANCHORS].anchors)
    columns = {"essay_id": essays.ids, "prompt": task.dataset.prompt, "human_score": essays.scores}
    columns |= {**trials[0].scored, "anchor": is_anchor}
    for name, values in trials[ANCHORS].scored.items():
        columns[_PREFIXES[ANCHORS] + name] = np.where(is_anchor, np.nan, values)
    if essays.second_scores is not None:
        columns["second_score"] = essays.second_scores
    groups = {f"input_{n}" if n in columns else n: each for n, each in essays.groups.items()}
    return pd.DataFrame(columns | groups)


def _report_data(task: Task, trial: Trial, hide_text: bool) -> ReportData:
    dataset, essays = task.dataset, task.dataset.essays
    return ReportData(
        title=f"Prompt {dataset.prompt}",
        scale=essays.scale,
        ids=essays.ids,
        human=essays.scores,
        raw=trial.scored["raw_score"],
        second=essays.second_scores,
        groups=essays.groups,
        words=task.batch.of_essays(task.batch.words),
        texts=None if hide_text else essays.texts,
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
            f"Scorer: {folder.path}\nReport: {folder.report_file}",
            f"For a new prompt: skipflow score --model_dir={folder.path} --input=FILE "
            f"--scale=MIN:MAX --pick_anchors={ANCHORS}",
        ]
    )
