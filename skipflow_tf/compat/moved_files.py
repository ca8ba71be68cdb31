"""Rows for the table in `moved`."""

MOVED: dict[str, str] = {
    "data.asap_files": "compat.files data.asap_table data.tables.encoding",
    "data.tables.encoding:TextFile": "compat.files:TextFile",
    "data.tables:Cell": "data.tables.cells:CellValue",
    "data.tables.cells:Cell": "data.tables.cells:CellValue",
}
