"""The frozen encoder's features in training. An essay is encoded once, and then is in the cache.

A command's folds, traits and processes share the cache. A public corpus's states stay for later
commands, and any others go with the scratch folder. A cache that cannot be used only costs time.
"""

import contextlib
import functools
import hashlib
import logging
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import filelock
import numpy as np
from tqdm import tqdm

from skipflow_tf.backend import tf
from skipflow_tf.models.devices import scoring_device
from skipflow_tf.models.encoder.checkpoint import read_checkpoint
from skipflow_tf.models.encoder.transformer import Encoder
from skipflow_tf.settings import custom
from skipflow_tf.storage import files, scratch
from skipflow_tf.text.graph import TEXTS
from skipflow_tf.text.graph_tokens import as_tensor

logger = logging.getLogger(__name__)
_warn_once = functools.cache(logger.warning)

ESSAYS_A_STEP = 32  # A kill loses no more work than this.
SECONDS_BETWEEN_LINES = 20
_FILE = "states.sqlite"
_WAIT_SECONDS = 60  # For another process's write.
# The modules that decide no state: all of the package but `text` and this folder.
_OTHER_MODULES = r"skipflow_tf(\.(?!text\.|models\.encoder\.).*)?"


@functools.lru_cache(maxsize=1)
def load_encoder(source: str, layer: int, context: str) -> tuple[Encoder, str]:
    """Also returns its checksum."""
    checkpoint = read_checkpoint(source, layer)
    return Encoder(checkpoint, context), checkpoint.checksums[-1]


def encode_all(
    source: str, texts: Sequence[str], layer: int, context: str, is_public: bool = False
) -> np.ndarray:
    """-> [essays, width]. Processes that ask for the same essays share out the work."""
    encoder, essays = load_encoder(source, layer, context)[0], as_tensor(texts).numpy()
    found, states = _fetch(encoder, essays)
    steps = np.split(np.arange(len(essays)), range(ESSAYS_A_STEP, len(essays), ESSAYS_A_STEP))
    to_do = [rows for rows in steps if not found[rows].all()]
    read, locks = _traced(encoder, is_public), _folder(is_public)

    def take_step(rows: np.ndarray, patient: bool) -> bool:
        name = hashlib.sha256(essays[rows[0]]).hexdigest()[:2]  # So there are few lock files.
        with _turn(locks / name, patient) as is_mine:
            if is_mine:
                with scoring_device(has_encoder=True):
                    states[rows] = read(tf.constant(essays[rows], tf.string))
        return is_mine

    with _turn(locks / f"progress_{len(steps) % 256}", patient=False) as speaks_for_all:
        turns = _with_progress(to_do, len(steps)) if speaks_for_all else to_do
        taken_by_others = [rows for rows in turns if not take_step(rows, patient=False)]
        for rows in taken_by_others:
            take_step(rows, patient=True)  # By then they are in the cache.
    return states


def through_cache(encoder: Encoder, text: tf.Tensor, is_public: bool = False) -> tf.Tensor:
    """`encoder(text)`, for a graph that is not exported: it calls back into Python."""
    fetch, store = functools.partial(_fetch, encoder), functools.partial(_store, encoder, is_public)
    found, states = tf.numpy_function(fetch, [text], [tf.bool, tf.float32])
    rows = tf.where(~tf.ensure_shape(found, [None]))
    new = tf.gather_nd(text, rows)
    tops = tf.cond(
        tf.size(new) > 0,
        lambda: tf.numpy_function(store, [new, encoder.every_layer(new)], tf.float32),
        lambda: tf.zeros([0, encoder.width]),
    )
    return tf.ensure_shape(tf.tensor_scatter_nd_update(states, rows, tops), [None, encoder.width])


@functools.lru_cache(maxsize=1)
def _traced(encoder: Encoder, is_public: bool) -> Callable[[tf.Tensor], tf.Tensor]:
    return tf.function(
        lambda text: through_cache(encoder, text, is_public), [TEXTS], autograph=False
    )


@contextlib.contextmanager
def _turn(name: Path, patient: bool) -> Iterator[bool]:
    """Whether no other process holds `name`. If `patient`, it waits until none does."""
    with contextlib.ExitStack() as stack:
        is_mine, path = True, name.with_suffix(".lock")
        try:
            stack.enter_context(filelock.FileLock(path, timeout=-1 if patient else 0))
        except OSError as error:  # Where there can be no locks, each process works alone.
            is_mine = not isinstance(error, filelock.Timeout)
        yield is_mine


def _with_progress(to_do: Sequence[np.ndarray], all_steps: int) -> Iterator[np.ndarray]:
    """It logs lines rather than draw a bar, since a worker process has no terminal."""
    started = said = time.monotonic()
    for done, rows in enumerate(to_do):
        now, left = time.monotonic(), len(to_do) - done
        if done and now - said >= SECONDS_BETWEEN_LINES:
            time_left = tqdm.format_interval((now - started) / done * left)
            logger.info(f"Encoding essays {1 - left / all_steps:.0%}, about {time_left} left")
            said = now
        yield rows


def _fetch(encoder: Encoder, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """bool [essays], and float32 [essays, width] with zeros for those not found."""
    keys = [_key(encoder.readings[-1], text) for text in texts]
    found, states = np.zeros(len(keys), bool), np.zeros((len(keys), encoder.width), np.float32)

    def read(database: sqlite3.Connection) -> None:
        for row, key in enumerate(keys):
            for (state,) in database.execute("SELECT state FROM states WHERE key = ?", [key]):
                found[row], states[row] = True, np.frombuffer(state, np.float32)

    for path in (_folder(True) / _FILE, _folder(False) / _FILE):
        if os.path.exists(path):  # noqa: PTH110 (It never raises.)
            _transact(path, read)
    return found, states


def _store(encoder: Encoder, is_public: bool, texts: np.ndarray, layers: np.ndarray) -> np.ndarray:
    """Keeps every layer, so that trying a lower one costs no encoding. Returns the top one."""
    rows = [
        (_key(reading, text), state.tobytes())
        for text, states in zip(texts, layers, strict=True)
        for reading, state in zip(encoder.readings, states, strict=True)
    ]
    statement = "REPLACE INTO states VALUES (?, ?)"
    _transact(_folder(is_public) / _FILE, lambda database: database.executemany(statement, rows))
    return layers[:, -1].copy()


def _transact(path: Path, action: Callable[[sqlite3.Connection], object]) -> None:
    """Does all of `action` or, if the process is killed, none."""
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


def _folder(is_public: bool) -> Path:
    return files.cache_dir() / "public_encodings" if is_public else scratch.root() / "encodings"


def _key(reading: str, text: bytes) -> bytes:
    return hashlib.sha256(f"{_code()} {reading}\0".encode() + text).digest()


@functools.cache
def _code() -> str:
    """So that an edit to the encoder or its tokenizers retires what is cached."""
    transformer = sys.modules[Encoder.__module__]
    return "".join(custom.meaning_of(custom.imported_files([transformer], _OTHER_MODULES)))
