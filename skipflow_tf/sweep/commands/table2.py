"""Table 2: trains 21 models on 8 prompts and 5 folds, and prints the paper's figures beside ours.

experiments/table2.sh --dry_run                               lists the cells, with the time
experiments/table2.sh --models=skipflow_tensor --prompts=8    a part of the table
experiments/table2.sh --data=sample                           on synthetic essays, offline

Run the same command again to resume.
"""

from skipflow_tf.commands.launch import launch
from skipflow_tf.sweep.commands.sweep import define_flags, models_from, sweep
from skipflow_tf.sweep.experiment import TABLE2, Arm

FLAGS = define_flags(TABLE2)


def main() -> int:
    models = models_from(FLAGS)
    if not (outcome := sweep(FLAGS, TABLE2, [Arm(model) for model in models])):
        return 0

    from skipflow_tf.sweep.tables.table2 import table2

    print(table2(outcome.scores, models).render(FLAGS.format))
    return outcome.status


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
