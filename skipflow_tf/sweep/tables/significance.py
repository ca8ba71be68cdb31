"""The paper's claim that SkipFlow is significantly better than LSTM† (d=300)."""

import math
from collections.abc import Sequence

from skipflow_tf.evaluation.significance import Comparison, corrected_t_test
from skipflow_tf.sweep.scores import Score, Scores, naming
from skipflow_tf.sweep.sheet import MISSING, Sheet, fixed, signed
from skipflow_tf.variants import VARIANTS

TEST_TO_TRAIN = 20 / 60  # The folds are 60/20/20.


def significance(scores: Scores, models: Sequence[str], baseline: str) -> Sheet:
    rows = []
    for model in models:
        for name, prompts in scores.columns().items():
            ours, theirs = scores.test_qwk(model, prompts), scores.test_qwk(baseline, prompts)
            figures = _compare(ours, theirs) if ours and theirs else [MISSING] * 5
            rows.append([VARIANTS[model].label, name, *figures])
    notes = [
        f"Test QWK minus that of {VARIANTS[baseline].label},",
        f"paired on {naming('fold', scores.folds)}.",
        "The corrected resampled t-test, two-sided, with its 95% confidence interval.",
        "The rows for single prompts are not adjusted for being many.",
    ]
    header = ["Model", "Prompt", "Difference", "Low", "High", "t", "p"]
    return Sheet(header, rows, notes, 2, scores.warning)


def paired_test(ours: Score, theirs: Score) -> Comparison:
    differences = [a - b for a, b in zip(ours.by_fold, theirs.by_fold, strict=True)]
    return corrected_t_test(differences, TEST_TO_TRAIN)


def _compare(ours: Score, theirs: Score) -> list[str]:
    test = paired_test(ours, theirs)
    if math.isnan(test.t):
        return [signed(test.difference), *["no spread"] * 4]
    p = "<0.001" if test.p < 0.001 else fixed(test.p)
    return [*map(signed, (test.difference, test.low, test.high)), fixed(test.t, 2), p]
