"""Tells what a text file is: a page, JSON, a delimited table or an essay."""

import itertools
import logging
import re
from collections.abc import Iterator

from skipflow_tf.data.tables.delimited import Layout, find_layout, read_delimited
from skipflow_tf.data.tables.documents import (
    PAGE_SUFFIXES,
    PLAIN_SUFFIXES,
    essay_table,
    is_page,
    read_page,
)
from skipflow_tf.data.tables.encoding import DecodedFile
from skipflow_tf.data.tables.grid import (
    count_usual_names,
    extent,
    find_header,
    first_records,
    grid_table,
)
from skipflow_tf.data.tables.json_rows import read_json_rows
from skipflow_tf.data.tables.table import Row, Table
from skipflow_tf.errors import SkipFlowError

_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*\{)')

logger = logging.getLogger(__name__)


def read_text_file(file: DecodedFile, name: str, piped: bool) -> Table:
    path, suffix = file.path, file.path.suffix.lower()
    opening = "".join(itertools.islice(filter(str.strip, file.chunks()), 10))
    if suffix in PAGE_SUFFIXES or is_page(opening):
        return _open_page(file, name)
    if opening.startswith("<?xml"):
        raise SkipFlowError(f"{name}: is XML. Save it as .xlsx or CSV, or an essay as .docx.")
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(opening):
        return read_json_rows(file, name)
    may_be_essay = suffix in PLAIN_SUFFIXES
    if may_be_essay and not opening:
        return essay_table(name, path, "")
    layout = find_layout(file, name)
    if may_be_essay and not _is_named_table(layout):  # Excel saves "Unicode text" as .txt.
        return essay_table(name, path, "".join(file.lines()).strip())
    if piped and not _is_piped_table(layout):
        return _plain_text(file, name)
    return read_delimited(file, name, layout)


def _open_page(file: DecodedFile, name: str) -> Table:
    """One essay, unless the page is a table with a header."""
    from skipflow_tf.data.tables.formats.web import table_records

    html = "".join(file.lines())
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


def _is_named_table(layout: Layout) -> bool:
    """Stricter than for a .csv file, since an essay's title may well hold the word `essay`."""
    is_tabbed = layout.separator == "\t" and layout.regularity > 0.9
    return layout.width > 1 and layout.usual_names >= (1 if is_tabbed else 2)


def _is_piped_table(layout: Layout) -> bool:
    if layout.width > 1:
        return _is_named_table(layout) or layout.regularity > 0.9
    number, (name, *_) = layout.header or (0, [""])
    return number == 1 and layout.usual_names == 1 and " " not in str(name).strip()


def _plain_text(file: DecodedFile, name: str) -> Table:
    """Piped text with no header: an essay a line, unless it has paragraphs or wrapped lines."""
    start = "".join(itertools.islice(file.lines(), 50)).strip()
    lines = [line.strip() for line in start.splitlines()]
    wrapped = any(a[-1:].isalpha() and b[:1].islower() for a, b in itertools.pairwise(lines))
    if "" in lines or (wrapped and 50 < max(map(len, lines)) <= 100):
        logger.info("%s has no header, and is read as one essay.", name)
        row = Row(1, {"text": "".join(file.lines()).strip()})
        return Table(name, ["text"], lambda: iter([row]))
    if len(lines) > 1:
        logger.info("%s has no header, and is read as one essay a line.", name)

    def read_rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            yield Row(number, {"text": line.rstrip("\r\n")})

    return Table(name, ["text"], read_rows)
