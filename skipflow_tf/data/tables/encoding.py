"""Finds a text file's encoding, and reads its lines."""

import codecs
import dataclasses
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from skipflow_tf.errors import SkipFlowError

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# In order of likelihood. Statistical detectors misjudge English with a few curly quotes, so
# among these the one that spells a single language best is taken.
_LATIN = ("cp1252", "mac_roman", "cp1250", "cp1254", "cp850", "iso8859_2", "cp1257")
_ALPHABETS = (
    *("àâæçéèêëîïôœùûü", "äöüßé", "áéíñóúü¿¡ªº", "áàâãçéêíóôõúªº", "àèéìòù", "åäöæøé"),
    *("áðéíóúýþæö", "ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áéíóöőúüű", "ăâîşţ", "čćđšž"),
    *("çğıİöşüâ", "ąčęėįšųūž", "āčēģīķļņšūž"),
)
_PUNCTUATION = "‘’“”„«»–—…•€£°§©®™½\xa0"
_OTHER_SCRIPTS = [
    *("cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc_jp", "gb18030", "big5", "cp949"),
]
_UNDECODED = re.compile("[\udc80-\udcff]+")
_SAMPLE_BYTES = 1 << 16

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    stray_encoding: str | None = None  # Of the bytes that are not UTF-8 in a file that mostly is.

    CHUNK: ClassVar[int] = 1 << 16

    def lines(self) -> Iterator[str]:
        """Lines with their ends, which are LF, CRLF or CR."""
        return self._read(limit=-1)

    def chunks(self) -> Iterator[str]:
        """Lines in pieces of at most `CHUNK` characters, for a file that is all one line."""
        return self._read(self.CHUNK)

    def _read(self, limit: int) -> Iterator[str]:
        errors = "surrogateescape" if self.stray_encoding else "replace"
        with self.path.open(encoding=self.encoding, errors=errors, newline="") as file:
            line = file.readline(limit).lstrip("\ufeff")
            while line:
                if self.stray_encoding:
                    line = _UNDECODED.sub(self._decode_stray, line)
                yield line
                line = file.readline(limit)

    def _decode_stray(self, match: re.Match[str]) -> str:
        return _bytes_of(match[0]).decode(self.stray_encoding or "utf-8", "replace")


def check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError) as error:
        raise SkipFlowError(
            f"--encoding={encoding} is not a known encoding, such as utf-8, cp1252 or cp1251."
        ) from error


def open_text(path: Path, name: str, encoding: str | None = None) -> TextFile:
    """Looks at the whole file, since its first accent may come on its last line."""
    if encoding:
        try:
            with path.open(encoding=encoding) as whole:
                while whole.read(TextFile.CHUNK):
                    pass
        except UnicodeError as error:
            raise SkipFlowError(f"{name}: is not in {encoding}. Change --encoding.") from error
        return TextFile(path, encoding)
    with path.open("rb") as file:
        start = file.read(4096)
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return TextFile(path, encoding)
    marked_utf8 = start.startswith(codecs.BOM_UTF8)
    even_zeros, odd_zeros = start[::2].count(0), start[1::2].count(0)
    if not marked_utf8 and abs(even_zeros - odd_zeros) > len(start) / 20:
        return TextFile(path, "utf-16-be" if even_zeros > odd_zeros else "utf-16-le")
    controls = len(re.findall(rb"[\x00-\x08\x0e-\x19]", start))
    if not marked_utf8 and controls > max(4, len(start) / 20):
        raise SkipFlowError(f"{name}: is not a text file. Save it as CSV, .xlsx or JSON Lines.")

    sample = bytearray()
    utf8_lines = other_lines = 0
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as text:
        while line := text.readline(TextFile.CHUNK):
            if line.isascii():
                continue
            if not (undecoded := _UNDECODED.search(line)):
                utf8_lines += 1
                continue
            other_lines += 1
            if len(sample) < _SAMPLE_BYTES:
                first = max(0, undecoded.start() - 100)
                sample += _bytes_of(line[first : first + _SAMPLE_BYTES])
    if not other_lines:
        return TextFile(path, "utf-8")

    encoding = _guess_legacy_encoding(bytes(sample), name)
    if encoding != "cp1252":
        logger.warning(
            "warning: %s is not UTF-8 and is read as %s. If that is wrong, save it as UTF-8.",
            name,
            encoding,
        )
    if utf8_lines * 10 >= other_lines or marked_utf8:
        return TextFile(path, "utf-8", stray_encoding=encoding)
    return TextFile(path, encoding)


def _guess_legacy_encoding(sample: bytes, name: str) -> str:
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    in_long_runs = sum(length for length in runs if length > 3)
    if in_long_runs < max(8, sum(runs) / 4):  # Accents stand alone; other scripts fill words.
        faults = {code: _misspellings(sample.decode(code, "replace")) for code in _LATIN}
        best = min(faults, key=lambda code: faults[code])
        return best if faults[best] < faults["cp1252"] / 2 else "cp1252"

    import charset_normalizer

    whole_lines = sample[: sample.rfind(b"\n") + 1] or sample
    match = charset_normalizer.from_bytes(whole_lines, cp_isolation=_OTHER_SCRIPTS).best()
    if match is None:
        raise SkipFlowError(f"{name}: its encoding cannot be told. Save it as UTF-8.")
    return match.encoding


def _misspellings(text: str) -> int:
    """Characters foreign to the best-fitting language, and capitals or signs inside words."""
    unusual = [c for c in re.findall(r"[^\x00-\x7f]", text) if c not in _PUNCTUATION]
    foreign = min(
        sum(c not in letters and c.lower() not in letters for c in unusual)
        for letters in _ALPHABETS
    )
    capitals = sum(c.isupper() for c in re.findall(r"(?<=[a-z])[^\x00-\x7f]", text))
    signs = len(re.findall(r"(?<=[A-Za-z])[“”„«»•€£°§©®™½](?=[a-z])", text))
    return foreign + capitals + signs


def _bytes_of(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
