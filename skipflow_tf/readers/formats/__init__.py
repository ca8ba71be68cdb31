"""One reader for each format of document. Each gives the text that a person sees on the page."""

import dataclasses
import functools
import re
from typing import Any

from PIL import ImageColor

from skipflow_tf.readers.cells import ReadText, advised

# What every format means by text that cannot be seen.

SMALLEST_POINTS = 3.0
LEAST_CONTRAST = 16  # Of 255.
_FEWEST_WORDS_BESIDE_A_PICTURE = 50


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
        return advised(text, *self.advisories, *["content_lost"] * is_lost)


def is_white(colour: str) -> bool:
    """Whether a colour, by name, in hex or as rgb(), is white or too pale to tell from it."""
    colour = colour.strip().lower().removeprefix("#")
    try:
        if colour.startswith("rgb"):
            parts = colour.partition("(")[2].strip(") ").replace(",", " ").split()
            return min(map(float, parts[:3])) >= 240
        return min(bytes.fromhex(colour if len(colour) != 3 else "0".join([*colour, ""]))) >= 240
    except ValueError:
        return colour == "white"


def is_shade(colour: str) -> bool:
    blanks = ("", "auto", "none", "transparent", "inherit", "initial")
    return colour.strip().lower() not in blanks and not is_white(colour)


@functools.lru_cache
def _rgb(colour: str) -> tuple[int, ...]:
    try:
        return ImageColor.getrgb(re.sub("(?i)^(?=[0-9a-f]{6}$)", "#", colour))[:3]
    except ValueError:
        return ()
