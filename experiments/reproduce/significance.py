"""Whether one model beats another: the test, its table, and its marks in other tables."""

import dataclasses
import math
import statistics
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.errors import SkipFlowError

from .scores import CellScores, Score, label_of, naming
from .sheet import MISSING, Figure, Sheet, fixed, signed
from .sweep.records import Prompt

TEST_TO_TRAIN = 20 / 60  # ASAP's folds are 60/20/20.


@dataclasses.dataclass(frozen=True)
class Comparison:
    difference: float  # The mean over folds.
    low: float  # Its 95% confidence interval.
    high: float
    t: float
    p: float  # Two-sided.

    @property
    def mark(self) -> str:
        return "" if not self.p < 0.05 else "*" if self.difference > 0 else r"\downarrow"


def paired_test(ours: Score, theirs: Score, test_to_train: float = TEST_TO_TRAIN) -> Comparison:
    differences = [a - b for a, b in zip(ours.by_fold, theirs.by_fold, strict=True)]
    return corrected_t_test(differences, test_to_train)


def corrected_t_test(differences: ArrayLike, test_to_train: float) -> Comparison:
    """Nadeau and Bengio's corrected resampled t-test, on one paired difference for each of k folds.

    t = mean(d) / sqrt((1/k + n_test/n_train) var(d)), with k - 1 degrees of freedom. The plain
    paired test lacks the second term, so it takes overlapping folds for independent ones.
    If every fold gives the same difference there is no spread to judge by, and the rest is NaN.
    """
    from scipy import stats  # Late, so that --help answers at once.

    d = np.asarray(differences, float)
    if d.ndim != 1 or len(d) < 2 or not np.isfinite(d).all():
        raise SkipFlowError("The t-test needs a finite difference for each of two or more folds.")
    mean = float(d.mean())
    if np.ptp(d) < 1e-12:
        return Comparison(mean, math.nan, math.nan, math.nan, math.nan)
    error = math.sqrt((1 / len(d) + test_to_train) * d.var(ddof=1))
    distribution = stats.t(len(d) - 1)
    margin, t = float(distribution.ppf(0.975)) * error, mean / error
    return Comparison(mean, mean - margin, mean + margin, t, float(2 * distribution.sf(abs(t))))


def significance(scores: CellScores, models: Sequence[str], baseline: str) -> Sheet:
    rows, header = [], ["Model", "Prompt", "Difference", "Low", "High", "t", "p"]
    for model in models:
        for name, prompts in scores.columns().items():
            ours, theirs = scores.test_qwk(model, prompts), scores.test_qwk(baseline, prompts)
            figures = [MISSING] * 5
            if ours and theirs:
                figures = _described(paired_test(ours, theirs, _test_to_train(scores, prompts)))
            spreads = [fixed(s.seed_spread) if s and s.figures[1:] else "" for s in (ours, theirs)]
            rows.append([label_of(model), name, *figures, *spreads * scores.has_several_seeds])
    notes = [
        f"Test QWK minus that of {label_of(baseline)},",
        f"paired on {naming('fold', scores.folds)}.",
        "The corrected resampled t-test, two-sided, with its 95% confidence interval.",
    ]
    if len(scores.prompts) > 1:
        notes.append("The rows for single prompts are not adjusted for being many.")
    notes += scores.only(*models, baseline).seed_notes(brackets=False)
    if scores.has_several_seeds:
        header += ["Seed SD", "Baseline's seed SD"]
        notes.append("A seed SD is the standard deviation of a model's QWK between its seeds.")
    typeset = Sheet(header, rows, [*notes, "A * or a ↓ marks p < 0.05."])
    return Sheet(header, rows, notes, 2, scores.warning, name="significance", typeset=typeset)


def mark_of(
    scores: CellScores, ours: Score | None, theirs: Score | None, prompts: Sequence[Prompt]
) -> str:
    """For a figure that is significantly above or below the baseline's."""
    if not (ours and theirs and scores.folds[1:]):
        return ""
    return paired_test(ours, theirs, _test_to_train(scores, prompts)).mark


def marks_note(scores: CellScores, baseline: str) -> list[str]:
    note = (
        f"A * marks a figure that is significantly above that of {label_of(baseline)}, and a ↓ one "
        "that is below it (corrected resampled t-test, p < 0.05, not adjusted for being many)."
    )
    return [note] if scores.folds[1:] else []


def _test_to_train(scores: CellScores, prompts: Sequence[Prompt]) -> float:
    """The mean over folds. Only cells of a user's essays record it, since their split may vary."""
    ratios = {
        (cell.prompt, cell.fold): cell.test_essays / cell.train_essays
        for cell in scores.records
        if cell.prompt in prompts and cell.test_essays and cell.train_essays
    }
    return statistics.fmean(ratios.values()) if ratios else TEST_TO_TRAIN


def _described(test: "Comparison") -> list[str]:
    if math.isnan(test.t):
        return [signed(test.difference), *["no spread"] * 4]
    p = "<0.001" if test.p < 0.001 else fixed(test.p)
    difference = Figure(test.difference, test.mark, sign=True)
    return [difference, signed(test.low), signed(test.high), fixed(test.t, 2), p]
