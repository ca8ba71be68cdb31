"""Reads OpenDocument text, which LibreOffice saves."""

import functools
import io
import re
import zipfile
from pathlib import Path

import odfdo

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.archives import reporting_damage
from skipflow_tf.readers.cells import ReadText
from skipflow_tf.readers.formats import SMALLEST_POINTS, Look, Package, Page
from skipflow_tf.readers.names import word_set

_PARTS = ("mimetype", "content.xml", "styles.xml", "META-INF/manifest.xml")
_MARKS = {"text:s": " ", "text:tab": "\t", "text:line-break": "\n"}
_SKIPPED = word_set(
    "text:note text:tracked-changes text:ruby-text text:table-of-content-source",
    "office:annotation office:binary-data svg:title svg:desc",
)
_UNREAD = word_set("draw:object draw:object-ole draw:plugin draw:control")
_STYLE_NAMES = ("text:style-name", "table:style-name", "draw:style-name")
_STYLES = "/*/*/style:style | /*/*/style:page-layout"


def read_odt(path: Path, name: str) -> ReadText:
    with reporting_damage(name):
        document, page = odfdo.Document(_without_pictures(path, name)), Page()
        found = [*document.styles.get_elements(_STYLES), *document.content.get_elements(_STYLES)]
        styles = {style.get_attribute_string("style:name"): style for style in found}

        @functools.cache
        def styled(style_name: str | None, look: Look, depth: int = 0) -> Look:
            if not style_name or style_name not in styles or depth > 20:
                return look
            style = styles[style_name]
            look = styled(style.attributes.get("style:parent-style-name"), look, depth + 1)
            return functools.reduce(_look, (each.attributes for each in style.children), look)

        def walk(element: odfdo.Element, look: Look) -> None:
            tag, attributes, start = element.tag, element.attributes, len(page.pieces)
            if tag in _UNREAD:
                page.advisories.add("content_lost")
            if tag in _SKIPPED or tag in _UNREAD:
                return
            look = styled(next(filter(None, map(attributes.get, _STYLE_NAMES)), None), look)
            if tag == "text:hidden-text" or attributes.get("text:display") == "none":
                look = look.but(hidden=True)
            elif tag == "text:placeholder":
                look = look.but(placeholder=True)
            page.has_picture |= tag == "draw:image"
            page.write(_MARKS.get(tag) or _spaced(element.text, page), look)
            for child in element.children:
                walk(child, look)
                page.write(_spaced(child.tail, page), look)
            if tag in ("text:p", "text:h"):
                page.end_paragraph()
            elif tag in ("draw:text-box", "draw:custom-shape"):
                page.end_box(start)

        layouts = [master.page_layout for master in document.styles.master_pages]
        walk(document.body, styled(layouts[0], Look()) if layouts else Look())
        return page.text()


def _without_pictures(path: Path, name: str) -> io.BytesIO:
    """odfdo unpacks all that it is given."""
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy := io.BytesIO(), "w") as small:
        package = Package(archive, name)
        for part in (part for part in _PARTS if part.lower() in package.parts):
            small.writestr(part, content := package.read(part))
            if part == _PARTS[-1] and b"encryption-data" in content:
                raise SkipFlowError(f"{name}: has a password. Save it without one.")
    copy.seek(0)
    return copy


def _spaced(text: str | None, page: Page) -> str:
    """A run of white space in the XML is one space, or none at the start of a line."""
    text = re.sub(r"[ \t\n]{2,}|[\t\n]", " ", text or "")
    return text.lstrip(" ") if page.pieces[-1:] == ["\n"] else text


def _look(look: Look, properties: dict[str, str]) -> Look:
    if display := properties.get("text:display"):
        look = look.but(hidden=display == "none")
    if properties.get("style:use-window-font-color") == "true":
        look = look.but(ink="auto")
    elif colour := properties.get("fo:color"):
        look = look.but(ink=colour)
    if (size := properties.get("fo:font-size", "")).endswith("pt"):
        look = look.but(tiny=float(size[:-2]) < SMALLEST_POINTS)
    fill = "" if properties.get("draw:fill") == "none" else properties.get("draw:fill-color", "")
    return look.on(fill, properties.get("fo:background-color", ""))
