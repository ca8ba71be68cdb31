"""What stands around an essay and is no part of it: a heading, references and a word count."""

import re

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

_WORDS = r"(?:[^ \n]+ ){0,14}[^ \n]*"
_ANY_DATE = _DATE.pattern.replace(r"\1", "[/.-]")
# For RE2, on text with single spaces. It matches the start of every text that `answer_in` cuts.
MAYBE_SURROUNDED = "|".join(
    [
        rf"(?i:\s*(?:{_WORDS}\n\s*){{0,{_MOST_LINES - 1}}}"
        rf"(?:(?:{_NAME_LABEL}) ?:|{_WORDS}{_ANY_DATE}) ?{_WORDS}\n)",
        rf"\s*[^\n]{{0,79}}[^\s.,!?] ?\n\s*(?:\S+\s+){{{_FEWEST_WORDS - 1}}}",
        _OPENING_COUNT.pattern,
        rf"\C*?(?:{_REFERENCES.pattern}|{_CLOSING_COUNT.pattern.removesuffix('Z')}z)",
    ]
)


def answer_in(text: str, rules: int) -> tuple[int, int]:
    """Where the essay starts and stops. What lies before it is a heading."""
    start, stop = _heading_end(text) if "\n" in text else 0, len(text)
    if rules > 1:
        stop = _references_start(text, start, _count_start(text, start, stop))
        stop = _count_start(text, start, stop)
        start += _captions_end(text[start:stop]) if "\n" in text else 0
    return start, stop


def kind_of_ending(ending: str) -> str:
    """For what follows the essay."""
    return "word_count" if re.fullmatch(_WORD_COUNT, ending.strip()) else "references"


def _count_start(text: str, start: int, stop: int) -> int:
    found = _CLOSING_COUNT.search(text, max(start, stop - _LAST_CHARACTERS), stop)
    return found.start(1) if found and text[start : found.start(1)].strip() else stop


def _references_start(text: str, start: int, stop: int) -> int:
    """A title such as "Works Cited" begins them, if what follows is thick with years or links."""
    if not any(sign in text for sign in ("\n", "ited", "ITED", "iblio", "IBLIO", "References:")):
        return stop  # Far quicker than the pattern.
    for found in list(_REFERENCES.finditer(text, start, stop))[-3:]:
        rest, title = text[found.end() : stop], max(found.start(1), found.start(2))
        is_list = len(rest.split()) <= _WORDS_A_CITATION * len(_CITATION.findall(rest))
        if is_list and text[start:title].strip():
            return title
    return stop


def _captions_end(text: str) -> int:
    """Of the opening lines that are no sentences: a name, a class, a school, a title."""
    end = 0
    for match in [m for m in re.finditer(r"(?m)^.*\n", text[:1000]) if m[0].strip()][:_MOST_LINES]:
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
    return end if text[end:].strip() and (is_labelled or (has_name and has_date)) else 0


def _is_name(text: str) -> bool:
    words = text.split()
    are_capitalised = all(word[0].isupper() or word in _PARTICLES for word in words)
    return 2 <= len(words) <= 4 and are_capitalised and not re.search(r"[\d:!?]", text)
