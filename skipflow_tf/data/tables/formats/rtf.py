"""Reads rich text."""

import re
from pathlib import Path

from striprtf.striprtf import rtf_to_text

from skipflow_tf.data.tables.archives import reporting_damage
from skipflow_tf.data.tables.formats.sight import SMALLEST_POINTS, Look, Page, is_white
from skipflow_tf.data.tables.read_text import ReadText, advised

_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d{1,10})? ?|\\'..|\\.|[{}]|[^\\{}]+", re.S)
_CHARACTERS = re.compile(r"u|[lr]d?blquote|[lr]quote|e[mn]dash|bullet")
_SHADING = ("highlight", "cb", "chcbpat", "cbpat", "clcbpat")


def read_rtf(path: Path, name: str) -> ReadText:
    with reporting_damage(name):
        source = path.read_bytes().decode("cp1252", "replace")
        whole, seen = _text(_without(source, hidden=False)), _text(_without(source, hidden=True))
    page = Page()
    page.pieces, page.has_picture = [seen], "\\pict" in source
    is_cut = not source.rstrip("\0 \r\n").endswith("}")
    found = ["hidden_text"] * (whole.split() != seen.split()) + ["content_lost"] * is_cut
    return advised(page.text(), *found)


def _text(source: str) -> str:
    # striprtf would part a table's cells with bars, and an emoji into halves.
    text = rtf_to_text(re.sub(r"\\(nest)?cell\b", r"\\par", source), errors="replace")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _without(source: str, hidden: bool) -> str:
    """The source less its deleted and, if asked, its hidden text. striprtf keeps both."""
    table = re.search(r"\\colortbl([^}]*)", source)
    colours = [" ".join(re.findall(r"\d+", c)) for c in (table[1] if table else "").split(";")]
    whites = {number for number, colour in enumerate(colours) if is_white(f"rgb({colour})")}
    looks, kept = [Look()], []
    for token in _TOKEN.finditer(source.replace("HYPERLINK ", "")):  # Or its address is read.
        word, number, look = token[1], int(token[2] or 1), looks[-1]
        if token[0] == "{":
            looks.append(look)
        elif token[0] == "}":
            looks = looks[:-1] or looks
        elif word == "plain":
            looks[-1] = Look(shaded=look.shaded)
        elif word in ("v", "deleted"):  # Like a placeholder, deleted text is never read.
            looks[-1] = look.but(**{"hidden" if word == "v" else "placeholder": number != 0})
        elif word == "fs":
            looks[-1] = look.but(tiny=number / 2 < SMALLEST_POINTS)
        elif word == "cf":
            looks[-1] = look.but(white=number in whites)
        elif word in _SHADING and number and number not in whites:
            looks[-1] = look.but(shaded=True)
        elif (_CHARACTERS.fullmatch(word) if word else token[0] not in ("\\*", "\\\n")) and (
            look.placeholder or (hidden and look.is_unseen)
        ):
            kept.append("{}")  # Ends the control word before it.
            continue
        kept.append(token[0])
    return "".join(kept)
