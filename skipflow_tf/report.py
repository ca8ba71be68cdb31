"""Judges a scorer against human scores, and writes the findings as an HTML page or as JSON.

python -m skipflow_tf.report --input=predictions.csv --output=report.html
python -m skipflow_tf.report --input=old_scores.csv --input=new_scores.csv
python -m skipflow_tf.report --input=runs/ridge/essays --input=runs/skipflow_plus/essays
"""

from pathlib import Path

from absl import flags

from skipflow_tf.commands import (
    FILE_COLUMN_HELP,
    SCALE_HELP,
    define_encoding,
    define_paths,
    launch,
    paths_in,
)
from skipflow_tf.errors import SkipFlowError

FLAGS = flags.FlagValues()
define_paths(
    "input",
    None,
    "A table of human and system scores, or a run's folder. - is standard input. Repeat it to "
    "compare runs, or scorings of the same essays, with the first. Other tables are read as one.",
    FLAGS,
)
for name, default, meaning in [
    (
        "output",
        "report.html",
        (
            "The page to write, which holds no essay and no id. Those go beside it, in "
            "STEM_essays.html. A name that ends in .json gets the figures alone."
        ),
    ),
    (
        "human_column",
        None,
        (
            "The column of human scores. This column and the next five are found without a flag if "
            "there is no doubt."
        ),
    ),
    (
        "system_column",
        None,
        (
            "The column of the system's scores, unrounded if possible. Name several, with commas "
            "between them, to compare the others with the first."
        ),
    ),
    ("second_rater_column", None, "The column of a second rater's scores, for some or all essays."),
    (
        "text_column",
        None,
        (
            "The column of essays. With it, the report shows how well length alone predicts the "
            "scores, and STEM_essays.html quotes the essays with the largest errors."
        ),
    ),
    ("id_column", None, "The column of the essays' ids."),
    (
        "prompt_column",
        None,
        (
            "The column that names each essay's prompt. Each prompt gets its own verdict. Write "
            "--prompt_column= with no name for one verdict on them all."
        ),
    ),
    ("file_column", None, FILE_COLUMN_HELP),
    ("scale", None, SCALE_HELP),
]:
    flags.DEFINE_string(name, default, meaning, flag_values=FLAGS)
flags.DEFINE_list(
    "group_columns",
    [],
    "Columns of groups, such as schools, to check for fairness.",
    flag_values=FLAGS,
)
flags.DEFINE_list(
    "rater_column",
    [],
    "The column that names who gave each human score, to check the raters too. After a comma, "
    "the one that names each second rater.",
    flag_values=FLAGS,
)
flags.DEFINE_list("unscored", [], "Codes that mean no score, such as TD,0.", flag_values=FLAGS)
flags.DEFINE_bool(
    "hide_text",
    False,
    "Writes no STEM_essays.html, and removes the one that went with an earlier page.",
    flag_values=FLAGS,
)
flags.DEFINE_bool("overwrite", False, "Replaces the output if it exists.", flag_values=FLAGS)
define_encoding(FLAGS)


def main() -> None:
    inputs = paths_in(FLAGS.input)
    _check_paths(inputs)

    from skipflow_tf.reporting import evaluate_table
    from skipflow_tf.reporting.score_columns import Columns

    columns = Columns(
        human=FLAGS.human_column,
        system=FLAGS.system_column,
        second_rater=FLAGS.second_rater_column,
        text=FLAGS.text_column,
        id=FLAGS.id_column,
        prompt=FLAGS.prompt_column,
        file=FLAGS.file_column,
        groups=tuple(FLAGS.group_columns),
        raters=tuple(FLAGS.rater_column),
    )
    report = evaluate_table(
        inputs,
        columns,
        FLAGS.scale or None,
        hide_text=FLAGS.hide_text,
        unscored=FLAGS.unscored,
        encoding=FLAGS.encoding,
    )
    report.save(FLAGS.output, FLAGS.overwrite)
    print(f"{report}\nWrote {FLAGS.output}")
    if not FLAGS.hide_text:
        for essays in report.files_at(FLAGS.output)[1:]:
            print(f"Its essays, not for sharing: {essays}")


def _check_paths(inputs: list[str]) -> None:
    from skipflow_tf.readers import check_output
    from skipflow_tf.reporting import Report

    if not inputs:
        raise SkipFlowError("Give a table of human and system scores with --input=FILE.")
    is_report = Path(FLAGS.output).name == "report.json"  # A run's folder may hold an earlier one.
    read = [each for each in inputs if not (is_report and Path(each).is_dir())]
    for output in Report.files_at(FLAGS.output):
        check_output(output, read, FLAGS.overwrite)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
