"""Word vectors as text: a word and its numbers on each line, perhaps under a header."""

import dataclasses
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from skipflow_tf.errors import SkipFlowError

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


def entries(path: Path, stream: IO[str], words: set[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Each word whose lower case is in `words`, with its vector."""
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
