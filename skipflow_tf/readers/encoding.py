"""Turns a file's bytes into text."""

import codecs
import dataclasses
import functools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage.files import reporting_failure

# What Windows and Macs save. With DOS and Unix code pages too, chardet misjudges short English.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"),
    *("mac_roman", *(f"cp{page}" for page in range(1250, 1258)), "cp874", "koi8_r"),
    *("cp932", "euc_jp", "gb18030", "big5", "cp949"),
)
# chardet names the least that fits its sample, and the file may have curly quotes further on.
_SUPERSETS = {"ascii": "utf-8", "iso8859-1": "cp1252"}
_BLOCK = 2**17

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    def opening(self) -> str:
        """Enough to tell the format by, from the first character that is not a space."""
        with self._open() as file:
            return file.read(_BLOCK).lstrip("\ufeff").lstrip()

    def lines(self) -> Iterator[str]:
        """Lines with their ends, which are LF, CRLF or CR."""
        with self._open() as file:
            if first := file.readline().lstrip("\ufeff"):
                yield first
            yield from file

    def read(self) -> str:
        return "".join(self.lines())

    def _open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, errors="replace", newline="")


def read_text(path: Path, encoding: str | None = None, name: str | None = None) -> str:
    with reporting_failure(name := name or str(path)):
        return open_text(path, name, encoding).read()


def open_text(path: Path, name: str, encoding: str | None) -> TextFile:
    """Says which encoding was guessed, and warns if characters are lost in it."""
    if not encoding:
        if not (encoding := detect_encoding(path)):
            raise SkipFlowError(f"{name}: is not a text file. Save it as CSV, .xlsx or JSON Lines.")
        if not encoding.startswith("utf"):
            logger.info("%s is read as %s. If that is wrong, give `encoding`.", name, encoding)
    file = TextFile(path, codecs.lookup(encoding).name)
    try:
        lost = next((n for n, line in enumerate(file.lines(), 1) if "\ufffd" in line), None)
    except UnicodeError as error:
        raise SkipFlowError(f"{name}: is not in {encoding}. Change --encoding.") from error
    if lost and file.encoding != "cp1252":  # Which lacks only five bytes. ASAP has one of them.
        logger.warning(
            "warning: %s, line %d: some characters are lost when read as %s. Try `encoding`.",
            *(name, lost, file.encoding),
        )
    return file


def detect_encoding(path: Path) -> str | None:
    """None if the file is not text."""
    import chardet

    # chardet sees only `max_bytes`, and a file's first accent may come on its last line.
    with reporting_failure(str(path)), path.open("rb") as file:
        start = file.read(_BLOCK)
        file.seek(0)
        blocks = iter(functools.partial(file.read, _BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii()), start) + file.read(_BLOCK)
    found = chardet.detect(sample, max_bytes=2 * _BLOCK - 4, include_encodings=_CANDIDATES)
    encoding = found["encoding"] and codecs.lookup(found["encoding"]).name
    return _SUPERSETS.get(encoding or "", encoding)


def check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError) as error:
        raise SkipFlowError(
            f"--encoding={encoding} is not a known encoding, such as utf-8, cp1252 or cp1251."
        ) from error
