"""Users' tables and documents, read and written one row at a time. See docs/files.md.

`opening.open_table` tells what an input is, and hands it on:

    a text file       encoding, text_files, delimited, and grid to find its header
    a workbook        workbook, grid
    a document        documents, formats/
    a folder or zip   archives, submissions, folders, and matching to join it to a worksheet

Each gives a `table.Table`, from whose cells `essay_text` takes out what is not the essay.
`sheet` brings back what `score` wrote, `gradebook` knows a platform's, and `writing` writes one.
Libraries are imported only for a file that needs them: the server starts a process for each upload.
"""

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
from skipflow_tf.readers.essay_text import TEXT_RULES, essay_to_score
from skipflow_tf.readers.opening import Source, open_table, sources_of
from skipflow_tf.readers.table import Row, Table
from skipflow_tf.readers.writing import check_output, table_writer

__all__ = [
    "TEXT_RULES",
    "CellValue",
    "Row",
    "Source",
    "Table",
    "advisories_of",
    "cell_text",
    "check_output",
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
