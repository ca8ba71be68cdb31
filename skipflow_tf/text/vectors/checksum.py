"""Recognises local word vectors and encoders by their contents, since a name outlasts an edit."""

import functools
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skipflow_tf.config import NO_ENCODER
from skipflow_tf.data.tables.paths import user_path
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.text.vectors.embeddings import RANDOM

_READ_FROM_A_FOLDER = (".json", ".safetensors")


def inputs_checksum(settings: Mapping[str, Any], *others: str) -> str:
    """Of the files and folders that `embeddings`, `encoder` and `others` name; empty for none."""
    sources = settings.get("embeddings", RANDOM), settings.get("encoder", NO_ENCODER), *others
    paths = [user_path(str(source)) for source in sources if source not in (RANDOM, NO_ENCODER)]
    try:
        digests = [_digest(file, *_version(file)) for path in paths for file in _files_of(path)]
    except OSError as error:
        raise SkipFlowError(f"{error.filename}: cannot be read: {error.strerror}.") from error
    return hashlib.sha256(b"".join(digests)).hexdigest() if digests else ""


def _files_of(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.suffix in _READ_FROM_A_FOLDER)
    return [path] if path.is_file() else []


def _version(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.cache
def _digest(file: Path, *version: int) -> bytes:
    """A file of vectors may have gigabytes, so each version of it is read once."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
