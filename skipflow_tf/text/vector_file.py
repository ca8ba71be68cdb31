"""Streams a GloVe or word2vec file, and parses only the vectors that are wanted.

A text file has a word and its numbers on each line, perhaps under a header.
"""

import contextlib
import dataclasses
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, cast

import chardet
import numpy as np

from skipflow_tf.errors import SkipFlowError

_BINARY_HEADER = re.compile(rb"(\d+) +(\d+) *\r?\n")
# Never in a text file: a control byte, or a byte outside ASCII among the first word's numbers.
_RAW_FLOATS = re.compile(rb"[\x00-\x08\x0e-\x19]|\A\S+ [^\r\n]*[\x80-\xff]")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_SAMPLE_BYTES = 4096
_CHUNK_BYTES = 1 << 20

_MAX_LINE = 1 << 20
_MAX_HEADING_LINES = 20
_COUNT_AND_WIDTH = re.compile(r"(\d+)[ \t,;]+(\d+)")
_PADDING = " \t\n,;"

# What follows the word, and what parts the numbers. The one that finds most numbers is taken.
_SEPARATORS = (
    ("\t", "\t"),
    (" \t", " "),  # GloVe, word2vec, fastText.
    (";", ";"),
    (",", ","),
    (" \t", ","),  # Taghipour and Ng.
)

_Entries = Iterator[tuple[str, np.ndarray]]  # Words whose lower case is wanted, and their vectors.


def read_vectors(path: Path, words: Collection[str]) -> dict[str, np.ndarray]:
    """The vectors of those lower-case `words` that the file has.

    In a cased file a word's own spelling wins; failing that, the first (most frequent) other.
    """
    exact: dict[str, np.ndarray] = {}
    cased: dict[str, np.ndarray] = {}
    try:
        with _open(path) as stream:
            for word, vector in _entries(path, stream, set(words)):
                if not np.isfinite(vector).all():
                    raise SkipFlowError(f"{path}: the vector of {word!r} has NaN or infinity.")
                (exact if word == word.lower() else cased).setdefault(word.lower(), vector)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SkipFlowError(f"{path}: cannot be read: {cause}.") from error
    return cased | exact


@contextlib.contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as stream:
        gzipped = stream.peek(2).startswith(b"\x1f\x8b")
        yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if gzipped else stream


def _entries(path: Path, stream: IO[bytes], words: set[str]) -> _Entries:
    sample = stream.read(_SAMPLE_BYTES)
    stream.seek(0)
    if sample.startswith(b"PK\x03\x04"):
        raise SkipFlowError(f"{path}: is a zip archive. Unzip it, and name one vector file.")
    header = _BINARY_HEADER.match(sample)
    if header and _RAW_FLOATS.search(sample[header.end() :]):
        stream.seek(header.end())
        return _binary_entries(path, stream, words, count=int(header[1]), width=int(header[2]))
    # Only lines outside ASCII can tell one encoding from another.
    telling = b"".join(itertools.islice((line for line in stream if not line.isascii()), 20))
    encoding = chardet.detect(telling, include_encodings=_ENCODINGS)["encoding"]
    stream.seek(0)
    return _text_entries(path, io.TextIOWrapper(stream, encoding or "utf-8", "replace"), words)


def _binary_entries(
    path: Path, stream: IO[bytes], words: set[str], count: int, width: int
) -> _Entries:
    """word2vec's binary format: each word, a space, `width` float32s, and perhaps a newline."""
    buffer, start = b"", 0
    for index in range(count):
        if len(buffer) - start < _CHUNK_BYTES // 2:
            buffer, start = buffer[start:] + stream.read(_CHUNK_BYTES), 0
        space = buffer.find(b" ", start)
        end = space + 1 + 4 * width
        if space < 0 or end > len(buffer):
            raise SkipFlowError(
                f"{path}: breaks off at word {index + 1:,} of {count:,}. Download it again."
            )
        word = buffer[start:space].lstrip(b"\n").decode(errors="replace")
        if word.lower() in words:
            yield word, np.frombuffer(buffer[space + 1 : end], "<f4")
        start = end
    if (buffer[start:] + stream.read(_SAMPLE_BYTES)).strip():
        raise SkipFlowError(f"{path}: holds more than its header's {count:,} × {width} floats.")


