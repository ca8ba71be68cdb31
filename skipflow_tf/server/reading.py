"""Reads a folder of uploaded files, and prints their rows as JSON.

Each upload gets a process of its own. So parsing never holds the server's interpreter lock, a file
that takes too long can be stopped, and what the readers say about it reaches no log.
"""

import dataclasses
import itertools
import json
import logging
import logging.handlers
import os
import statistics
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skipflow_tf.data.columns import find_task_column
from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.marking import memory
from skipflow_tf.marking.doubts import Asking
from skipflow_tf.marking.markbook import Kind, Markbook
from skipflow_tf.marking.merging import FEWEST_TO_DOUBT
from skipflow_tf.marking.opening import ClassFiles
from skipflow_tf.marking.students import Columns, Student
from skipflow_tf.readers import CellValue, Table, advisories_of, cell_text, parse_number
from skipflow_tf.readers.cells import as_written, plain_cell
from skipflow_tf.readers.essay_text import seen_in
from skipflow_tf.readers.gradebook import gradebooks
from skipflow_tf.readers.names import columns_called
from skipflow_tf.server.wording import refused, without_flags

OPEN_CLASS = "(this class).csv"  # The page's own sheet, when files are added to it.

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
        status, reply = 400, refused(error) | {"columns": error.choices}
    except SkipFlowError as error:
        status, reply = 400, refused(error)
    ours = (record for record in said.buffer if record.name.startswith("skipflow_tf"))
    notices = dict.fromkeys(without_flags(r.getMessage().removeprefix("warning: ")) for r in ours)
    body = json.dumps({**reply, "notices": list(notices)[:_MOST_NOTICES]}, allow_nan=False)
    for scratch, shown in (
        (f"{folder}{os.sep}", ""),
        (str(folder), "The upload"),
        (OPEN_CLASS, "this class"),
    ):
        body = body.replace(json.dumps(scratch)[1:-1], shown)
    print(status, body, end="")


def read_upload(
    folder: Path,
    most_essays: int,
    most_megabytes: int,
    columns: Mapping[str, str | None],
    file_column: str | None = None,
    encoding: str | None = None,
    ranks: bool = False,
    stored: Mapping[str, Any] | None = None,
    answers: Mapping[str, int] | None = None,
) -> tuple[int, dict[str, Any]]:
    """An HTTP status, and the reply. A doubt names the `field` to send, with one of `columns`.

    `stored` is all that the browser keeps. If the scorer `ranks` a class, that must have one task.
    """
    paths = sorted(folder.iterdir(), key=lambda path: (path.name != OPEN_CLASS, path))
    files, named, asking = (
        ClassFiles(paths, encoding, file_column),
        Columns(**columns),
        Asking(answers, str(folder)),
    )
    table, size = files.table, 0
    if not columns_called(table, named.prompt or ""):
        named = dataclasses.replace(named, prompt=None)
    try:
        named = dataclasses.replace(files.resolved(named), text=named.text)
    except SkipFlowError as error:
        asked = {"field": "text_column", "columns": table.columns}
        return 400, refused(error) | asked | _likeliest_essays(table)
    too_much = f"The upload holds over {most_essays:,} essays or {most_megabytes} MB of text"
    for count, row in enumerate(itertools.islice(table, most_essays + 1), 1):
        size += sum(len(cell_text(as_written(cell))) for cell in row.cells.values())
        if count > most_essays or size > most_megabytes << 20:
            return 413, {"error": f"{too_much}, the limit."}
    book = files.markbook(named, asking)
    if len(book.students) > most_essays:
        return 413, {"error": f"{too_much}, the limit."}

    if paths[0].name == OPEN_CLASS:
        _ask_if_another_class(len(list(table)), len(book.students), asking)
    book, used = memory.recalled(book, stored or {}, asking)
    tasks = find_task_column(book.table, None) if ranks else None
    return 200, _class_of(book, tasks) | {"stored": used, "absent": memory.absent(book)}


def _ask_if_another_class(before: int, after: int, asking: Asking) -> None:
    if after - before >= max(FEWEST_TO_DOUBT, before / 2):
        about = f"These files add {after - before:,} students to the {before:,} of this class."
        asking.choose(about, ["They did the same task, and are marked on the same scale"])
        asking.settle()


def _class_of(book: Markbook, task_column: str | None) -> dict[str, Any]:
    """What a saved sheet says that the teacher decided is in `decided`, and not among `cells`."""
    platform = found[0] if len(found := gradebooks(book.table)) == 1 else None

    def described(student: Student, name: str) -> dict[str, Any]:
        row, shown = student.row, seen_in(str(student.essay))
        return {
            "name": name,
            "text": student.essay,  # Each scorer cleans it by its own rules.
            **({"shown": shown} if shown != student.essay else {}),
            "reading": ";".join(advisories_of(student.essay)),
            "decided": _decided(book, student),
            "cells": [_carried(row.cells[column]) for column in book.table.columns],
            "work": student.work,
            "group": student.group,
            "prompt": cell_text(row.cells[task_column]) if task_column else student.prompt,
            "platform": platform
            and [platform.platform, platform.grade_in(row), platform.comment_in(row)],
        }

    return {
        "columns": book.table.columns,
        "essays": list(map(described, book.students, book.names)),
        "text_column": book.columns.text,
        "prompt_column": book.columns.prompt,
        "markbook": memory.kept(book),
    }


def _decided(book: Markbook, student: Student) -> dict[str, Any] | None:
    entry = book.entry(student)

    def of_each_trait(kind: Kind) -> dict[str, CellValue]:
        own = {t: cell for t in book.traits if (cell := entry.value(kind, t)) is not None}
        return {t: cell if (n := parse_number(cell)) is None else n for t, cell in own.items()}

    marks = {"marks": of_each_trait("given"), "accepted": of_each_trait("accepted")}
    is_sheet = book.table.is_sheet or entry.decisions
    return marks | {"comment": entry.value("comment") or ""} if is_sheet else None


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


def _carried(cell: CellValue) -> CellValue:
    cell = plain_cell(as_written(cell))
    return str(cell) if isinstance(cell, int) and abs(cell) > _MOST_EXACT else cell


if __name__ == "__main__":
    main()
