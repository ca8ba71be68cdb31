"""Table 1: the essays of each prompt, and the QWK between their two human raters.

experiments/table1.sh                  on ASAP
experiments/table1.sh --data=sample    on synthetic essays, offline
"""

from pathlib import Path

from absl import flags

from skipflow_tf.commands.launch import launch
from skipflow_tf.commands.training_flags import SAMPLE
from skipflow_tf.sweep.commands.sweep_flags import define_files, results_path

FLAGS = flags.FlagValues()
define_files(FLAGS, "table1")


def main() -> None:
    path = results_path(FLAGS, "table1")

    from skipflow_tf.data import asap, sample
    from skipflow_tf.sweep.tables import table1

    if FLAGS.data == SAMPLE:
        figures = table1.measure(sample.sample_table(), "sample")
    else:
        data = Path(FLAGS.data).expanduser() if FLAGS.data else asap.default_path()
        figures = table1.measure(asap.read_asap(data), "asap")
    table1.write_figures(path, figures)
    print(table1.table1(figures).render(FLAGS.format))


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
