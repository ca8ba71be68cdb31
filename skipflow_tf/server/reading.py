"""Reads a folder of uploaded files, and prints their rows as JSON.

Each upload gets a process of its own. So parsing never holds the server's interpreter lock, a file
that takes too long can be stopped, and what the readers say about it reaches no log.
"""

import collections
import hashlib
import itertools
import json
import logging
import logging.handlers
import os
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skipflow_tf.data.columns import (
    find_id_column,
    find_name_columns,
    find_text_column,
    require_column,
    student_names,
    submission_of,
)
from skipflow_tf.data.copies import copy_of
from skipflow_tf.data.marks import open_class, stated_scale
from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.readers import CellValue, Row, Table, advisories_of, cell_text, parse_number
from skipflow_tf.readers.cells import as_written, is_missing, plain_cell, text_in
from skipflow_tf.readers.essay_text import seen_in
from skipflow_tf.readers.sheet import ACCEPTED_SCORE, TEACHER_COMMENT, TEACHER_SCORE, is_decision
from skipflow_tf.readers.submissions import letters
from skipflow_tf.readers.table import quietly
from skipflow_tf.server.wording import stated, without_flags

_MOST_NOTICES = 50
_MOST_EXACT = 2**53  # JavaScript would round a larger id.
_FEWEST_WORDS = 10  # In the usual cell of a column that is offered as the essays. A date has fewer.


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
    except Question as error:
        status, reply = 400, _asking(error, error.field, error.choices)
    except SkipFlowError as error:
        status, reply = 400, {"error": without_flags(error)}
    ours = (record for record in said.buffer if record.name.startswith("skipflow_tf"))
    notices = dict.fromkeys(without_flags(r.getMessage().removeprefix("warning: ")) for r in ours)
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
    tasks: Sequence[str] = (),
) -> tuple[int, dict[str, Any]]:
    """An HTTP status, and the reply. A doubt names the `field` to send, with one of `columns`."""
    table = open_class(sorted(folder.iterdir()), encoding, file_column, text_column)
    try:
        text_column = find_text_column(table, text_column)
    except SkipFlowError as error:
        return 400, _asking(error, "text_column", table.columns) | _likeliest_essays(table)
    rows: list[Row] = []
    size = 0
    for row in itertools.islice(table, most_essays + 1):
        size += sum(len(cell_text(as_written(cell))) for cell in row.cells.values())
        if len(rows) == most_essays or size > most_megabytes << 20:
            limit = f"{most_essays:,} essays or {most_megabytes} MB of text"
            return 413, {"error": f"The upload holds over {limit}, the limit."}
        rows.append(row)
    table = Table(table.name, table.columns, rows.__iter__, questions=table.questions)
    return 200, _class_of(table, text_column, _column_if_there(table, prompt_column), tasks)


def _class_of(
    table: Table, text_column: str, prompt_column: str | None, tasks: Sequence[str]
) -> dict[str, Any]:
    """What a saved sheet says that the teacher decided is in `decided`, and not among `cells`."""
    columns = [column for column in table.columns if not is_decision(column)]
    marked = [c for c in table.columns if is_decision(c) and c.endswith(TEACHER_SCORE)]
    starts = [column.removesuffix(TEACHER_SCORE) for column in marked]  # "" or "style_".
    texts, names = [cell_text(row.cells[text_column]) for row in table], student_names(table)
    files = list(map(submission_of, table))
    groups = {file: place for place, file in enumerate(files) if file}
    copies, keys = copy_of(texts, files, tasks), _keys(table, names, texts)
    holders = collections.Counter(itertools.chain(*keys))

    essays = []
    for place, (_, cells) in enumerate(table):
        written = text_in(as_written(cells[text_column]))  # Each scorer cleans it by its own rules.
        shown = seen_in(str(written))
        essays.append(
            {
                "name": names[place],
                "keys": [key for key in keys[place] if holders[key] == 1],
                "shared_keys": [key for key in keys[place] if holders[key] > 1],
                "text": written,
                **({"shown": shown} if shown != written else {}),
                "reading": ";".join(advisories_of(written)),
                "prompt": cell_text(cells[prompt_column]).strip() if prompt_column else None,
                "group": groups.get(files[place] or "", place),
                "copy_of": copies.get(place),
                "decided": _decided(cells, starts) if columns != table.columns else None,
                "cells": [_carried(cells[column]) for column in columns],
            }
        )
    return {
        "columns": columns,
        "essays": essays,
        "prompt_column": prompt_column,
        "traits": [start.removesuffix("_") for start in starts if start],
        "scale": (scale := stated_scale(table)) and stated(scale),
    }


def _keys(table: Table, names: list[str], texts: list[str]) -> list[list[str]]:
    """For each essay, a hash of it with each thing that its student is known by.

    Which of those a table has depends on whether a zip came with its gradebook. The page cannot
    make these itself: browsers offer no hash on plain HTTP, which is how a phone gets there.
    """
    with quietly("skipflow_tf.data"):
        columns = [c for c in (find_id_column(table, None), "file") if c in table.columns]
    is_anonymous = not columns and not find_name_columns(table)  # A row's number may change.
    found = []
    for row, name, text in zip(table, names, texts, strict=True):
        owners = filter(None, [*(cell_text(row.cells[c]) for c in columns if c), name])
        essay = letters(text)  # A spreadsheet may change the ends of lines.
        pairs = [[owner, essay] for owner in dict.fromkeys(owners)] + [[essay]] * is_anonymous
        found.append([hashlib.sha256(json.dumps(pair).encode()).hexdigest()[:16] for pair in pairs])
    return found


def _decided(cells: dict[str, CellValue], starts: list[str]) -> dict[str, Any]:
    def of_each_trait(name: str) -> dict[str, float | str]:
        found = {start.removesuffix("_"): cells.get(start + name) for start in starts}
        return {trait: _mark(cell) for trait, cell in found.items() if not is_missing(cell)}

    return {
        "marks": of_each_trait(TEACHER_SCORE),
        "accepted": of_each_trait(ACCEPTED_SCORE),
        "comment": cell_text(as_written(cells.get(TEACHER_COMMENT))),
    }


def _mark(cell: CellValue) -> float | str:
    return cell_text(cell).strip() if (number := parse_number(cell)) is None else number


def _asking(error: SkipFlowError, field: str, columns: list[str]) -> dict[str, Any]:
    return {"error": without_flags(error), "field": field, "columns": columns}


def _likeliest_essays(table: Table) -> dict[str, Any]:
    """The column with the most writing that differs from row to row, and how each column starts."""
    rows, words, examples = table.head(50), {}, {}
    for column in table.columns:
        cells = [" ".join(cell_text(row.cells[column]).split()) for row in rows]
        cells = list(filter(None, cells)) or [""]
        words[column] = statistics.median(cell.count(" ") + 1 for cell in cells)
        words[column] *= len(set(cells)) / len(cells)
        examples[column] = cells[0][:60]
    likeliest = max(words, key=words.__getitem__)
    is_writing = words[likeliest] >= _FEWEST_WORDS
    return {"likeliest": likeliest if is_writing else None, "examples": examples}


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
