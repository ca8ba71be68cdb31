"""Tests each prompt with a model that learnt from the other prompts alone."""

import collections
import dataclasses
import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skipflow_tf.data.essays import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across.batch import Batch, read_batch
from skipflow_tf.models.across.model import ANCHORS, AcrossModel, Lesson
from skipflow_tf.models.engine import Readings
from skipflow_tf.serving.across import card_for
from skipflow_tf.serving.scorer import judge
from skipflow_tf.training.fold import qwk_of

logger = logging.getLogger(__name__)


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
    qwk: float
    correlation: float
    coverage: float  # The share of human scores from low to high.
    width: float  # The mean of high − low, as a fraction of the scale.

    def figures(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("qwk", "correlation", "coverage", "width")}


def by_trait(datasets: Sequence[Dataset]) -> dict[str | None, list[Dataset]]:
    groups = collections.defaultdict(list)
    for dataset in datasets:
        groups[dataset.trait].append(dataset)
    return groups


def read_tasks(datasets: Sequence[Dataset], known: dict[tuple[str, ...], Batch]) -> list[Task]:
    """`known` keeps the batches, so that a prompt is read once for all its traits."""
    tasks = []
    for dataset in datasets:
        essays = dataset.essays
        try:
            if essays.texts not in known:
                logger.info(f"Reading the {len(essays):,} essays of prompt {dataset.prompt}.")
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
    others = [other for other in tasks if other.dataset.prompt != task.dataset.prompt]
    model = AcrossModel.fit([other.lesson for other in others])
    return {
        0: try_on(model, task, []),
        ANCHORS: try_on(model, task, model.pick_anchors(task.batch)),
    }


def try_on(model: AcrossModel, task: Task, anchors: list[int]) -> Trial:
    essays, batch, scale = task.dataset.essays, task.batch, task.dataset.essays.scale
    level = model.level(batch, scale, {row: essays.scores[row] for row in anchors})
    raw = model.raw_scores(batch, scale, level)
    readings = Readings(raw, np.zeros(len(raw)), np.nan_to_num(batch.of_essays(batch.words)))
    card = card_for(batch, scale, level, bool(anchors), synthetic=False)
    judged = judge(readings, np.zeros(len(raw), bool), card)

    rows = np.flatnonzero(~np.isin(batch.places, [-1, *batch.places[anchors]]))
    human, low, high = essays.scores[rows], judged["low"][rows], judged["high"][rows]
    with np.errstate(invalid="ignore"):  # NaN if either does not vary.
        correlation = np.corrcoef(human, raw[rows])[0, 1]
    return Trial(
        anchors,
        {name: judged[name] for name in ("score", "raw_score", "low", "high")},
        qwk_of(essays, rows, raw[rows]),
        float(correlation),
        float(np.mean((low <= human) & (human <= high))),
        float(np.mean(high - low) / (scale.maximum - scale.minimum)),
    )
