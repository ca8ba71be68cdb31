"""Trains a model by cross-validation, and leaves a scorer and a report.

python -m skipflow_tf.run --model=skipflow_tensor --prompt=8     on ASAP
python -m skipflow_tf.run --data=sample --prompt=1               on synthetic essays, offline
python -m skipflow_tf.run --data=essays.xlsx                     on your own essays

Run the same command again to resume.
"""

import dataclasses
import importlib.util
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from skipflow_tf.commands import data_flags, training_flags
from skipflow_tf.commands.launch import launch
from skipflow_tf.config import Config, Hardware, settings_of, variant_of
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings_file import Choices
from skipflow_tf.variants import VARIANTS

if TYPE_CHECKING:
    from skipflow_tf.data.essays import Dataset

logger = logging.getLogger("skipflow_tf.run")

OWN_ESSAYS_MODEL = "skipflow_plus"

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "model",
    None,
    f"One of {', '.join(VARIANTS)}. [{OWN_ESSAYS_MODEL} on your own essays, else {Config.model}]",
    flag_values=FLAGS,
)
data_flags.define_data(FLAGS)
flags.DEFINE_list("folds", None, "Folds to train, as 0 or 0,1. [all]", flag_values=FLAGS)
flags.DEFINE_string("output_dir", "runs", "Holds MODEL/prompt_N/.", flag_values=FLAGS)
for name, text in {
    "overwrite": "Replaces the run in the output folder.",
    "hide_text": "Leaves the students' text out of the report.",
    "tensorboard": "Writes TensorBoard logs into the run's folder.",
}.items():
    flags.DEFINE_bool(name, False, text, flag_values=FLAGS)
training_flags.define_settings(FLAGS)
for name, text in {
    "strategy": "single, mirrored, multi_worker, or auto: mirrored if there are GPUs.",
    "recurrent": "packed (no padding), keras (stock layers, cuDNN), or auto: keras on a GPU.",
}.items():
    flags.DEFINE_string(name, "auto", text, flag_values=FLAGS)
for name, text in {
    "replicas": "Devices to mirror: GPUs, or else logical CPUs. [all GPUs]",
    "jobs": "Folds to train at once on a CPU. [one for each core]",
    "threads": "CPU threads for each fold. [1]",
}.items():
    flags.DEFINE_integer(name, None, text, lower_bound=1, flag_values=FLAGS)


def main() -> None:
    if (model := FLAGS.model) is None:
        model = OWN_ESSAYS_MODEL if data_flags.names_own_essays(FLAGS) else Config.model
    choices = _choices(model)
    seed = choices.config(model).seed  # A bad flag is refused before any data is read.
    hardware = Hardware(FLAGS.strategy, FLAGS.replicas, FLAGS.recurrent, FLAGS.threads or 1)
    folds = None if FLAGS.folds is None else training_flags.whole_numbers("folds", FLAGS.folds)
    _check_neural_flags(model)

    datasets = data_flags.load_datasets(FLAGS, seed)
    if FLAGS.model is None and _continues_a_skipflow_tensor_run(model, datasets, choices):
        logger.info(f"Going on with the {Config.model} run. For a better one, add --model={model}.")
        model = Config.model

    from skipflow_tf.commands.run_summary import describe
    from skipflow_tf.training.cross_validation import RunOptions, cross_validate
    from skipflow_tf.training.run_folder import Run

    runs = [
        Run(
            Path(FLAGS.output_dir).expanduser() / model / dataset.name,
            dataset,
            tuple(choices.config(model, dataset.prompt, k) for k in range(len(dataset.folds))),
        )
        for dataset in datasets
    ]
    if FLAGS.settings and not any(
        (model, d.prompt) == key[:2] for d in datasets for key in choices.by_fold
    ):
        raise SkipFlowError(f"{FLAGS.settings}: has no settings for this model and prompt.")
    options = RunOptions(
        folds, hardware, FLAGS.jobs, FLAGS.overwrite, FLAGS.tensorboard, FLAGS.hide_text
    )
    if cross_validate(runs, options):
        print("\n\n".join(map(describe, runs)))


def _continues_a_skipflow_tensor_run(
    default: str, datasets: "list[Dataset]", choices: Choices
) -> bool:
    """So that a command that made one still resumes it, and still writes to the same folder."""
    output = Path(FLAGS.output_dir).expanduser()

    def has_run(model: str) -> bool:
        return any((output / model / each.name / "config.json").exists() for each in datasets)

    flags_fit = set(choices.flags) <= set(settings_of(Config.model))
    return flags_fit and has_run(Config.model) and not has_run(default)


def _choices(model: str) -> Choices:
    choices = training_flags.choices_from(FLAGS)
    if FLAGS.data == training_flags.SAMPLE and variant_of(model).neural:
        return dataclasses.replace(choices, flags={"embeddings": "random", **choices.flags})
    return choices


def _check_neural_flags(model: str) -> None:
    if not variant_of(model).neural:
        for name in ("recipe", "tensorboard", "strategy", "recurrent", "replicas"):
            if FLAGS[name].value != FLAGS[name].default:
                raise SkipFlowError(f"--{name} has no effect on --model={model}; leave it out.")
    if FLAGS.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise SkipFlowError('--tensorboard needs an extra: pip install ".[tensorboard]".')


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
