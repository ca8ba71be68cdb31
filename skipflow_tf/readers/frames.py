"""Reads a pandas DataFrame as a table."""

from collections.abc import Iterator

import pandas as pd

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.cells import cell_text, plain_cell
from skipflow_tf.readers.grid import distinct_names
from skipflow_tf.readers.names import is_id_name
from skipflow_tf.readers.table import Row, Table


def read_frame(frame: pd.DataFrame) -> Table:
    """Rows go by their index where it is of distinct integers, else by position, from 0."""
    if not isinstance(frame, pd.DataFrame):
        raise SkipFlowError(f"Give a path or a DataFrame, not a {type(frame).__name__}.")
    index = frame.index
    is_numbered = index.is_unique and index.inferred_type == "integer"
    numbers = index.tolist() if is_numbered else range(len(frame))
    named = [
        (" ".join(map(cell_text, name)) if isinstance(name, tuple) else cell_text(name), values)
        for name, values in frame.items()
    ]
    for level, name in enumerate(index.names):
        if name is not None and name not in frame.columns:
            named.append((cell_text(name), index.get_level_values(level)))
    if not is_numbered and index.is_unique and not any(is_id_name(name) for name, _ in named):
        named.append(("id", index.to_flat_index()))
    if not named:
        raise SkipFlowError("The DataFrame has no columns.")
    columns = distinct_names([name for name, _ in named])

    def read_rows() -> Iterator[Row]:
        for number, *values in zip(numbers, *(values.array for _, values in named), strict=True):
            cells = (None if pd.isna(value) is True else plain_cell(value) for value in values)
            yield Row(number, dict(zip(columns, cells, strict=True)))

    return Table("DataFrame", columns, read_rows)
