"""Reads PDF. Each page is also drawn, and compared with its text.

A word that leaves no mark is hidden, and marks that are no word's are lost.
"""

import collections
import contextlib
import ctypes
import functools
import itertools
import math
import re
import statistics
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.cells import ReadText, advised, whole_characters
from skipflow_tf.readers.formats import LEAST_CONTRAST, SMALLEST_POINTS
from skipflow_tf.storage.files import read_word_list

MOST_PAGES = 100
_PIXELS = 1200  # Along the longer side of a drawn page.
_MARGIN_POINTS = 54
_BREAK_HYPHEN = "\x02"  # What PDFium makes of a hyphen that ends a line.
_TYPED_IN = {raw.FPDF_ANNOT_WIDGET: b"V", raw.FPDF_ANNOT_FREETEXT: b"Contents"}
_PAGE_NUMBER = r"\W*(page\s*)?%d(\s*(of|/)\s*\d+)?\W*"
# Ligatures, and the letters that Word gives for those of Calibri.
_LIGATURE = re.compile(r"[ﬀ-ﬆƟ]|\B[ƩƫŌƞ](?![A-Z])")
_CALIBRI = {"Ɵ": "ti", "Ʃ": "tt", "ƫ": "tti", "Ō": "ft", "ƞ": "tf"}
_NO_LETTER = "[\0-\t\v-\x1f\x7f-\x9f\ue000-\uefff\uf100-\uf8ff\ufffd]"  # Bullets are \uf0xx.
# A gap in a word, or Hebrew or Arabic, of which PDFium gives some words backwards.
_MISREAD = re.compile(rf"\w{_NO_LETTER}|{_NO_LETTER}\w|[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


class _Word(NamedTuple):
    """Its place is as if the page were turned to read it."""

    text: str
    left: float
    bottom: float
    right: float
    top: float


_Line = list[_Word]


def read_pdf(path: Path, name: str) -> ReadText:
    advisories: set[str] = set()
    pages, typed = [], list[str]()
    try:
        with contextlib.closing(pdfium.PdfDocument(path)) as document:
            document.init_forms()
            if len(document) > MOST_PAGES:
                raise SkipFlowError(f"{name}: has over {MOST_PAGES} pages, the limit.")
            for number, page in enumerate(document):
                if answers := list(_typed_in_boxes(page)):
                    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)  # They join its text.
                    page.close()
                    page, typed = document[number], typed + answers
                pages.append(_lines(page, advisories, is_alone=len(document) == 1))
            is_xfa = document.get_formtype() == raw.FORMTYPE_XFA_FULL  # Only Adobe draws it.
    except pdfium.PdfiumError as error:
        cause = "has a password" if "password" in str(error) else "is damaged"
        raise SkipFlowError(f"{name}: is a PDF that {cause}. Save it again.") from error
    text = _paragraphs(lines := _without_margins(pages))
    text = _LIGATURE.sub(lambda c: _CALIBRI.get(c[0]) or unicodedata.normalize("NFKC", c[0]), text)
    text = _unbroken(whole_characters(text), len(lines))
    garbled = len(re.findall(f"{_NO_LETTER}|[\uf000-\uf0ff]", text))
    if garbled > len(text) / 10 or (not text and "content_lost" in advisories):
        raise SkipFlowError(f"{name}: is a PDF with no text to read, such as a scan.")
    letters = re.sub(r"\W", "", text)
    is_cut = any(re.sub(r"\W", "", answer) not in letters for answer in typed if " " in answer)
    is_lost = is_xfa or is_cut or _MISREAD.search(text)
    return advised(text, *advisories, content_lost=is_lost)


def _typed_in_boxes(page: pdfium.PdfPage) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        box = raw.FPDFPage_GetAnnot(page, index)
        if key := _TYPED_IN.get(raw.FPDFAnnot_GetSubtype(box)):
            size = raw.FPDFAnnot_GetStringValue(box, key, None, 0)
            raw.FPDFAnnot_GetStringValue(box, key, value := (ctypes.c_ushort * size)(), size)
            yield bytes(value).decode("utf-16", "replace")
        raw.FPDFPage_CloseAnnot(box)


