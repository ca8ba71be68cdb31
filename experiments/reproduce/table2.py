"""Table 2: trains 21 models on 8 prompts and 5 folds, and prints the paper's figures beside ours.

experiments/table2.sh --dry_run                               lists the cells, with the time
experiments/table2.sh --models=skipflow_tensor --prompts=8    a part of the table
experiments/table2.sh --models=all,lstm_hidden                with the control: SkipFlow, no pairs
experiments/table2.sh --model=my_models:NAME                  your own, beside the recorded rows
experiments/table2.sh --data=sample                           on synthetic essays, offline

Run the same command again to resume.
"""

import collections
import dataclasses
import logging
import math
import statistics
from collections.abc import Sequence
from typing import Any

from reproduce.experiment import BASELINE, FOLDS, PROMPTS, TABLE2, committed_cells
from reproduce.peers import cells_like, with_peers
from reproduce.plots import OUR_COLOR, PAPER_COLOR, Plot, error_bars, save_plot, tidy
from reproduce.ranking import ranking_and_spread
from reproduce.recorded_recipes import recipes_note
from reproduce.scores import (
    CellScores,
    Score,
    gain,
    label_of,
    mean_of,
    naming,
    spread_of,
    with_spread,
)
from reproduce.sheet import MISSING, Sheet, fixed, signed
from reproduce.significance import significance
from reproduce.sweep_flags import arms_from, define_flags, output_folder, results_path
from reproduce.sweeping import still_valid, sweep
from skipflow_tf import paper
from skipflow_tf.commands import launch
from skipflow_tf.settings.custom import is_custom
from skipflow_tf.settings.variants import TABLE_2
from skipflow_tf.training.sweep.records import read_records

logger = logging.getLogger("reproduce.table2")

HEADLINE = ("skipflow_tensor", "skipflow_bilinear", BASELINE, "lstm_mean", "ease_blrr", "ease_svr")
_PLAIN_HEADER = ("model", "prompt", "folds", "mean", "sd", "paper", "difference")

FLAGS = define_flags(TABLE2)


def table2(scores: CellScores, models: Sequence[str] = TABLE_2) -> Sheet:
    rows, plain = [], []
    folds = " ".join(map(str, scores.folds))
    for model in models:
        figures = _figures(scores, model)
        rows.append([label_of(model), "ours", *(with_spread(s) for s, _ in figures.values())])
        if model in paper.TABLE_2:
            rows.append(["", "paper", *(_beside(*pair) for pair in figures.values())])
        for column, (ours, published) in figures.items():
            values = mean_of(ours), spread_of(ours), published, gain(ours, published)
            plain.append([model, column.lower(), folds, *(fixed(value, 6) for value in values)])
    notes = [f"Test QWK by prompt, {scores.fold_text}."]
    if any(model in paper.TABLE_2 for model in models):
        notes[0] += " In brackets, ours minus the paper's."
    if not scores.has_every_prompt:
        notes.append("An average needs all eight prompts.")
    header = ["Model", "Source", *scores.columns()]
    notes += scores.conditions()
    return Sheet(header, rows, notes, 2, scores.warning, Sheet(_PLAIN_HEADER, plain))


def averages(scores: CellScores, models: Sequence[str]) -> Sheet:
    rows = [[label_of(model), *_average(scores, model)] for model in models]
    notes = [f"Test QWK on ASAP, averaged over the eight prompts: {scores.fold_text}."]
    return Sheet(["Model", "Ours", "Paper", "Difference"], rows, notes, warning=scores.warning)


def averages_so_far(scores: CellScores, models: Sequence[str] = TABLE_2) -> Sheet:
    """Each model on the folds that it has, which its row names."""
    rows = []
    for model in models:
        own = scores.on_complete_folds(model)
        extent = [own.fold_list, at_the_limit(own, model)] if own.test_qwk(model) else ["", ""]
        rows.append([label_of(model), *_average(own, model), *extent])
    notes = [
        "Test QWK, averaged over the eight prompts: mean ± standard deviation over the folds",
        "named. The paper's are over all five. A cell at the limit ran every epoch allowed.",
    ]
    header = ["Model", "Ours", "Paper", "Difference", "Folds", "Cells at the limit"]
    return Sheet(header, rows, notes, warning=scores.warning)


def headline(scores: CellScores) -> Sheet:
    sheet = averages(scores, HEADLINE)
    cost = f"Training all of Table 2 takes about {_hours(scores):.0f} hours of one CPU core."
    recipes = filter(None, [recipes_note(scores.records)])
    return dataclasses.replace(sheet, notes=[*sheet.notes, *recipes, cost])


def _hours(scores: CellScores) -> float:
    """A fold that is not recorded costs the mean of those that are."""
    seconds = collections.defaultdict(list)
    for record in scores.records:
        if record.model in TABLE_2:
            seconds[record.model, record.prompt].append(record.seconds)
    return len(FOLDS) * sum(map(statistics.fmean, seconds.values())) / 3600


