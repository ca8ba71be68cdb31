"""Figures 2 and 3: test QWK as one setting varies."""

import dataclasses
from collections.abc import Sequence

from skipflow_tf.sweep.experiment import Arm, Experiment
from skipflow_tf.sweep.scores import Score, Scores, mean_of, spread_of, with_spread
from skipflow_tf.sweep.sheet import Sheet, fixed
from skipflow_tf.variants import VARIANTS

_SYMBOLS = {"slices": "k", "delta": "δ"}
_NAMES = {"slices": "Tensor slices", "delta": "Relevance width"}


@dataclasses.dataclass(frozen=True)
class Effect:
    scores: Scores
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
        return VARIANTS[self.arms[0].model].label + " and".join(sorted(held))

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
