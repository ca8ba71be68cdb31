"""Table 4: seconds for an epoch, and the number of parameters, on prompt 1.

experiments/table4.sh                  five epochs of each model, one model at a time
experiments/table4.sh --data=sample    on synthetic essays, offline

Run it on an idle machine.
"""

from skipflow_tf.commands.launch import launch
from skipflow_tf.sweep.commands.sweep import sweep
from skipflow_tf.sweep.commands.sweep_flags import arms_from, define_flags
from skipflow_tf.sweep.experiment import TABLE4
from skipflow_tf.sweep.tables.table4 import table4

FLAGS = define_flags(TABLE4)


def main() -> int:
    arms = arms_from(FLAGS, TABLE4)
    if not (outcome := sweep(FLAGS, TABLE4, arms)):
        return 0
    print(table4(outcome.scores, [arm.model for arm in arms]).render(FLAGS.format))
    return outcome.status


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
