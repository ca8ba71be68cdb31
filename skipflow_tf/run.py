"""Trains a model by cross-validation, and leaves a scorer and a report.

python -m skipflow_tf.run --model=skipflow_tensor --prompt=8     on ASAP
python -m skipflow_tf.run --prompt=8 --traits=all                its traits, fitted together
python -m skipflow_tf.run --data=sample --prompt=1               on synthetic essays, offline
python -m skipflow_tf.run --data=essays.xlsx                     on your own essays
python -m skipflow_tf.run --data=sample --across_prompts         a scorer for new prompts

Run the same command again to resume.
"""

from absl import flags

import skipflow_tf
from skipflow_tf.commands import data_flags, training_flags
from skipflow_tf.commands.launch import launch
from skipflow_tf.config import OWN_ESSAYS_MODEL, Config
from skipflow_tf.variants import VARIANTS

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "model",
    None,
    f"One of {', '.join(VARIANTS)}; or module:NAME for a Variant of your own. "
    f"[{OWN_ESSAYS_MODEL} on your own essays or with --traits, else {Config.model}]",
    flag_values=FLAGS,
)
data_flags.define_data(FLAGS)
flags.DEFINE_list("folds", None, "Folds to train, as 0 or 0,1. [all]", flag_values=FLAGS)
flags.DEFINE_string(
    "output_dir",
    "runs",
    "The folder in which runs are kept, each under its model's name.",
    flag_values=FLAGS,
)
for name, text in {
    "across_prompts": "Trains one scorer on all the prompts, for use on new ones, and tests each "
    "prompt with a model that never saw it.",
    "overwrite": "Replaces the run in the output folder.",
    "hide_text": "Leaves out report_essays.html, which quotes essays and gives their ids.",
    "tensorboard": "Writes TensorBoard logs into the run's folder.",
}.items():
    flags.DEFINE_bool(name, False, text, flag_values=FLAGS)
training_flags.define_settings(FLAGS)
for name, text in {
    "strategy": (
        "Whether to train on one device (single), on several (mirrored) or on several machines "
        "(multi_worker). auto is mirrored if there are GPUs."
    ),
    "recurrent": (
        "Which recurrent layers to use. `packed` skips the padding and suits a CPU, `keras` is "
        "the stock layers and suits a GPU, and auto chooses between them."
    ),
}.items():
    flags.DEFINE_string(name, "auto", text, flag_values=FLAGS)
for name, text in {
    "replicas": (
        "How many GPUs share each batch. Without a GPU, logical CPUs stand in for them. [all GPUs]"
    ),
    "jobs": "Folds to train at once on a CPU. [as many as the cores and the memory allow]",
    "threads": "CPU threads for each fold. Packed layers train on only one. [1]",
}.items():
    flags.DEFINE_integer(name, None, text, lower_bound=1, flag_values=FLAGS)

_HEADINGS = {
    "model": "The model and the essays",
    "text_column": "For your own essays",
    "folds": "The run",
    "recipe": "Settings of the model and its training",
    "strategy": "Hardware",
}


def main() -> None:
    if result := skipflow_tf.train(**FLAGS.flag_values_dict()):
        print(result)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__, _HEADINGS)
