"""Finds the name, class and date that a student writes above an essay."""

import re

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
MAYBE_HEADING = (
    rf"(?i:\s*(?:{_WORDS}\n\s*){{0,{_MOST_LINES - 1}}}"
    rf"(?:(?:{_NAME_LABEL}) ?:|{_WORDS}{_ANY_DATE}) ?{_WORDS}\n)"
)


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
