"""Measures --encoder on learners' English. Run it again to resume.

python experiments/encoders.py --data=essays.csv [--parts=accuracy,speed] [--results=FOLDER]

--data is the training set of Feedback Prize 3, with a `test_fold` column. See README.md here.

layers      dev QWK on fold 0 with each of the encoder's layers, up to --encoder_layer
accuracy    test QWK of `ridge` on each trait, with and without the encoder
pieces      how many of each real tokenizer's pieces the graph reproduces
speed       the essays that each encoder reads in a second of one core
"""

from absl import flags

from reproduce.study_tables import show
from reproduce.sweep.old_cells import OldCells
from reproduce.sweep.plan import Arm, Plan
from reproduce.sweeping import define_old_cells
from skipflow_tf.commands import launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import SUGGESTED_ENCODER, Config
from skipflow_tf.storage.files import user_path
from skipflow_tf.training.choices import Choices
from studies.study import Study, feedback_prize

PARTS = ["layers", "accuracy", "pieces", "speed"]
MODELS = [
    SUGGESTED_ENCODER,
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "google-bert/bert-base-cased",
    "sentence-transformers/all-MiniLM-L6-v2",
]

FLAGS = flags.FlagValues()
flags.DEFINE_string("data", None, "The essays.", flag_values=FLAGS)
flags.DEFINE_list("parts", PARTS, "What to measure.", flag_values=FLAGS)
flags.DEFINE_string("encoder", SUGGESTED_ENCODER, "For layers and accuracy.", flag_values=FLAGS)
flags.DEFINE_integer("encoder_layer", Config.encoder_layer, "Its layer.", flag_values=FLAGS)
flags.DEFINE_list("models", MODELS, "The encoders for pieces and speed.", flag_values=FLAGS)
text = "The model whose vocabulary serves as words of many languages, for pieces."
flags.DEFINE_string("words", "google-bert/bert-base-multilingual-cased", text, flag_values=FLAGS)
text = "Folds to train at once. [as in table2.sh]"
flags.DEFINE_integer("jobs", None, text, lower_bound=1, flag_values=FLAGS)
flags.DEFINE_string("output_dir", "runs/studies", "Keeps finished folds.", flag_values=FLAGS)
flags.DEFINE_string("results", None, "Also writes encoder_PART.csv here.", flag_values=FLAGS)
define_old_cells(FLAGS)


def main() -> None:
    if unknown := set(FLAGS.parts) - set(PARTS):
        raise SkipFlowError(f"There is no part {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
    if not FLAGS.data:
        raise SkipFlowError("Give --data, Feedback Prize 3's essays. See experiments/README.md.")
    dataset = feedback_prize(FLAGS.data)
    choices = Choices(flags={"encoder": FLAGS.encoder, "encoder_layer": FLAGS.encoder_layer})
    folds, old_cells = range(len(dataset.folds)), OldCells(FLAGS.old_cells)
    plan = Plan([Arm("ridge")], {1: dataset}, folds, choices, old_cells=old_cells)
    study, texts = (
        Study(plan, user_path(FLAGS.output_dir), FLAGS.jobs),
        dataset.essays.texts,
    )

    from studies import encoder_accuracy, encoder_reading

    parts = {
        "layers": lambda: encoder_accuracy.by_layer(study),
        "accuracy": lambda: encoder_accuracy.by_trait(study),
        "pieces": lambda: encoder_reading.agreement(FLAGS.models, texts, FLAGS.words),
        "speed": lambda: encoder_reading.speed(FLAGS.models, texts),
    }
    for name in FLAGS.parts:
        show(f"encoder_{name}", parts[name](), [], FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
