"""One reader for each format of document. Each gives the text that a person sees on the page.

This file holds what they share: which text cannot be seen, and a page to collect the rest on.
"""

import dataclasses
import functools
import re
import zipfile
from typing import Any

from PIL import ImageColor

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.archives import check_unpacked_size, part_names
from skipflow_tf.readers.cells import ReadText, advised

SMALLEST_POINTS = 3.0
LEAST_CONTRAST = 16  # Of 255.
_FEWEST_WORDS_BESIDE_A_PICTURE = 50

MOST_BYTES = 20 * 2**20  # Of the text and its formatting; pictures are never unpacked.
MOST_TAGS = 250_000


@dataclasses.dataclass(frozen=True)
class Look:
    """The formatting in force at some place in a document."""

    hidden: bool = False
    tiny: bool = False
    white: bool = False
    shaded: bool = False  # What lies behind the text is, or may be, darker than paper.
    placeholder: bool = False
    ink: str = "auto"  # The colours themselves, which say more than `white` and `shaded`.
    paper: str = "white"

    @functools.cached_property
    def is_unseen(self) -> bool:
        ink, paper = _rgb(self.ink), _rgb(self.paper)
        blends = ink and all(abs(a - b) < LEAST_CONTRAST for a, b in zip(ink, paper, strict=True))
        return self.hidden or self.tiny or (self.white and not self.shaded) or bool(blends)

    def but(self, **changes: Any) -> "Look":
        return dataclasses.replace(self, **changes) if changes else self

    def on(self, *fills: str) -> "Look":
        """In front of the first fill that is a colour."""
        return self.but(paper=next(filter(_rgb, fills), self.paper))


class Page:
    """Collects a document's visible text, and advisories for the rest."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.advisories: set[str] = set()
        self.has_picture = False
        self._boxed: list[str] = []

    def write(self, text: str | None, look: Look) -> None:
        if not text:
            return
        if text.isspace() or not (look.is_unseen or look.placeholder):
            self.pieces.append(text)
        else:
            self.advisories.add("placeholder" if look.placeholder else "hidden_text")

    def end_box(self, start: int) -> None:
        """The pieces from `start` on are a text box's. They follow a paragraph that they split."""
        if start and self.pieces[start - 1] != "\n":
            self._boxed += self.pieces[start:]
            del self.pieces[start:]

    def end_paragraph(self) -> None:
        self.pieces += ["\n", *self._boxed]
        self._boxed = []

    def text(self) -> ReadText:
        text = "".join(self.pieces).strip()
        # Then the picture may well be the essay, photographed.
        is_lost = self.has_picture and len(text.split()) < _FEWEST_WORDS_BESIDE_A_PICTURE
        return advised(text, *self.advisories, content_lost=is_lost)


class Package:
    """Unpacks the parts of a .docx or an .odt, within one limit for them all."""

    def __init__(self, archive: zipfile.ZipFile, name: str, most_tags: int = MOST_TAGS) -> None:
        self.parts = part_names(archive)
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


@functools.lru_cache
def _rgb(colour: str) -> tuple[int, ...]:
    try:
        return ImageColor.getrgb(re.sub("(?i)^(?=[0-9a-f]{6}$)", "#", colour))[:3]
    except ValueError:
        return ()
