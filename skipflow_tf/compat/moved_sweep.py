"""Rows for the table in `moved`."""

MOVED: dict[str, str] = {"sweep.local_workers": "compat.sweep"}
