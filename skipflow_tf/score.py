"""Scores essays with a trained model. Each input row gives one output row, in order.

python -m skipflow_tf.score --model_dir=runs/skipflow_tensor/prompt_8 --input=essays.xlsx
"""

import contextlib
import glob
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

import skipflow_tf
from skipflow_tf.commands.data_flags import define_encoding, define_paths, paths_in
from skipflow_tf.commands.launch import launch
from skipflow_tf.data.tables.paths import user_path
from skipflow_tf.errors import SkipFlowError

if TYPE_CHECKING:
    from skipflow_tf.data.tables import Table
    from skipflow_tf.serving.router import Router
    from skipflow_tf.serving.scorer import Scorer

logger = logging.getLogger("skipflow_tf.score")

FLAGS = flags.FlagValues()
define_paths(
    "input",
    "-",
    "A table, a .txt or .docx essay, or a folder of them. - is standard input. May be repeated.",
    FLAGS,
)
for name, default, meaning in [
    ("model_dir", None, "A run's folder, one fold's, or a folder of runs by prompt or trait."),
    ("output", "-", "A .csv, .tsv, .xlsx or .jsonl file. - is CSV on standard output."),
    ("text_column", None, "The essays. Inferred where clear."),
    (
        "id_column",
        None,
        "The essays' ids. Like every column it is carried through; --explain shows it.",
    ),
    ("prompt_column", None, "Chooses each essay's model. By default, the column used in training."),
]:
    flags.DEFINE_string(name, default, meaning, flag_values=FLAGS)
define_encoding(FLAGS)
flags.DEFINE_bool(
    "explain",
    False,
    "Also writes OUTPUT_explained.html: what each sentence does to a SkipFlow model's score.",
    flag_values=FLAGS,
)


def main() -> None:
    _check_paths()

    from skipflow_tf.data.columns import require_column
    from skipflow_tf.data.tables import open_table
    from skipflow_tf.serving.router import Router
    from skipflow_tf.serving.table_scoring import score_table

    table = open_table(paths_in(FLAGS.input), FLAGS.encoding)
    if FLAGS.id_column:
        require_column(table, FLAGS.id_column, "id_column")
    scorer = skipflow_tf.load(FLAGS.model_dir)
    if FLAGS.prompt_column and not (isinstance(scorer, Router) and scorer.prompt_column):
        raise SkipFlowError(f"--prompt_column has no effect: {FLAGS.model_dir} has one model.")
    if scorer.synthetic:
        logger.warning("warning: this model learnt from the synthetic sample, not real essays.")

    with _explaining(scorer, table) if FLAGS.explain else contextlib.nullcontext() as on_essay:
        columns = FLAGS.text_column, FLAGS.prompt_column
        tally = score_table(scorer, table, FLAGS.output, *columns, on_essay)
    reasons = ", ".join(f"{name} {count:,}" for name, count in tally.advisories.most_common())
    logger.info(
        f"Scored {tally.essays:,} essay{'s' * (tally.essays != 1)}"
        f"{'' if FLAGS.output == '-' else f' into {FLAGS.output}'}; "
        f"{tally.for_review:,} for review{f' ({reasons})' if reasons else ''}."
    )


@contextlib.contextmanager
def _explaining(scorer: "Scorer | Router", table: "Table") -> Iterator[Callable]:
    from skipflow_tf.data.columns import find_id_column
    from skipflow_tf.data.tables import Row, cell_text
    from skipflow_tf.serving.explanation_pages import ExplanationPages
    from skipflow_tf.serving.scorer import Scorer

    if not isinstance(scorer, Scorer):
        raise SkipFlowError(f"{FLAGS.model_dir}: holds several runs, and --explain takes one.")
    pages = ExplanationPages(scorer, Path(FLAGS.model_dir).expanduser(), _pages_stem())
    id_column = find_id_column(table, FLAGS.id_column)

    def explain(row: Row, text: str, scored: dict) -> None:
        name = cell_text(row.cells[id_column]) if id_column else ""
        pages.add(name or f"Row {row.number}", text, scored)

    yield explain
    pages.flush()
    if pages.written:
        more = f" and {len(pages.written) - 1} more" if len(pages.written) > 1 else ""
        logger.info(f"Explained in {pages.written[0]}{more}.")


def _pages_stem() -> Path:
    output = user_path("scores" if FLAGS.output == "-" else FLAGS.output)
    return output.parent / f"{output.stem}_explained"


def _check_paths() -> None:
    from skipflow_tf.data.tables import check_output

    if not FLAGS.model_dir:
        raise SkipFlowError("Give the folder that a run wrote with --model_dir=DIR.")
    stem = _pages_stem()
    pages = stem.parent.glob(f"{glob.escape(stem.name)}*.html") if FLAGS.explain else []
    for output in (FLAGS.output, *pages):
        check_output(output, [*paths_in(FLAGS.input), FLAGS.model_dir])


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
