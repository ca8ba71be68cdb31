"""Released names from `data/` that the package no longer uses."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

from skipflow_tf.data.asap_files import open_asap
from skipflow_tf.data.tables import cell_text
from skipflow_tf.data.tables.encoding import DecodedFile

HEAD_ROWS = 20
Row = tuple[int, list[str]]


def read_rows(path: Path) -> Iterator[Row]:
    """ASAP's header, with its names in lower case, then every row after it."""
    table = open_asap(path)
    yield next((row.number - 1 for row in table), 1), table.columns
    for number, cells in table:
        yield number, list(map(cell_text, cells.values()))


@dataclasses.dataclass(frozen=True)
class TextFile(DecodedFile):
    stray_encoding: str | None = None  # Of the bytes that are not UTF-8 in a file that mostly is.

    def _read(self, limit: int, errors: str = "replace") -> Iterator[str]:
        for line in super()._read(limit, "surrogateescape" if self.stray_encoding else errors):
            yield re.sub("[\udc80-\udcff]+", self._decode_stray, line)

    def _decode_stray(self, match: re.Match[str]) -> str:
        stray = match[0].encode("utf-8", "surrogateescape")
        return stray.decode(self.stray_encoding or "utf-8", "replace")
