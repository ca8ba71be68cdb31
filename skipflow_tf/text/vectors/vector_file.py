"""Streams a GloVe or word2vec file, and parses only the vectors that are wanted."""

import contextlib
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
from skipflow_tf.text.vectors import text_format

_BINARY_HEADER = re.compile(rb"(\d+) +(\d+) *\r?\n")
# Never in a text file: a control byte, or a byte outside ASCII among the first word's numbers.
_RAW_FLOATS = re.compile(rb"[\x00-\x08\x0e-\x19]|\A\S+ [^\r\n]*[\x80-\xff]")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_SAMPLE_BYTES = 4096
_CHUNK_BYTES = 1 << 20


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


def _entries(path: Path, stream: IO[bytes], words: set[str]) -> Iterator[tuple[str, np.ndarray]]:
    sample = stream.read(_SAMPLE_BYTES)
    stream.seek(0)
    if sample.startswith(b"PK\x03\x04"):
        raise SkipFlowError(f"{path}: is a zip archive. Unzip it, and name one vector file.")
    header = _BINARY_HEADER.match(sample)
    if header and _RAW_FLOATS.search(sample[header.end() :]):
        stream.seek(header.end())
        return _binary_entries(path, stream, words, count=int(header[1]), width=int(header[2]))
    telling = b"".join(itertools.islice((line for line in stream if not line.isascii()), 20))
    encoding = chardet.detect(telling, include_encodings=_ENCODINGS)["encoding"]
    stream.seek(0)
    return text_format.entries(
        path, io.TextIOWrapper(stream, encoding or "utf-8", "replace"), words
    )


def _binary_entries(
    path: Path, stream: IO[bytes], words: set[str], count: int, width: int
) -> Iterator[tuple[str, np.ndarray]]:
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
