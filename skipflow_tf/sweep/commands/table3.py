"""Table 3: published systems beside ours. Trains the rows that Table 2 lacks.

experiments/table3.sh                  CNN + LSTM, and LSTM with attention pooling
experiments/table3.sh --ensembles      also ten CNNs and ten LSTMs (d=300): days on two cores
experiments/table3.sh --data=sample    on synthetic essays, offline

The other rows are read from Table 2's cells. Run the same command again to resume.
"""

from pathlib import Path

from absl import flags

from skipflow_tf.commands.launch import launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.sweep.commands.sweep import sweep
from skipflow_tf.sweep.commands.sweep_flags import define_flags, models_from, results_path
from skipflow_tf.sweep.experiment import TABLE2, TABLE3, Arm
from skipflow_tf.sweep.records import read_records
from skipflow_tf.sweep.scores import Scores
from skipflow_tf.sweep.tables.table3 import SYSTEMS, table3

FLAGS = define_flags(TABLE3)
flags.DEFINE_bool("ensembles", False, "Also trains the ten-model ensembles.", flag_values=FLAGS)
flags.DEFINE_string(
    "table2", None, "Table 2's cells. [table2.csv beside --results]", flag_values=FLAGS
)


def main() -> int:
    models = models_from(FLAGS, TABLE3)
    if others := [model for model in models if model not in TABLE3.models]:
        raise SkipFlowError(f"--models takes {' or '.join(TABLE3.models)}, not {others[0]}.")
    arms = [arm for arm in SYSTEMS.values() if _wanted(arm, models)]
    path = results_path(FLAGS, TABLE3.name).with_name(f"{TABLE2.name}.csv")
    if FLAGS.table2 and not (path := Path(FLAGS.table2).expanduser()).is_file():
        raise SkipFlowError(f"{path}: no such file (--table2).")
    if not (outcome := sweep(FLAGS, TABLE3, arms)):
        return 0
    own = outcome.scores
    scores = Scores(own.records + read_records(path), own.prompts, own.folds)
    print(table3(scores).render(FLAGS.format))
    return outcome.status


def _wanted(arm: Arm, models: list[str]) -> bool:
    return FLAGS.ensembles if arm.settings["ensemble"] > 1 else arm.model in models


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
