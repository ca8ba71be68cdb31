"""Turns a file's bytes into text."""

import codecs
import dataclasses
import functools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.table import reporting_failure

# What Windows and Macs save. With DOS and Unix code pages too, chardet misjudges short English.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"),
    *("mac_roman", *(f"cp{page}" for page in range(1250, 1258)), "cp874", "koi8_r"),
    *("cp932", "euc_jp", "gb18030", "big5", "cp949"),
)
_SUPERSETS = {"ascii": "utf-8", "iso8859-1": "cp1252"}
_SAMPLE_BYTES = 2**17

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class DecodedFile:
    path: Path
    encoding: str

    CHUNK: ClassVar[int] = 2**16

    def lines(self) -> Iterator[str]:
        """Lines with their ends, which are LF, CRLF or CR."""
        return self._read(limit=-1)

    def chunks(self) -> Iterator[str]:
        """Lines in pieces of at most `CHUNK` characters, for a file that is all one line."""
        return self._read(self.CHUNK)

    def _read(self, limit: int, errors: str = "replace") -> Iterator[str]:
        with self.path.open(encoding=self.encoding, errors=errors, newline="") as file:
            line = file.readline(limit).lstrip("\ufeff")
            while line:
                yield line
                line = file.readline(limit)


def check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError) as error:
        raise SkipFlowError(
            f"--encoding={encoding} is not a known encoding, such as utf-8, cp1252 or cp1251."
        ) from error


def open_text(path: Path, name: str, encoding: str | None = None) -> DecodedFile:
    if not encoding:
        if not (encoding := detect_encoding(path)):
            raise SkipFlowError(f"{name}: is not a text file. Save it as CSV, .xlsx or JSON Lines.")
        if not encoding.startswith("utf"):
            logger.info("%s is read as %s. If that is wrong, give --encoding.", name, encoding)
    file = DecodedFile(path, codecs.lookup(encoding).name)
    try:
        lost = next((n for n, line in enumerate(file.lines(), 1) if "\ufffd" in line), None)
    except UnicodeError as error:
        raise SkipFlowError(f"{name}: is not in {encoding}. Change --encoding.") from error
    if lost and file.encoding != "cp1252":  # Which lacks only five bytes. ASAP has one of them.
        logger.warning(
            "warning: %s, line %d: some characters are lost when read as %s. Try --encoding.",
            *(name, lost, file.encoding),
        )
    return file


def read_text(path: Path, encoding: str | None = None, name: str | None = None) -> str:
    with reporting_failure(name := name or str(path)):
        return "".join(open_text(path, name, encoding).lines())


def detect_encoding(path: Path) -> str | None:
    """None if the file is not text."""
    import chardet

    # chardet sees only `max_bytes`, and a file's first accent may come on its last line.
    with reporting_failure(str(path)), path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
        file.seek(0)
        blocks = iter(functools.partial(file.read, _SAMPLE_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii()), start)
        sample += file.read(_SAMPLE_BYTES)
    found = chardet.detect(sample, max_bytes=2 * _SAMPLE_BYTES - 4, include_encodings=_CANDIDATES)
    encoding = found["encoding"] and codecs.lookup(found["encoding"]).name
    return _SUPERSETS.get(encoding or "", encoding)
