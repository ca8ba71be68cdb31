"""Whether SkipFlow beats LSTM† (d=300), by the corrected resampled t-test.

experiments/significance.sh                  trains those of Table 2's cells that it lacks
experiments/significance.sh --data=sample    on synthetic essays, offline
"""

from absl import flags

from skipflow_tf.commands.launch import launch
from skipflow_tf.config import variant_of
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.sweep.commands.sweep import sweep
from skipflow_tf.sweep.commands.sweep_flags import define_flags, models_from, places_from
from skipflow_tf.sweep.experiment import BASELINE, SIGNIFICANCE, Arm

FLAGS = define_flags(SIGNIFICANCE)
flags.DEFINE_string("baseline", BASELINE, "The model to compare with.", flag_values=FLAGS)


def main() -> int:
    models = models_from(FLAGS, SIGNIFICANCE)
    variant_of(FLAGS.baseline)
    if FLAGS.baseline in models:
        raise SkipFlowError(f"{FLAGS.baseline} is the baseline; leave it out of --models.")
    if len(places_from(FLAGS, SIGNIFICANCE)[1]) < 2:
        raise SkipFlowError("The test needs two or more --folds.")
    if not (outcome := sweep(FLAGS, SIGNIFICANCE, [Arm(m) for m in (*models, FLAGS.baseline)])):
        return 0

    from skipflow_tf.sweep.tables.significance import significance

    print(significance(outcome.scores, models, FLAGS.baseline).render(FLAGS.format))
    return outcome.status


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
