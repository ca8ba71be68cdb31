"""Measures skipflow_plus on ASAP. Run it again to resume.

python experiments/plus.py [--parts=ablation,accuracy,gaming,curve] [--results=FOLDER]

ablation    each part taken away, and each other idea, on fold 0's dev essays
accuracy    test QWK over the five folds, of the default and its options
gaming      what edits do to the scores of fold 0's test essays (gaming_dev: of its dev essays)
curve       fold 0's test QWK with fewer training essays
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from skipflow_tf.commands.data_flags import define_asap_or_sample, load_asap_or_sample
from skipflow_tf.commands.launch import launch
from skipflow_tf.commands.training_flags import SAMPLE, whole_numbers
from skipflow_tf.config import DEFAULT_EMBEDDINGS, NO_ENCODER, Config
from skipflow_tf.data import asap
from skipflow_tf.errors import SkipFlowError

PARTS = ["ablation", "accuracy", "gaming", "curve"]

FLAGS = flags.FlagValues()
define_asap_or_sample(FLAGS)
flags.DEFINE_list("parts", PARTS, "What to measure.", flag_values=FLAGS)
flags.DEFINE_list("prompts", "1-8", "Prompts to train.", flag_values=FLAGS)
flags.DEFINE_list("sizes", "100,200,400", "Training essays, for the curve.", flag_values=FLAGS)
flags.DEFINE_integer("epochs", Config.epochs, "Most epochs.", flag_values=FLAGS)
flags.DEFINE_string("encoder", DEFAULT_EMBEDDINGS, "For the ablation, or none.", flag_values=FLAGS)
flags.DEFINE_string("output_dir", "runs/studies", "Keeps networks and scores.", flag_values=FLAGS)
flags.DEFINE_string("results", None, "Also writes plus_PART.csv here.", flag_values=FLAGS)


def main() -> None:
    if unknown := set(FLAGS.parts) - {*PARTS, "gaming_dev"}:
        raise SkipFlowError(f"There is no part {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
    sizes, synthetic = whole_numbers("sizes", FLAGS.sizes), FLAGS.data == SAMPLE
    asap.check_prompts(prompts := whole_numbers("prompts", FLAGS.prompts))
    everything = load_asap_or_sample(FLAGS, range(1, 9))
    datasets = [everything[prompt - 1] for prompt in prompts]

    from skipflow_tf.reproduce.scores import SYNTHETIC
    from skipflow_tf.reproduce.sheet import Sheet
    from skipflow_tf.training.preflight import check_inputs
    from studies import ablation, accuracy, gaming
    from studies.store import Cell

    offline = {"embeddings": "random"} if synthetic else {}
    config = Config.create("skipflow_plus", "tuned", epochs=FLAGS.epochs, **offline)
    encoder = None if FLAGS.encoder == NO_ENCODER else FLAGS.encoder
    check_inputs([(config, dataset) for dataset in datasets])

    def cells(folds: Sequence[int] = (0,)) -> list[Cell]:
        folder = Path(FLAGS.output_dir)
        return [Cell(config, each, each.folds[k], folder) for k in folds for each in datasets]

    def edited(part: str) -> Sheet:
        some = {d.name: d.essays.texts_at(getattr(d.folds[0], part)[:30]) for d in everything}
        others = {own: [t for name in some if name != own for t in some[name]] for own in some}
        return gaming.sheet(cells(), part, others)

    parts = {
        "ablation": lambda: ablation.sheet(cells(), encoder),
        "accuracy": lambda: accuracy.options(cells(range(5))),
        "gaming": lambda: edited("test"),
        "gaming_dev": lambda: edited("dev"),
        "curve": lambda: accuracy.curve(cells(), sizes),
    }
    for name in FLAGS.parts:
        sheet = dataclasses.replace(parts[name](), warning=SYNTHETIC * synthetic)
        sheet.show(FLAGS.results, f"plus_{name}")


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
