"""Whether honest essays are treated fairly, and what tricks gain. Run it again to resume.

python experiments/fairness.py [--models=ridge] [--feedback=essays.csv] [--results=FOLDER]

It edits the test essays of ASAP's fold 0, or with --part=dev its dev essays. It shares its networks
and scores with plus.py. --feedback is Feedback Prize 3, as for encoders.py.
"""

from absl import flags

from reproduce.study_tables import show
from skipflow_tf.commands import launch
from skipflow_tf.errors import SkipFlowError
from studies.study import define_flags, feedback_prize, study_from

MODELS = ["skipflow_plus", "ridge"]

FLAGS = define_flags("fairness.csv")
flags.DEFINE_list("models", MODELS, "The scorers to measure.", flag_values=FLAGS)
flags.DEFINE_enum("part", "test", ["dev", "test"], "The essays to edit.", flag_values=FLAGS)
flags.DEFINE_string("feedback", None, "Learners' essays, for ridge.", flag_values=FLAGS)


def main() -> None:
    if unknown := set(FLAGS.models) - set(MODELS):
        raise SkipFlowError(f"--models takes {' or '.join(MODELS)}, not {min(unknown)}.")
    learners = feedback_prize(FLAGS.feedback) if FLAGS.feedback else None
    study, everything = study_from(FLAGS, "skipflow_plus")

    from studies import fairness

    table = fairness.table(study, FLAGS.models, FLAGS.part, everything, learners)
    show("fairness", table, everything, FLAGS.results if FLAGS.part == "test" else None)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
