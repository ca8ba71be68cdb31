"""Paths as users type them."""

import os
import re
from pathlib import Path


def user_path(path: str | os.PathLike) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own fails on ~draft.csv)


def split_sheet(source: str | os.PathLike) -> tuple[Path, str | None]:
    """The path, and the sheet that `book.xlsx#Sheet` names."""
    path = user_path(source)
    parts = None if path.exists() else re.fullmatch(r"(?i)(.+\.(?:xls[xm]?|ods))#(.+)", str(path))
    return (Path(parts[1]), parts[2]) if parts else (path, None)
