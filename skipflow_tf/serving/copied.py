"""Flags the essays that are nearly the same as others. No scorer can, as it reads one at a time."""

import dataclasses
import itertools
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from skipflow_tf.data.copies import Spooled, copies_of
from skipflow_tf.marking.students import Columns, groups_in, names_of, students_in
from skipflow_tf.readers import CellValue, Row, Table, cell_text
from skipflow_tf.readers.sheet import COPY_OF

Batches = Iterable[tuple[list[Row], pd.DataFrame]]  # Some rows, and their scores.

_BYTES_IN_MEMORY = 2**24


def with_copies(batches: Batches, table: Table, columns: Columns, tasks: Sequence[str]) -> Batches:
    """An essay's copy may be anywhere in the table, so the whole of it is read first."""
    batches = iter(batches)
    first = list(itertools.islice(batches, 1))  # The next ones are scored in the meantime.
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as nameless:
        texts = Spooled(nameless)
        for row in table:
            texts.append(cell_text(row.cells[str(columns.text)]))
        found = copies_of(texts, [group or None for group in groups_in(table, columns.text)], tasks)
    students = students_in(table, dataclasses.replace(columns, text=None))  # For their names alone.
    others = named(found, names_of(students)) if found else {}
    places = itertools.count()
    for rows, scored in itertools.chain(first, batches):
        yield rows, flag_copies(scored, [others.get(next(places)) for _ in rows])


def named(copies: Mapping[int, Sequence[int]], names: Sequence[str]) -> dict[int, str]:
    return {place: "; ".join(names[other] for other in own) for place, own in copies.items()}


def flag_copies(scored: pd.DataFrame, others: Sequence[CellValue]) -> pd.DataFrame:
    """`others` has, for each essay, those that it is nearly the same as."""
    columns = ["advisories", "needs_review", "review_priority"]
    rows = scored[columns].to_dict("records")
    changed = [own | as_copy(own, other) for own, other in zip(rows, others, strict=True)]
    return scored.assign(**{c: [own[c] for own in changed] for c in [*columns, COPY_OF]})


def as_copy(scored: Mapping[Any, Any], other: CellValue) -> dict[str, Any]:
    """What changes in an essay's row if it is nearly the same as `other`. No score does."""
    raised = list(filter(None, scored["advisories"].split(";")))
    if other is None or "unknown_prompt" in raised:  # Then nothing about its wording is judged.
        return {COPY_OF: None}
    return {
        "advisories": ";".join([*raised, "copy"]),
        "needs_review": True,
        "review_priority": scored["review_priority"] + (not raised),
        COPY_OF: other,
    }
