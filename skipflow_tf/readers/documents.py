"""Reads an essay that is a file of its own, by its contents first and its suffix second."""

import email
import email.policy
import functools
import re
from pathlib import Path

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.archives import UNREADABLE, opened_zip, part_names, reporting_damage
from skipflow_tf.readers.cells import advised
from skipflow_tf.readers.encoding import read_text
from skipflow_tf.readers.names import word_set
from skipflow_tf.readers.table import Row, Table
from skipflow_tf.storage.files import reporting_failure

PLAIN_SUFFIXES = (".txt", ".md")
PAGE_SUFFIXES = (".html", ".htm", ".xhtml")
# With what students hand in that cannot be read, since that too needs a row.
ESSAY_SUFFIXES = word_set(
    *PLAIN_SUFFIXES,
    *PAGE_SUFFIXES,
    ".docx .docm .dotx .odt .rtf .pdf .mht .mhtml",
    ".doc .pages .wps .wpd .gdoc .tex .ppt .pptx .key .odp .rar .7z .url .webloc",
    ".jpg .jpeg .png .heic .gif .tif .tiff .bmp .webp .mp3 .m4a .mp4 .mov",
)
MOST_DOCUMENT_BYTES = 100 * 2**20

_ZIP_SIGNATURE = b"PK\x03\x04"
_SIGNATURES = {
    b"%PDF-": "pdf",
    b"{\\rtf": "rtf",
    b"\xd0\xcf\x11\xe0": "old office",  # .xls or .doc, or a newer file with a password.
    b"PAR1": "parquet",
    b"\x1f\x8b": "gzip",
}
_PAGE_START = re.compile(r"\s*(<[?!][^>]*>\s*){0,5}<(html|head|body|meta|table)\b[^>]*>\s*<", re.I)
_OTHER_STYLE_SHEET = re.compile(r"<link\s[^<>]*stylesheet|@import\s", re.I)


def read_document(
    path: Path, encoding: str | None = None, name: str | None = None, is_part: bool = False
) -> str:
    """`is_part` says that another document includes this one, which then may include no more."""
    name, suffix = name or str(path), path.suffix.lower()
    with reporting_failure(name), path.open("rb") as file:
        start = file.read(1024)
        if path.stat().st_size > MOST_DOCUMENT_BYTES:
            raise SkipFlowError(f"{name}: is over {MOST_DOCUMENT_BYTES >> 20} MB, the limit.")
    kind = file_kind(path, name)
    is_zip = start.startswith(_ZIP_SIGNATURE)
    # Each library is imported only for a file that needs it.
    if kind == "pdf" or (suffix == ".pdf" and not is_zip):
        from skipflow_tf.readers.confinement import confined
        from skipflow_tf.readers.formats.pdf import read_pdf

        return confined(read_pdf, path, name)
    if kind == "rtf":
        from skipflow_tf.readers.formats.rtf import read_rtf

        return read_rtf(path, name)
    if kind == "odt":
        from skipflow_tf.readers.formats.odt import read_odt

        return read_odt(path, name)
    if kind == "docx" or suffix == ".docx":
        from skipflow_tf.readers.formats.word import read_docx

        read_part = None if is_part else functools.partial(read_document, is_part=True)
        return read_docx(path, name, read_part)
    if start.lower().startswith(b"mime-version:") or suffix in (".mht", ".mhtml"):
        return read_page(_page_in_mail(path, name))
    may_be_text = suffix in (*PLAIN_SUFFIXES, *PAGE_SUFFIXES, ".rtf", "")
    if is_zip or not (may_be_text or is_page(start.decode("utf-8-sig", "replace"))):
        raise SkipFlowError(f"{name}: {UNREADABLE}")
    text = read_text(path, encoding, name)
    return read_page(text) if suffix in PAGE_SUFFIXES or is_page(text) else text.strip()


def essay_table(name: str, file: Path, text: str) -> Table:
    row = Row(1, {"id": file.stem, "file": file.name, "text": text})
    return Table(name, list(row.cells), lambda: iter([row]), text_column="text")


def file_kind(path: Path, name: str) -> str | None:
    """What a file's first bytes say that it is. None for text, which has no signature."""
    with reporting_failure(name), path.open("rb") as file:
        start = file.read(8)
    if start.startswith(_ZIP_SIGNATURE):
        return _archive_kind(path, name)
    return next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)


def is_page(start: str) -> bool:
    return bool(_PAGE_START.match(start[:4000]))


def read_page(html: str) -> str:
    from skipflow_tf.readers.formats.web import read_html

    # A style sheet in another file may hide any element that has a class.
    is_styled_elsewhere = _OTHER_STYLE_SHEET.search(html) and re.search(r"(?i)\sclass=", html)
    return advised(read_html(html), content_lost=is_styled_elsewhere)


def _archive_kind(path: Path, name: str) -> str:
    """What a zip file is: "docx", "odt", "workbook", "other" document, or a plain "zip"."""
    with opened_zip(path, name) as archive:
        parts = set(part_names(archive))
        if "mimetype" in archive.namelist():
            with archive.open("mimetype") as part:
                kind = part.read(100).decode("ascii", "replace").rpartition("opendocument.")[2]
            return {"text": "odt", "spreadsheet": "workbook"}.get(kind.strip(), "other")
    if parts & {"xl/workbook.xml", "xl/workbook.bin"}:
        return "workbook"
    if any(re.fullmatch(r"word/.*\.xml", part) for part in parts):
        return "docx"
    is_package = "[content_types].xml" in parts or any(part.endswith(".iwa") for part in parts)
    return "other" if is_package or path.suffix.lower() in ESSAY_SUFFIXES else "zip"


def _page_in_mail(path: Path, name: str) -> str:
    """Word's "single file web page" has the form of an email."""
    with reporting_damage(name):
        message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        return [p for p in message.walk() if p.get_content_type() == "text/html"][0].get_content()
