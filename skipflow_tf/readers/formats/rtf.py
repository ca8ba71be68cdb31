"""Reads rich text with striprtf, from a copy of the source that holds what a person would see."""

import collections
import re
from collections.abc import Iterator
from pathlib import Path

from striprtf.striprtf import rtf_to_text

from skipflow_tf.readers.archives import reporting_damage
from skipflow_tf.readers.cells import ReadText, advised, whole_characters
from skipflow_tf.readers.formats import SMALLEST_POINTS, Look, Page

_TOKEN = re.compile(
    r"(?:\\\*(?=\\shpinst))?\\([a-zA-Z]+)(-?\d{1,10})? ?|\\'..|\\.|[{}]|[^\\{}]+", re.S
)
_CHARACTERS = re.compile(r"u|[lr]d?blquote|[lr]quote|e[mn]dash|bullet")
# striprtf would skip a text box, part cells with bars, and read a link's address.
_REWRITTEN = dict.fromkeys(["shptxt", "cell", "nestcell"], r"\par ")
_REWRITTEN |= dict.fromkeys(["shp", "shpgrp", "shpinst", "field", "bin"], "{}")
# Objects, equations, attachments, WordArt and ruby, which striprtf skips.
_UNREAD = re.compile(r"\\(object|mmath|NeXTGraphic|sn gtextUNICODE)\b|\\fldinst[^}]{0,200}\bEQ ")
_FORMAT = ("v", "deleted", "fs", "cf", "highlight", "cb", "chcbpat")
_RESETS = {"plain": _FORMAT, "pard": ("cbpat", "intbl")}
_KEPT = {*_FORMAT, "cbpat", "intbl", "pict"}


def read_rtf(path: Path, name: str) -> ReadText:
    page = Page()
    with reporting_damage(name):
        pieces = list(_pieces(path.read_bytes().decode("latin-1")))
        whole = "".join(piece for piece, _ in pieces)
        shown = "".join("{}" if is_hidden else piece for piece, is_hidden in pieces)
        text = _text(shown)
        is_hidden = shown != whole and text.split() != _text(whole).split()
    page.pieces, page.has_picture = [text], "\\pict" in whole
    is_lost = _UNREAD.search(whole) or not whole.rstrip("\0 \r\n").endswith("}")
    return advised(page.text(), hidden_text=is_hidden, content_lost=is_lost)


def _text(source: str) -> str:
    # striprtf decodes only escaped bytes, and gives an emoji in halves. Its search for a font's
    # encoding runs on to the next new line, and then to the next semicolon.
    source = re.sub("[\x80-\xff]", lambda byte: f"\\'{ord(byte[0]):x}", source)
    source = re.sub(r"(?<!\\)\\fcharset\d+", r"\g<0> ;", source)
    text = rtf_to_text(re.sub(r"(?<!\\)(?=\\f\d)", "\n", source), errors="replace")
    return whole_characters(text)


def _pieces(source: str) -> Iterator[tuple[str, bool]]:
    """The source less its pictures and deleted text, and whether each piece is hidden text."""
    table = re.search(r"\\colortbl([^}]*)", source)
    entries = table[1].split(";") if table else []
    values = (",".join(re.findall(r"\\(?:red|green|blue)(\d+)", entry)) for entry in entries)
    colours = collections.defaultdict(str, {n: f"rgb({rgb})" for n, rgb in enumerate(values) if n})
    groups: list[dict[str, int]] = [{}]  # The numbers of the control words in force.
    cell_fills, column, position = [0], 0, 0
    while token := _TOKEN.match(source, position):
        word, number, state, position = token[1], int(token[2] or 1), groups[-1], token.end()
        if token[0] == "{":
            groups.append(state)
        elif token[0] == "}" and len(groups) > 1:
            groups.pop()
        elif word in _KEPT:
            groups[-1] = state | {word: number}
        elif word in _RESETS:
            groups[-1] = {key: value for key, value in state.items() if key not in _RESETS[word]}
        elif word == "bin":
            position += max(number, 0)
        elif word in ("trowd", "cellx"):
            cell_fills = [0] if word == "trowd" else [*cell_fills[:99], 0]
        elif word == "clcbpat":
            cell_fills[-1] = number
        elif word in ("cell", "row"):
            column = column + 1 if word == "cell" else 0
        elif _CHARACTERS.fullmatch(word) if word else token[0] not in ("}", "\\*", "\\\n"):
            fills = [state.get(key, 0) for key in ("highlight", "cb", "chcbpat", "cbpat")]
            fills += cell_fills[column : column + 1] * ("intbl" in state)
            look = Look(hidden=bool(state.get("v")), tiny=state.get("fs", 24) / 2 < SMALLEST_POINTS)
            look = look.but(ink=colours[state.get("cf", 0)]).on(*(colours[fill] for fill in fills))
            yield "{}" if state.get("deleted") or "pict" in state else token[0], look.is_unseen
            continue
        yield _REWRITTEN.get(word, token[0]), False
