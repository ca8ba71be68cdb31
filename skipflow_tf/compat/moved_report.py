"""Rows for the table in `moved`."""

MOVED: dict[str, str] = {
    "evaluation.page": "evaluation.report",
}
