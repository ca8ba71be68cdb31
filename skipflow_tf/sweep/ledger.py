"""A results file while sweeps write to it. Two at once share the cells between them."""

import hashlib
from pathlib import Path

import filelock

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.sweep.plan import Cell, Plan
from skipflow_tf.sweep.records import Key, Record, read_records, write_records


class Ledger:
    """The system frees its locks when a process dies, so a killed sweep leaves no claims."""

    def __init__(self, path: Path, plan: Plan) -> None:
        self.path, self._plan = path, plan
        self._locks = Path(f"{path.resolve()}.lock")
        self._claims: dict[Key, filelock.BaseFileLock] = {}
        self._records: dict[Key, Record] = {}
        self._version: tuple[int, ...] | None = None

    def records(self) -> dict[Key, Record]:
        """All that the file holds now, checked against the plan."""
        if (version := self._version_on_disk()) != self._version:
            records = read_records(self.path, self._plan.varied)
            self._plan.check(
                [r for r in records if r != self._records.get(self._key(r))], self.path
            )
            self._records, self._version = {self._key(r): r for r in records}, version
        return self._records

    def claim(self, cell: Cell) -> bool:
        """Whether the cell is now ours to train: not recorded, and in no other sweep's hands."""
        lock = self._lock(hashlib.sha256(repr(cell.key).encode()).hexdigest()[:16])
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            return False
        self._claims[cell.key] = lock
        if cell.key in self.records():
            self.release(cell)
        return cell.key in self._claims

    def release(self, cell: Cell) -> None:
        self._claims.pop(cell.key).release()

    def add(self, record: Record) -> None:
        with self._lock("file"):
            records = self.records() | {self._key(record): record}
            write_records(self.path, list(records.values()))
            self._records, self._version = records, self._version_on_disk()

    def _key(self, record: Record) -> Key:
        return record.key(self._plan.varied)

    def _lock(self, name: str) -> filelock.BaseFileLock:
        try:
            self._locks.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SkipFlowError(f"{self.path}: cannot be written: {error.strerror}.") from error
        return filelock.FileLock(self._locks / name)

    def _version_on_disk(self) -> tuple[int, ...]:
        if not self.path.exists():
            return ()
        status = self.path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
