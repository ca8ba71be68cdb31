"""Writes a table one row at a time, and never over an input or another file unasked."""

import codecs
import contextlib
import dataclasses
import io
import json
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.cells import CellValue, as_written, cell_text, plain_cell
from skipflow_tf.readers.delimited import guard
from skipflow_tf.readers.folders import readable_files
from skipflow_tf.readers.names import is_id_name
from skipflow_tf.readers.opening import Source, open_table
from skipflow_tf.readers.sheet import CUT_MARK, TEACHER_COMMENT, is_scored_output
from skipflow_tf.readers.table import Notices, quietly
from skipflow_tf.storage import scratch
from skipflow_tf.storage.files import atomic, split_sheet, user_path

XLSX_ROWS = 1_048_576
XLSX_COLUMNS = 16_384
XLSX_CHARACTERS = 32_767
_XLSX_DIGITS = 15
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")  # Not 007, 1E5 or +44.

_WriteRow = Callable[[list[CellValue]], object]


@dataclasses.dataclass
class TableWriter:
    width: int
    write_row: _WriteRow

    def write(self, cells: Sequence[Any]) -> None:
        """One cell for each column. NumPy's scalars are welcome; None and NaN are empty."""
        if len(cells) != self.width:
            raise ValueError(f"Expected {self.width} cells; got {len(cells)}.")
        self.write_row([plain_cell(as_written(cell)) for cell in cells])


@contextlib.contextmanager
def table_writer(
    path: str | Path, columns: Sequence[str], overwrite: bool = True
) -> Iterator[TableWriter]:
    """The file appears only if the block succeeds. "-" is CSV on standard output."""
    if str(path) == "-":
        sys.stdout.flush()
        # Standard output is UTF-8 whatever the locale, like the files.
        buffer = getattr(sys.stdout, "buffer", None)
        stream = codecs.getwriter("utf-8")(buffer, "replace") if buffer else sys.stdout
        yield TableWriter(len(columns), _delimited_rows(stream, columns, ","))
        return
    path = user_path(path)
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".xlsx", ".jsonl") or path.is_dir():
        raise SkipFlowError(
            f"{path}: name a .csv, .tsv, .xlsx or .jsonl file, or - for the screen."
        )
    with atomic(path, overwrite) as draft:
        if suffix == ".xlsx":
            with _workbook_rows(draft, str(path), columns) as write_row:
                yield TableWriter(len(columns), write_row)
            return
        # Without a BOM, Excel takes UTF-8 for the local code page.
        encoding = "utf-8" if suffix == ".jsonl" else "utf-8-sig"
        with draft.open("w", encoding=encoding, errors="replace", newline="") as file:
            if suffix == ".jsonl":
                write_row = _json_rows(file, columns)
            else:
                write_row = _delimited_rows(file, columns, "," if suffix == ".csv" else "\t")
            yield TableWriter(len(columns), write_row)


def check_output(
    output: str | Path, inputs: Iterable[Source] = (), overwrite: bool = False, flag: str = "output"
) -> None:
    """Refuses an output that exists, unless `overwrite`; and always one that is an input.

    An input may be "-", `book.xlsx#Sheet` or a folder, such as a model's, and may be reached by
    any name or link. Every table and essay in a folder counts, but for an earlier `score`'s output.
    """
    target = user_path(output)
    if str(output) == "-" or not target.is_file():
        return
    for source in inputs:
        if not isinstance(source, str | os.PathLike):
            continue
        path, _ = split_sheet(source)
        if str(source) != "-" and path.is_dir():
            is_read = any(target.samefile(path / file) for file in readable_files(path))
            fault = f"belongs to {source}" if is_read and not _holds_scores(target) else None
        else:
            fault = "is the input" if _is_same(target, path) else None
        if fault:
            raise SkipFlowError(f"{output}: {fault}, and would be overwritten. Change --{flag}.")
    if not overwrite:
        raise SkipFlowError(
            f"{output}: exists. Choose another name, or replace it with --overwrite."
        )


