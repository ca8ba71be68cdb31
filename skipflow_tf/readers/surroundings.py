"""What stands around an essay and is no part of it: a heading, references and a word count.

Rules 1 and 2 of `TEXT_RULES` go by the shape of lines. Rules 3 leave out only what is surely no
part of the essay.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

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

# Any other line of a heading, such as a title, looks like one only above a longer text.
_FEWEST_WORDS = 30
_CAPTION = re.compile(r"(?!(?:dear|hello|hi|hey|to)\b)[\w .,:#/|&()'’\"“”–—-]{0,79}[\w)]", re.I)
_SMALL_WORDS = {"from", "with", "into", "about", "period", "grade", "block", "hour", "draft"}

_COUNT = r"(?:about |approx\.? |~)?\d[\d,]*"
_WORD_COUNT = (
    rf"(?i:[(\[]?(?:(?:(?:total )?word ?count|(?:total|number of) words|words|wc) ?[:=-]? ?{_COUNT}"
    rf"(?: words)?|{_COUNT} words|page \d+(?: of \d+)?)[)\].]{{0,2}})"
)
_AFTER_A_SENTENCE = r"[.!?][\"”’')]?\s"
_CLOSING_COUNT = re.compile(rf"(?:\n|{_AFTER_A_SENTENCE})\s*({_WORD_COUNT})\s*\Z")
_OPENING_COUNT = re.compile(rf"\s*{_WORD_COUNT}[ \r]*\n")
_LAST_CHARACTERS = 80

_SURELY_REFERENCES = "Works? Cited|Works cited|WORKS CITED|Bibliography|BIBLIOGRAPHY|References:"
_REFERENCES_TITLE = (
    "(?i:works? (?:cited|consulted)|bibliogra(?:phy|phie|f[ií]a)|reference list|citations|"
    "sources(?: cited| used)?|r[eé]f[eé]rences?|referencias|quellen|literatur(?:verzeichnis)?)"
)
_REFERENCES = re.compile(
    rf"\n[^\S\n]*({_REFERENCES_TITLE}) ?(?::|\r?\n)|{_AFTER_A_SENTENCE}\s?({_SURELY_REFERENCES})\s"
)
_CITATION = re.compile(r"\b(?:1[5-9]|20)\d\d[a-z]?\b|www\.|https?:|\.(?:com|org|edu|gov)\b|n\.d\.")
_WORDS_A_CITATION = 40

# For rules 3. A line that only a heading has, besides a label or a date:
_TEACHER = r"(?i:mr|mrs|ms|miss|mx|dr|prof|professor)\.? [^\W\d_]+(?:[ .'’-]+[A-Z]\w*){0,2}"
_PERIOD = r"\d(?:st|nd|rd|th) (?i:period|hour|block|grade)"
_FIELD = re.compile(rf"{_TEACHER}|{_COURSE.pattern}|{_PERIOD}|[Bb]y(?: [A-Z][\w.'’-]*){{2,4}}")
_PARTS = re.compile(r",\s?| [|–—-] ")
_MOST_OTHER_LINES = 3  # Among those: a name, a school, a title.
# An entry of a list opens with names or a title, and tells nothing.
_AFTER_NAMES = re.compile(r'[.("“]|^‘')
_LINK = re.compile(r"(?<!\S)\S*(?:www\.|://|\.(?:com|org|edu|gov)\b)\S*")
_IN_A_NAME = _PARTICLES | {"a", "an", "and", "of", "the", "for", "in", "on", "to", "et", "und"}
_TELLING = re.compile(
    r"\b(?:I|we|is|are|was|were|has|had|it|he|she|they|this|that|because|shows?|says?|argues?)\b"
)
_QUOTED = re.compile(r'["“][^"“”]*["”]')

_WORDS = r"(?:[^ \n]+ ){0,14}[^ \n]*"
_ANY_DATE = _DATE.pattern.replace(r"\1", "[/.-]")
# For RE2, on text with single spaces. It matches the start of every text that has `surroundings`.
MAYBE_SURROUNDED = "|".join(
    [
        rf"(?i:\s*(?:{_WORDS}\n\s*){{0,{_MOST_LINES - 1}}}"
        rf"(?:(?:{_NAME_LABEL}) ?:|{_WORDS}{_ANY_DATE}) ?{_WORDS}\n)",
        rf"\s*[^\n]{{0,79}}[^\s.,!?] ?\n\s*(?:\S+\s+){{{_FEWEST_WORDS - 1}}}",
        _OPENING_COUNT.pattern,
        rf"\C*?(?:{_REFERENCES.pattern}|{_CLOSING_COUNT.pattern.removesuffix('Z')}z)",
    ]
)


class Surrounding(NamedTuple):
    start: int
    stop: int
    kind: str  # "heading", "references" or "word_count"


def surroundings(text: str, rules: int) -> list[Surrounding]:
    """In their order. Something of the text is always left."""
    text = text.replace("\xa0", " ") if rules > 2 else text
    start, stop = _heading_end(text) if rules and "\n" in text else 0, len(text)
    if rules == 2 or (rules > 2 and "\n" in text):  # Rules 3 need only its heading.
        stop = _count_start(text, start, stop)
        stop = _count_start(text, start, _references_start(text, start, stop))
        start += _captions_end(text[start:stop]) if "\n" in text else 0
    if rules > 2:
        return list(_sure_surroundings(text, start))
    ending = "word_count" if re.fullmatch(_WORD_COUNT, text[stop:].strip()) else "references"
    found = Surrounding(0, start, "heading"), Surrounding(stop, len(text), ending)
    return [each for each in found if each.start < each.stop]


def _sure_surroundings(text: str, most_heading: int) -> Iterator[Surrounding]:
    if start := _sure_heading_end(text, most_heading):
        yield Surrounding(0, start, "heading")

    def word_count(stop: int) -> list[Surrounding]:
        """A short answer may end with "About 300 words" or "Page 47"."""
        at = _count_start(text, start, stop)
        is_sure = re.search(r"(?i)^[(\[]|count", text[at:stop]) or _is_long(text[start:at])
        return [Surrounding(at, stop, "word_count")] if at < stop and is_sure else []

    last = word_count(len(text))
    stop = last[0].start if last else len(text)
    for title, entries in _reference_titles(text, start, stop):
        if title >= start and (end := _list_end(text, entries, stop)):
            yield from word_count(title)
            yield Surrounding(title, start := end, "references")
    yield from last


def _sure_heading_end(text: str, most: int) -> int:
    """It ends with its last line that no essay would have. A title stays, as a poem's line may."""
    end, signs, others, has_name = 0, 0, 0, False
    for match in _opening_lines(text[:most]):
        line = " ".join(match[0].split())
        label = _LABEL.match(line)
        is_name = bool(label[1]) if label else _is_name(_PARTS.split(line)[0])
        is_below_date = is_name and not label and signs > 0 and not has_name
        if own := _signs_of_heading(line) + (is_name and bool(_DATE.search(line))) + is_below_date:
            end, signs = match.end(), signs + own
        elif label or (others := others + 1) > _MOST_OTHER_LINES:
            break
        has_name |= is_name
    return end if signs > 1 or (has_name and _is_long(text[end:])) else 0


