"""The plots: Figures 2 and 3, which show test QWK as one setting varies, and that of Table 2."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from skipflow_tf import paper
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.variants import TABLE_2
from skipflow_tf.storage import files

from .experiment import FIGURE2, FIGURE3, Experiment
from .scores import CellScores, Score, in_columns, label_of, naming, with_spread
from .sheet import MISSING, Sheet, print_sheets
from .sweep.plan import Arm
from .sweeping import arms_from, logger, models_from, output_folder, sweep

_SYMBOLS = {"slices": "k", "delta": "δ"}
_NAMES = {"slices": "Tensor slices", "delta": "Relevance width"}
_OUR_COLOR, _PAPER_COLOR, _FAINT = "#1f5fa8", "#d9772b", "#e3e3e3"


def run_figure2(given: flags.FlagValues) -> int:
    """Figure 2: the effect of the number of tensor slices k, at δ=100.

    experiments/figure2.sh                  every prompt and fold
    experiments/figure2.sh --folds=0,1      the fewest folds that give error bars
    experiments/figure2.sh --data=sample    on synthetic essays, offline

    Run the same command again to resume.
    """
    return _show_effect(given, FIGURE2)


def run_figure3(given: flags.FlagValues) -> int:
    """Figure 3: the effect of the relevance width δ, at k=4.

    experiments/figure3.sh                  every prompt and fold
    experiments/figure3.sh --folds=0,1      the fewest folds that give error bars
    experiments/figure3.sh --data=sample    on synthetic essays, offline

    Run the same command again to resume.
    """
    return _show_effect(given, FIGURE3)


def _show_effect(given: flags.FlagValues, experiment: Experiment) -> int:
    if len(models_from(given, experiment)) > 1:
        raise SkipFlowError("--models takes one model here: a figure shows one.")
    arms = arms_from(given, experiment)
    if not (outcome := sweep(given, experiment, arms)):
        return 0
    effect = Effect(outcome.scores, experiment, arms)
    print_sheets(given.format, effect.sheet())
    effect_plot(effect).save(output_folder(given) / f"{experiment.name}.png")
    return outcome.status


@dataclasses.dataclass(frozen=True)
class Effect:
    scores: CellScores
    experiment: Experiment
    arms: Sequence[Arm]  # One model, at each value.

    @property
    def setting(self) -> str:
        return self.experiment.varied[0]

    @property
    def values(self) -> list[int]:
        return sorted(arm.settings[self.setting] for arm in self.arms)

    @property
    def axis_label(self) -> str:
        return f"{_NAMES[self.setting]} {_SYMBOLS[self.setting]}"

    @property
    def title(self) -> str:
        """Names what was held fixed as the cells recorded it, which a flag may have changed."""
        held = {
            f" at {_SYMBOLS[name]}={record.settings[name]}"
            for name in self.experiment.defaults
            for record in self.scores.records
            if name in record.settings
        }
        return label_of(self.arms[0].model) + " and".join(sorted(held))

    def lines(self) -> dict[str, list[Score | None]]:
        """For each prompt and for the average, the score at each value."""
        model = self.arms[0].model
        return {
            name: [self.scores.test_qwk(model, prompts, **{self.setting: v}) for v in self.values]
            for name, prompts in self.scores.columns().items()
        }

    def sheet(self) -> Sheet:
        lines = self.lines()
        header = ["Prompt", *(f"{_SYMBOLS[self.setting]}={value}" for value in self.values)]
        rows = [[name, *map(with_spread, scores)] for name, scores in lines.items()]
        notes = [f"Test QWK of {self.title}, {self.scores.fold_text}."]
        notes += self.scores.conditions(self.experiment.varied)
        plain = [
            {"prompt": name.lower(), self.setting: str(value)}
            | in_columns(self.scores, self.arms[0].model, score)
            for name, scores in lines.items()
            for value, score in zip(self.values, scores, strict=True)
        ]
        warning = self.scores.warning
        return Sheet(header, rows, notes, 1, warning, Sheet.of(plain), self.setting, "row")


@dataclasses.dataclass(frozen=True)
class Plot:
    draw: Callable[[Any], None]  # On a matplotlib Figure.
    size: tuple[float, float]  # In inches.
    title: str
    figures: str  # The PNG holds them as text too, by which a stale one is recognised.

    def save(self, path: Path) -> None:
        from matplotlib.figure import Figure  # Late, so that --help answers at once.

        figure = Figure(self.size, dpi=120, layout="constrained")
        self.draw(figure)
        figure.suptitle(self.title, fontsize="medium")
        with files.atomic(path) as draft:
            figure.savefig(draft, metadata={"Title": self.title, "Description": self.figures})
        logger.info(f"The plot is in {path}.")

    def is_saved_at(self, path: Path) -> bool:
        from PIL import Image

        try:
            with Image.open(path) as image:
                saved = image.info.get("Title"), image.info.get("Description")
        except OSError:
            return False
        return saved == (self.title, self.figures)


def effect_plot(effect: Effect) -> Plot:
    """A panel for each prompt, since their scores lie far apart, and one for the average."""
    lines = effect.lines()
    columns = min(len(lines), 3)
    rows = math.ceil(len(lines) / columns)

    def draw(figure: Any) -> None:
        for place, (name, scores) in enumerate(lines.items(), 1):
            axes = figure.add_subplot(rows, columns, place)
            means, spreads = _error_bars(scores)
            color = "black" if name == "Average" else _OUR_COLOR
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
    title = "\n".join([title.strip(), *effect.scores.seed_notes(brackets=False)])
    return Plot(draw, (7.5, 1.4 + 1.9 * rows), title, effect.sheet().render("csv"))


def against_paper(scores: CellScores, models: Sequence[str] = TABLE_2) -> Plot:
    """Each model's average QWK, ours and the paper's, with the paper's best on top."""

    def draw(figure: Any) -> None:
        axes, rows = figure.subplots(), range(len(models))
        own = [scores.on_complete_folds(model) for model in models]
        ours = [each.test_qwk(model) for each, model in zip(own, models, strict=True)]
        means, spreads = _error_bars(ours)
        published = [paper.TABLE_2_AVERAGES.get(model, math.nan) for model in models]
        axes.hlines(rows, published, means, color="#bbbbbb", linewidth=1)
        axes.plot(published, rows, "D", color=_PAPER_COLOR, markersize=5, label="The paper")
        axes.errorbar(means, rows, xerr=spreads, fmt="o", color=_OUR_COLOR, capsize=2, label="Ours")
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
        _tidy(axes, grid="x")

    title = f"Table 2: ours against the paper's\nOurs: {scores.fold_text}\n{scores.warning}"
    size = 7.5, 1.6 + 0.25 * len(models)
    return Plot(draw, size, title.strip(), averages_so_far(scores, models).render("csv"))


