"""Whether SkipFlow beats LSTM† (d=300), by the corrected resampled t-test.

experiments/significance.sh                           trains those of Table 2's cells that it lacks
experiments/significance.sh --model=my_models:NAME    your own, against the committed baseline
experiments/significance.sh --data=sample             on synthetic essays, offline
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from absl import flags
from numpy.typing import ArrayLike

from reproduce.experiment import BASELINE, SIGNIFICANCE
from reproduce.scores import CellScores, Score, label_of, naming
from reproduce.sheet import MISSING, Sheet, fixed, signed
from reproduce.sweep_flags import define_flags, models_from, places_from
from reproduce.sweeping import sweep
from skipflow_tf.commands import launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import variant_of
from skipflow_tf.training.sweep.plan import Arm

# Whether one model beats another, over folds that share their training essays.


@dataclasses.dataclass(frozen=True)
class Comparison:
    difference: float  # The mean over folds.
    low: float  # Its 95% confidence interval.
    high: float
    t: float
    p: float  # Two-sided.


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


TEST_TO_TRAIN = 20 / 60  # The folds are 60/20/20.

FLAGS = define_flags(SIGNIFICANCE)
flags.DEFINE_string("baseline", BASELINE, "The model to compare with.", flag_values=FLAGS)


def significance(scores: CellScores, models: Sequence[str], baseline: str) -> Sheet:
    rows = []
    for model in models:
        for name, prompts in scores.columns().items():
            ours, theirs = scores.test_qwk(model, prompts), scores.test_qwk(baseline, prompts)
            figures = _compare(ours, theirs) if ours and theirs else [MISSING] * 5
            rows.append([label_of(model), name, *figures])
    notes = [
        f"Test QWK minus that of {label_of(baseline)},",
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


def main() -> int:
    models = models_from(FLAGS, SIGNIFICANCE)
    variant_of(FLAGS.baseline)
    if FLAGS.baseline in models:
        raise SkipFlowError(f"{FLAGS.baseline} is the baseline; leave it out of --models.")
    if len(places_from(FLAGS, SIGNIFICANCE)[1]) < 2:
        raise SkipFlowError("The test needs two or more --folds.")
    if not (outcome := sweep(FLAGS, SIGNIFICANCE, [Arm(m) for m in (*models, FLAGS.baseline)])):
        return 0
    print(significance(outcome.scores, models, FLAGS.baseline).render(FLAGS.format))
    return outcome.status


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
