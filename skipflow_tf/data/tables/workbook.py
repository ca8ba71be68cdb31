"""Reads .xlsx workbooks.

openpyxl holds a workbook's shared strings, which here are all the essays, in memory. This reads
the XML as a stream and keeps the strings in a temporary file.
"""

import array
import datetime
import logging
import posixpath
import re
import tempfile
import weakref
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from skipflow_tf.data.tables.archives import check_unpacked_size, reporting_damage
from skipflow_tf.data.tables.cells import CellValue, cell_text
from skipflow_tf.data.tables.grid import (
    Record,
    count_usual_names,
    extent,
    find_header,
    first_records,
    grid_table,
)
from skipflow_tf.data.tables.notices import Notices
from skipflow_tf.data.tables.table import Table
from skipflow_tf.errors import SkipFlowError

MOST_WORKBOOK_BYTES = 500 * 2**20
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")  # _x000D_ is a carriage return.

logger = logging.getLogger(__name__)


def read_workbook(path: Path, name: str, sheet: str | None) -> Table:
    """The sheet asked for, else the visible one that looks most like a table of essays."""
    with reporting_damage(name):
        book = _Workbook(path, name)
    if sheet is not None and sheet not in book.sheets:
        raise SkipFlowError(f"{name}: has no such sheet. Its sheets are {', '.join(book.sheets)}.")
    titles = book.visible if sheet is None else [sheet]
    samples = {title: rows for title in titles if (rows := first_records(book.records(title)))}
    if not samples:
        raise SkipFlowError(f"{name}: is empty.")

    chosen = max(samples, key=lambda title: _merit(samples[title]))
    if others := [title for title in samples if title != chosen]:
        logger.warning(
            "warning: %s: reading sheet %r and not %s. To choose, write '%s#%s'.",
            *(name, chosen, ", ".join(map(repr, others)), name, others[0]),
        )
    header = find_header(samples[chosen])
    width = max(extent(cells) for number, cells in samples[chosen] if number >= (header or [0])[0])
    # A table that starts at column C has no columns A and B.
    margin = min(len(cells) - extent(cells[::-1]) for _, cells in samples[chosen])
    return grid_table(
        name,
        lambda: ((n, _without_margin(cells, margin)) for n, cells in book.records(chosen)),
        header and (header[0], header[1][margin:]),
        width - margin,
        empty=None,
    )


def _without_margin(cells: list[CellValue], margin: int) -> list[CellValue]:
    """Anything written in the margin moves past the last column, where it is reported."""
    return cells[margin:] + ([None] * 16_384 + cells[:margin] if extent(cells[:margin]) else [])


def _merit(sample: list[Record]) -> tuple[bool, int]:
    header = find_header(sample)
    characters = sum(len(cell_text(cell)) for _, cells in sample for cell in cells)
    return header is not None and count_usual_names(header[1]) > 0, characters


