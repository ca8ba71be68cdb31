"""What a recipe of its own gives each row of Table 2, and where the rows' differences lie."""

from reproduce.ranking import ranking_and_spread
from reproduce.scores import CellScores, gain, label_of, mean_of, with_spread
from reproduce.sheet import MISSING, Sheet, fixed, signed
from reproduce.table2 import at_the_limit
from skipflow_tf import paper
from skipflow_tf.settings.variants import CONTROL, SEARCHED, TABLE_2, VARIANTS, own_recipe

ROWS = (*TABLE_2, SEARCHED, CONTROL)
# The paper's own figure comes from a search, so the searched row stands beside it too.
_PUBLISHED = paper.TABLE_2_AVERAGES | {SEARCHED: paper.TABLE_2_AVERAGES["skipflow_tensor"]}


def gains(shared: CellScores, tuned: CellScores) -> Sheet:
    """Each row's average beside the paper's, and beside its own with the shared recipe."""
    rows = []
    for model in ROWS:
        variant, own = VARIANTS[model], tuned.test_qwk(model)
        before = mean_of(shared.test_qwk(model)) if variant.neural else None
        recipe = own_recipe(model, variant) if variant.neural else ""
        row = [label_of(model), "searched" if model == SEARCHED else recipe, with_spread(own)]
        for other in (_PUBLISHED.get(model), before):
            row += ["", ""] if other is None else [fixed(other), signed(gain(own, other))]
        rows.append([*row, at_the_limit(tuned, model)])
    header = ["Model", "Recipe", "Ours", "Paper", "Difference", "Shared recipe", "Gain"]
    header.append("Cells at the limit")
    notes = [f"Test QWK, averaged over the eight prompts: {tuned.fold_text}.", *tuned.conditions()]
    notes.append("A cell at the limit ran every epoch allowed.")
    return Sheet(header, rows, notes, 2, tuned.warning or shared.warning)


def rankings(tuned: CellScores) -> Sheet:
    return ranking_and_spread(tuned, ROWS) or Sheet(["Model"], [[MISSING]])
