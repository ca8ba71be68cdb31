"""What decides a cell's figures besides its settings and data, and cells from before an edit."""

import dataclasses
import functools
import hashlib
import logging
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import skipflow_tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import kind_of
from skipflow_tf.settings import custom, variants
from skipflow_tf.settings.config import Config, variant_of
from skipflow_tf.settings.custom import source_checksum
from skipflow_tf.text.vectors import inputs_checksum
from skipflow_tf.training.sweep import cell
from skipflow_tf.training.sweep.records import Record

logger = logging.getLogger(__name__)

KEEP, REPLACE = "keep", "replace"
REMEDY = (
    f"Add --old_cells={REPLACE} to train them again, or --old_cells={KEEP} if the change cannot "
    "alter a figure."
)

# The training code is all that a cell imports, but for these parts. Any module that is not named
# here counts, so that a new one cannot be overlooked.
_PARTS_LEFT_OUT = (
    # They choose a cell's settings and data, which are compared by value.
    r"api|commands|settings|readers|data\.(asap\w*|own|sample\w*|sources)",
    # They plan, store and show cells, or use a model after its test essays have been scored.
    r"errors|storage|training\.(choices|sweep)|serving|reporting|server",
)
# The modules `skipflow_tf` and `models` only list what is below them, such as each kind of model.
_DECIDES_NO_FIGURE = rf"skipflow_tf(\.models|\.({'|'.join(_PARTS_LEFT_OUT)})(\..*)?)?"


class Checksums(NamedTuple):
    code_checksum: str
    inputs_checksum: str  # Of the local files that the settings name.

    def edit_since(self, before: "Checksums") -> str:
        """What has changed, in words. Empty if nothing has."""
        if self.inputs_checksum != before.inputs_checksum:
            return "the files of word vectors or of the encoder"
        return "the training code" if self.code_checksum != before.code_checksum else ""


def checksums_of(model: str, settings: Mapping[str, Any]) -> Checksums:
    return Checksums(code_checksum(model), inputs_checksum(settings))


def code_checksum(model: str, *others: ModuleType) -> str:
    """Of the model's parts, and of all that its training and the `others` import."""
    variant = dataclasses.replace(variant_of(model), label="", table=None)
    code = custom.meaning_of(code_files(model, *others))
    return hashlib.sha256(repr([variant.plain_parts, code]).encode()).hexdigest()


def code_files(model: str, *others: ModuleType) -> list[Path]:
    kind = sys.modules[type(kind_of(Config.create(model))).__module__]
    modules = cell, kind, *custom.modules_of(model), *others
    return custom.imported_files(modules, _DECIDES_NO_FIGURE)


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
    return cell.commit_of(Path(skipflow_tf.__file__).parent, *files).endswith("-dirty")
