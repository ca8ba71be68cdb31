"""Reads a folder of uploaded files, and prints their rows as JSON.

Each upload gets a process of its own. So parsing never holds the server's interpreter lock, a file
that takes too long can be stopped, and what the readers say about it reaches no log.
"""

import itertools
import json
import logging
import logging.handlers
import os
import sys
from pathlib import Path
from typing import Any

from skipflow_tf.data.columns import find_text_column, require_column, student_names
from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.readers import (
    CellValue,
    Table,
    advisories_of,
    cell_text,
    open_table,
)
from skipflow_tf.readers.cells import as_written, plain_cell, text_in

_MOST_NOTICES = 50
_MOST_EXACT = 2**53  # JavaScript would round a larger id.


def main() -> None:
    """Takes the folder as its argument, and `read_upload`'s options as JSON on standard input."""
    folder, options = Path(sys.argv[1]), json.load(sys.stdin)
    if hasattr(os, "nice"):
        os.nice(5)
    said = logging.handlers.BufferingHandler(sys.maxsize)
    logging.basicConfig(handlers=[said])
    logging.getLogger("skipflow_tf").setLevel(logging.INFO)
    try:
        status, reply = read_upload(folder, **options)
    except SkipFlowError as error:
        status, reply = 400, {"error": str(error)}
    ours = (record for record in said.buffer if record.name.startswith("skipflow_tf"))
    notices = dict.fromkeys(record.getMessage().removeprefix("warning: ") for record in ours)
    body = json.dumps({**reply, "notices": list(notices)[:_MOST_NOTICES]}, allow_nan=False)
    for scratch, shown in ((f"{folder}{os.sep}", ""), (str(folder), "The upload")):
        body = body.replace(json.dumps(scratch)[1:-1], shown)
    print(status, body, end="")


def read_upload(
    folder: Path,
    most_essays: int,
    most_megabytes: int,
    text_column: str | None = None,
    prompt_column: str | None = None,
    file_column: str | None = None,
    encoding: str | None = None,
    name_column: str | None = None,
) -> tuple[int, dict[str, Any]]:
    """An HTTP status, and the reply. A doubt names the `field` to send, with one of `columns`."""
    try:
        table = open_table(sorted(folder.iterdir()), encoding, file_column)
    except Question as error:
        return 400, {"error": str(error), "field": error.field, "columns": error.choices}
    try:
        text_column = find_text_column(table, text_column)
    except SkipFlowError as error:
        return 400, {"error": str(error), "field": "text_column", "columns": table.columns}
    prompts = _column_if_there(table, prompt_column)
    essays: list[dict[str, Any]] = []
    size = 0
    for _, cells in itertools.islice(table, most_essays + 1):
        size += sum(len(cell_text(as_written(cell))) for cell in cells.values())
        if len(essays) == most_essays or size > most_megabytes << 20:
            limit = f"{most_essays:,} essays or {most_megabytes} MB of text"
            return 413, {"error": f"The upload holds over {limit}, the limit."}
        # /score cleans the text itself, by its scorer's own rules.
        written, shown = text_in(as_written(cells[text_column])), cell_text(cells[text_column])
        essays.append(
            {
                "text": written,
                **({"shown": shown} if shown != written else {}),
                "reading": ";".join(advisories_of(written)),
                "prompt": cell_text(cells[prompts]).strip() if prompts else None,
                "cells": list(map(_carried, cells.values())),
            }
        )
    names = student_names(table, name_column)
    essays = [{"name": name, **essay} for name, essay in zip(names, essays, strict=True)]
    return 200, {"columns": table.columns, "essays": essays}


def _column_if_there(table: Table, name: str | None) -> str | None:
    try:
        return name and require_column(table, name, "prompt_column")
    except SkipFlowError:
        return None


def _carried(cell: CellValue) -> CellValue:
    cell = plain_cell(as_written(cell))
    return str(cell) if isinstance(cell, int) and abs(cell) > _MOST_EXACT else cell


if __name__ == "__main__":
    main()
