"""Stores measured figures, in place of an earlier table of the same kind and of nothing else."""

import csv
from pathlib import Path

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import open_table
from skipflow_tf.storage import files


def store_figures(path: Path, text: str) -> None:
    """`text` is CSV."""
    if path.exists() and path.stat().st_size:
        columns = {*next(csv.reader(text.splitlines())), "warning"}
        if others := [column for column in open_table(path).columns if column not in columns]:
            raise SkipFlowError(
                f"{path}: has a column {others[0]!r}, which would be lost. Move the file, or name "
                "another --results."
            )
    files.write_text(path, text)