def _lines(page: pdfium.PdfPage, advisories: set[str], is_alone: bool) -> list[_Line]:
    text, turns = _upright(page)
    left, bottom, right, top = _turned(turns, *page.get_bbox())
    scale = _PIXELS / max(*page.get_size(), 1)
    pixels = page.render(scale=scale, grayscale=True).to_numpy()
    # On a scan, any text is a program's guess at the picture, and is not painted.
    pictures = [each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    covered = sum((r - x) * (t - y) for x, y, r, t in pictures) / ((right - left) * (top - bottom))
    wordless = np.ones(pixels.shape, bool)
    lines: list[_Line] = []
    for word, grey, is_painted in _words(text, turns):
        edges = (top - word.top, top - word.bottom, word.left - left, word.right - left)
        upper, lower, start, end = [round(edge * scale) if edge > 0 else 0 for edge in edges]
        wordless[upper:lower, start:end] = False
        greys = np.bincount(pixels[upper:lower, start:end].ravel(), minlength=1)
        paper, drawn = int(greys.argmax()), greys.nonzero()[0]
        contrast = min(drawn[-1] - drawn[0], abs(grey - paper)) if drawn.size else 0
        is_seen = contrast >= LEAST_CONTRAST and (is_painted or covered > 0.1)
        if not is_seen or word.top - word.bottom < SMALLEST_POINTS:
            if any(map(str.isalnum, word.text)):
                advisories.add("hidden_text")
        elif lines and lines[-1][-1].bottom < (word.top + word.bottom) / 2 < lines[-1][-1].top:
            lines[-1].append(word)
        else:
            lines.append([word])

    if covered > (0.5 if len(lines) > 2 else 0.1) or _has_other_writing(pixels, wordless):
        advisories.add("content_lost")
    page.close()
    if is_alone and lines[1:]:  # No other page can show what is a header or a footer.
        by_height = sorted(lines, key=lambda line: line[0].top)
        for line, beside in (by_height[:2], by_height[:-3:-1]):
            word, height = line[0], line[0].top - line[0].bottom
            is_apart = abs(word.top - beside[0].top) > 2 * height
            is_in_margin = min(top - word.bottom, word.top - bottom) < _MARGIN_POINTS
            if is_in_margin and is_apart and not _text(line).endswith((".", "!", "?")):
                lines.remove(line)
    return lines


def _has_other_writing(pixels: np.ndarray, wordless: np.ndarray) -> bool:
    """Whether much of the writing is no word's, such as handwriting or text that is a picture."""
    corners = abs(np.diff(np.diff(pixels.astype(np.int16), axis=0), axis=1)) > 64
    others = corners & wordless[1:, 1:] & wordless[:-1, :-1]
    # Rules and boxes, even dotted ones, have no corners that lie at a slant to each other.
    whole, lost = (np.count_nonzero(each[:-5, :-5] & each[5:, 5:]) for each in (corners, others))
    return int(lost) > 30 + int(whole) / 5


def _upright(page: pdfium.PdfPage) -> tuple[pdfium.PdfTextPage, int]:
    """Turns the page to read it, since PDFium orders its words as they lie on the screen."""
    text = page.get_textpage()
    angles = [raw.FPDFText_GetCharAngle(text, i) for i in range(0, text.count_chars(), 25)]
    turns = -statistics.mode([round(math.degrees(angle) / 90) for angle in angles] or [0]) % 4
    if 90 * turns != page.get_rotation():
        page.set_rotation(90 * turns)
        text = page.get_textpage()
    return text, turns


def _turned(turns: int, left: float, bottom: float, right: float, top: float) -> tuple[float, ...]:
    return _turned(turns - 1, bottom, -right, top, -left) if turns else (left, bottom, right, top)


def _words(text: pdfium.PdfTextPage, turns: int) -> Iterator[tuple[_Word, int, bool]]:
    """Each word, the grey of its colour, and whether it is painted at all."""
    codes = map(raw.FPDFText_GetUnicode, itertools.repeat(text.raw), range(text.count_chars()))
    characters = "".join([chr(code) if code < 0x110000 else "\ufffd" for code in codes])
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    for word in re.finditer(f"[^\\s{_BREAK_HYPHEN}]+{_BREAK_HYPHEN}?", characters):
        ends = [text.get_charbox(index, loose=True) for index in (word.start(), word.end() - 1)]
        lefts, bottoms, rights, tops = zip(*ends, strict=True)
        box = _turned(turns, min(lefts), min(bottoms), max(rights), max(tops))
        mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(text.raw, word.start()))
        is_outlined = mode in (raw.FPDF_TEXTRENDERMODE_STROKE, raw.FPDF_TEXTRENDERMODE_FILL_STROKE)
        colour = raw.FPDFText_GetStrokeColor if is_outlined else raw.FPDFText_GetFillColor
        colour(text.raw, word.start(), red, green, blue, alpha)
        grey = (30 * red.value + 59 * green.value + 11 * blue.value) // 100
        is_painted = alpha.value > 0 and mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        yield _Word(word[0], *box), grey, is_painted


def _without_margins(pages: list[list[_Line]]) -> list[_Line]:
    """The lines, less page numbers and the headers and footers that pages share."""

    def place(line: _Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", _text(line)), round(line[0].top)

    edges: collections.Counter[tuple[str, int]] = collections.Counter()
    # The same page twice does not make its first line a header.
    distinct = {tuple(map(place, page)): (n, page) for n, page in enumerate(pages, 1) if page}
    for number, page in distinct.values():
        by_height = sorted(page, key=lambda line: line[0].top)
        for line in [by_height[0], *by_height[1:][-1:]]:
            is_number = re.fullmatch(_PAGE_NUMBER % number, _text(line), re.I)
            edges[place(line)] += 2 if is_number else 1
    lines = [line for page in pages for line in page]
    return [line for line in lines if edges[place(line)] < 2] or lines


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
        # In a column or a box, the margin is nearer than the page's.
        runs_on = len(above) > 3 and above[-1].text[-1] not in ".!?:" and word.text[0].islower()
        pieces += ["\n" if (has_room and not runs_on) or drop > 1.25 * usual else " ", _text(below)]
    return "".join(pieces)


def _text(line: _Line) -> str:
    return " ".join(word.text for word in line)


def _unbroken(text: str, lines: int) -> str:
    """A hyphen at the end of a line goes, unless it belongs to the word, as in well-known."""
    is_hyphenated = text.count(_BREAK_HYPHEN) > 2 + lines / 20
    own = set(re.findall(r"\w+", text.lower()))

    def mended(halves: re.Match[str]) -> str:
        first, second = halves[1].lower(), halves[2].lower()
        is_word = first + second in own or first + second in _english()
        is_compound = not is_hyphenated or {first, second} <= _english() or not halves[2].islower()
        return f"{halves[1]}-" if is_compound and not is_word else halves[1]

    return re.sub(rf"(?<!\w)(\w*+){_BREAK_HYPHEN}\s*(?=(\w*))", mended, text)


@functools.cache
def _english() -> set[str]:
    return {word.lower() for word, *_ in read_word_list("en-lexicon.txt")}
