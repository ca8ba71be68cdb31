"""From a cell as it was written to the essay in it: no markup, placeholder or surroundings."""

import dataclasses
import html
import logging
import re
from collections.abc import Callable, Iterator

from skipflow_tf.readers.cells import (
    NO_ESSAY,
    READING_ADVISORIES,
    CellValue,
    advised,
    advisories_of,
    as_written,
    cell_text,
    text_in,
)
from skipflow_tf.readers.sheet import is_decision
from skipflow_tf.readers.surroundings import MAYBE_SURROUNDED, surroundings
from skipflow_tf.readers.table import Notices, Row, Table

# A scorer keeps the rules that it was trained with, so any change to them needs a new number.
#   0  An essay is read as it was written.
#   1  Markup, placeholders and headings with a name are left out.
#   2  A "<" that opens no tag is text, and neither ruby nor text in its background's colour is. Any
#      heading is left out, as are references and a word count. In training, near copies share a
#      fold, and a scorer stores only words that three essays have.
#   3  What may be the essay's own stays: a title, a poem's lines, prose under "Sources", and in
#      training a shared passage that goes with the score.
TEXT_RULES = 3

# Markup and placeholders.
_TAGS = r"(?:p|div|span|b|i|u|em|strong|font|a|ul|ol|li|h[1-6]|blockquote|pre|table|body|html)"
_OPENING = rf"<{_TAGS}(?:\s[^<>]*)?>"
_CLOSING = re.compile(rf"</{_TAGS}>|<br ?/?>|<img\s[^<>]*src=|[.!?]<p>", re.I)
_STARTS = re.compile(
    rf"\s*(?:{_OPENING}|<br ?/?>|<meta |<!--)(?! (?:tag|element|is|and)s?\b)", re.I
)
_ENDS = re.compile(rf"(?:</{_TAGS}>|<br ?/?>)\s*$", re.I)
_ENTITY = re.compile(r"&(?:nbsp|amp|quot|apos|[lr][sd]quo|[mn]dash|#\d{2,5}|#x[\da-f]{2,4});")
_ABOUT_MARKUP = re.compile(
    r"\b(?:html|xml|tags?|markup|entity|entities|browsers?)\b(?![^<>]*>)", re.I
)
_PLACEHOLDER = re.compile(
    r"Click (?:or tap )?here to enter (?:text|a date)\.|<Unanswered>"
    r"|[\[<(](?i:(?:type|write|enter|insert|paste|start) [\w ]{0,40}here\.{0,3})[\]>)]"
)
# For RE2: it matches every text that `essay_in` changes, and a few that it does not.
MAY_NEED_CLEANING = (
    rf"(?:{MAYBE_SURROUNDED}|\C*?(?:(?i:{_CLOSING.pattern})|{_ENTITY.pattern}|{_PLACEHOLDER.pattern}))"
    r"\C*"
)

logger = logging.getLogger(__name__)


def essay_in(
    text: str, notice: Callable[[str], object] = lambda _: None, rules: int = TEXT_RULES
) -> str:
    """The text itself if there is nothing to leave out, and otherwise a `ReadText`."""
    if rules == 0:
        return text
    text = seen_in(text, notice, rules)
    if around := surroundings(text, rules):
        edges = [0, *(edge for each in around for edge in (each.start, each.stop)), len(text)]
        own = "".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        text = advised(text, text=own.strip())
        notice("has a heading, references or a word count, which is left out")
    return text


def seen_in(
    text: str, notice: Callable[[str], object] = lambda _: None, rules: int = TEXT_RULES
) -> str:
    """Without markup or placeholders."""
    if "<" in text and _is_markup(text):
        from skipflow_tf.readers.formats.web import escape_strays, read_html

        seen = read_html(escape_strays(text))
        if rules == 1 and (as_then := read_html(text, by_rules_1=True)) != seen:
            seen = advised(as_then, *advisories_of(seen) or ["content_lost"])
        text = advised(text, *advisories_of(seen), text=seen)
        notice("holds HTML, of which the visible text is read")
    elif "&" in text and " " in text and _ENTITY.search(text) and not _ABOUT_MARKUP.search(text):
        text = advised(text, text=html.unescape(text).replace("\xa0", " "))
        notice("holds HTML, of which the visible text is read")
    may_have = "<" in text or "here to" in text or ("here" in text and ("(" in text or "[" in text))
    if may_have and _PLACEHOLDER.search(text):
        text = advised(text, "placeholder", text=_PLACEHOLDER.sub("", text).strip())
    return text


def essay_to_score(text: str, rules: int = TEXT_RULES) -> str:
    """`essay_in`, for a text that may have been through it already: twice could take out more."""
    written = text_in(as_written(text))
    return text if written is not text and rules == TEXT_RULES else essay_in(written, rules=rules)


def with_essays_read(table: Table) -> Table:
    """Any column may turn out to hold the essays, so each is read as if it did."""
    notices, said = Notices(table.name), set()
    unchanged: set[int] = set()  # The cells' hashes. A command may go through a table three times.

    def read(row: Row, column: str, cell: CellValue) -> CellValue:
        def notice(cause: str) -> None:
            if (column, cause) not in said:
                said.add((column, cause))
                where = f"{table.name}, column {column[:60]!r}"
                logger.info("%s: row %d %s; likewise any later row.", where, row.number, cause)

        if not isinstance(cell, str) or is_decision(column):
            return cell
        text = cell if hash(cell) in unchanged else essay_in(cell, notice)
        if text is cell:
            unchanged.add(hash(cell))
        for name in advisories_of(text):
            if name not in NO_ESSAY:  # Those were warned of, with the cause.
                what = cell_text(row.cells.get("file")) or f"column {column[:60]!r}"
                notices.warn(row.number, f"{what} {READING_ADVISORIES[name]}.")
        return text

    def read_rows() -> Iterator[Row]:
        for row in table:
            yield Row(row.number, {c: read(row, c, cell) for c, cell in row.cells.items()})

    return dataclasses.replace(table, read_rows=read_rows)


def _is_markup(text: str) -> bool:
    """An editor's output is wrapped in tags. Elsewhere, tags may be what the essay is about."""
    if not _CLOSING.search(text):
        return False
    return bool(_STARTS.match(text) and _ENDS.search(text[-200:])) or not _ABOUT_MARKUP.search(text)
