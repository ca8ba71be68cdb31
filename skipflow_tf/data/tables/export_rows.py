"""Skips the rows that a platform or a teacher adds to a table, which are nobody's essay."""

import dataclasses
import logging
import re
from collections.abc import Iterator

from skipflow_tf.data.tables.cells import CellValue, cell_text, is_missing, parse_score
from skipflow_tf.data.tables.grid import restates
from skipflow_tf.data.tables.names import name_words, word_set
from skipflow_tf.data.tables.table import Row, Table

# How such a row begins: in Canvas's gradebook, in Moodle's quiz reports and in Qualtrics.
_LABEL = re.compile(
    r'points possible|manual posting( \(.*)?|muted|(overall|group) average|\{"importid".*'
)
_STATISTICS = word_set(
    "total totals sum average averages avg mean median maximum minimum highest lowest deviation",
    "stdev summe durchschnitt mittelwert moyenne promedio media gemiddelde",
)
_BESIDE_STATISTICS = word_set("class grand overall standard score scores mark marks grade n")

logger = logging.getLogger(__name__)


def without_export_rows(table: Table) -> Table:
    """A second header, as Qualtrics writes, gives each column the question that it answers."""
    said = set()

    def skip(row: Row) -> None:
        if row.number not in said:
            said.add(row.number)
            logger.info("%s, row %d: is not a student's, so is skipped.", table.name, row.number)

    def read_rows() -> Iterator[Row]:
        doubtful: list[Row] = []  # `mean,1` is a summary at the end, and elsewhere an answer.
        for row in table:
            cells = list(row.cells.values())
            first = next(filter(None, (cell_text(c)[:40].strip().lower() for c in cells)), "")
            is_summary = len(cells) > 1 and _is_summary(first, cells)
            is_added = len(cells) > 1 and (
                _LABEL.fullmatch(first) or restates(cells, table.columns)
            )
            if is_added or (
                is_summary and any(is_missing(c) or (parse_score(c) or 0) % 1 for c in cells)
            ):
                skip(row)
            elif is_summary:
                doubtful.append(row)
            else:
                yield from (*doubtful, row)
                doubtful = []
        for row in doubtful:
            skip(row)

    questions = {}
    for _, cells in table.head(1):
        if restates(list(cells.values()), table.columns):
            questions = {column: cell_text(cell) for column, cell in cells.items()}
    return dataclasses.replace(table, read_rows=read_rows, questions=questions)


def _is_summary(label: str, cells: list[CellValue]) -> bool:
    """Whether the row is `Class average` or the like, with only numbers or `#DIV/0!` beside it."""
    words = {word for word in name_words(label) if not word.isdigit()}
    if not words & _STATISTICS or words - _STATISTICS - _BESIDE_STATISTICS:
        return False
    texts = [cell for cell in cells if not is_missing(cell) and parse_score(cell) is None]
    return sum(not cell_text(text).startswith("#") for text in texts) == 1
