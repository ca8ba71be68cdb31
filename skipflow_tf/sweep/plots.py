"""The plots. Each PNG also holds its figures as text, so a test can tell when it is stale."""

import dataclasses
import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from skipflow_tf import files, paper
from skipflow_tf.sweep.scores import Score, Scores, naming
from skipflow_tf.sweep.sheet import MISSING
from skipflow_tf.sweep.tables.effect import Effect
from skipflow_tf.sweep.tables.table2 import averages_so_far
from skipflow_tf.variants import TABLE_2, VARIANTS

logger = logging.getLogger(__name__)

_OURS, _PAPER, _FAINT = "#1f5fa8", "#d9772b", "#e3e3e3"


@dataclasses.dataclass(frozen=True)
class Plot:
    draw: Callable[[Any], None]  # On a matplotlib Figure.
    size: tuple[float, float]  # In inches.
    title: str
    figures: str


def against_paper(scores: Scores, models: Sequence[str] = TABLE_2) -> Plot:
    """Each model's average QWK, ours and the paper's, with the paper's best on top."""

    def draw(figure: Any) -> None:
        axes, rows = figure.subplots(), range(len(models))
        own = [scores.on_complete_folds(model) for model in models]
        ours = [each.test_qwk(model) for each, model in zip(own, models, strict=True)]
        means, spreads = _bars(ours)
        published = [paper.TABLE_2_AVERAGES.get(model, math.nan) for model in models]
        axes.hlines(rows, published, means, color="#bbbbbb", linewidth=1)
        axes.plot(published, rows, "D", color=_PAPER, markersize=5, label="The paper")
        axes.errorbar(means, rows, xerr=spreads, fmt="o", color=_OURS, capsize=2, label="Ours")
        labels = [VARIANTS[model].label for model in models]
        for row, each in enumerate(own):
            if not ours[row]:
                labels[row] += f" [{MISSING}]"
            elif each.folds != scores.folds:
                labels[row] += f" [{naming('fold', each.folds)} only]"
                axes.plot(means[row], row, "o", color="white", markersize=3.5, zorder=3)
        axes.set(yticks=rows, yticklabels=labels, ylim=(-0.7, len(models) - 0.3))
        axes.set_xlabel("Test QWK, averaged over the eight prompts")
        axes.legend(loc="upper left")
        _tidy(axes, grid="x")

    title = f"Table 2: ours against the paper's\nOurs: {scores.fold_text}\n{scores.warning}"
    size = 7.5, 1.6 + 0.25 * len(models)
    return Plot(draw, size, title.strip(), averages_so_far(scores, models).render("csv"))


def effect_plot(effect: Effect) -> Plot:
    """A panel for each prompt, since their scores lie far apart, and one for the average."""
    lines = effect.lines()
    columns = min(len(lines), 3)
    rows = math.ceil(len(lines) / columns)

    def draw(figure: Any) -> None:
        for place, (name, scores) in enumerate(lines.items(), 1):
            axes = figure.add_subplot(rows, columns, place)
            means, spreads = _bars(scores)
            color = "black" if name == "Average" else _OURS
            axes.errorbar(effect.values, means, spreads, fmt="o-", color=color, capsize=3)
            for value, score in zip(effect.values, scores, strict=True):
                if score is None:
                    style = {"rotation": 90, "ha": "center", "va": "center", "color": "grey"}
                    axes.text(value, 0.5, MISSING, transform=axes.get_xaxis_transform(), **style)
            margin = 0.1 * (effect.values[-1] - effect.values[0] or 1)
            axes.set_xlim(effect.values[0] - margin, effect.values[-1] + margin)
            axes.set_xticks(effect.values)
            axes.set_title(f"Prompt {name}" if name.isdecimal() else name, fontsize="medium")
            if not any(scores):
                axes.set_yticks([])
            _tidy(axes, grid="y")
        _same_scale([axes for axes in figure.axes if len(axes.get_yticks())])
        figure.supxlabel(effect.axis_label)
        figure.supylabel("Test QWK")

    title = f"{effect.title}\nTest QWK, {effect.scores.fold_text}\n{effect.scores.warning}"
    return Plot(draw, (7.5, 1.4 + 1.9 * rows), title.strip(), effect.sheet().render("csv"))


def write_plot(plot: Plot, path: Path) -> None:
    from matplotlib.figure import Figure  # Late, so that --help answers at once.

    figure = Figure(plot.size, dpi=120, layout="constrained")
    plot.draw(figure)
    figure.suptitle(plot.title, fontsize="medium")
    with files.atomic(path) as draft:
        figure.savefig(draft, metadata={"Title": plot.title, "Description": plot.figures})


def save_plot(plot: Plot, path: Path) -> None:
    write_plot(plot, path)
    logger.info(f"The plot is in {path}.")


def is_saved_at(plot: Plot, path: Path) -> bool:
    from PIL import Image

    try:
        with Image.open(path) as image:
            saved = image.info.get("Title"), image.info.get("Description")
    except OSError:
        return False
    return saved == (plot.title, plot.figures)


def _bars(scores: Sequence[Score | None]) -> tuple[list[float], list[float]]:
    """Means and spreads. Matplotlib leaves out a NaN."""
    means = [score.mean if score else math.nan for score in scores]
    return means, [score.spread if score and score.spread else math.nan for score in scores]


def _same_scale(panels: Sequence[Any]) -> None:
    """Each keeps its own level, and a slope means the same in all of them."""
    limits = [axes.get_ylim() for axes in panels]
    reach = max((high - low for low, high in limits), default=0) / 2
    for axes, (low, high) in zip(panels, limits, strict=True):
        axes.set_ylim((low + high) / 2 - reach, (low + high) / 2 + reach)


def _tidy(axes: Any, grid: str) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis=grid, color=_FAINT)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize="small")
