"""Table 2: every model's test QWK on every prompt, beside the paper's."""

from collections.abc import Sequence

from skipflow_tf import paper
from skipflow_tf.sweep.experiment import FOLDS, PROMPTS
from skipflow_tf.sweep.scores import Score, Scores, gain, mean_of, spread_of, with_spread
from skipflow_tf.sweep.sheet import Sheet, fixed, signed
from skipflow_tf.variants import TABLE_2, VARIANTS

HEADLINE = ("skipflow_tensor", "skipflow_bilinear", "lstm_mean", "ease_blrr", "ease_svr")
_PLAIN_HEADER = ("model", "prompt", "folds", "mean", "sd", "paper", "difference")


def table2(scores: Scores, models: Sequence[str] = TABLE_2) -> Sheet:
    rows, plain = [], []
    folds = " ".join(map(str, scores.folds))
    for model in models:
        figures = _figures(scores, model)
        rows.append([VARIANTS[model].label, "ours", *(with_spread(s) for s, _ in figures.values())])
        if model in paper.TABLE_2:
            rows.append(["", "paper", *(_beside(*pair) for pair in figures.values())])
        for column, (ours, published) in figures.items():
            values = mean_of(ours), spread_of(ours), published, gain(ours, published)
            plain.append([model, column.lower(), folds, *(fixed(value, 6) for value in values)])
    notes = [f"Test QWK by prompt, {scores.fold_text}. In brackets, ours minus the paper's."]
    if not scores.has_every_prompt:
        notes.append("An average needs all eight prompts.")
    header = ["Model", "Source", *scores.columns()]
    notes += scores.conditions()
    return Sheet(header, rows, notes, 2, scores.warning, Sheet(_PLAIN_HEADER, plain))


def averages(scores: Scores, models: Sequence[str]) -> Sheet:
    rows = [[VARIANTS[model].label, *_average(scores, model)] for model in models]
    notes = [f"Test QWK on ASAP, averaged over the eight prompts: {scores.fold_text}."]
    return Sheet(["Model", "Ours", "Paper", "Difference"], rows, notes, warning=scores.warning)


def averages_so_far(scores: Scores, models: Sequence[str] = TABLE_2) -> Sheet:
    """Each model on the folds that it has, which its row names."""
    rows = []
    for model in models:
        own = scores.on_complete_folds(model)
        extent = [own.fold_list, _at_the_limit(own, model)] if own.test_qwk(model) else ["", ""]
        rows.append([VARIANTS[model].label, *_average(own, model), *extent])
    notes = [
        "Test QWK, averaged over the eight prompts: mean ± standard deviation over the folds",
        "named. The paper's are over all five. A cell at the limit ran every epoch allowed.",
    ]
    header = ["Model", "Ours", "Paper", "Difference", "Folds", "Cells at the limit"]
    return Sheet(header, rows, notes, warning=scores.warning)


def headline(scores: Scores) -> Sheet:
    return averages(scores, HEADLINE)


def recipes(default: Scores, paper_recipe: Scores, model: str = "skipflow_tensor") -> Sheet:
    """Defaults are chosen on fold 0's dev essays, which are fold 4's test essays."""
    rows = []
    for label, scores in {"Ours, default": default, "Ours, `--recipe=paper`": paper_recipe}.items():
        figures = [ours for ours, _ in _figures(scores, model).values()]
        figures.append(Scores(scores.records, folds=FOLDS[:4]).test_qwk(model))
        rows.append([label, *(fixed(mean_of(score)) for score in figures)])
    published = [figure for _, figure in _figures(default, model).values()]
    rows.append(["The paper", *map(fixed, published), ""])
    header = ["Prompt", *map(str, PROMPTS), "Mean", "Without fold 4"]
    notes = [f"Test QWK of {VARIANTS[model].label}, mean over the five folds."]
    return Sheet(header, rows, notes, warning=default.warning or paper_recipe.warning)


def _average(scores: Scores, model: str) -> list[str]:
    ours, published = scores.test_qwk(model), paper.TABLE_2_AVERAGES.get(model)
    return [with_spread(ours), fixed(published), signed(gain(ours, published))]


def _at_the_limit(scores: Scores, model: str) -> str:
    """The cells that early stopping did not end, and that more epochs might have improved."""
    cells = [r for r in scores.records if r.model == model and "epochs" in r.settings]
    count = sum(cell.epochs >= cell.settings["epochs"] for cell in cells)
    return f"{count} of {len(cells)}" if cells else ""


def _figures(scores: Scores, model: str) -> dict[str, tuple[Score | None, float | None]]:
    """Ours and the paper's, for each column."""
    published = {str(prompt): qwk for prompt, qwk in paper.TABLE_2.get(model, {}).items()}
    return {
        name: (
            scores.test_qwk(model, prompts),
            published.get(name, paper.TABLE_2_AVERAGES.get(model)),
        )
        for name, prompts in scores.columns().items()
    }


def _beside(ours: Score | None, published: float | None) -> str:
    return fixed(published) + (f" ({signed(gain(ours, published))})" if ours else "")
