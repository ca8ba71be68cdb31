"""Reads PDF. Each page is also drawn, and a word that leaves no mark there is hidden."""

import collections
import contextlib
import itertools
import re
import statistics
import threading
import unicodedata
from pathlib import Path
from typing import NamedTuple

import pypdfium2 as pdfium

from skipflow_tf.data.tables.formats.sight import SMALLEST_POINTS
from skipflow_tf.data.tables.read_text import ReadText, advised
from skipflow_tf.errors import SkipFlowError

MOST_PAGES = 100
_PIXELS = 1200  # Along the longer side of a drawn page.
_LEAST_CONTRAST = 16  # Of 255.
_BREAK_HYPHEN = "\x02"  # What PDFium makes of a hyphen that ends a line.
_PAGE_NUMBER = re.compile(r"\W*(page\s*)?\d{1,3}(\s*(of|/)\s*\d+)?\W*", re.I)
_ONE_AT_A_TIME = threading.Lock()  # PDFium is not safe in threads.


class _Word(NamedTuple):
    text: str
    left: float
    bottom: float
    right: float
    top: float


_Line = list[_Word]


def read_pdf(path: Path, name: str) -> ReadText:
    advisories: set[str] = set()
    try:
        with _ONE_AT_A_TIME, contextlib.closing(pdfium.PdfDocument(path)) as document:
            if len(document) > MOST_PAGES:
                raise SkipFlowError(f"{name}: has over {MOST_PAGES} pages, the limit.")
            pages = [_lines(page, advisories) for page in document]
            is_hyphenated = "TeX" in document.get_metadata_value("Producer")
    except pdfium.PdfiumError as error:
        cause = "has a password" if "password" in str(error) else "is damaged"
        raise SkipFlowError(f"{name}: is a PDF that {cause}. Save it again.") from error
    text = _paragraphs(_without_margins(pages))
    text = re.sub(f"{_BREAK_HYPHEN}\\s*", "" if is_hyphenated else "-", text)
    text = re.sub("[ﬀ-ﬆ]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    garbled = sum(
        unicodedata.category(c) in ("Cc", "Co") or c == "\ufffd" for c in text if c != "\n"
    )
    if garbled > len(text) / 5 or (not text and "content_lost" in advisories):
        raise SkipFlowError(f"{name}: is a PDF with no text to read, such as a scan.")
    return advised(text, *advisories)


def _lines(page: pdfium.PdfPage, advisories: set[str]) -> list[_Line]:
    page.set_rotation(0)
    left, bottom, right, top = page.get_bbox()
    scale = _PIXELS / max(*page.get_size(), 1)
    pixels = page.render(scale=scale, grayscale=True).to_numpy()
    lines: list[_Line] = []
    for word in _words(page.get_textpage()):
        rows = [max(0, round((top - y) * scale)) for y in (word.top, word.bottom)]
        columns = [max(0, round((x - left) * scale)) for x in (word.left, word.right)]
        patch = pixels[rows[0] : rows[1], columns[0] : columns[1]]
        is_drawn = patch.size and patch.max() - patch.min() >= _LEAST_CONTRAST
        if not is_drawn or word.top - word.bottom < SMALLEST_POINTS:
            advisories.update(["hidden_text"] * any(map(str.isalnum, word.text)))
        elif lines and lines[-1][-1].bottom < (word.top + word.bottom) / 2 < lines[-1][-1].top:
            lines[-1].append(word)
        else:
            lines.append([word])

    # A scan. Any text on it is a program's guess at the picture.
    pictures = [each.get_bounds() for each in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])]
    covered = sum((r - x) * (t - y) for x, y, r, t in pictures) / ((right - left) * (top - bottom))
    if covered > 0.5 or (len(lines) < 3 and covered > 0.1) or (not lines and pixels.min() < 128):
        advisories.add("content_lost")
    page.close()
    return lines


def _words(text: pdfium.PdfTextPage) -> list[_Word]:
    codes = (pdfium.raw.FPDFText_GetUnicode(text, i) for i in range(text.count_chars()))
    characters = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)
    words = []
    for word in re.finditer(f"[^\\s{_BREAK_HYPHEN}]+{_BREAK_HYPHEN}?", characters):
        ends = [text.get_charbox(index, loose=True) for index in (word.start(), word.end() - 1)]
        lefts, bottoms, rights, tops = zip(*ends, strict=True)
        words.append(_Word(word[0], min(lefts), min(bottoms), max(rights), max(tops)))
    return words


def _without_margins(pages: list[list[_Line]]) -> list[_Line]:
    """The lines, less page numbers and the headers and footers that pages share."""

    def place(line: _Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", _text(line)), round(line[0].top)

    edges = []
    for page in filter(None, pages):
        by_height = sorted(page, key=lambda line: line[0].top)
        edges += [by_height[0], *by_height[1:][-1:]]
    counts = collections.Counter(map(place, edges))
    margins = [e for e in edges if counts[place(e)] > 1 or _PAGE_NUMBER.fullmatch(_text(e))]
    return [line for page in pages for line in page if line not in margins]


def _paragraphs(lines: list[_Line]) -> str:
    """A line ends a paragraph if the next word would have fitted on it, or a wide gap follows."""
    if not lines:
        return ""
    margin = max(line[-1].right for line in lines)
    drops = [above[0].bottom - below[0].bottom for above, below in itertools.pairwise(lines)]
    usual = statistics.median_low([drop for drop in drops if drop > 0] or [0])
    pieces = [_text(lines[0])]
    for (above, below), drop in zip(itertools.pairwise(lines), drops, strict=True):
        word = below[0]
        has_room = margin - above[-1].right > (word.right - word.left) + (word.top - word.bottom)
        pieces += ["\n" if has_room or drop > 1.25 * usual else " ", _text(below)]
    return "".join(pieces)


def _text(line: _Line) -> str:
    return " ".join(word.text for word in line)
