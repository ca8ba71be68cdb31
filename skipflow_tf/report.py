"""Judges a scorer against human scores, and writes the findings as one HTML page.

python -m skipflow_tf.report --input=predictions.csv --output=report.html
"""

from pathlib import Path

from absl import flags

from skipflow_tf.commands.launch import launch
from skipflow_tf.errors import SkipFlowError

FLAGS = flags.FlagValues()
for name, default, meaning in [
    ("input", None, "A table of human and system scores, or a run's folder. - is standard input."),
    ("output", "report.html", "The page to write."),
    ("human_column", None, "The human scores. Inferred where clear, as are the next five."),
    ("system_column", None, "The system's scores, unrounded if possible."),
    ("second_rater_column", None, "An independent second rating, of some or all essays."),
    ("text_column", None, "The essays, for the length-only baseline and the disagreements."),
    ("id_column", None, "The essays' ids."),
    ("prompt_column", None, "Evaluates each prompt separately. Give it empty to pool them."),
    ("scale", None, "0:60, 1:6:0.5 or, lowest first, A1,A2,B1. Inferred if not given."),
]:
    flags.DEFINE_string(name, default, meaning, flag_values=FLAGS)
flags.DEFINE_list("group_columns", [], "Subgroups to check for fairness.", flag_values=FLAGS)
flags.DEFINE_bool("hide_text", False, "Leaves the students' text out.", flag_values=FLAGS)


def main() -> None:
    output = _checked_output()

    from skipflow_tf.data.scores import parse_scale
    from skipflow_tf.evaluation.page import write_reports
    from skipflow_tf.evaluation.score_columns import Columns
    from skipflow_tf.evaluation.score_table import read_score_table

    columns = Columns(
        human=FLAGS.human_column,
        system=FLAGS.system_column,
        second_rater=FLAGS.second_rater_column,
        text=FLAGS.text_column,
        id=FLAGS.id_column,
        prompt=FLAGS.prompt_column,
        groups=tuple(FLAGS.group_columns),
    )
    scale = parse_scale(FLAGS.scale) if FLAGS.scale else None
    title, prompts = read_score_table(FLAGS.input, columns, scale, FLAGS.hide_text)
    for data, verdict in zip(prompts, write_reports(output, title, prompts), strict=True):
        print(f"{data.title}{' (synthetic data)' if data.synthetic else ''}")
        print(f"  {verdict.headline}. {verdict.summary}")
        print(f"  {verdict.figures}")
        for caution in verdict.cautions:
            print(f"  {caution}")
    print(f"Wrote {output}")


def _checked_output() -> Path:
    if not FLAGS.input:
        raise SkipFlowError("Give a table of human and system scores with --input=FILE.")
    source, output = Path(FLAGS.input).expanduser(), Path(FLAGS.output).expanduser()
    if source.exists() and output.exists() and source.samefile(output):
        raise SkipFlowError(f"{output}: is the input, and would be overwritten. Change --output.")
    if output.suffix.lower() not in (".html", ".htm"):
        raise SkipFlowError(f"--output={FLAGS.output}: the report is a page, so end it in .html.")
    return output


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