def _signs_of_heading(line: str) -> int:
    """Two make a heading by themselves. One needs a name, and an essay of some length below."""
    if re.fullmatch(_WORD_COUNT, line):
        return 2
    if not (label := _LABEL.match(line)):
        return bool(_DATE.search(line) or any(map(_FIELD.fullmatch, _PARTS.split(line))))
    value = line[label.end() :].strip()
    if len(words := value.split()) > 4:  # "Subject: the effect of light on cress"
        return bool(_DATE.search(value))
    if "name" in label[0].lower():
        return 1 + _is_titled(words)
    return _is_titled(words) or bool(re.search(rf"\d|^{_TEACHER}", value))


def _list_end(text: str, start: int, stop: int) -> int:
    """Of the entries from `start` on, or 0 if there are none."""
    end, is_unfinished = 0, False
    for match in re.finditer(r"\S.*\n?", text[start:stop]):
        line = match[0].strip()
        signs, words = len(_CITATION.findall(line)), line.split()
        opening = _AFTER_NAMES.split(_LINK.sub("", line).lstrip("0123456789.)[]•*- "))[0]
        is_entry = is_unfinished or _is_titled(opening.split())
        is_prose = len(_TELLING.findall(_QUOTED.sub("", line))) > max(signs, 1)
        if is_prose or not is_entry or len(words) > _WORDS_A_CITATION * max(signs, 1):
            break
        if (signs and words[2:]) or _LINK.search(line) or (end and re.search(r"\d|,", line)):
            end = start + match.end()
        is_unfinished = len(words) > 5 and line[-1] not in ".)" and not _LINK.match(words[-1])
    return end


