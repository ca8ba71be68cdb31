"""Users' tables and documents, read and written one row at a time. See docs/files.md."""

from skipflow_tf.readers.cells import (
    CellValue,
    advisories_of,
    cell_text,
    is_blank,
    parse_number,
    parse_numbers,
    parse_score,
    text_in,
)
from skipflow_tf.readers.essay_text import TEXT_RULES, essay_in, essay_to_score
from skipflow_tf.readers.matching import FileColumnError
from skipflow_tf.readers.opening import Source, open_table, sources_of
from skipflow_tf.readers.table import Row, Table
from skipflow_tf.readers.writing import TableWriter, check_output, table_writer

__all__ = [
    "TEXT_RULES",
    "CellValue",
    "FileColumnError",
    "Row",
    "Source",
    "Table",
    "TableWriter",
    "advisories_of",
    "cell_text",
    "check_output",
    "essay_in",
    "essay_to_score",
    "is_blank",
    "open_table",
    "parse_number",
    "parse_numbers",
    "parse_score",
    "sources_of",
    "table_writer",
    "text_in",
]
