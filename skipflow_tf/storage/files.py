"""Writes files so that an interruption loses nothing, and finds those that are read."""

import contextlib
import importlib.metadata
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import scratch


@contextlib.contextmanager
def atomic(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yields a draft path for a file or folder, which becomes `path` if the block succeeds.

    A file that is replaced keeps its mode and its group, and a link still leads to it. Without
    `overwrite`, a file that another command has written in the meantime stays.
    """
    target = path.resolve() if os.path.islink(path) else path  # noqa: PTH114 (It never raises.)
    draft = target.with_name(f"{scratch.DRAFT}{uuid.uuid4().hex[:8]}-{target.name}")
    old = draft.with_name(f"{draft.name}-old")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch.tracking(draft):
            if replaces_file := target.is_file():
                draft.touch(mode=0o600)  # Nobody may read the draft who could not read the file.
            yield draft
            if not overwrite:
                target.touch(exist_ok=False)  # Only one of two commands can.
            elif replaces_file:
                _copy_access(target, draft)
            elif draft.is_dir() and target.is_dir():
                target.rename(old)  # Deleting it first could leave half of it, and no new one.
            draft.replace(target)
    except OSError as error:
        raise SkipFlowError(f"{path}: cannot be written: {error.strerror or error}.") from error
    finally:
        if os.path.lexists(old) and not target.exists():
            old.rename(target)
        scratch.discard(old)
        scratch.discard(draft)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    with reporting_failure(str(path)):
        try:
            return json.loads(path.read_text(encoding="utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise SkipFlowError(f"{path}: is not valid JSON: {error}.") from error


def read_word_list(name: str) -> list[list[str]]:
    """The entries of one of TextBlob's English lists."""
    lines = read_packaged(f"textblob/en/{name}").splitlines()
    return [line.split() for line in lines if line.strip() and not line.startswith(";")]


def read_packaged(name: str) -> str:
    """PACKAGE/FILE, without importing the package, which is slow."""
    path = importlib.metadata.distribution(name.partition("/")[0]).locate_file(name)
    return Path(str(path)).read_text("utf-8-sig")


@contextlib.contextmanager
def reporting_failure(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkipFlowError(f"{name}: cannot be read: {error.strerror or error}.") from error


def user_path(path: str | os.PathLike) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own fails on ~draft.csv)


def split_sheet(source: str | os.PathLike) -> tuple[Path, str | None]:
    """The path, and the sheet that `book.xlsx#Sheet` names."""
    path = user_path(source)
    parts = None if path.exists() else re.fullmatch(r"(?i)(.+\.(?:xls[xm]?|ods))#(.+)", str(path))
    return (Path(parts[1]), parts[2]) if parts else (path, None)


def cache_dir() -> Path:
    """$SKIPFLOW_CACHE, else `skipflow_tf` in the user's cache folder. It may not exist yet."""
    if chosen := os.environ.get("SKIPFLOW_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skipflow_tf"


def clear_essays_from_cache() -> None:
    """Up to version 0.2.0, users' own essays were cached too. Only public corpora are now."""
    for pattern in (f"tokens/{'[0-9a-f]' * 64}.txt.gz", "encodings/states.sqlite*"):
        with contextlib.suppress(OSError, RuntimeError):  # A service may have no home to read.
            for path in cache_dir().glob(pattern):
                scratch.discard(path)


def _copy_access(source: Path, target: Path) -> None:
    with contextlib.suppress(OSError, AttributeError):  # Not our group, or Windows.
        os.chown(target, -1, source.stat().st_gid)
    with contextlib.suppress(OSError):  # A memory stick has no modes.
        shutil.copymode(source, target)
