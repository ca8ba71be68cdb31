"""The frozen encoder's features in training. An essay is encoded once, and then is in the cache."""

import contextlib
import functools
import hashlib
import logging
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import filelock
import numpy as np
from tqdm import tqdm

from skipflow_tf.backend import tf
from skipflow_tf.models.encoder.checkpoint import LAYERS, read_checkpoint
from skipflow_tf.models.encoder.transformer import Encoder
from skipflow_tf.settings import custom
from skipflow_tf.storage import files, scratch
from skipflow_tf.text.graph_tokens import as_tensor

logger = logging.getLogger(__name__)

# Essays' encodings on disk, which a command's folds, traits and processes share.
#
# A public corpus's stay for later commands. Any others go with the process's scratch folder.
# A cache that cannot be read or written only costs time.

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


ESSAYS_A_STEP = 32  # A kill loses no more work than this.
SECONDS_BETWEEN_LINES = 20


@functools.lru_cache(maxsize=1)
def load_encoder(
    source: str, layer: int = LAYERS, context: str = "sentence"
) -> tuple[Encoder, str]:
    """Also returns its checksum."""
    checkpoint = read_checkpoint(source, layer)
    return Encoder(checkpoint, context), checkpoint.checksum()


def encode_all(
    source: str,
    texts: Sequence[str],
    layer: int = LAYERS,
    context: str = "sentence",
    is_public: bool = False,
) -> np.ndarray:
    return encode(load_encoder(source, layer, context)[0], texts, is_public)


def encode(encoder: Encoder, texts: Sequence[str], is_public: bool = False) -> np.ndarray:
    """-> [essays, width]. Processes that ask for the same essays share out the work."""
    essays = as_tensor(texts).numpy()
    found, states = _fetch(encoder, essays)
    steps = np.split(np.arange(len(essays)), range(ESSAYS_A_STEP, len(essays), ESSAYS_A_STEP))
    waiting = [rows for rows in steps if not found[rows].all()]
    read, locks = _traced(encoder, is_public), folder(is_public)
    with _progress(len(steps), len(waiting), locks) as step_done:
        for patient in (False, True):  # First the steps that no other process is busy with.
            steps, waiting = waiting, []
            for rows in steps:
                name = f"{key_of('', essays[rows[0]])[0]:02x}"
                with _turn(locks / name, patient) as is_mine:
                    if is_mine:
                        states[rows] = read(tf.constant(essays[rows], tf.string))
                    else:
                        waiting.append(rows)
                if not patient:
                    step_done()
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
    signature = [tf.TensorSpec([None], tf.string)]
    return tf.function(
        lambda text: through_cache(encoder, text, is_public), signature, autograph=False
    )


def _key_of(reading: str, text: bytes) -> bytes:
    return key_of(f"{_code()} {reading}", text)


@functools.cache
def _code() -> str:
    """So that an edit to the encoder or its tokenizers retires what is cached."""
    others = r"skipflow_tf(\.models(\.encoder)?|\.(?!text|models).*)?"
    return "".join(
        custom.meaning_of(custom.imported_files([sys.modules[Encoder.__module__]], others))
    )


def _fetch(encoder: Encoder, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """bool [essays], and float32 [essays, width] with zeros for those not found."""
    keys = [_key_of(encoder.readings[-1], text) for text in texts]
    found, states = np.zeros(len(keys), bool), np.zeros((len(keys), encoder.width), np.float32)
    for row, state in fetch(keys).items():
        found[row], states[row] = True, state
    return found, states


def _store(encoder: Encoder, is_public: bool, texts: np.ndarray, layers: np.ndarray) -> np.ndarray:
    """Keeps every layer, so that trying a lower one costs no encoding. Returns the top one."""
    entries = (
        (_key_of(reading, text), state)
        for text, states in zip(texts, layers, strict=True)
        for reading, state in zip(encoder.readings, states, strict=True)
    )
    store(entries, is_public)
    return layers[:, -1].copy()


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


@contextlib.contextmanager
def _progress(steps: int, to_do: int, locks: Path) -> Iterator[Callable[[], None]]:
    """Yields what to call after each step. It logs, since a worker process has no terminal."""
    started = said = time.monotonic()
    done = 0

    def step_done() -> None:
        nonlocal done, said
        done, now = done + 1, time.monotonic()
        if speaks and done < to_do and now - said >= SECONDS_BETWEEN_LINES:
            share, left = 1 - (to_do - done) / steps, (now - started) / done * (to_do - done)
            logger.info(f"Encoding essays {share:.0%}, about {tqdm.format_interval(left)} left")
            said = now

    with _turn(locks / f"progress_{steps % 256}", patient=False) as speaks:  # One speaks for all.
        yield step_done
