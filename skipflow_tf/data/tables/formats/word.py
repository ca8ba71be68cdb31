"""Reads Word's .docx."""

import posixpath
import re
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from skipflow_tf.data.tables.archives import check_unpacked_size, reporting_damage
from skipflow_tf.data.tables.formats.sight import SMALLEST_POINTS, Look, Page, is_shade, is_white
from skipflow_tf.data.tables.read_text import ReadText, advisories_of
from skipflow_tf.errors import SkipFlowError

MOST_DOCX_BYTES = 20 * 2**20  # Of the text and its formatting; pictures are never unpacked.
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, text that tracked changes removed, and a text box's second copy.
_SKIPPED = {"pPr", "rPr", "del", "moveFrom", "Fallback"}
_PROPERTIES = {"p": "pPr", "r": "rPr", "tbl": "tblPr", "tc": "tcPr", "sdt": "sdtPr"}


def read_docx(path: Path, name: str, read_part: Callable[[Path], str] | None = None) -> ReadText:
    """The body's paragraphs, tables included, as they read with tracked changes accepted.

    `read_part` reads a document of any format that this one includes.
    """
    with reporting_damage(name), zipfile.ZipFile(path) as archive:
        reader = _Reader(archive, name, read_part)
        parts = [n for n in reader.parts if re.fullmatch(r"word/document\d*\.xml", n)]
        if not parts:
            raise SkipFlowError(f"{name}: is not a Word document. Save it again as .docx.")
        return reader.read(parts[0])


class _Reader:
    def __init__(
        self, archive: zipfile.ZipFile, name: str, read_part: Callable[[Path], str] | None
    ) -> None:
        self.parts = {part.replace("\\", "/").lower(): part for part in archive.namelist()}
        self._archive, self._name, self._read_part = archive, name, read_part
        self._unpacked: list[str] = []
        self._page = Page()
        self._boxes: list[str] = []

    def read(self, main: str) -> ReadText:
        document = self._xml(main)
        links = self._xml(f"word/_rels/{posixpath.basename(main)}.rels")
        self._targets = {link.get("Id"): link.get("Target", "") for link in links}
        styles = self._xml("word/styles.xml").iterfind("{*}style")
        self._styles = {_value(style, "styleId"): style for style in styles}
        is_shaded = is_shade(_value(document.find("{*}background"), "color"))
        self._walk(document, Look(shaded=is_shaded))
        return self._page.text()

    def _walk(self, element: Element, look: Look) -> None:
        tag, page = element.tag.rpartition("}")[2], self._page
        if tag in _SKIPPED:
            return
        if tag in _PROPERTIES:
            look = self._look(element.find(f"{{*}}{_PROPERTIES[tag]}"), look)
        page.write(element.text if tag == "t" else _MARKS.get(tag), look)
        page.has_picture |= tag in ("blip", "imagedata")
        if tag == "OLEObject":
            page.advisories.add("content_lost")
        elif tag == "altChunk":
            self._include(self._targets.get(_value(element, "id"), ""), look)
        start = len(page.pieces)
        for child in element:
            self._walk(child, look.but(shaded=True) if tag == "txbxContent" else look)
        if tag == "txbxContent" and start and page.pieces[start - 1] != "\n":
            self._boxes += page.pieces[start:]  # It follows the paragraph that it interrupts.
            del page.pieces[start:]
        elif tag == "p":
            page.pieces += ["\n", *self._boxes]
            self._boxes = []

    def _look(self, properties: Element | None, look: Look, depth: int = 0) -> Look:
        for setting in [] if properties is None or depth > 20 else properties:
            tag, value = setting.tag.rpartition("}")[2], _value(setting)
            is_on = value not in ("0", "false", "off")
            if tag in ("pStyle", "rStyle", "basedOn") and value in self._styles:
                style = self._styles[value]  # Its `basedOn` comes before its own settings.
                look = self._look(style, look, depth + 1)
                look = self._look(style.find("{*}pPr"), look, depth + 1)
                look = self._look(style.find("{*}rPr"), look, depth + 1)
            elif tag == "vanish":
                look = look.but(hidden=is_on)
            elif tag == "showingPlcHdr":
                look = look.but(placeholder=is_on)
            elif tag == "sz" and value.isdecimal():
                look = look.but(tiny=int(value) / 2 < SMALLEST_POINTS)
            elif tag == "color":
                look = look.but(white=is_white(value))
            elif (
                (tag == "shd" and is_shade(_value(setting, "fill")))
                or (tag == "highlight" and is_shade(value))
                or (tag == "tblStyle" and value != "TableGrid")
            ):
                look = look.but(shaded=True)
        return look

    def _include(self, target: str, look: Look) -> None:
        part = posixpath.normpath(posixpath.join("/word", target)).lstrip("/").lower()
        if part not in self.parts or not self._read_part:
            self._page.advisories.add("content_lost")
            return
        with tempfile.TemporaryDirectory(prefix="skipflow_") as scratch:
            file = Path(scratch, "part" + re.sub(r"[^.\w]", "", posixpath.splitext(part)[1][:9]))
            file.write_bytes(self._bytes(part))
            try:
                text = self._read_part(file)
            except SkipFlowError:
                self._page.advisories.add("content_lost")
                return
        self._page.write(text, look)
        self._page.pieces.append("\n")
        self._page.advisories.update(advisories_of(text))

    def _xml(self, part: str) -> Element:
        return ElementTree.fromstring(self._bytes(part) if part in self.parts else "<none/>")

    def _bytes(self, part: str) -> bytes:
        self._unpacked.append(self.parts[part])
        check_unpacked_size(self._archive, self._unpacked, MOST_DOCX_BYTES, self._name)
        return self._archive.read(self.parts[part])


def _value(element: Element | None, name: str = "val") -> str:
    attributes = {} if element is None else element.attrib
    return next((v for key, v in attributes.items() if key.endswith(f"}}{name}")), "")
