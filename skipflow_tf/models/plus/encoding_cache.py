"""Essays' encodings on disk, which a command's folds, traits and processes share.

A public corpus's stay for later commands. Any others go with the process's scratch folder.
A cache that cannot be read or written only costs time.
"""

import contextlib
import functools
import hashlib
import logging
import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from skipflow_tf import files, scratch

logger = logging.getLogger(__name__)

_FILE = "states.sqlite"
_WAIT_SECONDS = 60  # For another process's write.
_warn_once = functools.cache(logger.warning)


def folder(is_public: bool) -> Path:
    return files.cache_dir() / "public_encodings" if is_public else scratch.root() / "encodings"


def key_of(reading: str, text: bytes) -> bytes:
    """`reading` names all that the encoding depends on but the text."""
    return hashlib.sha256(reading.encode() + b"\0" + text).digest()


def fetch(keys: Sequence[bytes]) -> dict[int, np.ndarray]:
    """The states that are there, by their key's place in `keys`."""
    found = {}

    def read(database: sqlite3.Connection) -> None:
        for row, key in enumerate(keys):
            for (state,) in database.execute("SELECT state FROM states WHERE key = ?", [key]):
                found[row] = np.frombuffer(state, np.float32)

    for path in (folder(True) / _FILE, folder(False) / _FILE):
        if os.path.exists(path):  # noqa: PTH110 (It never raises.)
            _attempt(path, read)
    return found


def store(states: Iterable[tuple[bytes, np.ndarray]], is_public: bool) -> None:
    """All of them or, if the process is killed, none."""
    rows = [(key, state.tobytes()) for key, state in states]
    path = folder(is_public) / _FILE
    _attempt(path, lambda database: database.executemany("REPLACE INTO states VALUES (?, ?)", rows))


def _attempt(path: Path, action: Callable[[sqlite3.Connection], object]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS states (key BLOB PRIMARY KEY, state BLOB)")
            action(database)
    except (sqlite3.Error, OSError) as error:
        _warn_once(
            f"warning: {path}: cannot be used, so each fold encodes the essays again: {error}. "
            "Delete it, or set SKIPFLOW_CACHE to another folder."
        )
