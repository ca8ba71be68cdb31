"""Cells from before an edit, and the commit that a cell is trained at."""

import dataclasses
import functools
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import skipflow_tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings import variants
from skipflow_tf.settings.custom import source_checksum
from skipflow_tf.text.vectors import inputs_checksum
from skipflow_tf.training.cell import Checksums, code_checksum, code_files

from . import logger
from .records import Record

KEEP, REPLACE = "keep", "replace"
REMEDY = (
    f"Add --old_cells={REPLACE} to train them again, or --old_cells={KEEP} if the change cannot "
    "alter a figure."
)

PACKAGE = Path(skipflow_tf.__file__).parent


class OldCells:
    """Cells that were trained before an edit: a sweep stops at them, unless told what to do.

    It reads each model's code once, as it is when a command begins.
    """

    def __init__(self, decision: str | None = None) -> None:
        self.decision = decision
        self.code_checksum = functools.cache(code_checksum)
        self._source = functools.cache(source_checksum)
        self._has_uncommitted_edits = functools.cache(_has_uncommitted_edits)

    def today(self, model: str, settings: Mapping[str, Any]) -> Checksums:
        return Checksums(self.code_checksum(model), inputs_checksum(settings))

    def sort_out(
        self, records: Sequence[Record], models: set[str], path: Path
    ) -> tuple[list[Record], list[Record]]:
        """The rows that stay in the results file, and those that leave it."""
        sources = {model: self._source_in_use(model, records) for model in models}
        staying: list[Record] = []
        leaving: list[Record] = []
        undecided: list[Record] = []
        for record in records:
            if record.source_checksum != sources.get(record.model):
                staying.append(record)
            elif not (self._edit_since(record) or self._is_doubted(record)) or self._keeps:
                staying.append(record if record.committed else self._as_of_today(record))
            elif self.decision != REPLACE:
                undecided.append(record)
            elif record.committed:
                raise SkipFlowError(f"{path}: holds committed cells. Name another --results.")
            else:  # Cells of a module since edited have a key of their own, so they can stay.
                is_retired = record.source_checksum != self._source(record.model)
                (staying if is_retired else leaving).append(record)
        if undecided:
            first, *rest = undecided
            more = f" So were {len(rest)} more." if rest else ""
            raise SkipFlowError(
                f"{path}, row {first.row}: {first} was made before a change to "
                f"{self._edit_since(first)}.{more} {REMEDY}"
            )
        return staying, leaving

    def still_valid(self, records: Sequence[Record]) -> list[Record]:
        """Those of another file's cells that may stand beside today's."""
        valid = [record for record in records if self._keeps or not self._edit_since(record)]
        if old := len(records) - len(valid):
            logger.info(
                f"{old} cells of other files are left out: the code, word vectors or encoder have "
                f"changed since. To count them, add --old_cells={KEEP}."
            )
        return valid

    def copies_of(self, records: Sequence[Record]) -> list[Record]:
        """Those of another file's cells that may be recorded as today's."""
        return [self._as_of_today(r) for r in self.still_valid(records) if not self._is_doubted(r)]

    @property
    def _keeps(self) -> bool:
        return self.decision == KEEP

    def _source_in_use(self, model: str, records: Sequence[Record]) -> str:
        """Today's version of a user's module or, if that has no cells yet, the last that has."""
        sources = [record.source_checksum for record in records if record.model == model]
        return (
            sources[-1] if sources and self._source(model) not in sources else self._source(model)
        )

    def _edit_since(self, record: Record) -> str:
        if record.code_checksum:
            before = Checksums(record.code_checksum, record.inputs_checksum)
            return self.today(record.model, record.settings).edit_since(before)
        if record.source_checksum != self._source(record.model):
            return "its module"
        if record.committed and self._has_uncommitted_edits(record.model):
            return "the training code"
        return ""

    def _is_doubted(self, record: Record) -> bool:
        """Nothing tells the age of a cell without checksums, so the user's word decides."""
        return self.decision == REPLACE and not record.code_checksum

    def _as_of_today(self, record: Record) -> Record:
        code, inputs = self.today(record.model, record.settings)
        return dataclasses.replace(
            record,
            source_checksum=self._source(record.model),
            code_checksum=code,
            inputs_checksum=inputs,
            committed=False,
        )


def _has_uncommitted_edits(model: str) -> bool:
    files = *code_files(model), Path(variants.__file__)
    return commit_of(PACKAGE, *files).endswith("-dirty")


@functools.cache
def commit_of(package: Path, *files: Path) -> str:
    """The checkout's commit, with "-dirty" if `package` differs from it; else the version.

    If `files` are given, only they count.
    """

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(package), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        git("ls-files", "--error-unmatch", "__init__.py")  # Not installed inside another project.
        changes = git("status", "--porcelain", *map(str, files or [package]))
        return git("rev-parse", "HEAD") + ("-dirty" if changes else "")
    except (OSError, subprocess.CalledProcessError):
        return f"v{skipflow_tf.__version__}"
