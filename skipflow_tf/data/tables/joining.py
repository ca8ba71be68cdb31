"""Several inputs as one table."""

import logging
from collections.abc import Iterator, Sequence

from skipflow_tf.data.tables.table import Row, Table
from skipflow_tf.errors import SkipFlowError

INPUT_COLUMN = "input_file"
SHEET_COLUMN = "sheet"

logger = logging.getLogger(__name__)


def join_tables(tables: Sequence[Table], origin: str = INPUT_COLUMN) -> Table:
    """Every table's rows, under the columns of them all. `origin` names each row's table."""
    names = [table.name for table in tables]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SkipFlowError(f"{repeated[0]}: is given twice.")
    spelling: dict[str, str] = {}  # `Essay` in a later table is the first one's `essay`.
    renamed = []
    for table in tables:
        own = [spelling.setdefault(column.casefold(), column) for column in table.columns]
        renamed.append(own if len(set(own)) == len(own) else table.columns)
    columns = list(dict.fromkeys(column for own in renamed for column in own))
    for table, own in zip(tables, renamed, strict=True):
        if absent := ", ".join(repr(column) for column in columns if column not in own):
            logger.warning("warning: %s: has no column %s, so is empty there.", table.name, absent)
    while origin in columns:
        origin = f"last_{origin}"

    # Messages need each row to have a number of its own, from which its place is plain to see.
    longest = max((row.number for table in tables[:-1] for row in table), default=0)
    stride = 10 ** max(3, len(str(longest)))
    logger.info("%s follows %s; its row 2 is called row %d.", names[1], names[0], stride + 2)

    def read_rows() -> Iterator[Row]:
        for index, (table, own) in enumerate(zip(tables, renamed, strict=True)):
            for number, cells in table:
                found = dict(zip(own, cells.values(), strict=True)) | {origin: table.name}
                yield Row(index * stride + number, dict.fromkeys(columns) | found)

    more = f" + {len(names) - 3} more" if names[3:] else ""
    known = {table.text_column for table in tables}
    questions = {column: text for table in tables for column, text in table.questions.items()}
    name, text_column = " + ".join(names[:3]) + more, None if len(known) > 1 else known.pop()
    return Table(name, [*columns, origin], read_rows, text_column, questions)