def _opening_lines(text: str) -> list[re.Match[str]]:
    return [m for m in re.finditer(r"(?m)^.*\n", text[:1000]) if m[0].strip()]


def _is_long(text: str) -> bool:
    return len(text.split(None, _FEWEST_WORDS)) >= _FEWEST_WORDS


def _is_titled(words: list[str]) -> bool:
    return all(word[0].isupper() or not word[0].isalpha() or word in _IN_A_NAME for word in words)


def _count_start(text: str, start: int, stop: int) -> int:
    found = _CLOSING_COUNT.search(text, max(start, stop - _LAST_CHARACTERS), stop)
    return found.start(1) if found and text[start : found.start(1)].strip() else stop


def _reference_titles(text: str, start: int, stop: int) -> list[tuple[int, int]]:
    """Where each of the last few titles such as "Works Cited" starts and stops."""
    if not any(sign in text for sign in ("\n", "ited", "ITED", "iblio", "IBLIO", "References:")):
        return []  # Far quicker than the pattern.
    found = list(_REFERENCES.finditer(text, start, stop))[-3:]
    titles = ((max(each.start(1), each.start(2)), each.end()) for each in found)
    return [(title, end) for title, end in titles if text[start:title].strip()]


def _references_start(text: str, start: int, stop: int) -> int:
    """A title begins them, if what follows is thick with years or links."""
    for title, end in _reference_titles(text, start, stop):
        rest = text[end:stop]
        if len(rest.split()) <= _WORDS_A_CITATION * len(_CITATION.findall(rest)):
            return title
    return stop


def _captions_end(text: str) -> int:
    """Of the opening lines that are no sentences: a name, a class, a school, a title."""
    end = 0
    for match in _opening_lines(text)[:_MOST_LINES]:
        line, rest = " ".join(match[0].split()), text[match.end() :].split(None, _FEWEST_WORDS)
        is_count = bool(_OPENING_COUNT.fullmatch(match[0]))
        if len(rest) < (1 if is_count else _FEWEST_WORDS) or not (is_count or _is_caption(line)):
            break
        # A line that was wrapped, or a text all in capitals, goes on in the same way.
        if is_count or not (rest[0][0].islower() or " ".join(rest[:_FEWEST_WORDS]).isupper()):
            end = match.end()
        elif not rest[0].startswith("by"):
            break
    return end


def _is_caption(line: str) -> bool:
    words = line.removeprefix("by ").split()
    small = (w for w in words if w[0].islower() and len(w) > 3 and w not in _SMALL_WORDS)
    are_capitals = 2 * sum(word[0].islower() for word in words) <= len(words) and not any(small)
    is_titled = are_capitals and not words[0][0].islower() and len(words) <= 12
    return bool(_CAPTION.fullmatch(line) and (is_titled or _LABEL.match(line)))


def _heading_end(text: str) -> int:
    """A heading is short lines, among them "Name:" or else both a name and a date."""
    end, has_name, has_date, is_labelled = 0, False, False, False
    for match in _opening_lines(text)[:_MOST_LINES]:
        line = " ".join(match[0].split())
        label, (rest, dates) = _LABEL.match(line), _DATE.subn("", line)
        rest = rest.strip(" ,;|-–—")
        is_sentence = line.endswith((".", "!", "?", ",")) and len(rest.split()) > 3
        if len(line) > 80 or len(rest.split()) > (10 if label else 6) or is_sentence:
            break
        is_name = _is_name(_PARTS.split(rest)[0])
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
    return end if text[end:].strip() and (is_labelled or (has_name and has_date)) else 0


def _is_name(text: str) -> bool:
    words = text.split()
    are_capitalised = all(word[0].isupper() or word in _PARTICLES for word in words)
    return 2 <= len(words) <= 4 and are_capitalised and not re.search(r"[\d:!?]", text)
