"""Temporary files, which may hold students' work and so must not outlive their process.

A process keeps them all in one private folder, and holds a lock on it for as long as it lives.
The system frees the lock however the process dies, and the next command then removes the folder.
"""

import atexit
import contextlib
import os
import shutil
import tempfile
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import filelock

SHARED = "SKIPFLOW_SCRATCH"  # Names the folder that a parent process lends to its child.
DRAFT = ".draft-"
_PREFIX = "skipflow-scratch-"

_owned: dict[int, tuple[Path, filelock.BaseFileLock]] = {}  # By process, since a fork copies it.
_turn = threading.Lock()


def root() -> Path:
    """This process's folder. It is made again if the system's own cleaning has removed it."""
    if lent := os.environ.get(SHARED):
        return Path(lent)
    with _turn:
        if os.getpid() not in _owned or not _owned[os.getpid()][0].is_dir():
            clear()
            folder = Path(tempfile.gettempdir(), _PREFIX + uuid.uuid4().hex)
            (lock := _lock_of(folder)).acquire()  # First, or the folder would look abandoned.
            _owned[os.getpid()] = folder, lock
            folder.mkdir(mode=0o700)
            remove_abandoned()
        return _owned[os.getpid()][0]


def new_folder() -> Path:
    """It lasts until its user removes it, or the process ends."""
    return Path(tempfile.mkdtemp(dir=root()))


@contextlib.contextmanager
def folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=root()) as name:
        yield Path(name)


def copy_of(stream: IO[bytes]) -> Path:
    """A file with the rest of the stream in it, which lasts until the process ends."""
    path = new_folder() / "input"
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


@contextlib.contextmanager
def tracking(draft: Path) -> Iterator[None]:
    """A draft lies beside its target. If this process dies, a note here leads the next to it."""
    note = root() / f"{uuid.uuid4().hex}.note"
    note.write_bytes(os.fsencode(draft.absolute()))
    try:
        yield
    finally:
        note.unlink(missing_ok=True)


@atexit.register
def clear() -> None:
    """Removes this process's folder."""
    if owned := _owned.pop(os.getpid(), None):
        _remove(*owned)


def remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}{'[0-9a-f]' * 32}"):
        with contextlib.suppress(OSError):  # Its process lives, or another has just removed it.
            if not hasattr(os, "getuid") or folder.lstat().st_uid == os.getuid():
                (lock := _lock_of(folder)).acquire(blocking=False)
                _remove(folder, lock)


def discard(path: Path) -> None:
    """Removes a file or a folder, if it is there."""
    shutil.rmtree(path, ignore_errors=True)
    with contextlib.suppress(OSError):
        path.unlink()


def _lock_of(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(f"{folder}.lock", thread_local=False)


def _remove(folder: Path, lock: filelock.BaseFileLock) -> None:
    for note in folder.glob("*.note"):
        with contextlib.suppress(OSError):
            if (draft := Path(os.fsdecode(note.read_bytes()))).name.startswith(DRAFT):
                discard(draft)
    discard(folder)
    lock.release()
    discard(Path(lock.lock_file))
