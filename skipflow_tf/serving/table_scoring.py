"""Scores a file of any size: one output row for each input row, a batch at a time."""

import collections
import dataclasses
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from skipflow_tf.data.columns import find_text_column, require_column
from skipflow_tf.readers import Row, Table, cell_text, table_writer, text_in
from skipflow_tf.serving.advisories import told_once
from skipflow_tf.serving.review import within_share
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.text.batches import batched

logger = logging.getLogger(__name__)


@dataclasses.dataclass
class Tally:
    essays: int = 0
    for_review: int = 0
    advisories: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)


def score_table(
    scorer: Scorer,
    table: Table,
    output: str | Path,
    text_column: str | None = None,
    prompt_column: str | None = None,
    on_essay: Callable[[Row, str, dict[str, Any]], None] | None = None,
    review_share: float | None = None,
) -> Tally:
    """`on_essay` is given each row, its text and its scores."""
    text_column = find_text_column(table, text_column)
    if scorer.prompt_column:
        prompt_column = require_column(
            table, prompt_column or scorer.prompt_column, "prompt_column"
        )

    def scored_batches() -> Iterator[tuple[list[Row], pd.DataFrame]]:
        for rows in batched(table, lambda row: cell_text(row.cells[text_column])):
            texts = [text_in(row.cells[text_column]) for row in rows]
            prompts = (
                [row.cells[prompt_column] for row in rows]
                if scorer.prompt_column and prompt_column
                else None
            )
            scored = scorer.score(texts, prompts)
            progress.update(len(rows))
            yield rows, scored

    added, batches = list(scorer.score([]).columns), scored_batches()
    tally = Tally()
    with (
        table_writer(output, [*carried_names(table.columns, added), *added]) as writer,
        tqdm(unit=" essays", delay=5, leave=False, disable=None) as progress,
        told_once(),
    ):
        for rows, scored in (
            batches if review_share is None else within_share(batches, review_share)
        ):
            results = zip(*(scored[name].tolist() for name in added), strict=True)
            for row, result in zip(rows, results, strict=True):
                writer.write([*row.cells.values(), *map(_tidy, result)])
                if on_essay:
                    text = text_in(row.cells[text_column])
                    on_essay(row, text, dict(zip(added, result, strict=True)))
            tally.essays += len(rows)
            tally.for_review += int(scored["needs_review"].sum())
            tally.advisories.update(filter(None, ";".join(scored["advisories"]).split(";")))
    return tally


def carried_names(columns: list[str], added: list[str]) -> list[str]:
    """An input column that has the name of an added one gets the prefix `input_`."""
    taken, names = {*columns, *added}, []
    for name in columns:
        if name in added:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names.append(name)
    return names


def _tidy(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value
