"""Keeps a command's output from replacing its inputs, or any other file unasked."""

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


def check_output(
    output: str | Path, inputs: Iterable[Source] = (), overwrite: bool = False
) -> None:
    """Refuses an output that exists, unless `overwrite`; and always one that is an input.

    An input may be "-", `book.xlsx#Sheet` or a folder, such as a model's, and may be reached by
    any name or link. Every table and essay in a folder counts, but for an earlier `score`'s output.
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
    if not overwrite:
        raise SkipFlowError(
            f"{output}: exists. Choose another name, or replace it with --overwrite."
        )


def _is_same(target: Path, source: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):  # No such input, or no standard input.
        found = os.fstat(sys.stdin.fileno()) if str(source) == "-" else source.stat()
        return os.path.samestat(found, target.stat())
    return False


def _holds_scores(path: Path) -> bool:
    with quietly(), contextlib.suppress(SkipFlowError):
        return is_scored_output(open_table(path))
    return False
