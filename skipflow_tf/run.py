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
from skipflow_tf import commands
from skipflow_tf.commands import FILE_COLUMN_HELP, SCALE_HELP, define_encoding, define_paths, launch
from skipflow_tf.settings.config import OWN_ESSAYS_MODEL, Config
from skipflow_tf.settings.variants import VARIANTS

_COLUMNS = {
    "text_column": (
        "The column of essays. This column, the ids and the scores are found without a flag if "
        "there is no doubt."
    ),
    "id_column": "The column of the essays' ids.",
    "prompt_column": (
        "The column that names each essay's prompt (writing task). Each prompt gets its own "
        "model, unless --across_prompts is given."
    ),
    "writer_column": (
        "The column that names each essay's writer, so that no model is tested on a writer whom "
        "it learnt from."
    ),
    "split_column": "A column with your own split, as train, dev and test, or as fold numbers.",
    "file_column": FILE_COLUMN_HELP,
    "scale": SCALE_HELP,
}
_COLUMN_LISTS = {
    "score_column": (
        "The column of human scores. To score several traits, name their columns with commas "
        "between them."
    ),
    "second_rater_column": "The column of a second rater's scores. Name one for each score column.",
    "group_columns": "Columns of groups, such as schools, for the report to compare.",
    "unscored": "Codes that mean no score, such as TD,0. Their essays are left out.",
}


def define_data(flag_values: flags.FlagValues) -> None:
    text = (
        "ASAP (folder, .tsv, .xlsx or zip), your own essays, or `sample`. Repeat it to read "
        "several files of your own as one. [$ASAP_DIR, else data/asap]"
    )
    define_paths("data", None, text, flag_values)
    define_encoding(flag_values)
    text = (
        "A file with the wording of the task, or a folder with a file PROMPT.txt for each prompt. "
        "skipflow_plus and ridge leave it out of an essay, EASE reads it, and essays that mostly "
        "copy it are flagged. [prompts/ beside the data]"
    )
    flags.DEFINE_string("prompt_text", None, text, flag_values=flag_values)
    flags.DEFINE_list(
        "prompt", None, "The prompts to train, as 8 or 1,2 or all. [all]", flag_values=flag_values
    )
    text = "ASAP: the traits to score, as all or content,voice. [the overall score alone]"
    flags.DEFINE_list("traits", None, text, flag_values=flag_values)
    for name, text in _COLUMNS.items():
        flags.DEFINE_string(name, None, text, flag_values=flag_values)
    for name, text in _COLUMN_LISTS.items():
        flags.DEFINE_list(name, None, text, flag_values=flag_values)


FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "model",
    None,
    f"One of {', '.join(VARIANTS)}; or module:NAME for a Variant or a scikit-learn regressor. "
    f"[{OWN_ESSAYS_MODEL} on your own essays or with --traits, else {Config.model}]",
    flag_values=FLAGS,
)
define_data(FLAGS)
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
    "keep_rare_words": "Keeps words that fewer than three of your essays have, as the paper's "
    "vocabulary does. The scorer may then hold names, so use it only on essays that are public.",
    "tensorboard": "Writes TensorBoard logs into the run's folder.",
}.items():
    flags.DEFINE_bool(name, False, text, flag_values=FLAGS)
commands.define_settings(FLAGS)
for name, text in {
    "strategy": (
        "Whether to train on one device (single), on several (mirrored) or on several machines "
        "(multi_worker). auto is mirrored if there are GPUs, unless the cores would be quicker."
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
    "jobs": "Folds to train at once. [as many as the cores and the memory allow]",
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
