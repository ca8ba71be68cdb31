"""Measures skipflow_plus on ASAP. Run it again to resume.

python experiments/plus.py [--parts=ablation,accuracy,gaming,curve] [--results=FOLDER]

ablation    each part taken away, and each other idea, on fold 0's dev essays
accuracy    test QWK over the five folds, of the default and its options
gaming      what edits do to the scores of fold 0's test essays (gaming_dev: of its dev essays)
curve       fold 0's test QWK with fewer training essays
"""

from absl import flags

from reproduce.study_tables import show
from skipflow_tf.commands import launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import DEFAULT_EMBEDDINGS, NO_ENCODER, whole_numbers
from studies.study import define_flags, study_from

PARTS = ["ablation", "accuracy", "gaming", "curve"]

FLAGS = define_flags("plus_PART.csv")
flags.DEFINE_list("parts", PARTS, "What to measure.", flag_values=FLAGS)
flags.DEFINE_list("sizes", "100,200,400", "Training essays, for the curve.", flag_values=FLAGS)
flags.DEFINE_string("encoder", DEFAULT_EMBEDDINGS, "For the ablation, or none.", flag_values=FLAGS)


def main() -> None:
    if unknown := set(FLAGS.parts) - {*PARTS, "gaming_dev"}:
        raise SkipFlowError(f"There is no part {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
    sizes = whole_numbers("sizes", FLAGS.sizes)
    encoder = None if FLAGS.encoder == NO_ENCODER else FLAGS.encoder
    study, everything = study_from(FLAGS, "skipflow_plus")

    from studies import ablation, accuracy, gaming

    parts = {
        "ablation": lambda: ablation.table(study, encoder),
        "accuracy": lambda: accuracy.options(study),
        "gaming": lambda: gaming.table(study, "test", everything),
        "gaming_dev": lambda: gaming.table(study, "dev", everything),
        "curve": lambda: accuracy.curve(study, sizes),
    }
    for name in FLAGS.parts:
        show(f"plus_{name}", parts[name](), everything, FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
