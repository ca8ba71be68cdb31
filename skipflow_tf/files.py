"""Writing files so that an interruption loses nothing, and where cached files go."""

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skipflow_tf.errors import SkipFlowError


def cache_dir() -> Path:
    """$SKIPFLOW_CACHE, else `skipflow_tf` in the user's cache folder. It may not exist yet."""
    if chosen := os.environ.get("SKIPFLOW_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skipflow_tf"


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a draft path for a file or folder, which becomes `path` if the block succeeds."""
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}-{path.name}")
    old = draft.with_name(f"{draft.name}-old")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if draft.is_dir() and path.is_dir():
            path.rename(old)  # Deleting it first could leave half of it, and no new one.
        draft.replace(path)
    except OSError as error:
        raise SkipFlowError(f"{path}: cannot be written: {error.strerror or error}.") from error
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        shutil.rmtree(old, ignore_errors=True)
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.exists():
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SkipFlowError(f"{path}: cannot be read: {error.strerror or error}.") from error
    except (ValueError, RecursionError) as error:
        raise SkipFlowError(f"{path}: is not valid JSON: {error}.") from error
