"""From a cell as it was written to the essay in it: no markup, placeholder or heading."""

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
from skipflow_tf.readers.table import Notices, Row, Table

# A scorer keeps the rules that it was trained with, so any change to them needs a new number.
#   0  An essay is read as it was written.
#   1  Markup, placeholders and headings are left out.
#   2  A "<" that opens no tag is text, and neither ruby nor text in its background's colour is. In
#      training, near copies share a fold, and a scorer stores only words that three essays have.
TEXT_RULES = 2

# A heading: the name, class and date that a student writes above an essay.
_MOST_LINES = 7
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"\b(?:[a-z]{{3,6}}day,? )?(?:{_DAY} (?:of )?{_MONTH},? \d{{4}}|{_MONTH} {_DAY},? \d{{4}}"
    r"|\d\d?([/.-])\d\d?\1(?:\d\d){1,2}|\d{4}-\d\d-\d\d)\b",
    re.I,
)
_NAME_LABEL = r"(?:(?:student|pupil|full|first|last)(?:'s)? )?name|student|author|candidate"
_OTHER_LABEL = (
    r"(?:due )?date|class|course|period|teacher|professor|instructor|tutor|section|subject|grade"
    r"|year|form|group|module|assignment|school|word count"
    r"|(?:student |candidate )?(?:id|number|no\.?)"
)
_LABEL = re.compile(rf"(?:({_NAME_LABEL})|{_OTHER_LABEL}) ?:", re.I)
_COURSE = re.compile(r"(?:[^\W\d_]+\.? ){1,3}\d{1,4}[A-Za-z]?")  # English 101, Period 3.
_PARTICLES = {"de", "del", "da", "van", "von", "der", "bin", "al", "la", "le", "by"}

_WORDS = r"(?:[^ \n]+ ){0,14}[^ \n]*"
_ANY_DATE = _DATE.pattern.replace(r"\1", "[/.-]")
# For RE2, on text with single spaces. It matches the start of every essay that has a heading.
_MAYBE_HEADING = (
    rf"(?i:\s*(?:{_WORDS}\n\s*){{0,{_MOST_LINES - 1}}}"
    rf"(?:(?:{_NAME_LABEL}) ?:|{_WORDS}{_ANY_DATE}) ?{_WORDS}\n)"
)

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
_MAY_NEED_WORK = re.compile(r"[<&\n]|here")
# For RE2: it matches every text that `essay_in` changes, and a few that it does not.
MAY_NEED_CLEANING = (
    rf"(?:{_MAYBE_HEADING}|\C*?(?:(?i:{_CLOSING.pattern})|{_ENTITY.pattern}|{_PLACEHOLDER.pattern}))"
    r"\C*"
)

logger = logging.getLogger(__name__)


def essay_in(
    text: str, notice: Callable[[str], object] = lambda _: None, rules: int = TEXT_RULES
) -> str:
    """The text itself if there is nothing to leave out, and otherwise a `ReadText`."""
    if rules == 0 or not _MAY_NEED_WORK.search(text):
        return text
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
    if ("here" in text or "<" in text) and _PLACEHOLDER.search(text):
        text = advised(text, "placeholder", text=_PLACEHOLDER.sub("", text).strip())
    if "\n" in text and (body := without_heading(text)) != text:
        text = advised(text, text=body)
        notice("has a heading with a name above the essay, which is left out")
    return text


def essay_to_score(text: str, rules: int = TEXT_RULES) -> str:
    """`essay_in`, for a text that may have been through it already: twice could take out more."""
    written = text_in(as_written(text))
    return text if written is not text and rules == TEXT_RULES else essay_in(written, rules=rules)


def with_essays_read(table: Table) -> Table:
    """Any column may turn out to hold the essays, so each is read as if it did."""
    notices, said = Notices(table.name), set()

    def read(row: Row, column: str, cell: CellValue) -> CellValue:
        def notice(cause: str) -> None:
            if (column, cause) not in said:
                said.add((column, cause))
                where = f"{table.name}, column {column[:60]!r}"
                logger.info("%s: row %d %s; likewise any later row.", where, row.number, cause)

        if not isinstance(cell, str):
            return cell
        text = essay_in(cell, notice)
        for name in advisories_of(text):
            if name not in NO_ESSAY:  # Those were warned of, with the cause.
                what = cell_text(row.cells.get("file")) or f"column {column[:60]!r}"
                notices.warn(row.number, f"{what} {READING_ADVISORIES[name]}.")
        return text

    def read_rows() -> Iterator[Row]:
        for row in table:
            yield Row(row.number, {c: read(row, c, cell) for c, cell in row.cells.items()})

    return dataclasses.replace(table, read_rows=read_rows)


def without_heading(text: str) -> str:
    """A heading is short lines, among them "Name:" or else both a name and a date. Titles stay."""
    end, has_name, has_date, is_labelled = 0, False, False, False
    lines = [m for m in re.finditer(r"(?m)^.*\n", text[:1000]) if m[0].strip()][:_MOST_LINES]
    for match in lines:
        line = " ".join(match[0].split())
        label, (rest, dates) = _LABEL.match(line), _DATE.subn("", line)
        rest = rest.strip(" ,;|-–—")
        is_sentence = line.endswith((".", "!", "?", ",")) and len(rest.split()) > 3
        if len(line) > 80 or len(rest.split()) > (10 if label else 6) or is_sentence:
            break
        is_name = _is_name(re.split(r",| [|–—-] ", rest)[0])
        # Below the date, a name cannot be told from a title unless one is still wanted.
        if label or (dates and (is_name or not rest)) or (has_date and is_name and not has_name):
            end = match.end()
            has_date |= bool(dates)
        elif end and _COURSE.fullmatch(line):
            end = match.end()
        elif not line[0].isupper() or line.endswith((".", "!", "?", ",", ":")):
            break
        has_name |= is_name and not label
        is_labelled |= bool(label and label[1])
    body = text[end:].strip()
    return body if body and (is_labelled or (has_name and has_date)) else text


def _is_name(text: str) -> bool:
    words = text.split()
    are_capitalised = all(word[0].isupper() or word in _PARTICLES for word in words)
    return 2 <= len(words) <= 4 and are_capitalised and not re.search(r"[\d:!?]", text)


def _is_markup(text: str) -> bool:
    """An editor's output is wrapped in tags. Elsewhere, tags may be what the essay is about."""
    if not _CLOSING.search(text):
        return False
    return bool(_STARTS.match(text) and _ENDS.search(text[-200:])) or not _ABOUT_MARKUP.search(text)
