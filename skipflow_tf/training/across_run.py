"""A run across prompts: the model from all of them, and a report on each as a new one."""

import collections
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

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import ANCHORS, NAME, AcrossFolder
from skipflow_tf.models.across.batch import Batch, read_batch
from skipflow_tf.models.across.learning import Learner, to_mark
from skipflow_tf.models.across.model import AcrossModel, Lesson
from skipflow_tf.readers import TEXT_RULES
from skipflow_tf.reporting.report import Report
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.serving.across import MODEL_KEY
from skipflow_tf.serving.marking import trait_card
from skipflow_tf.serving.scorer import SCORES, judge
from skipflow_tf.storage import checksum
from skipflow_tf.storage.run_folder import FORMAT_VERSION, report_inputs
from skipflow_tf.training.fold import defined, qwk_of
from skipflow_tf.training.run import refuse_nested, versions
from skipflow_tf.training.summary import (
    ORIGINS,
    finish,
    verdict_and_files,
    with_groups,
    write_predictions,
)

logger = logging.getLogger(__name__)

_PREFIXES = {0: "", ANCHORS: "anchored_"}
_SCORES = [*SCORES, "anchor", *(_PREFIXES[ANCHORS] + name for name in SCORES)]


class Task(NamedTuple):
    """One prompt's essays, scored for one trait."""

    dataset: Dataset
    batch: Batch
    lesson: Lesson


@dataclasses.dataclass(frozen=True, eq=False)
class Trial:
    """How a prompt fared as a new one. The anchors are left out of the figures."""

    anchors: list[int]
    scored: dict[str, np.ndarray]  # score, raw_score, low and high, for every essay.
    is_guess: bool  # Whether the marks could not set the scale.
    qwk: float
    correlation: float
    coverage: float  # The share of human scores from low to high.
    width: float  # The mean of high − low, as a fraction of the scale.

    def figures(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("qwk", "correlation", "coverage", "width")}


class _Trained(NamedTuple):
    """All of a run but its report."""

    config: dict[str, Any]
    metrics: dict[str, Any]
    scores: list[tuple[Task, pd.DataFrame]]  # With the columns `_SCORES`.


def train_across(
    datasets: Sequence[Dataset], root: Path, overwrite: bool, hide_text: bool
) -> list[AcrossFolder]:
    """Brings the folder of each trait, or the only one, up to date."""
    planned = {}
    for trait, own in by_trait(datasets).items():
        if len(own) < 2:
            raise SkipFlowError(
                f"--across_prompts needs two prompts or more, and {trait or 'the data'} has one."
            )
        subfolder = own[0].traits[0].folder if trait else ""
        planned[AcrossFolder(root / subfolder)] = own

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
                _write(folder, _as_finished(folder, read_tasks(own, known)), inputs, is_new=False)
    return list(planned)


def describe(folder: AcrossFolder) -> str:
    metrics, data = folder.metrics(), folder.config()["data"]
    origin = ORIGINS[data["source"]]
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


def by_trait(datasets: Sequence[Dataset]) -> dict[str | None, list[Dataset]]:
    groups = collections.defaultdict(list)
    for whole in datasets:
        for dataset in whole.apart():
            groups[dataset.trait].append(dataset)
    return groups


def read_tasks(datasets: Sequence[Dataset], known: dict[tuple[str, ...], Batch]) -> list[Task]:
    """`known` keeps the batches, so that a prompt is read once for all its traits."""
    tasks = []
    for dataset in datasets:
        essays = dataset.essays
        try:
            if essays.texts not in known:
                of_prompt = f" of prompt {dataset.prompt}" if dataset.prompt else ""
                logger.info(f"Reading the {len(essays):,} essays{of_prompt}.")
                known[essays.texts] = read_batch(essays.texts)[0]
            batch = known[essays.texts]
            tasks.append(Task(dataset, batch, Lesson.of(batch, essays.scores, essays.scale)))
        except SkipFlowError as error:
            raise SkipFlowError(
                f"Prompt {dataset.prompt}: {error} To leave it out, name the others in --prompt."
            ) from error
    return tasks


def hold_out(task: Task, tasks: Sequence[Task]) -> dict[int, Trial]:
    """By the number of anchors: with none, and with those that `pick_anchors` chooses."""
    learner = learner_for(task, tasks)
    return {n: try_on(learner, task, to_mark(learner.standing, [], n)) for n in _PREFIXES}


def learner_for(task: Task, tasks: Sequence[Task]) -> Learner:
    """With a model that learnt from the other prompts alone."""
    others = [other.lesson for other in tasks if other.dataset.prompt != task.dataset.prompt]
    return Learner(AcrossModel.fit(others), task.batch)


def try_on(learner: Learner, task: Task, marked: list[int]) -> Trial:
    """`marked` are rows of the batch. If they cannot set the scale, the guess counts."""
    essays, batch, scale = task.dataset.essays, task.batch, task.dataset.essays.scale
    anchors = batch.first_essays[marked].tolist()
    fit = learner.fit(scale, list(zip(marked, essays.scores[anchors], strict=True)))
    raw = batch.of_essays(scale.from_unit(fit.fractions(batch.penalties())))
    judged = judge(raw, trait_card(scale, fit))

    rows = np.flatnonzero(~np.isin(batch.places, [-1, *marked]))
    human, low, high = essays.scores[rows], judged["low"][rows], judged["high"][rows]
    with np.errstate(invalid="ignore"):  # NaN if either does not vary.
        correlation = np.corrcoef(human, raw[rows])[0, 1]
    return Trial(
        anchors,
        judged,
        bool(fit.obstacle),
        qwk_of(essays, rows, raw[rows]),
        float(correlation),
        float(np.mean((low <= human) & (human <= high))),
        float(np.mean(high - low) / (scale.maximum - scale.minimum)),
    )


def _check(folder: AcrossFolder, datasets: Sequence[Dataset], overwrite: bool) -> None:
    others = [folder.path.parent] if datasets[0].trait else [r.path for r in folder.runs_below(1)]
    refuse_nested(list(map(AcrossFolder, others)))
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


def _as_finished(folder: AcrossFolder, tasks: Sequence[Task]) -> _Trained:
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
    parts = [_report_data(*each, checksum.of_across(trained.config)) for each in trained.scores]
    report = Report("Each prompt as a new one, with no anchors", parts, inputs["hide_text"])
    predictions = pd.concat(_predictions(*each) for each in trained.scores)

    if is_new:
        folder.clear()
    write_predictions(folder, {name: cells.tolist() for name, cells in predictions.items()})
    finish(folder, trained.config, trained.metrics, report, inputs)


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
    return pd.DataFrame(with_groups(columns, essays.groups))


def _report_data(task: Task, scores: pd.DataFrame, scorer: str) -> ReportData:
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
        scorers=[scorer] * len(essays),
        inside=((scores["low"] <= essays.scores) & (essays.scores <= scores["high"])).to_numpy(),
        facts={"Model": "Learnt from the other prompts alone, with no anchors"},
        synthetic=dataset.source == "sample",
    )
