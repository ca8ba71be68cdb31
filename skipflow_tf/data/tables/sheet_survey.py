"""Looks through a workbook's XML for what the libraries that read its cells do not tell.

They also build every cell up to the last, so a few bytes could ask them for gigabytes.
"""

import dataclasses
import posixpath
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries

from skipflow_tf.errors import SkipFlowError

_SPARE_CELLS = 1_000_000
_CELLS_FOR_EACH_STORED = 20
_CHARACTERS_OF_A_CELL = 32  # So much repeated text takes the memory of one more cell.


@dataclasses.dataclass
class Survey:
    """Of one sheet. `merged` has each range's column, from 0, and its first and last rows."""

    rows: int = 0
    columns: int = 0
    stored: int = 0
    repeated_characters: int = 0
    unsaved: str = ""  # The first cell whose formula has no saved result.
    merged: list[tuple[int, int, int]] = dataclasses.field(default_factory=list)

    def add(self, row: int, column: int, is_unsaved: bool) -> None:
        self.rows, self.columns = max(self.rows, row), max(self.columns, column)
        self.stored += 1
        if is_unsaved and not self.unsaved:
            self.unsaved = f"{get_column_letter(column)}{row}"


def survey_sheets(archive: zipfile.ZipFile, name: str) -> dict[str, Survey]:
    """Each sheet of an .xlsx or .ods file, by its title."""
    parts = {part.replace("\\", "/").lower(): part for part in archive.namelist()}
    if "content.xml" in parts:
        surveys = dict(_ods_sheets(archive.open(parts["content.xml"])))
    elif "xl/workbook.xml" in parts:
        links = _ended(archive.open(parts["xl/_rels/workbook.xml.rels"]))
        targets = {link["Id"]: link["Target"] for tag, link, _ in links if tag == "Relationship"}
        titles = {
            posixpath.normpath(posixpath.join("/xl", targets[sheet["id"]]))[1:].lower(): sheet[
                "name"
            ]
            for tag, sheet, _ in _ended(archive.open(parts["xl/workbook.xml"]))
            if tag == "sheet" and sheet.get("id")
        }
        surveys = {
            t: _xlsx_sheet(archive.open(parts[at])) for at, t in titles.items() if at in parts
        }
    else:
        raise SkipFlowError(f"{name}: its sheets cannot be read. Save it as a plain .xlsx or CSV.")
    check_spread(surveys, name)
    return surveys


def check_spread(surveys: dict[str, Survey], name: str) -> None:
    sizes = {
        title: each.rows * each.columns + each.repeated_characters // _CHARACTERS_OF_A_CELL
        for title, each in surveys.items()
    }
    stored = sum(each.stored for each in surveys.values())
    if sum(sizes.values()) > _SPARE_CELLS + _CELLS_FOR_EACH_STORED * stored:
        widest = surveys[title := max(sizes, key=sizes.__getitem__)]
        raise SkipFlowError(
            f"{name}: sheet {title!r} spreads to row {widest.rows:,} and column "
            f"{widest.columns:,}, which is over the limit for what the file stores. Delete its "
            "stray or repeated cells, or copy the table to a new workbook."
        )


def _xlsx_sheet(part: IO[bytes]) -> Survey:
    survey, row, column = Survey(), 1, 0
    has_value = has_formula = False
    for tag, about, element in _ended(part):
        if tag in ("v", "is"):
            has_value = tag == "is" or bool(element.text)
        elif tag == "f":
            has_formula = True
        elif tag == "c":
            row, column = coordinate_to_tuple(about["r"]) if "r" in about else (row, column + 1)
            if has_value or has_formula:  # A formula may have saved the empty text.
                survey.add(row, column, not has_value and about.get("t") != "str")
            has_value = has_formula = False
        elif tag == "row":
            row, column = int(about.get("r", row)) + 1, 0
        elif tag == "mergeCell":
            left, top, _, bottom = range_boundaries(about["ref"])
            survey.merged.append((left - 1, top, bottom))
    return survey


def _ods_sheets(part: IO[bytes]) -> Iterator[tuple[str, Survey]]:
    survey, row, column, length, lengths = Survey(), 0, 0, 0, []
    for tag, about, element in _ended(part):
        if tag == "s":  # A run of spaces.
            length += (spaces := abs(int(about.get("c", 1))))
            survey.repeated_characters += spaces
        elif tag in ("table-cell", "covered-table-cell"):
            column += (copies := abs(int(about.get("number-columns-repeated", 1))))
            length += len(about.get("string-value", "")) + sum(map(len, element.itertext()))
            has_value = any(key.endswith(("value", "value-type")) for key in about)
            if has_value or "formula" in about:
                survey.add(row + 1, column, not has_value and not len(element))
                lengths.append((length, copies))
            length = 0
        elif tag == "table-row":
            row += (repeats := abs(int(about.get("number-rows-repeated", 1))))
            survey.rows = row if lengths else survey.rows
            survey.repeated_characters += sum(n * (copies * repeats - 1) for n, copies in lengths)
            column, lengths = 0, []
        elif tag == "table":
            yield about["name"], survey
            survey, row = Survey(), 0


def _ended(part: IO[bytes]) -> Iterator[tuple[str, dict[str, str], ElementTree.Element]]:
    """Each element as it ends, with its tag and attributes less their namespaces."""
    with part:
        for _, element in ElementTree.iterparse(part):
            tag = element.tag.rpartition("}")[2]
            yield tag, {k.rpartition("}")[2]: v for k, v in element.items()}, element
            if tag in ("row", "table-row"):
                element.clear()