def _text_entries(path: Path, stream: IO[str], words: set[str]) -> _Entries:
    numbered = enumerate(iter(lambda: stream.readline(_MAX_LINE), ""), start=1)
    lines = ((number, line) for number, line in numbered if line.lstrip(_PADDING))
    layout, width, promised, first = _read_heading(path, lines)

    count = 0
    for number, line in itertools.chain([first], lines):
        count += 1
        word, rest = layout.split(line)
        # The first line shows a wrong layout, and an unfinished one a download cut short.
        if word.lower() in words or count == 1 or not line.endswith("\n"):
            vector = _parse(layout.fields(rest), width, f"{path}: line {number:,} ({word[:40]!r})")
            if vector is not None and word.lower() in words:
                yield word, vector
    if count < promised:
        raise SkipFlowError(
            f"{path}: has {count:,} vectors, but its header says {promised:,}. "
            "Download it again, or delete the header if it was shortened on purpose."
        )


@dataclasses.dataclass(frozen=True)
class _Layout:
    word: re.Pattern[str]
    separator: str

    def split(self, line: str) -> tuple[str, str]:
        """The word, and the rest of the line unparsed."""
        match = self.word.match(line)
        if not match:
            return line.strip(), ""
        word = match["bare"] if match["quoted"] is None else match["quoted"].replace('""', '"')
        return word.strip(" "), line[match.end() :]

    def fields(self, rest: str) -> list[str]:
        rest = rest.rstrip(_PADDING).replace('"', "")
        if self.separator != ",":
            rest = rest.replace(",", ".")  # Decimal commas.
        return rest.split() if self.separator == " " else rest.split(self.separator)


def _read_heading(
    path: Path, lines: Iterator[tuple[int, str]]
) -> tuple[_Layout, int, int, tuple[int, str]]:
    """Reads up to the first vector: the layout, the width, the header's count, and that line."""
    layouts = [_Layout(_word_pattern(after), between) for after, between in _SEPARATORS]
    promised = stated_width = 0
    for number, line in itertools.islice(lines, _MAX_HEADING_LINES):
        if header := _COUNT_AND_WIDTH.fullmatch(line.replace('"', "").rstrip(_PADDING).lstrip()):
            promised, stated_width = int(header[1]), int(header[2])
            continue
        readings = [(layout, layout.fields(layout.split(line)[1])) for layout in layouts]
        layout, fields = max(readings, key=lambda reading: sum(map(_is_number, reading[1])))
        if _is_vector(fields):
            return layout, stated_width or len(fields), promised, (number, line)
    raise SkipFlowError(
        f"{path}: is not a GloVe or word2vec file: none of its first lines is a word followed by "
        "numbers."
    )


def _word_pattern(ends: str) -> re.Pattern[str]:
    """A word may itself be a separator or a quote, and a spreadsheet may have quoted it."""
    return re.compile(f' *(?:"(?P<quoted>(?:[^"{ends}]|""|[,;])++)"|(?P<bare>.[^{ends}]*))[{ends}]')


def _parse(fields: list[str], width: int, where: str) -> np.ndarray | None:
    """None for a phrase, such as GloVe 840B's "at name@domain.com", which is never a token."""
    if len(fields) > width and not all(map(_is_number, fields[:-width])):
        return None
    if len(fields) != width:
        raise SkipFlowError(f"{where}: has {len(fields)} numbers, where {width} are expected.")
    try:
        return np.array(fields, np.float64)
    except ValueError as error:
        raise SkipFlowError(f"{where}: {error}.") from error


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _is_vector(fields: list[str]) -> bool:
    """Mostly numbers, so that a damaged first vector is reported, not passed over as a title."""
    column_names = [[str(start + i) for i in range(len(fields))] for start in (0, 1)]  # As pandas.
    return sum(map(_is_number, fields)) > max(1, len(fields) / 2) and fields not in column_names
