"""The rows of Table 2 that have been trained with their own recipes."""

from skipflow_tf import paper
from skipflow_tf.recipes import own_recipe
from skipflow_tf.reproduce.ranking import ranking_and_spread
from skipflow_tf.reproduce.scores import CellScores, gain, label_of, mean_of, with_spread
from skipflow_tf.reproduce.sheet import MISSING, Sheet, fixed, signed
from skipflow_tf.reproduce.table2 import at_the_limit
from skipflow_tf.variants import CONTROL, TABLE_2, VARIANTS

ROWS = (*TABLE_2, CONTROL)


def gains(shared: CellScores, tuned: CellScores) -> Sheet:
    """Each network that has all its cells in `tuned`, beside the shared recipe and the paper."""
    rows = []
    for model in ROWS:
        if not VARIANTS[model].neural or not (own := tuned.test_qwk(model)):
            continue
        before, published = mean_of(shared.test_qwk(model)), paper.TABLE_2_AVERAGES.get(model)
        row = [label_of(model), own_recipe(model, VARIANTS[model]), with_spread(own)]
        for other in (before, published):
            row += ["", ""] if other is None else [fixed(other), signed(gain(own, other))]
        rows.append([*row, at_the_limit(tuned, model)])
    header = ["Model", "Recipe", "Ours", "Shared recipe", "Gain", "Paper", "Difference"]
    header.append("Cells at the limit")
    notes = [f"Test QWK, averaged over the eight prompts: {tuned.fold_text}.", *tuned.conditions()]
    notes.append("A cell at the limit ran every epoch allowed.")
    empty = [[MISSING, *[""] * (len(header) - 1)]]
    return Sheet(header, rows or empty, notes, 2, tuned.warning or shared.warning)


def rankings(tuned: CellScores) -> Sheet:
    return ranking_and_spread(tuned, ROWS) or Sheet(["Model"], [[MISSING]])