def _delimited_rows(file: Any, columns: Sequence[str], separator: str) -> _WriteRow:
    def field(cell: CellValue) -> str:
        text = guard(cell) if isinstance(cell, str) else cell_text(cell)
        # Every usual separator is quoted: a spreadsheet that splits at ; must not find a formula.
        if re.search(r'[",;\t\r\n]', text) or (len(columns) == 1 and not text):
            return '"' + text.replace('"', '""') + '"'
        return text

    def write_row(cells: Sequence[CellValue]) -> None:
        file.write(separator.join(map(field, cells)) + "\n")

    write_row(columns)
    return write_row


def _json_rows(file: Any, columns: Sequence[str]) -> _WriteRow:
    def write_row(cells: list[CellValue]) -> None:
        line = json.dumps(dict(zip(columns, cells, strict=True)), ensure_ascii=False)
        # Some readers end a line at these.
        file.write(re.sub("[\x85\u2028\u2029]", lambda m: f"\\u{ord(m[0]):04x}", line) + "\n")

    return write_row


@contextlib.contextmanager
def _workbook_rows(draft: Path, name: str, columns: Sequence[str]) -> Iterator[_WriteRow]:
    import xlsxwriter

    if len(columns) > XLSX_COLUMNS:
        raise SkipFlowError(f"{name}: a sheet holds {XLSX_COLUMNS:,} columns. Write .csv instead.")
    notices = Notices(name)
    holds_text = [is_id_name(name) or name in ("Username", TEACHER_COMMENT) for name in columns]
    row = 0

    def write_text(column: int, text: str) -> None:
        units = text[: XLSX_CHARACTERS + 1].encode("utf-16-le", "replace")  # An emoji counts twice.
        if len(units) > 2 * XLSX_CHARACTERS:
            units = units[: 2 * (XLSX_CHARACTERS - len(CUT_MARK))] + CUT_MARK.encode("utf-16-le")
            cause = f"is cut to a cell's {XLSX_CHARACTERS:,} characters; .csv keeps all of it."
            notices.warn(row + 1, f"{columns[column]!r} {cause}")
        text = units.decode("utf-16-le", "ignore")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML.
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(row, column, text)

    def write_row(cells: Sequence[CellValue]) -> None:
        nonlocal row
        if row == XLSX_ROWS:
            raise SkipFlowError(f"{name}: a sheet holds {XLSX_ROWS:,} rows. Write .csv instead.")
        for column, cell in enumerate(cells):
            if isinstance(cell, bool):
                sheet.write_boolean(row, column, cell)
            elif row > 0 and (number := _sheet_number(cell, holds_text[column])) is not None:
                sheet.write_number(row, column, number)
            elif text := cell_text(cell):
                write_text(column, text)
        row += 1

    # The packed workbook waits in memory: XlsxWriter leaves its zip open if the disk fills up.
    packed = io.BytesIO()
    with scratch.folder() as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(packed, options) as workbook:
                sheet = workbook.add_worksheet()
                sheet.freeze_panes(1, 0)
                if TEACHER_COMMENT in columns:  # So that a 4/5 that is typed there is no date.
                    place = columns.index(TEACHER_COMMENT)
                    sheet.set_column(place, place, 30, workbook.add_format({"num_format": "@"}))
                write_row(columns)
                yield write_row
        except xlsxwriter.exceptions.FileCreateError as error:
            cause = error.args[0]  # An OSError.
            traceback.clear_frames(cause.__traceback__)  # Closes the zip before its buffer.
            raise cause from None
    draft.write_bytes(packed.getbuffer())


def _sheet_number(cell: CellValue, is_text: bool) -> float | None:
    """The cell as a number, if it is one and a spreadsheet would keep its digits."""
    if isinstance(cell, float) or cell is None:
        return cell
    text = str(cell)
    if (is_text and isinstance(cell, str)) or not _PLAIN_NUMBER.fullmatch(text):
        return None
    return float(text) if len(text.lstrip("-").partition(".")[0]) <= _XLSX_DIGITS else None


def _is_same(target: Path, source: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):  # No such input, or no standard input.
        found = os.fstat(sys.stdin.fileno()) if str(source) == "-" else source.stat()
        return os.path.samestat(found, target.stat())
    return False


def _holds_scores(path: Path) -> bool:
    with quietly(), contextlib.suppress(SkipFlowError):
        return is_scored_output(open_table(path))
    return False