def recipes(default: CellScores, paper_recipe: CellScores, model: str = "skipflow_tensor") -> Sheet:
    """Defaults are chosen on fold 0's dev essays, which are fold 4's test essays."""
    rows = []
    for label, scores in {"`--recipe=shared`": default, "`--recipe=paper`": paper_recipe}.items():
        figures = [ours for ours, _ in _figures(scores, model).values()]
        figures.append(CellScores(scores.records, folds=FOLDS[:4]).test_qwk(model))
        rows.append([label, *(fixed(mean_of(score)) for score in figures)])
    published = [figure for _, figure in _figures(default, model).values()]
    rows.append(["The paper", *map(fixed, published), ""])
    header = ["Prompt", *map(str, PROMPTS), "Mean", "Without fold 4"]
    notes = [f"Test QWK of {label_of(model)}, mean over the five folds."]
    return Sheet(header, rows, notes, warning=default.warning or paper_recipe.warning)


def _average(scores: CellScores, model: str) -> list[str]:
    ours, published = scores.test_qwk(model), paper.TABLE_2_AVERAGES.get(model)
    return [with_spread(ours), fixed(published), signed(gain(ours, published))]


def at_the_limit(scores: CellScores, model: str) -> str:
    """The cells that early stopping did not end, and that more epochs might have improved."""
    cells = [r for r in scores.records if r.model == model and "epochs" in r.settings]
    count = sum(cell.epochs >= cell.settings["epochs"] for cell in cells)
    return f"{count} of {len(cells)}" if cells else ""


def _figures(scores: CellScores, model: str) -> dict[str, tuple[Score | None, float | None]]:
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


def against_paper(scores: CellScores, models: Sequence[str] = TABLE_2) -> Plot:
    """Each model's average QWK, ours and the paper's, with the paper's best on top."""

    def draw(figure: Any) -> None:
        axes, rows = figure.subplots(), range(len(models))
        own = [scores.on_complete_folds(model) for model in models]
        ours = [each.test_qwk(model) for each, model in zip(own, models, strict=True)]
        means, spreads = error_bars(ours)
        published = [paper.TABLE_2_AVERAGES.get(model, math.nan) for model in models]
        axes.hlines(rows, published, means, color="#bbbbbb", linewidth=1)
        axes.plot(published, rows, "D", color=PAPER_COLOR, markersize=5, label="The paper")
        axes.errorbar(means, rows, xerr=spreads, fmt="o", color=OUR_COLOR, capsize=2, label="Ours")
        labels = [label_of(model) for model in models]
        for row, each in enumerate(own):
            if not ours[row]:
                labels[row] += f" [{MISSING}]"
            elif each.folds != scores.folds:
                labels[row] += f" [{naming('fold', each.folds)} only]"
                axes.plot(means[row], row, "o", color="white", markersize=3.5, zorder=3)
        axes.set(yticks=rows, yticklabels=labels, ylim=(-0.7, len(models) - 0.3))
        axes.set_xlabel("Test QWK, averaged over the eight prompts")
        axes.legend(loc="upper left")
        tidy(axes, grid="x")

    title = f"Table 2: ours against the paper's\nOurs: {scores.fold_text}\n{scores.warning}"
    size = 7.5, 1.6 + 0.25 * len(models)
    return Plot(draw, size, title.strip(), averages_so_far(scores, models).render("csv"))


def main() -> int:
    arms = arms_from(FLAGS, TABLE2)
    if not (outcome := sweep(FLAGS, TABLE2, arms)):
        return 0
    scores, models = outcome.scores, [arm.model for arm in arms]
    if own := list(filter(is_custom, models)):
        recorded = read_records(results_path(FLAGS, TABLE2.name)) + committed_cells()
        alike = cells_like(own[0], scores, [r for r in recorded if r.model not in models])
        scores, others = with_peers(scores, still_valid(FLAGS, alike))
        models = others + models
        if len(others) < len(TABLE_2) and not scores.warning:
            logger.info("Rows that are not recorded with your data and settings are left out.")
    print(table2(scores, models).render(FLAGS.format))
    if FLAGS.format != "csv" and (second := ranking_and_spread(scores, models)):
        print("\n" + second.render(FLAGS.format))
    if own and BASELINE in models and len(scores.folds) > 1 and FLAGS.format != "csv":
        print("\n" + significance(scores, own, BASELINE).render(FLAGS.format))
    elif own:
        logger.info(f"experiments/significance.sh, with these flags, compares it with {BASELINE}.")
    if scores.has_every_prompt:
        save_plot(against_paper(scores, models), output_folder(FLAGS) / "table2.png")
    return outcome.status


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
