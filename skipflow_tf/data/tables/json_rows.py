"""Reads JSON Lines, and JSON arrays of objects."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from skipflow_tf.data.tables.cells import CellValue
from skipflow_tf.data.tables.encoding import TextFile
from skipflow_tf.data.tables.table import Row, Table
from skipflow_tf.errors import SkipFlowError

_DECODER = json.JSONDecoder(strict=False)  # Allows a raw tab inside an essay.
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")  # Files joined end to end have a BOM each.
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # Left by cutting a string inside an emoji.


def read_json_rows(file: TextFile, name: str) -> Table:
    """The columns are the keys of all rows, which takes one pass to collect."""

    def read_objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, value in _values(file, name):
            if not isinstance(value, dict | str):
                raise SkipFlowError(f'{name}, row {number}: is not an object like {{"text": ...}}.')
            yield number, value if isinstance(value, dict) else {"text": value}

    keys = list(dict.fromkeys(key for _, row in read_objects() for key in row))
    if not keys:
        raise SkipFlowError(f"{name}: is empty.")
    columns = [str(_cell(key)) for key in keys]

    def read_rows() -> Iterator[Row]:
        for number, row in read_objects():
            try:
                cells = [_cell(row.get(key)) for key in keys]
            except RecursionError as error:
                raise SkipFlowError(f"{name}, row {number}: is nested too deeply.") from error
            yield Row(number, dict(zip(columns, cells, strict=True)))

    return Table(name, columns, read_rows)


def _values(file: TextFile, name: str) -> Iterator[tuple[int, Any]]:
    """An array's items, numbered from 1, or a series of values, numbered by line."""
    in_array = next(filter(None, map(str.strip, file.chunks())), "").startswith("[")
    values = _decode(file.chunks(), name, in_array)
    if in_array:
        return enumerate((value for _, value in values), 1)
    start = list(itertools.islice(values, 2))
    if len(start) == 1 and isinstance(start[0][1], dict):  # {"essays": [{...}, {...}]}
        members = start[0][1].values()
        lists = [m for m in members if isinstance(m, list) and m and isinstance(m[0], dict)]
        has_essay = any(isinstance(member, str) and len(member) > 100 for member in members)
        if len(lists) == 1 and not has_essay:
            return enumerate(lists[0], 1)
    return itertools.chain(start, values)


def _decode(chunks: Iterator[str], name: str, in_array: bool) -> Iterator[tuple[int, Any]]:
    text, position, line = "", 0, 1
    awaited = "[]" if in_array else ""  # The brackets that are still to come.

    def read_more() -> bool:
        nonlocal text, position
        # Doubling keeps the time linear in the size of a huge value.
        pieces, wanted = [text[position:]], len(text) - position + TextFile.CHUNK
        while wanted > 0 and (chunk := next(chunks, "")):
            pieces.append(chunk)
            wanted -= len(chunk)
        text, position = "".join(pieces), 0
        return len(pieces) > 1

    while position < len(text) or read_more():
        gap = _BETWEEN_VALUES.match(text, position)
        if gap and gap[0]:
            line, position = line + gap[0].count("\n"), gap.end()
        elif text[position] == awaited[:1]:
            awaited, position = awaited[1:], position + 1
        else:
            try:
                value, end = _DECODER.raw_decode(text, position)
            except json.JSONDecodeError as error:
                line_of_error = line + text.count("\n", position, error.pos)
                cut_short = error.msg.startswith("Unterminated") or error.pos > len(text) - 16
                if cut_short and read_more():
                    continue
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                where = f"{name}, line {line_of_error if in_array else line}"
                raise SkipFlowError(f"{where}: is not valid JSON: {cause}.") from error
            except (ValueError, RecursionError) as error:
                raise SkipFlowError(f"{name}, line {line}: holds too large a value.") from error
            yield line, value
            line, position = line + text.count("\n", position, end), end
    if awaited:
        raise SkipFlowError(f"{name}: ends before its array does; it may have been cut short.")


def _cell(value: Any) -> CellValue:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and not value.isascii():
        return _HALF_CHARACTER.sub("\ufffd", value)
    return value
