"""Figures 2 and 3: test QWK as one setting varies."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from absl import flags

from reproduce.experiment import Experiment
from reproduce.plots import OUR_COLOR, Plot, error_bars, save_plot, tidy
from reproduce.scores import CellScores, Score, label_of, mean_of, spread_of, with_spread
from reproduce.sheet import MISSING, Sheet, fixed
from reproduce.sweep_flags import arms_from, models_from, output_folder
from reproduce.sweeping import sweep
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.training.sweep.plan import Arm

_SYMBOLS = {"slices": "k", "delta": "δ"}
_NAMES = {"slices": "Tensor slices", "delta": "Relevance width"}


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
        folds = " ".join(map(str, self.scores.folds))
        plain = [
            [name.lower(), str(value), folds, fixed(mean_of(score), 6), fixed(spread_of(score), 6)]
            for name, scores in lines.items()
            for value, score in zip(self.values, scores, strict=True)
        ]
        plain_sheet = Sheet(["prompt", self.setting, "folds", "mean", "sd"], plain)
        return Sheet(header, rows, notes, warning=self.scores.warning, plain=plain_sheet)


def effect_plot(effect: Effect) -> Plot:
    """A panel for each prompt, since their scores lie far apart, and one for the average."""
    lines = effect.lines()
    columns = min(len(lines), 3)
    rows = math.ceil(len(lines) / columns)

    def draw(figure: Any) -> None:
        for place, (name, scores) in enumerate(lines.items(), 1):
            axes = figure.add_subplot(rows, columns, place)
            means, spreads = error_bars(scores)
            color = "black" if name == "Average" else OUR_COLOR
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
            tidy(axes, grid="y")
        _same_scale([axes for axes in figure.axes if len(axes.get_yticks())])
        figure.supxlabel(effect.axis_label)
        figure.supylabel("Test QWK")

    title = f"{effect.title}\nTest QWK, {effect.scores.fold_text}\n{effect.scores.warning}"
    return Plot(draw, (7.5, 1.4 + 1.9 * rows), title.strip(), effect.sheet().render("csv"))


def _same_scale(panels: Sequence[Any]) -> None:
    """Each keeps its own level, and a slope means the same in all of them."""
    limits = [axes.get_ylim() for axes in panels]
    reach = max((high - low for low, high in limits), default=0) / 2
    for axes, (low, high) in zip(panels, limits, strict=True):
        axes.set_ylim((low + high) / 2 - reach, (low + high) / 2 + reach)


def show_effect(given: flags.FlagValues, experiment: Experiment) -> int:
    if len(models_from(given, experiment)) > 1:
        raise SkipFlowError("--models takes one model here: a figure shows one.")
    arms = arms_from(given, experiment)
    if not (outcome := sweep(given, experiment, arms)):
        return 0
    effect = Effect(outcome.scores, experiment, arms)
    print(effect.sheet().render(given.format))
    save_plot(effect_plot(effect), output_folder(given) / f"{experiment.name}.png")
    return outcome.status
