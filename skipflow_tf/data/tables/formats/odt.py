"""Reads OpenDocument text, which LibreOffice saves."""

import functools
import io
import zipfile
from pathlib import Path

import odfdo

from skipflow_tf.data.tables.archives import check_unpacked_size, reporting_damage
from skipflow_tf.data.tables.formats.sight import SMALLEST_POINTS, Look, Page, is_shade, is_white
from skipflow_tf.data.tables.formats.word import MOST_DOCX_BYTES
from skipflow_tf.data.tables.read_text import ReadText
from skipflow_tf.errors import SkipFlowError

_PARTS = ("mimetype", "content.xml", "styles.xml", "META-INF/manifest.xml")
_MARKS = {"text:s": " ", "text:tab": "\t", "text:line-break": "\n", "draw:text-box": "\n"}
_SKIPPED = {"text:note", "text:tracked-changes", "office:annotation", "svg:title", "svg:desc"}
_FAMILIES = {"text:p": "paragraph", "text:h": "paragraph", "text:span": "text"}


def read_odt(path: Path, name: str) -> ReadText:
    with reporting_damage(name):
        document, page = odfdo.Document(_without_pictures(path, name)), Page()

        @functools.cache
        def styled(family: str, style_name: str | None, look: Look) -> Look:
            if not style_name or (style := document.get_style(family, style_name)) is None:
                return look
            look = styled(family, style.get_attribute_string("style:parent-style-name"), look)
            for properties in style.children:
                look = _look(properties.attributes, look)
            return look

        def walk(element: odfdo.Element, look: Look) -> None:
            tag = element.tag
            if tag in _SKIPPED:
                return
            if tag in _FAMILIES:
                look = styled(_FAMILIES[tag], element.get_attribute_string("text:style-name"), look)
            if tag == "text:hidden-text" or element.attributes.get("text:display") == "none":
                look = look.but(hidden=True)
            elif tag == "text:placeholder":
                look = look.but(placeholder=True)
            elif tag in ("table:table", "draw:text-box"):
                look = look.but(shaded=True)
            page.has_picture |= tag == "draw:image"
            page.write(_MARKS.get(tag, element.text), look)
            for child in element.children:
                walk(child, look)
                page.write(child.tail, look)
            page.pieces += ["\n"] * (_FAMILIES.get(tag) == "paragraph")

        walk(document.body, Look())
        return page.text()


def _without_pictures(path: Path, name: str) -> io.BytesIO:
    """odfdo unpacks all that it is given."""
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy := io.BytesIO(), "w") as small:
        parts = [part for part in _PARTS if part in archive.namelist()]
        check_unpacked_size(archive, parts, MOST_DOCX_BYTES, name)
        for part in parts:
            small.writestr(part, content := archive.read(part))
            if part == _PARTS[-1] and b"encryption-data" in content:
                raise SkipFlowError(f"{name}: has a password. Save it without one.")
    copy.seek(0)
    return copy


def _look(properties: dict[str, str], look: Look) -> Look:
    if display := properties.get("text:display"):
        look = look.but(hidden=display == "none")
    if colour := properties.get("fo:color"):
        look = look.but(white=is_white(colour))
    if (size := properties.get("fo:font-size", "")).endswith("pt"):
        look = look.but(tiny=float(size[:-2]) < SMALLEST_POINTS)
    return look.but(shaded=look.shaded or is_shade(properties.get("fo:background-color", "")))