class _Workbook:
    def __init__(self, path: Path, name: str) -> None:
        self._name = name
        self._notices = Notices(name)
        self._archive = zipfile.ZipFile(path)
        check_unpacked_size(self._archive, self._archive.namelist(), MOST_WORKBOOK_BYTES, name)
        self._strings = tempfile.TemporaryFile()  # noqa: SIM115 (closed by the finalizer)
        weakref.finalize(self, self._strings.close)

        parts, part_of_kind = {}, {}
        for link in self._elements("xl/_rels/workbook.xml.rels", "Relationship"):
            part = posixpath.normpath(posixpath.join("/xl", link.attrib["Target"])).lstrip("/")
            parts[link.attrib["Id"]] = part
            part_of_kind[posixpath.basename(link.attrib["Type"])] = part
        self.sheets: dict[str, str] = {}
        self.visible: list[str] = []
        for sheet in self._elements("xl/workbook.xml", "sheet"):
            link_id = [value for key, value in sheet.items() if key.endswith("}id")][0]
            self.sheets[sheet.attrib["name"]] = parts[link_id]
            if sheet.get("state", "visible") == "visible":
                self.visible.append(sheet.attrib["name"])
        settings = self._elements("xl/workbook.xml", "workbookPr")
        from_1904 = any(setting.get("date1904") in ("1", "true") for setting in settings)
        self._epoch = MAC_EPOCH if from_1904 else WINDOWS_EPOCH

        self._offsets = array.array("Q", [0])
        if "sharedStrings" in part_of_kind:
            for item in self._elements(part_of_kind["sharedStrings"], "si"):
                self._offsets.append(self._offsets[-1] + self._strings.write(_text(item).encode()))
        self._formats = (
            self._read_formats(part_of_kind["styles"]) if "styles" in part_of_kind else {}
        )

    def records(self, sheet: str) -> Iterator[tuple[int, list[CellValue]]]:
        number = 0
        with reporting_damage(self._name):
            for row in self._elements(self.sheets[sheet], "row"):
                number = int(row.get("r", number + 1))
                cells: list[CellValue] = []
                for cell in row.iterfind("{*}c"):
                    if letters := cell.get("r", "").rstrip("0123456789"):
                        cells += [None] * (column_index_from_string(letters) - 1 - len(cells))
                    cells.append(self._value(cell, number))
                while cells and cells[-1] is None:
                    cells.pop()
                yield number, cells

    def _value(self, cell: Element, row: int) -> CellValue:
        kind, value = cell.get("t", "n"), cell.findtext("{*}v")
        if (inline := cell.find("{*}is")) is not None:
            return _text(inline)
        if not value:
            if kind != "str" and cell.find("{*}f") is not None:
                self._notices.warn(
                    row, "a formula has no saved result. Open and save the workbook."
                )
            return None
        if kind == "s":
            start, end = self._offsets[int(value)], self._offsets[int(value) + 1]
            self._strings.seek(start)
            return self._strings.read(end - start).decode()
        if kind == "b":
            return value in ("1", "true")
        if kind != "n":
            return _unescape(value)
        number = int(value) if value.lstrip("-").isdigit() else float(value)
        code = self._formats.get(cell.get("s", "0"))
        if code is None:
            return number
        if code.strip("0") == "":  # The id 7, shown as 007.
            return cell_text(number).zfill(len(code))
        try:
            moment = from_excel(number, self._epoch)
        except (OverflowError, ValueError):
            return number
        return str(moment).removesuffix(f" {datetime.time()}")

    def _read_formats(self, part: str) -> dict[str, str]:
        """The styles under which a number means something else: dates, and leading zeros."""
        styles = ElementTree.fromstring(self._archive.read(part))
        codes = {str(key): code for key, code in BUILTIN_FORMATS.items()}
        for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
            codes[custom.attrib["numFmtId"]] = custom.attrib["formatCode"]
        used = [
            codes.get(xf.get("numFmtId", "0"), "") for xf in styles.iterfind("{*}cellXfs/{*}xf")
        ]
        return {
            str(style): code
            for style, code in enumerate(used)
            if is_date_format(code) or re.fullmatch("00+", code)
        }

    def _elements(self, part: str, tag: str) -> Iterator[Element]:
        """Each element with this tag, which is forgotten once the caller has seen it."""
        parents = []
        with self._archive.open(part) as file:
            for event, element in ElementTree.iterparse(file, ("start", "end")):
                if event == "start":
                    parents.append(element)
                    continue
                parents.pop()
                if element.tag.rpartition("}")[2] == tag:
                    yield element
                    parents[-1].remove(element)


def _text(item: Element) -> str:
    """Plain or rich text, without its phonetic guides."""
    runs = [*item.iterfind("{*}t"), *item.iterfind("{*}r/{*}t")]
    return "".join(_unescape(run.text or "") for run in runs)


def _unescape(text: str) -> str:
    if "_x" not in text:
        return text
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins halves.
