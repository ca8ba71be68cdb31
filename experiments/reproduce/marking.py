"""The built-in scorer: training it, and measuring what a person's marks add to it."""

import dataclasses
import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from absl import flags

from skipflow_tf.data.sample import load_sample
from skipflow_tf.data.sources import DataRequest, load_asap_or_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.measures import doubt
from skipflow_tf.models.across import ANCHORS, BUILT_IN
from skipflow_tf.models.across.learning import Learner, to_mark
from skipflow_tf.models.across.model import AcrossModel
from skipflow_tf.readers import TEXT_RULES
from skipflow_tf.serving.across import MODEL_KEY, AcrossScorer
from skipflow_tf.settings.config import SAMPLE, Config
from skipflow_tf.storage import files

from .beyond_paper import small_batches
from .experiment import PROMPTS
from .scores import SYNTHETIC
from .sheet import MISSING, Sheet, fixed, print_sheets, store_figures
from .sweeping import file_flags, results_path

if TYPE_CHECKING:
    from skipflow_tf.training.across_run import Task

logger = logging.getLogger(__name__)

MARKS = (5, 10, 30, 100, 300)
DRAWS, CLASS_SIZE, CLASSES = 20, 150, 5
LEARNERS_DRAWS = 5
LEARNERS_TRAITS = ["cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions"]
_ESSAYS = {
    "prompt": "ASAP, whole prompts",
    "class": f"ASAP, classes of {CLASS_SIZE}",
    "learners": "Learners' English, six traits",
}
_USES = {
    "level": "Marks on a fair sample set only the level and spread",
    "fair": "It learns from those marks",
    "offered": "It learns from the essays that it offers (the default)",
}


def run_built_in(given: flags.FlagValues) -> None:
    """Trains the built-in scorer on the overall scores of ASAP's eight prompts.

    experiments/built_in.sh    rewrites skipflow_tf/models/across/english.json, in about a minute

    Run it after any change to the features. A test fails until you do.
    """
    from skipflow_tf.training.across_run import read_tasks

    if given.data == SAMPLE:
        raise SkipFlowError("The built-in scorer learns from real essays. This needs ASAP.")
    tasks = read_tasks(load_asap_or_sample(given.data, PROMPTS), {})
    model = AcrossModel.fit([task.lesson for task in tasks])
    stored = {"data": {"source": "asap", "prompt_column": None}, "text_rules": TEXT_RULES}
    files.write_json(BUILT_IN, stored | {MODEL_KEY: model.to_json(), "probe": probe(model)})
    logger.info(f"Wrote {BUILT_IN}.")


def built_in_flags() -> flags.FlagValues:
    given = flags.FlagValues()
    text = "ASAP (folder, .tsv, .xlsx or zip). [$ASAP_DIR, else data/asap]"
    flags.DEFINE_string("data", None, text, flag_values=given)
    return given


def probe(model: AcrossModel) -> list[float]:
    """The standings of some made-up essays, which move if a feature changes its meaning."""
    from skipflow_tf.models.across.batch import read_batch

    batch = read_batch(load_sample([1])[0].essays.texts[:30])[0]
    return batch.of_essays(model.standing(batch))[:6].round(4).tolist()


def run_marking(given: flags.FlagValues) -> None:
    """Each of ASAP's prompts as a new class, of which a person marks ever more essays.

    experiments/marking.sh                          the overall score, from the other seven prompts
    experiments/marking.sh --learners=essays.csv    also the built-in scorer on Feedback Prize 3
    """
    from skipflow_tf.training.across_run import learner_for, read_tasks

    path, source = results_path(given, "marking"), SAMPLE if given.data == SAMPLE else "asap"
    learners = _learners_english(given.learners) if given.learners else []
    tasks = read_tasks(load_asap_or_sample(given.data, PROMPTS), {})
    rows: list[dict[str, Any]] = []
    for task in tasks:
        rows += _measured("prompt", task, learner_for(task, tasks), DRAWS)
        for drawn in small_batches(task, [CLASS_SIZE] * CLASSES):
            rows += _measured("class", drawn, learner_for(drawn, tasks), None)
    for task in learners:
        rows += _measured(
            "learners", task, Learner(AcrossScorer.built_in().model, task.batch), LEARNERS_DRAWS
        )
    keys = ["essays", "prompt_or_trait", "use", "marks"]
    means = pd.DataFrame(rows).groupby(keys, sort=False).mean().round(6).assign(data_source=source)
    store_figures(path, means.to_csv(lineterminator="\n"))
    print_sheets(given.format, by_marks(path))