def averages_so_far(scores: CellScores, models: Sequence[str] = TABLE_2) -> Sheet:
    """The figures in the plot of Table 2: each model's, on the folds that it has."""
    rows = []
    for model in models:
        own = scores.on_complete_folds(model)
        extent = [own.fold_list, own.at_the_limit(model)] if own.test_qwk(model) else ["", ""]
        rows.append([label_of(model), *own.average_beside_paper(model), *extent])
    header = ["Model", "Ours", "Paper", "Difference", "Folds", "Cells at the limit"]
    return Sheet(header, rows, warning=scores.warning)


def _same_scale(panels: Sequence[Any]) -> None:
    """Each keeps its own level, and a slope means the same in all of them."""
    limits = [axes.get_ylim() for axes in panels]
    reach = max((high - low for low, high in limits), default=0) / 2
    for axes, (low, high) in zip(panels, limits, strict=True):
        axes.set_ylim((low + high) / 2 - reach, (low + high) / 2 + reach)


def _error_bars(scores: Sequence[Score | None]) -> tuple[list[float], list[float]]:
    """Means and spreads. Matplotlib leaves out a NaN."""
    means = [score.mean if score else math.nan for score in scores]
    return means, [score.spread if score and score.spread else math.nan for score in scores]


def _tidy(axes: Any, grid: str) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis=grid, color=_FAINT)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize="small")
