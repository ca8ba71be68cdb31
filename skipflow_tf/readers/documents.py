"""Reads an essay that is a file of its own, by its contents first and its suffix second."""

import email
import email.policy
import functools
import multiprocessing
import os
import re
import signal
import threading
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import psutil
from joblib.externals import loky

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.archives import ZIP_SIGNATURE, reporting_damage
from skipflow_tf.readers.cells import advised
from skipflow_tf.readers.encoding import read_text
from skipflow_tf.readers.names import word_set
from skipflow_tf.readers.table import Row, Table, reporting_failure

# Reads in another process, for a library that a small file can keep busy without end.

MOST_SECONDS = 10  # Of the processor's time, so a busy machine refuses no more than an idle one.
MOST_BYTES = 2**30
_ONE_AT_A_TIME = threading.Lock()
_deadline = float("inf")


def confined(read: Callable[[Path, str], str], path: Path, name: str) -> str:
    with _ONE_AT_A_TIME:  # Or one file would fail those that wait behind it.
        if multiprocessing.current_process().daemon:  # A pool's worker may start no process.
            return read(path, name)
        try:
            return _worker().submit(_timed, read, path.absolute(), name, MOST_SECONDS).result()
        except loky.BrokenProcessPool as error:
            _worker.cache_clear()
            limit = f"{MOST_SECONDS} seconds or {MOST_BYTES >> 20:,} MB"
            raise SkipFlowError(f"{name}: takes over {limit} to read, the limit.") from error


@functools.cache
def _worker() -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(1, initializer=_start_watching, initargs=(os.getpid(),))


def _timed(read: Callable[[Path, str], str], path: Path, name: str, seconds: float) -> str:
    global _deadline
    _deadline = time.process_time() + seconds
    try:
        return read(path, name)
    finally:
        _deadline = float("inf")


def _start_watching(parent_id: int) -> None:
    def watch() -> None:
        own, parent = psutil.Process(), psutil.Process(parent_id)
        while (
            parent.is_running()
            and time.process_time() < _deadline
            and own.memory_info().rss < MOST_BYTES
        ):
            time.sleep(0.05)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=watch, daemon=True).start()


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
_PAGE_START = re.compile(r"\s*(<[?!][^>]*>\s*){0,5}<(html|head|body|meta|table)\b[^>]*>\s*<", re.I)
_OTHER_STYLE_SHEET = re.compile(r"<link\s[^<>]*stylesheet|@import\s", re.I)


def essay_table(name: str, file: Path, text: str) -> Table:
    row = Row(1, {"id": file.stem, "file": file.name, "text": text})
    return Table(name, list(row.cells), lambda: iter([row]), text_column="text")


def read_document(
    path: Path, encoding: str | None = None, name: str | None = None, is_part: bool = False
) -> str:
    """`is_part` says that another document includes this one, which then may include no more."""
    name, suffix = name or str(path), path.suffix.lower()
    with reporting_failure(name), path.open("rb") as file:
        start = file.read(1024)
        if path.stat().st_size > MOST_DOCUMENT_BYTES:
            raise SkipFlowError(f"{name}: is over {MOST_DOCUMENT_BYTES >> 20} MB, the limit.")
    # Each library is imported only for a file that needs it.
    if start.startswith(b"%PDF-") or suffix == ".pdf" and not start.startswith(ZIP_SIGNATURE):
        from skipflow_tf.readers.formats.pdf import read_pdf

        return confined(read_pdf, path, name)
    if start.startswith(b"{\\rtf"):
        from skipflow_tf.readers.formats.rtf import read_rtf

        return read_rtf(path, name)
    kind = archive_kind(path, name) if start.startswith(ZIP_SIGNATURE) else None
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
    if kind or not (may_be_text or is_page(start.decode("utf-8-sig", "replace"))):
        raise SkipFlowError(
            f"{name}: is in a format that cannot be read. Save it as .docx, PDF or .txt."
        )
    text = read_text(path, encoding, name)
    return read_page(text) if suffix in PAGE_SUFFIXES or is_page(text) else text.strip()


def is_page(start: str) -> bool:
    return bool(_PAGE_START.match(start[:4000]))


def archive_kind(path: Path, name: str) -> str:
    """What a zip file is: "docx", "odt", "workbook", "other" document, or a plain "zip"."""
    with reporting_damage(name), zipfile.ZipFile(path) as archive:
        parts = {part.replace("\\", "/").lower() for part in archive.namelist()}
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


def read_page(html: str) -> str:
    from skipflow_tf.readers.formats.web import read_html

    # A style sheet in another file may hide any element that has a class.
    is_styled_elsewhere = _OTHER_STYLE_SHEET.search(html) and re.search(r"(?i)\sclass=", html)
    return advised(read_html(html), *["content_lost"] * bool(is_styled_elsewhere))


def _page_in_mail(path: Path, name: str) -> str:
    """Word's "single file web page" has the form of an email."""
    with reporting_damage(name):
        message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        return [p for p in message.walk() if p.get_content_type() == "text/html"][0].get_content()
