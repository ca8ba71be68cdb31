"""Measures skipflow_plus on ASAP. Run it again to resume.

python experiments/plus.py [--parts=accuracy,gaming] [--results=FOLDER]

accuracy    test QWK over the five folds, of the default and its options
gaming      what edits do to the scores of fold 0's test essays (gaming_dev: of its dev essays)
"""

from absl import flags

from reproduce.study_tables import show
from skipflow_tf.commands import launch
from skipflow_tf.errors import SkipFlowError
from studies.study import define_flags, study_from

PARTS = ["accuracy", "gaming"]

FLAGS = define_flags("plus_PART.csv")
flags.DEFINE_list("parts", PARTS, "What to measure.", flag_values=FLAGS)


def main() -> None:
    if unknown := set(FLAGS.parts) - {*PARTS, "gaming_dev"}:
        raise SkipFlowError(f"There is no part {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
    study, everything = study_from(FLAGS, "skipflow_plus")

    from studies import accuracy, gaming

    parts = {
        "accuracy": lambda: accuracy.options(study),
        "gaming": lambda: gaming.table(study, "test", everything),
        "gaming_dev": lambda: gaming.table(study, "dev", everything),
    }
    for name in FLAGS.parts:
        show(f"plus_{name}", parts[name](), everything, FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
