"""A model on disk: a JSON description and an npz of arrays, under one checksum. No pickle."""

import hashlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from skipflow_tf import files
from skipflow_tf.errors import SkipFlowError

DESCRIPTION_FILE = "ease.json"
ARRAYS_FILE = "ease.npz"
FORMAT = 1


def write(folder: Path, description: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Leaves the folder's other files alone."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    with files.atomic(folder / ARRAYS_FILE) as draft:
        draft.write_bytes(buffer.getvalue())
    description = {"format": FORMAT, **description}
    checksum = _checksum(description, buffer.getvalue())
    files.write_json(folder / DESCRIPTION_FILE, {"checksum": checksum, **description})


def read(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    path = folder / DESCRIPTION_FILE
    description = files.read_json(path)
    if not (isinstance(description, dict) and isinstance(description.get("format"), int)):
        raise SkipFlowError(f"{path}: does not describe an EASE model. Train the model again.")
    if description["format"] > FORMAT:
        raise SkipFlowError(
            f"{path}: has format {description['format']}, and this version reads {FORMAT}. "
            "Upgrade skipflow_tf."
        )
    try:
        content = (folder / ARRAYS_FILE).read_bytes()
    except OSError as error:
        raise SkipFlowError(f"{folder / ARRAYS_FILE}: cannot be read: {error.strerror}.") from error
    if description.pop("checksum", None) != _checksum(description, content):
        raise SkipFlowError(
            f"{folder}: {DESCRIPTION_FILE} or {ARRAYS_FILE} is damaged or has been changed. "
            "Copy both again, or train the model again."
        )
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return description, {name: array[()] for name, array in arrays.items()}


def _checksum(description: dict[str, Any], arrays: bytes) -> str:
    """Of what the JSON says rather than its bytes, so that other line ends do no harm."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode() + arrays).hexdigest()