def marking_flags() -> flags.FlagValues:
    given = file_flags("marking")
    flags.DEFINE_string("learners", None, "Feedback Prize 3's essays.", flag_values=given)
    return given


def _learners_english(path: str) -> Sequence["Task"]:
    from skipflow_tf.training.across_run import read_tasks

    columns = {"score_column": LEARNERS_TRAITS, "scale": "1:5:0.5"}
    (dataset,) = DataRequest(path, columns=columns).load(Config.seed)
    return read_tasks(dataset.apart(), {})


def _measured(
    essays: str, task: "Task", learner: Learner, draws: int | None
) -> Iterator[dict[str, Any]]:
    """In each draw, the essays to mark come from another half of them. Without draws, from all."""
    from skipflow_tf.training.across_run import try_on

    level_only = Learner(dataclasses.replace(learner.model, variances=None), task.batch)
    count, dice = len(learner.standing), np.random.default_rng(0)
    halves = [dice.permutation(count)[: count // 2] for _ in range(draws or 0)]
    cell = {"essays": essays, "prompt_or_trait": task.dataset.prompt or task.dataset.trait}
    for pool in halves or [np.arange(count)]:
        counts = [marks for marks in MARKS if marks < len(pool)]
        fair = pool[to_mark(learner.standing[pool], [], max(counts))].tolist()
        offered = _offered(task, learner, pool, max(counts))
        ways = (level_only, fair), (learner, fair), (learner, offered)
        for (use, (each, order)), marks in itertools.product(zip(_USES, ways, strict=True), counts):
            trial = try_on(each, task, order[:marks])
            yield cell | {"use": use, "marks": marks, **trial.figures(), "withheld": trial.is_guess}


def _offered(task: "Task", learner: Learner, pool: np.ndarray, count: int) -> list[int]:
    """To a person who marks ten at a time, as with `--pick_anchors=10`."""
    from skipflow_tf.training.across_run import try_on

    marked: list[int] = []
    while len(marked) < count:
        trial = try_on(learner, task, pool[marked].tolist())
        raw = trial.scored["raw_score"][task.batch.first_essays[pool]]
        doubts = None if trial.is_guess else doubt(raw, raw, 1, task.dataset.essays.scale)
        marked += to_mark(learner.standing[pool], marked, ANCHORS, doubts)
    return pool[marked].tolist()


def by_marks(path: Path) -> Sheet:
    if not path.exists():
        return Sheet([path.stem], [[MISSING]])
    cells, rows = pd.read_csv(path), []
    for essays, own in cells.groupby("essays", sort=False):
        means = own.groupby(["use", "marks"]).mean(numeric_only=True)
        lines = {label: means.loc[use, "qwk"].map(fixed) for use, label in _USES.items()}
        for name, label in {
            "coverage": "Inside its intervals",
            "withheld": "No scores yet",
        }.items():
            lines[label] = means.loc["offered", name].map("{:.0%}".format)
        for place, (label, figures) in enumerate(lines.items()):
            name = "" if place else _ESSAYS[str(essays)]
            rows.append([name, label, *figures.reindex(MARKS, fill_value="")])
    notes = [
        "QWK on the essays that were not marked, averaged over the prompts or traits. The marks "
        f"are drawn {DRAWS} times for a prompt and {LEARNERS_DRAWS} times for a trait, and each "
        f"prompt gives {CLASSES} classes.",
        "Where the marks give no scores yet, the QWK is that of `--guess_level`.",
    ]
    header = ["Essays", "", *(f"{marks} marks" for marks in MARKS)]
    warning = SYNTHETIC * (SAMPLE in set(cells["data_source"]))
    return Sheet(header, rows, notes, labels=2, warning=warning)
