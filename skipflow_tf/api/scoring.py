"""`score_file`: a file of essays in, the same rows with their scores out."""

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from skipflow_tf.api.keywords import from_python
from skipflow_tf.api.new_prompt import NewPrompt, warn_of_a_guess
from skipflow_tf.data.columns import find_id_column, find_text_column, require_column
from skipflow_tf.data.scores import ScaleLike
from skipflow_tf.data.tables import Row, cell_text, check_output, open_table
from skipflow_tf.data.tables.paths import user_path
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.serving import loading
from skipflow_tf.serving.review import check_share
from skipflow_tf.serving.table_scoring import Tally, score_table

if TYPE_CHECKING:
    from skipflow_tf.serving.across import AcrossScorer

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
    file_column: str | None = None,
    encoding: str | None = None,
    explain: bool = False,
    review_share: float | None = None,
    overwrite: bool = False,
    scale: ScaleLike | None = None,
    pick_anchors: int | None = None,
    anchor_column: str | None = None,
    save_scorer: str | os.PathLike | None = None,
) -> Tally:
    """What `skipflow score` does, a batch at a time. Returns how many essays need review.

    `scale` and the keywords after it are for a scorer that was trained across prompts.
    """
    check_share(review_share)
    inputs = [input] if isinstance(input, str | os.PathLike) else list(input)
    named = user_path("scores" if output == "-" else output)
    stem = named.parent / f"{named.stem}_explained"
    earlier_pages = _pages_at(stem) if explain else []
    for path in (output, *earlier_pages):
        check_output(str(path), [*inputs, model_dir], overwrite)

    table = open_table(inputs, encoding, file_column)
    if id_column:
        require_column(table, id_column, "id_column")
    scorer = loading.load(folder := user_path(model_dir))
    if prompt_column and not scorer.prompt_column:
        raise SkipFlowError(f"--prompt_column has no effect: {model_dir} has one model.")
    if scorer.synthetic:
        logger.warning("warning: this model learnt from the synthetic sample, not real essays.")
    new_prompt = NewPrompt(scale, pick_anchors, anchor_column, save_scorer)
    if scorer.needs_batch:
        text_column = find_text_column(table, text_column)
        scorer, table = new_prompt.prepare(cast("AcrossScorer", scorer), table, text_column)
    else:
        new_prompt.refuse(model_dir)
        warn_of_a_guess(scorer)
    target = "-" if output == "-" else Path(output)
    if not explain:
        tally = score_table(scorer, table, target, text_column, prompt_column, None, review_share)
        new_prompt.finish(scorer)
        return tally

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
    for page in set(earlier_pages) - set(pages.written):  # It would pass for one of this class.
        page.unlink(missing_ok=True)
    if pages.written:
        first, count = pages.written[0], len(pages.written)
        where = f"{count} files, starting with {first}" if count > 1 else first
        logger.info(f"The explanations are in {where}.")
    new_prompt.finish(scorer)
    return tally


def _pages_at(stem: Path) -> list[Path]:
    """Those that `ExplanationPages` has written under this name."""
    page = re.compile(rf"{re.escape(stem.name)}(_\d+)?\.html")
    return sorted(path for path in stem.parent.glob("*.html") if page.fullmatch(path.name))
