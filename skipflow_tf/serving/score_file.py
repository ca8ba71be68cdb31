"""`score_file`: a file of essays in, the same rows with their scores out."""

import dataclasses
import logging
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from skipflow_tf.data.columns import find_id_column, find_text_column, require_column
from skipflow_tf.data.scores import ScaleLike, as_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.keywords import from_python
from skipflow_tf.models.across import UNANCHORED
from skipflow_tf.readers import Row, Table, cell_text, check_output, open_table, text_in
from skipflow_tf.serving import loading
from skipflow_tf.serving.review import check_share
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.serving.table_scoring import Tally, score_table
from skipflow_tf.storage.files import user_path

if TYPE_CHECKING:
    from skipflow_tf.serving.across import AcrossScorer

logger = logging.getLogger(__name__)

# The part of `score_file` that only a scorer trained across prompts has.

ANCHOR = "anchor"


@dataclasses.dataclass(frozen=True)
class NewPrompt:
    scale: ScaleLike | None
    pick_anchors: int | None
    anchor_column: str | None
    save_scorer: str | os.PathLike | None

    def refuse(self, model_dir: str | os.PathLike) -> None:
        for name in (name for name, value in vars(self).items() if value is not None):
            raise SkipFlowError(
                f"--{name} is for a scorer from --across_prompts, and {model_dir} is an ordinary "
                "one, with a scale of its own."
            )

    def prepare(
        self, source: "AcrossScorer", table: Table, text_column: str
    ) -> tuple[Scorer, Table]:
        """The scorer for the table's essays; and the table, with any anchors marked."""
        from skipflow_tf.serving.across import read_anchors

        self._check()
        scale, rows, anchors = as_scale(self.scale or ""), list(table), {}
        if self.anchor_column:
            column = require_column(table, self.anchor_column, "anchor_column")
            where, cells = f"{table.name}, column {column!r}", [row.cells[column] for row in rows]
            scores = read_anchors(cells, [row.number for row in rows], where, scale)
            anchors = {row: score for row, score in enumerate(scores) if not np.isnan(score)}
            if not anchors:
                raise SkipFlowError(f"{where}: has no scores. Fill in those of about ten essays.")
        prompts = {cell_text(row.cells.get(source.prompt_name or "")).strip() for row in rows}
        if len(prompts - {""}) > 1:
            raise SkipFlowError(
                f"{table.name}: column {source.prompt_name!r} names several prompts, whose essays "
                "cannot be ranked against each other. Give each prompt a file of its own."
            )

        try:
            batch = source.read([text_in(row.cells[text_column]) for row in rows])
        except SkipFlowError as error:
            raise SkipFlowError(f"{table.name}: {error}") from error
        if self.pick_anchors is not None:
            table = _marked(table, rows, set(batch.pick_anchors(self.pick_anchors)))
        return batch.scorer(scale, anchors), table

    def finish(self, scorer: Scorer) -> None:
        if self.pick_anchors:
            logger.info(
                f"Have a person score the essays whose `{ANCHOR}` is true, in a new column. Then "
                "score that file, and name the column in --anchor_column."
            )
        if self.save_scorer:
            scorer.save(user_path(self.save_scorer))
            logger.info(f"Saved this prompt's scorer in {self.save_scorer}.")

    def _check(self) -> None:
        if self.scale is None:
            raise SkipFlowError(
                "This scorer was trained across prompts. Give the new prompt's scale, as in "
                "--scale=1:6."
            )
        folder = user_path(self.save_scorer) if self.save_scorer else None
        if folder and folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise SkipFlowError(f"{folder}: is in use. Give --save_scorer a new or empty folder.")


def warn_of_a_guess(saved: Scorer) -> None:
    if hasattr(saved, "card") and saved.card.model == UNANCHORED:  # Several runs have no card.
        logger.warning(
            "warning: this scorer was saved with no anchors, so the level and spread of its "
            "scores are a guess."
        )


def _marked(table: Table, rows: list[Row], anchors: Collection[int]) -> Table:
    """An input column of the same name is kept, as for the scores' columns."""
    kept = ANCHOR
    while kept in table.columns:
        kept = f"input_{kept}"
    columns = [*(kept if name == ANCHOR else name for name in table.columns), ANCHOR]

    def read_rows() -> Iterator[Row]:
        for position, (number, cells) in enumerate(rows):
            yield Row(
                number, dict(zip(columns, [*cells.values(), position in anchors], strict=True))
            )

    return Table(table.name, columns, read_rows)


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
