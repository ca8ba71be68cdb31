"""Finds the column that a flag names."""

import difflib
from collections.abc import Sequence

from skipflow_tf.data.tables.names import name_words
from skipflow_tf.data.tables.table import Table
from skipflow_tf.errors import SkipFlowError


def require_column(table: Table, name: str, flag: str) -> str:
    """The column that `name` means, whatever its case, spaces and underscores."""
    matches = columns_called(table, name)
    if len(matches) == 1:
        return matches[0]
    by_key = {column_key(column): column for column in table.columns}
    close = matches or [
        by_key[key] for key in difflib.get_close_matches(column_key(name), by_key, n=2)
    ]
    if close:
        hint = f"Did you mean {' or '.join(map(repr, close))}?"
    else:
        hint = f"Its columns are {list_columns(table.columns)}."
    raise SkipFlowError(f"{table.name}: has no column {name!r} for --{flag.lstrip('-')}. {hint}")


def columns_called(table: Table, name: str) -> list[str]:
    key = column_key(name)
    return (
        [column for column in table.columns if column == name]
        or [column for column in table.columns if column.casefold() == name.casefold()]
        or [column for column in table.columns if column_key(column) == key]
        or [column for column, asked in table.questions.items() if column_key(asked) == key]
    )


def column_key(name: str) -> str:
    return "".join(name_words(name)) or name


def list_columns(columns: Sequence[str]) -> str:
    more = f" and {len(columns) - 30} more" if len(columns) > 30 else ""
    return ", ".join(repr(column[:60]) for column in columns[:30]) + more
