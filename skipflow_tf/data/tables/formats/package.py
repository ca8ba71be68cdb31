"""Unpacks the parts of a .docx or an .odt, within one limit for them all."""

import zipfile

from skipflow_tf.data.tables.archives import check_unpacked_size
from skipflow_tf.errors import SkipFlowError

MOST_BYTES = 20 * 2**20  # Of the text and its formatting; pictures are never unpacked.
MOST_TAGS = 250_000


class Package:
    def __init__(self, archive: zipfile.ZipFile, name: str, most_tags: int = MOST_TAGS) -> None:
        self.parts = {part.replace("\\", "/").lower(): part for part in archive.namelist()}
        self._archive, self._name, self._tags_left = archive, name, most_tags
        self._unpacked: list[str] = []

    def read(self, part: str) -> bytes:
        self._unpacked.append(self.parts[part.lower()])
        check_unpacked_size(self._archive, self._unpacked, MOST_BYTES, self._name)
        content = self._archive.read(self._unpacked[-1])
        self._tags_left -= content.count(b"<")
        if self._tags_left < 0:
            raise SkipFlowError(f"{self._name}: has over {MOST_TAGS:,} tags, the limit.")
        if b"<!ENTITY" in content.replace(b"\0", b""):  # Which would expand past both limits.
            raise zipfile.BadZipFile("it defines XML entities")
        return content
