"""Scores essays with a trained model. Each input row gives one output row, in order.

python -m skipflow_tf.score --model_dir=runs/skipflow_tensor/prompt_8 --input=essays.xlsx
"""

import logging

from absl import flags

import skipflow_tf
from skipflow_tf.commands import (
    CLASS_ENCODER_HELP,
    FILE_COLUMN_HELP,
    define_encoding,
    define_paths,
    launch,
)

logger = logging.getLogger("skipflow_tf.score")

FLAGS = flags.FlagValues()
define_paths(
    "input",
    "-",
    "A table, an essay, or a folder or zip of essays. - is standard input. May be repeated.",
    FLAGS,
)
for name, default, meaning in [
    (
        "model_dir",
        None,
        (
            "The folder that `run` wrote. It may also be one fold's folder, or one that holds a "
            "run for each prompt or trait. [the built-in scorer, which learns from your marks]"
        ),
    ),
    ("output", "-", "A .csv, .tsv, .xlsx or .jsonl file. - is CSV on standard output."),
    ("text_column", None, "The column of essays. Inferred if there is no doubt."),
    ("id_column", None, "The column of ids. If it is given, essays are known by it."),
    ("name_column", None, "The column of students' names, for --explain and for naming copies."),
    ("file_column", None, FILE_COLUMN_HELP),
    (
        "prompt_column",
        None,
        (
            "The column that names each essay's prompt, and so chooses its model. [the column used "
            "in training]"
        ),
    ),
]:
    flags.DEFINE_string(name, default, meaning, flag_values=FLAGS)
define_encoding(FLAGS)
flags.DEFINE_bool("overwrite", False, "Replaces the output if it exists.", flag_values=FLAGS)
flags.DEFINE_bool(
    "explain",
    False,
    "Also writes OUTPUT_explained.html: a sheet for each essay, on what its score rests on.",
    flag_values=FLAGS,
)
flags.DEFINE_float(
    "review_share",
    None,
    (
        "The share of essays to mark for a person to read, such as 0.2. Essays with an advisory "
        "come first, and then those whose score is most likely to be wrong."
    ),
    flag_values=FLAGS,
)
for name, meaning in {
    "scale": (
        "The possible scores, as a range (1:6, 1-6, A-F), with a step (1:6:0.5), or as labels "
        "from the lowest up (A1,A2,B1)."
    ),
    "pick_anchors": (
        "Picks this many more essays, such as 10, for a person to mark, and shows them in a column "
        "`anchor`."
    ),
    "anchor_column": (
        "The column with a person's marks, from which the other essays' scores are learnt. For "
        "traits, list a column for each. [teacher_score]"
    ),
    "encoder": CLASS_ENCODER_HELP,
    "save_scorer": "A new folder, in which to keep the result as an ordinary scorer.",
}.items():
    parser = (
        flags.IntegerParser(lower_bound=1) if name == "pick_anchors" else flags.ArgumentParser()
    )
    flags.DEFINE(parser, name, None, meaning, FLAGS)
flags.DEFINE_bool(
    "guess_level",
    False,
    "Gives scores even with no marks. The whole class may then be too high or too low.",
    flag_values=FLAGS,
)
for name, meaning in {
    "gradebook": (
        "A .csv file to write for Moodle, Canvas, Blackboard or Brightspace, with the marks that a "
        "person gave or accepted. The input must hold the platform's worksheet or gradebook."
    ),
    "gradebook_column": "The assignment's column, if the download has several.",
    "gradebook_score": "With several traits: the one that gives the grade, or `total`.",
    "grades": (
        "The grade that each mark becomes (A=95,B=85), or that the best mark does (100). [a mark's "
        "share of the platform's maximum]"
    ),
}.items():
    flags.DEFINE_string(name, None, meaning, flag_values=FLAGS)
for name, meaning in {
    "accept": "Accepts the predictions that need no review, if they have earned that.",
    "replace_grades": "Sends your marks and comments even where the platform has someone else's.",
}.items():
    flags.DEFINE_bool(name, False, meaning, flag_values=FLAGS)

_HEADINGS = {
    "scale": "For marking a class, with the built-in scorer or one across prompts",
    "gradebook": "For handing the marks back",
}


def main() -> None:
    tally = skipflow_tf.score_file(**FLAGS.flag_values_dict())
    if FLAGS.gradebook and not tally.essays:
        return
    reasons = ", ".join(f"{name} {count:,}" for name, count in tally.advisories.most_common())
    logger.info(
        f"Scored {tally.essays:,} essay{'s' * (tally.essays != 1)}"
        f"{'' if FLAGS.output == '-' else f' into {FLAGS.output}'}; "
        f"{tally.for_review:,} for review{f' ({reasons})' if reasons else ''}."
    )


if __name__ == "__main__":
    launch(main, FLAGS, __doc__, _HEADINGS)
