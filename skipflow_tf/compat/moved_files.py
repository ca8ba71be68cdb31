"""Rows for the table in `moved`."""

MOVED: dict[str, str] = {
    "data.tables:Cell": "data.tables.cells:CellValue",
    "data.tables.cells:Cell": "data.tables.cells:CellValue",
}
