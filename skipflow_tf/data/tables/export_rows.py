"""Skips the rows that a platform adds to its export, which are nobody's essay."""

import dataclasses
import logging
from collections.abc import Iterator

from skipflow_tf.data.tables.cells import cell_text, is_blank, parse_score
from skipflow_tf.data.tables.grid import restates
from skipflow_tf.data.tables.table import Row, Table

# How such a row begins: in Canvas's gradebook, and in Moodle's quiz reports.
_LABELS = {"points possible", "manual posting", "muted", "overall average", "group average"}
_TOTALS = {"total", "totals", "grand total"}  # With only numbers beside it.
_QUALTRICS_IDS = '{"importid"'

logger = logging.getLogger(__name__)


def without_export_rows(table: Table) -> Table:
    """A second header, as Qualtrics writes, gives each column the question that it answers."""
    said = set()

    def read_rows() -> Iterator[Row]:
        for row in table:
            cells = list(row.cells.values())
            first = next(filter(None, (cell_text(c)[:40].strip().lower() for c in cells)), "")
            is_own = first in _LABELS or first.startswith(_QUALTRICS_IDS)
            if first.rstrip(":") in _TOTALS:
                is_own = sum(not is_blank(c) and parse_score(c) is None for c in cells) == 1
            if len(cells) == 1 or not (is_own or restates(cells, table.columns)):
                yield row
            elif row.number not in said:
                said.add(row.number)
                logger.info("%s, row %d: is the export's own, so skipped.", table.name, row.number)

    questions = {}
    for _, cells in table.head(1):
        if restates(list(cells.values()), table.columns):
            questions = {column: cell_text(cell) for column, cell in cells.items()}
    return dataclasses.replace(table, read_rows=read_rows, questions=questions)
