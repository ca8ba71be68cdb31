"""Measures skipflow_plus on ASAP. Run it again to resume.

python experiments/plus.py [--parts=accuracy,shuffles] [--results=FOLDER]

accuracy    test QWK over the five folds, of the default and its options
shuffles    how often its network alone lowers the score of a shuffled test essay of fold 0
"""

from absl import flags

from reproduce.study_tables import show
from skipflow_tf.commands import launch
from skipflow_tf.errors import SkipFlowError
from studies.study import define_flags, study_from

PARTS = ["accuracy", "shuffles"]

FLAGS = define_flags("plus_PART.csv")
flags.DEFINE_list("parts", PARTS, "What to measure.", flag_values=FLAGS)


def main() -> None:
    if unknown := set(FLAGS.parts) - set(PARTS):
        raise SkipFlowError(f"There is no part {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
    study, everything = study_from(FLAGS, "skipflow_plus")

    from studies import accuracy

    parts = {"accuracy": accuracy.options, "shuffles": accuracy.shuffles}
    for name in FLAGS.parts:
        show(f"plus_{name}", parts[name](study), everything, FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
