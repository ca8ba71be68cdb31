"""`score_file`: a file of essays in, the same rows with their scores out."""

import glob
import logging
import os
from collections.abc import Sequence
from pathlib import Path

from skipflow_tf.api.keywords import from_python
from skipflow_tf.data.columns import find_id_column, require_column
from skipflow_tf.data.tables import Row, cell_text, check_output, open_table
from skipflow_tf.data.tables.paths import user_path
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.serving import loading
from skipflow_tf.serving.review import check_share
from skipflow_tf.serving.table_scoring import Tally, score_table

logger = logging.getLogger(__name__)


@from_python
def score_file(
    model_dir: str | os.PathLike,
    input: str | os.PathLike | Sequence[str | os.PathLike] = "-",
    output: str | os.PathLike = "-",
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    prompt_column: str | None = None,
    encoding: str | None = None,
    explain: bool = False,
    review_share: float | None = None,
) -> Tally:
    """What `skipflow score` does, a batch at a time. Returns how many essays need review."""
    check_share(review_share)
    inputs = [input] if isinstance(input, str | os.PathLike) else list(input)
    named = user_path("scores" if output == "-" else output)
    stem = named.parent / f"{named.stem}_explained"
    for path in (output, *(stem.parent.glob(f"{glob.escape(stem.name)}*.html") if explain else ())):
        check_output(str(path), [*inputs, model_dir])

    table = open_table(inputs, encoding)
    if id_column:
        require_column(table, id_column, "id_column")
    scorer = loading.load(folder := user_path(model_dir))
    if prompt_column and not scorer.prompt_column:
        raise SkipFlowError(f"--prompt_column has no effect: {model_dir} has one model.")
    if scorer.synthetic:
        logger.warning("warning: this model learnt from the synthetic sample, not real essays.")
    target = "-" if output == "-" else Path(output)
    if not explain:
        return score_table(scorer, table, target, text_column, prompt_column, None, review_share)

    from skipflow_tf.serving.explanation_pages import ExplanationPages

    pages, ids = ExplanationPages(scorer, folder, stem), find_id_column(table, id_column)

    if scorer.prompt_column:
        prompt_column = require_column(
            table, prompt_column or scorer.prompt_column, "prompt_column"
        )

    def add_page(row: Row, text: str, scored: dict) -> None:
        name = (cell_text(row.cells[ids]) if ids else "") or f"Row {row.number}"
        pages.add(name, text, scored, row.cells[prompt_column] if prompt_column else None)

    tally = score_table(scorer, table, target, text_column, prompt_column, add_page, review_share)
    pages.flush()
    if pages.written:
        more = f" and {len(pages.written) - 1} more" if len(pages.written) > 1 else ""
        logger.info(f"Explained in {pages.written[0]}{more}.")
    return tally
