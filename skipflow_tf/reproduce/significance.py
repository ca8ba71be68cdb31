"""Whether SkipFlow beats LSTM† (d=300), by the corrected resampled t-test.

experiments/significance.sh                           trains those of Table 2's cells that it lacks
experiments/significance.sh --model=my_models:NAME    your own, against the committed baseline
experiments/significance.sh --data=sample             on synthetic essays, offline
"""

import math
from collections.abc import Sequence

from absl import flags

from skipflow_tf.commands.launch import launch
from skipflow_tf.config import variant_of
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.significance import Comparison, corrected_t_test
from skipflow_tf.reproduce.experiment import BASELINE, SIGNIFICANCE
from skipflow_tf.reproduce.scores import CellScores, Score, label_of, naming
from skipflow_tf.reproduce.sheet import MISSING, Sheet, fixed, signed
from skipflow_tf.reproduce.sweep_flags import define_flags, models_from, places_from
from skipflow_tf.reproduce.sweeping import sweep
from skipflow_tf.sweep.plan import Arm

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
