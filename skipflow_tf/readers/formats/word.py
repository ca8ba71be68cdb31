"""Reads Word's .docx. The libraries for it misread ruby and equations, and keep hidden text."""

import functools
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import lxml.etree

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.archives import reporting_damage
from skipflow_tf.readers.cells import ReadText, advisories_of
from skipflow_tf.readers.formats import MOST_TAGS, SMALLEST_POINTS, Look, Package, Page
from skipflow_tf.storage import scratch

_MOST_INCLUDED = 20
_MARKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "den": "/"}
# Formatting, text that tracked changes removed, and the reading above a ruby's base.
_SKIPPED = {"pPr", "rPr", "del", "moveFrom", "rt"}
_UNREAD = {"OLEObject", "contentPart", "control", "subDoc", "ddList"}
_PROPERTIES = {"p": "pPr", "r": "rPr", "tbl": "tblPr", "tc": "tcPr", "sdt": "sdtPr"}
_SETTINGS = {"vanish", "showingPlcHdr", "sz", "color", "highlight", "shd", "pStyle", "rStyle"}
# Word's highlights whose names mean another colour in CSS.
_CSS = {"green": "lime", "darkGreen": "green", "darkGray": "gray", "lightGray": "silver"}


def read_docx(path: Path, name: str, read_part: Callable[[Path], str] | None = None) -> ReadText:
    """The body's paragraphs, tables included, as they read with tracked changes accepted.

    `read_part` reads a document of any format that this one includes.
    """
    with reporting_damage(name), zipfile.ZipFile(path) as archive:
        package = Package(archive, name, MOST_TAGS if read_part else MOST_TAGS // 10)
        parts = [n for n in package.parts if re.fullmatch(r"word/document\d*\.xml", n)]
        if not parts:
            raise SkipFlowError(f"{name}: is not a Word document. Save it again as .docx.")
        return _Reader(package, read_part).read(parts[0])


class _Reader:
    def __init__(self, package: Package, read_part: Callable[[Path], str] | None) -> None:
        self._package, self._read_part = package, read_part
        self._page, self._included = Page(), 0
        self._style = functools.cache(self._style_settings)

    def read(self, main: str) -> ReadText:
        document, styles = self._xml(main), self._xml("word/styles.xml")
        links = self._xml(f"word/_rels/{posixpath.basename(main)}.rels")
        self._targets = {link.get("Id"): link.get("Target", "") for link in links}
        self._styles = {_value(style, "styleId"): style for style in styles.iterfind("{*}style")}
        defaults = {_value(s, "type"): s for s in styles.xpath("*[@*[local-name()='default']=1]")}
        self._normal = _value(defaults.get("paragraph"), "styleId")
        look = Look().on(_value(document.find("{*}background"), "color"))
        self._walk(document, _look(look, *_settings(styles.iterfind("{*}docDefaults/*/*/*"))))
        return self._page.text()

    def _walk(self, element: Any, look: Look) -> None:
        tag, page = element.tag.rpartition("}")[2], self._page
        # A fallback is a second copy of a drawing, or else the only text of an emoji.
        if tag in _SKIPPED or (tag == "Fallback" and element.find("{*}t") is None):
            return
        if tag in _PROPERTIES:
            own = _settings(next(element.iterchildren(f"{{*}}{_PROPERTIES[tag]}"), []))
            style = dict(own).get(f"{tag}Style", self._normal if tag == "p" else "")
            look = _look(look, *self._style(style), *own)
        elif tag in ("AlternateContent", "pict"):
            look = look.on(*(fill.split(" ")[0] for fill in element.xpath(".//@fillcolor")))
        elif tag == "altChunk":
            self._include(self._targets.get(_value(element, "id"), ""), look)
        elif _is_unread(tag, element):
            page.advisories.add("content_lost")
        page.write(element.text if tag == "t" else _MARKS.get(tag), look)
        page.has_picture |= tag in ("blip", "imagedata")
        start = len(page.pieces)
        for child in element:
            self._walk(child, look)
        if tag == "txbxContent":
            page.end_box(start)
        elif tag == "p" and element.find("{*}pPr/{*}rPr/{*}del") is None:
            page.end_paragraph()

    def _style_settings(self, name: str, depth: int = 0) -> Iterable[tuple[str, str]]:
        if name not in self._styles or depth > 20:
            return []
        base = self._style(_value(self._styles[name].find("{*}basedOn")), depth + 1)
        return dict([*base, *_settings(self._styles[name].iterfind("*/*"))]).items()

    def _include(self, target: str, look: Look) -> None:
        part = posixpath.normpath(posixpath.join("/word", target)).lstrip("/").lower()
        self._included += 1
        is_too_many = self._included > _MOST_INCLUDED
        if is_too_many or part not in self._package.parts or not self._read_part:
            self._page.advisories.add("content_lost")
            return
        with scratch.folder() as folder:
            file = Path(folder, "part" + re.sub(r"[^.\w]", "", posixpath.splitext(part)[1][:9]))
            file.write_bytes(self._package.read(part))
            try:
                text = self._read_part(file)
            except SkipFlowError:
                self._page.advisories.add("content_lost")
                return
        self._page.write(text, look)
        self._page.pieces.append("\n")
        self._page.advisories.update(advisories_of(text))

    def _xml(self, part: str) -> Any:
        content = self._package.read(part) if part in self._package.parts else b"<none/>"
        parser = lxml.etree.XMLParser(remove_comments=True, remove_pis=True)
        return lxml.etree.fromstring(content, parser)


def _is_unread(tag: str, element: Any) -> bool:
    """Whether an element may show words or figures that its text does not give."""
    if tag == "graphicData":  # Such as SmartArt, a chart or ink.
        return not re.search(r"/(picture|wordprocessing[SGC]\w+)$", element.get("uri", ""))
    if tag == "oMath":  # Such as a root or a power.
        return len(element.findall("{*}r/{*}t")) < len(element.findall(".//{*}t"))
    if tag == "instrText":  # The old form of ruby and of equations.
        return (element.text or "").split()[:1] == ["EQ"]
    if tag == "sym":
        return not _value(element, "font").startswith("Wingdings")
    return tag in _UNREAD or (tag == "textpath" and "string" in element.attrib)


def _settings(properties: Iterable[Any]) -> Iterable[tuple[str, str]]:
    tagged = ((each.tag.rpartition("}")[2], each) for each in properties)
    return [(t, _value(each, "fill") or _value(each)) for t, each in tagged if t in _SETTINGS]


@functools.lru_cache
def _look(look: Look, *settings: tuple[str, str]) -> Look:
    given = dict(settings)
    for tag, name in (("vanish", "hidden"), ("showingPlcHdr", "placeholder")):
        if tag in given:
            look = look.but(**{name: given[tag] not in ("0", "false", "off")})
    if given.get("sz", "").isdecimal():
        look = look.but(tiny=int(given["sz"]) / 2 < SMALLEST_POINTS)
    highlight = given.get("highlight", "")
    look = look.on(_CSS.get(highlight, highlight), given.get("shd", ""))
    return look.but(ink=given.get("color", look.ink))


def _value(element: Any, name: str = "val") -> str:
    attributes, ending = [] if element is None else element.items(), f"}}{name}"
    return next((value for key, value in attributes if key.endswith(ending)), "")
