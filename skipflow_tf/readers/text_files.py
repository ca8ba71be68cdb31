"""Tells what a text file is, and reads it: a page, JSON, a delimited table or an essay."""

import itertools
import json
import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.cells import CellValue, whole_characters
from skipflow_tf.readers.delimited import Layout, find_layout, read_delimited
from skipflow_tf.readers.documents import (
    PAGE_SUFFIXES,
    PLAIN_SUFFIXES,
    essay_table,
    is_page,
    read_page,
)
from skipflow_tf.readers.encoding import TextFile
from skipflow_tf.readers.grid import (
    count_usual_names,
    extent,
    find_header,
    first_records,
    grid_table,
)
from skipflow_tf.readers.table import Row, Table

_JSON_START = re.compile(r'(\{\s*"|\[\s*\{)')
_MOST_NESTED_COLUMNS = 200  # Beyond that, the keys are data rather than names.

_Cells = dict[str, CellValue]

logger = logging.getLogger(__name__)


def read_text_file(file: TextFile, name: str, piped: bool) -> Table:
    path, suffix = file.path, file.path.suffix.lower()
    opening = file.opening()
    if suffix in PAGE_SUFFIXES or is_page(opening):
        return _read_page(file, name)
    if opening.startswith("<?xml"):
        raise SkipFlowError(f"{name}: is XML. Save it as .xlsx or CSV, or an essay as .docx.")
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(opening):
        return _read_json(file, name)
    may_be_essay = suffix in PLAIN_SUFFIXES
    if may_be_essay and not opening:
        return essay_table(name, path, file.read().strip())
    layout = find_layout(file, name)
    if may_be_essay and not _is_named_table(layout):  # Excel saves "Unicode text" as .txt.
        return essay_table(name, path, file.read().strip())
    if piped and not _is_piped_table(layout):
        return _read_piped_text(file, name)
    return read_delimited(file, name, layout)


def _is_named_table(layout: Layout) -> bool:
    """Stricter than for a .csv file, since an essay's title may well hold the word `essay`."""
    is_tabbed = layout.separator == "\t" and layout.regularity > 0.9
    return layout.width > 1 and layout.usual_names >= (1 if is_tabbed else 2)


def _is_piped_table(layout: Layout) -> bool:
    if layout.width > 1:
        return _is_named_table(layout) or layout.regularity > 0.9
    number, (name, *_) = layout.header or (0, [""])
    return number == 1 and layout.usual_names == 1 and " " not in str(name).strip()


def _read_piped_text(file: TextFile, name: str) -> Table:
    """Piped text with no header: an essay a line, unless it has paragraphs or wrapped lines."""
    start = "".join(itertools.islice(file.lines(), 50)).strip()
    lines = [line.strip() for line in start.splitlines()]
    wrapped = any(a[-1:].isalpha() and b[:1].islower() for a, b in itertools.pairwise(lines))
    if "" in lines or (wrapped and 50 < max(map(len, lines)) <= 100):
        logger.info("%s has no header, and is read as one essay.", name)
        row = Row(1, {"text": file.read().strip()})
        return Table(name, ["text"], lambda: iter([row]))
    if len(lines) > 1:
        logger.info("%s has no header, and is read as one essay a line.", name)

    def read_rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            yield Row(number, {"text": line.rstrip("\r\n")})

    return Table(name, ["text"], read_rows)


def _read_page(file: TextFile, name: str) -> Table:
    """One essay, unless the page is a table with a header."""
    from skipflow_tf.readers.formats.web import table_records

    html = file.read()
    records = table_records(html)
    header = find_header(sample) if len(sample := first_records(records)) > 1 else None
    is_named = header and (
        count_usual_names(header[1]) or file.path.suffix.lower() not in PAGE_SUFFIXES
    )
    if not is_named:
        logger.info("%s is a web page, whose visible text is read as one essay.", name)
        return essay_table(name, file.path, read_page(html))
    width = max(extent(cells) for _, cells in sample)
    return grid_table(name, lambda: iter(records), header, width, empty="")


def _read_json(file: TextFile, name: str) -> Table:
    """JSON Lines or an array. The columns are all rows' keys, then such as `ratings.first`."""
    first, *second = [line for _, line in itertools.islice(_json_lines(file), 2)] or [""]
    is_by_line = not first or (second and first[0] + first[-1] in ("{}", '""'))
    items = None if is_by_line else _items(_parse(file.read(), name))

    def read_objects() -> Iterator[tuple[int, _Cells, _Cells]]:
        by_line = ((number, _parse(line, name, number)) for number, line in _json_lines(file))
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


def _json_lines(file: TextFile) -> Iterator[tuple[int, str]]:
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
        return whole_characters(value)  # A string may have been cut inside an emoji.
    return value
