"""The part of `score_file` that only a scorer trained across prompts has."""

import dataclasses
import logging
import os
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np

from skipflow_tf.data.columns import require_column
from skipflow_tf.data.scores import ScaleLike, as_scale
from skipflow_tf.data.tables import Row, Table, cell_text, text_in
from skipflow_tf.data.tables.paths import user_path
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import UNANCHORED
from skipflow_tf.serving.scorer import Scorer

if TYPE_CHECKING:
    from skipflow_tf.serving.across import AcrossScorer

logger = logging.getLogger(__name__)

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
