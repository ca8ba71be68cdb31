"""Tries the same four recipes on every network, and names the best for each, on dev essays alone.

experiments/recipes.sh --dry_run                   lists the cells, with the time
experiments/recipes.sh --model=my_models:NAME      your own; give its best one to --recipe
experiments/recipes.sh --data=sample --model=cnn   on synthetic essays, offline

It scores no test essays. Run the same command again to resume.
"""

import statistics
from collections.abc import Sequence
from pathlib import Path

from reproduce.experiment import RECIPE_SEARCH
from reproduce.scores import CellScores, label_of, naming
from reproduce.sheet import MISSING, Sheet, fixed
from reproduce.sweep_flags import define_flags, models_from
from reproduce.sweeping import sweep
from skipflow_tf.commands import launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import settings_of, variant_of
from skipflow_tf.settings.variants import CANDIDATES, changes_of
from skipflow_tf.training.sweep.plan import Arm
from skipflow_tf.training.sweep.records import Record, read_records

FLAGS = define_flags(RECIPE_SEARCH)


def arm_of(model: str, candidate: str) -> Arm:
    changes, used = changes_of(candidate, model, variant_of(model)), settings_of(model)
    return Arm(model, {name: value for name, value in changes.items() if name in used})


def searched_recipes(folder: Path) -> CellScores:
    records = read_records(folder / f"{RECIPE_SEARCH.name}.csv", RECIPE_SEARCH.varied)
    return CellScores(records, RECIPE_SEARCH.prompts, RECIPE_SEARCH.folds)


def dev_qwks(scores: CellScores, model: str) -> dict[str, float | None]:
    """Each candidate's mean over the prompts, or None if it lacks a cell."""
    return {
        name: statistics.fmean(c.dev_qwk for c in cells)
        if len(cells) == len(scores.prompts)
        else None
        for name, cells in _cells(scores, model).items()
    }


def overflowing(scores: CellScores, model: str) -> set[str]:
    cells = _cells(scores, model)
    return {name for name in cells if any(cell.overflowed for cell in cells[name])}


def winner(scores: CellScores, model: str) -> str | None:
    """None until every candidate has all its cells. A tie goes to the earlier candidate.

    One that overflowed ranks below all that did not, whatever it had reached by then.
    """
    means = {name: qwk for name, qwk in dev_qwks(scores, model).items() if qwk is not None}
    if len(means) < len(CANDIDATES):
        return None
    failed = overflowing(scores, model)
    return max(means, key=lambda name: (name not in failed, means[name]))


def _cells(scores: CellScores, model: str) -> dict[str, list[Record]]:
    cells = {}
    for name in CANDIDATES:
        settings = arm_of(model, name).settings
        found = (scores.find(model, prompt, 0, **settings) for prompt in scores.prompts)
        cells[name] = [cell for cell in found if cell]
    return cells


def candidates_sheet(scores: CellScores, models: Sequence[str] = RECIPE_SEARCH.models) -> Sheet:
    rows = []
    for model in models:
        failed, means = overflowing(scores, model), dev_qwks(scores, model)
        figures = ["overflowed" if name in failed else fixed(means[name]) for name in means]
        rows.append([label_of(model), winner(scores, model) or MISSING, *figures])
    notes = [
        f"Dev QWK on fold 0, averaged over {naming('prompt', scores.prompts)}.",
        "The best of several dev scores flatters a model, so these do not compare with Table 2.",
    ]
    return Sheet(["Model", "Best", *CANDIDATES], rows, notes, 2, scores.warning)


def main() -> int:
    models = models_from(FLAGS, RECIPE_SEARCH)
    if FLAGS["recipe"].present:
        raise SkipFlowError("--recipe is set by this experiment itself; leave it out.")
    if idle := [model for model in models if not variant_of(model).neural]:
        raise SkipFlowError(f"{idle[0]} has no network, and so no recipe; leave it out.")
    arms = [arm_of(model, candidate) for model in models for candidate in CANDIDATES]
    if not (outcome := sweep(FLAGS, RECIPE_SEARCH, arms)):
        return 0
    print(candidates_sheet(outcome.scores, models).render(FLAGS.format))
    return outcome.status


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
