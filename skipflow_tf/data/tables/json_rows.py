"""Reads JSON Lines, and JSON arrays of objects."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from skipflow_tf.data.tables.cells import CellValue
from skipflow_tf.data.tables.encoding import DecodedFile
from skipflow_tf.data.tables.table import Row, Table
from skipflow_tf.errors import SkipFlowError

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # Left by cutting a string inside an emoji.
_MOST_NESTED_COLUMNS = 200  # Beyond that, the keys are data rather than names.

_Cells = dict[str, CellValue]


def read_json_rows(file: DecodedFile, name: str) -> Table:
    """The columns are the keys of all rows, then nested ones such as `ratings.first`."""
    first, *second = [line for _, line in itertools.islice(_lines(file), 2)] or [""]
    is_by_line = not first or (second and first[0] + first[-1] in ("{}", '""'))
    items = None if is_by_line else _items(_parse("".join(file.lines()), name))

    def read_objects() -> Iterator[tuple[int, _Cells, _Cells]]:
        by_line = ((number, _parse(line, name, number)) for number, line in _lines(file))
        values: Iterable[tuple[int, Any]] = by_line if items is None else enumerate(items, 1)
        for number, value in values:
            if not isinstance(value, dict | str):
                raise SkipFlowError(f'{name}, row {number}: is not an object like {{"text": ...}}.')
            members = value if isinstance(value, dict) else {"text": value}
            try:
                cells = {_cell(key): _cell(member) for key, member in members.items()}
            except RecursionError as error:
                raise SkipFlowError(f"{name}, row {number}: is nested too deeply.") from error
            yield number, cells, dict(_nested(members))

    empty: _Cells = {}
    inner: _Cells = {}
    for _, cells, nested in read_objects():
        empty |= dict.fromkeys(cells)
        inner |= dict.fromkeys(nested if len(inner) <= _MOST_NESTED_COLUMNS else ())
    if not empty:
        raise SkipFlowError(f"{name}: is empty.")
    inner = inner if len(inner) <= _MOST_NESTED_COLUMNS else {}

    def read_rows() -> Iterator[Row]:
        for number, cells, nested in read_objects():
            yield Row(number, empty | {key: nested.get(key) for key in inner} | cells)

    return Table(name, list(empty | inner), read_rows)


def _nested(members: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for key, value in members.items():
        if isinstance(value, dict) and depth < 3:
            yield from _nested(value, f"{prefix}{key}.", depth + 1)
        elif prefix:
            yield _cell(prefix + key), _cell(value)


def _lines(file: DecodedFile) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(file.lines(), 1):
        if text := line.strip(" \t\r\n,\ufeff"):  # Files joined end to end have a BOM each.
            yield number, text


def _parse(text: str, name: str, line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)  # Allows a raw tab inside an essay.
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        where = f"{name}, line {line + error.lineno - 1}"
        raise SkipFlowError(f"{where}: is not valid JSON, or is cut short: {cause}.") from error
    except (ValueError, RecursionError) as error:
        raise SkipFlowError(f"{name}, line {line}: holds too large a value.") from error


def _items(document: Any) -> list[Any]:
    if isinstance(document, dict):  # One essay, or {"essays": [{...}, {...}]}.
        members = document.values()
        lists = [m for m in members if isinstance(m, list) and m and isinstance(m[0], dict)]
        has_essay = any(isinstance(member, str) and len(member) > 100 for member in members)
        if len(lists) == 1 and not has_essay:
            return lists[0]
    return document if isinstance(document, list) else [document]


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and not value.isascii():
        return _HALF_CHARACTER.sub("\ufffd", value)
    return value
