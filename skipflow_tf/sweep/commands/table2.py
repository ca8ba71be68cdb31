"""Table 2: trains 21 models on 8 prompts and 5 folds, and prints the paper's figures beside ours.

experiments/table2.sh --dry_run                               lists the cells, with the time
experiments/table2.sh --models=skipflow_tensor --prompts=8    a part of the table
experiments/table2.sh --data=sample                           on synthetic essays, offline

Run the same command again to resume.
"""

from skipflow_tf.commands.launch import launch
from skipflow_tf.sweep.commands.sweep import sweep
from skipflow_tf.sweep.commands.sweep_flags import arms_from, define_flags, output_folder
from skipflow_tf.sweep.experiment import TABLE2
from skipflow_tf.sweep.plots import against_paper, save_plot
from skipflow_tf.sweep.tables.table2 import table2

FLAGS = define_flags(TABLE2)


def main() -> int:
    arms = arms_from(FLAGS, TABLE2)
    if not (outcome := sweep(FLAGS, TABLE2, arms)):
        return 0
    models = [arm.model for arm in arms]
    print(table2(outcome.scores, models).render(FLAGS.format))
    if outcome.scores.has_every_prompt:
        save_plot(against_paper(outcome.scores, models), output_folder(FLAGS) / "table2.png")
    return outcome.status


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
