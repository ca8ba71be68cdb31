"""Where finished cells are kept. Two sweeps that write there at once share the cells out."""

import abc
import hashlib
import itertools
import os
from collections.abc import Sequence, Set
from pathlib import Path
from typing import Any

import filelock

from skipflow_tf.errors import SkipFlowError

from . import logger
from .old_cells import PACKAGE, commit_of
from .plan import Cell, Plan
from .records import Key, Record, read_records, write_records


class BaseLedger(abc.ABC):
    """The system frees its locks when a process dies, so a killed sweep leaves no claims."""

    def __init__(self, path: Path) -> None:
        self.path, self._locks = path, Path(f"{path.resolve()}.lock")
        self._claims: dict[Key, filelock.BaseFileLock] = {}

    @abc.abstractmethod
    def finished(self) -> Set[Key]: ...

    @abc.abstractmethod
    def enter(self, cell: Cell, measured: Any) -> str:
        """Stores what was measured, and returns a few words about it."""

    def vet(self, measured: Any) -> None:  # noqa: B027
        """Raises if what was measured must not be stored."""

    def claim(self, cell: Cell) -> bool:
        """Whether the cell is now ours to train: not recorded, and in no other sweep's hands."""
        lock = self._lock(hashlib.sha256(repr(cell.key).encode()).hexdigest()[:16])
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            return False
        self._claims[cell.key] = lock
        if cell.key in self.finished():
            self.release(cell)
        return cell.key in self._claims

    def release(self, cell: Cell) -> None:
        self._claims.pop(cell.key).release()

    def _lock(self, name: str) -> filelock.BaseFileLock:
        try:
            self._locks.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SkipFlowError(f"{self.path}: cannot be written: {error.strerror}.") from error
        return filelock.FileLock(self._locks / name)


class Ledger(BaseLedger):
    """A results file, with a row for each cell."""

    def __init__(self, path: Path, plan: Plan) -> None:
        super().__init__(path)
        self._plan, self._commit = plan, commit_of(PACKAGE)
        self._records: dict[Key, Record] = {}
        self._replaced: list[Record] = []
        self._is_as_stored = True
        self._version: tuple[int, ...] | None = None

    def records(self) -> dict[Key, Record]:
        """All that the file holds now, checked against the plan, but for the cells it replaces."""
        if (version := self._version_on_disk()) != self._version:
            plan = self._plan
            self._check(stored := read_records(self.path, plan.varied))
            models = {arm.model for arm in plan.arms}
            records, self._replaced = plan.old_cells.sort_out(stored, models, self.path)
            self._is_as_stored = records == stored
            if not self._is_as_stored:
                self._check(records)  # Those kept from before an edit count from now on.
            self._records, self._version = {self._key(r): r for r in records}, version
        return self._records

    def settle(self) -> None:
        """Stores which cells are kept and which replaced, so that the user is asked only once."""
        self.records()
        if self._replaced or (not self._is_as_stored and os.access(self.path, os.W_OK)):
            self.add()

    def finished(self) -> Set[Key]:
        return self.records().keys()

    def vet(self, measured: dict[str, Any]) -> None:
        for name in ("dev_qwk", "test_qwk"):
            if measured[name] is not None and not -1 <= measured[name] <= 1:
                raise SkipFlowError(f"its {name} is undefined.")

    def enter(self, cell: Cell, measured: dict[str, Any]) -> str:
        config, place = cell.config, (cell.prompt, cell.fold)
        columns: dict[str, Any] = {"commit": self._commit, **measured}
        columns |= self._plan.data_of(config, *place)
        columns |= {"seed": cell.seed, "settings": config.settings()}
        columns |= cell.checksums._asdict()
        self.add(record := Record(config.model, *place, **columns, source_checksum=cell.source))
        return _summary(record)

    def add(self, *new: Record) -> None:
        with self._lock("file"):
            records = self.records() | {self._key(record): record for record in new}
            if self._replaced:
                write_records(aside := self._new_file_beside(), self._replaced)
                logger.info(f"Moved {len(self._replaced)} old cells to {aside}.")
            write_records(self.path, list(records.values()))
            self._records, self._replaced, self._is_as_stored = records, [], True
            self._version = self._version_on_disk()

    def _new_file_beside(self) -> Path:
        names = (self.path.with_stem(f"{self.path.stem}_old_{n}") for n in itertools.count(1))
        return next(path for path in names if not path.exists())

    def _check(self, records: Sequence[Record]) -> None:
        self._plan.check([r for r in records if r != self._records.get(self._key(r))], self.path)

    def _key(self, record: Record) -> Key:
        return record.key(self._plan.varied)

    def _version_on_disk(self) -> tuple[int, ...]:
        if not self.path.exists():
            return ()
        status = self.path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size


def _summary(record: Record) -> str:
    test = "" if record.test_qwk is None else f", test {record.test_qwk:z.3f}"
    epochs = f"{record.epochs} epochs, " if record.epochs else ""
    synthetic = " (synthetic)" if record.data_source == "sample" else ""
    return f"dev QWK {record.dev_qwk:z.3f}{test}{synthetic}; {epochs}{record.seconds:.0f} s"
