"""Keeps a command's output from replacing anything that the command reads."""

import contextlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from skipflow_tf.data.tables.folders import is_scored_output, readable_files
from skipflow_tf.data.tables.notices import quietly
from skipflow_tf.data.tables.opening import Source, open_table
from skipflow_tf.data.tables.paths import split_sheet, user_path
from skipflow_tf.errors import SkipFlowError


def check_output(output: str | Path, inputs: Iterable[Source]) -> None:
    """Refuses an output that is one of the inputs, by whatever name or link it is reached.

    An input may be "-", `book.xlsx#Sheet` or a folder, such as a model's. Of a folder, every
    table and essay is kept, but for the scores that an earlier `score` wrote there.
    """
    target = user_path(output)
    if str(output) == "-" or not target.is_file():
        return
    for source in inputs:
        if not isinstance(source, str | os.PathLike):
            continue
        path, _ = split_sheet(source)
        if str(source) != "-" and path.is_dir():
            is_read = any(target.samefile(path / file) for file in readable_files(path))
            fault = f"belongs to {source}" if is_read and not _holds_scores(target) else None
        else:
            fault = "is the input" if _is_same(target, path) else None
        if fault:
            raise SkipFlowError(f"{output}: {fault}, and would be overwritten. Change --output.")


def _is_same(target: Path, source: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):  # No such input, or no standard input.
        found = os.fstat(sys.stdin.fileno()) if str(source) == "-" else source.stat()
        return os.path.samestat(found, target.stat())
    return False


def _holds_scores(path: Path) -> bool:
    with quietly(), contextlib.suppress(SkipFlowError):
        return is_scored_output(open_table(path))
    return False
