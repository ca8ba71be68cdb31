"""The best point of a grid for each fold, by that fold's dev QWK.

One fold's dev essays are another's test essays, so nothing is ever averaged over folds here.
"""

import itertools
from collections.abc import Mapping, Sequence

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings_file import FoldKey, FoldSettings
from skipflow_tf.sweep.experiment import SEARCH, Arm
from skipflow_tf.sweep.records import Record
from skipflow_tf.sweep.scores import Scores
from skipflow_tf.sweep.sheet import MISSING, Sheet, fixed

Best = Mapping[FoldKey, Record | None]


def choose(scores: Scores, arms: Sequence[Arm]) -> Best:
    """None for a fold that lacks a point. A tie goes to the earlier point."""
    best: dict[FoldKey, Record | None] = {}
    models = dict.fromkeys(arm.model for arm in arms)
    for model, prompt, fold in itertools.product(models, scores.prompts, scores.folds):
        points = [scores.find(model, prompt, fold, **a.settings) for a in arms if a.model == model]
        winner = max(filter(None, points), key=lambda r: r.dev_qwk) if all(points) else None
        best[model, str(prompt), fold] = winner
    return best


def settings_of_choices(best: Best) -> FoldSettings:
    """All folds or none: one that a settings file lacked would quietly train on the defaults."""
    if unfinished := sum(record is None for record in best.values()):
        raise SkipFlowError(
            f"No settings were written: {unfinished} of {len(best)} folds lack cells. "
            "Run again, or leave out the values that fail."
        )
    return {
        key: {name: record.settings[name] for name in SEARCH.varied if name in record.settings}
        for key, record in best.items()
        if record
    }


def choices_sheet(best: Best, scores: Scores) -> Sheet:
    rows = []
    for key, record in best.items():
        values = [str(record.settings.get(n, "")) if record else MISSING for n in SEARCH.varied]
        rows.append([*map(str, key), *values, fixed(record.dev_qwk if record else None)])
    notes = ["The best of many dev scores flatters a model: report its test score."]
    header = ["model", "prompt", "fold", *SEARCH.varied, "dev_qwk"]
    return Sheet(header, rows, notes, warning=scores.warning)
