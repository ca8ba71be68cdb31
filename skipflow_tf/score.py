"""Scores essays with a trained model. Each input row gives one output row, in order.

python -m skipflow_tf.score --model_dir=runs/skipflow_tensor/prompt_8 --input=essays.xlsx
"""

import logging
from pathlib import Path

from absl import flags

import skipflow_tf
from skipflow_tf.commands.launch import launch
from skipflow_tf.errors import SkipFlowError

logger = logging.getLogger("skipflow_tf.score")

FLAGS = flags.FlagValues()
for name, default, meaning in [
    ("model_dir", None, "A run's folder, one fold's, or a folder of runs by prompt or trait."),
    ("input", "-", "A table, a .txt or .docx essay, or a folder of them. - is standard input."),
    ("output", "-", "A .csv, .tsv, .xlsx or .jsonl file. - is CSV on standard output."),
    ("text_column", None, "The essays. Inferred where clear."),
    ("id_column", None, "The essays' ids. Like every column, it is carried through."),
    ("prompt_column", None, "Chooses each essay's model. By default, the column used in training."),
]:
    flags.DEFINE_string(name, default, meaning, flag_values=FLAGS)


def main() -> None:
    _check_paths()

    from skipflow_tf.data.columns import require_column
    from skipflow_tf.data.tables import open_table
    from skipflow_tf.serving.router import Router
    from skipflow_tf.serving.table_scoring import score_table

    table = open_table(FLAGS.input)
    if FLAGS.id_column:
        require_column(table, FLAGS.id_column, "id_column")
    scorer = skipflow_tf.load(FLAGS.model_dir)
    if FLAGS.prompt_column and not (isinstance(scorer, Router) and scorer.prompt_column):
        raise SkipFlowError(f"--prompt_column has no effect: {FLAGS.model_dir} has one model.")
    if scorer.synthetic:
        logger.warning("warning: this model learnt from the synthetic sample, not real essays.")

    tally = score_table(scorer, table, FLAGS.output, FLAGS.text_column, FLAGS.prompt_column)
    reasons = ", ".join(f"{name} {count:,}" for name, count in tally.advisories.most_common())
    logger.info(
        f"Scored {tally.essays:,} essay{'s' * (tally.essays != 1)}"
        f"{'' if FLAGS.output == '-' else f' into {FLAGS.output}'}; "
        f"{tally.for_review:,} for review{f' ({reasons})' if reasons else ''}."
    )


def _check_paths() -> None:
    if not FLAGS.model_dir:
        raise SkipFlowError("Give the folder that a run wrote with --model_dir=DIR.")
    source, output = Path(FLAGS.input).expanduser(), Path(FLAGS.output).expanduser()
    if source.exists() and output.exists() and source.samefile(output):
        raise SkipFlowError(f"{output}: is the input, and would be overwritten. Change --output.")


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
