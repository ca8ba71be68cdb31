"""How text is tidied before it is tokenized. Both tokenizers read their rules from here.

The patterns keep to the syntax that Python's `re` and TensorFlow's RE2 share.
"""

import functools
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

# Unicode's format characters and default ignorables, apart from the two joiners: soft hyphens,
# zero-width spaces, direction marks, variation selectors, fillers and tags.
_INVISIBLE = (
    "\u00ad\u034f\u0600-\u0605\u061c\u06dd\u070f\u0890\u0891\u08e2\u115f\u1160\u17b4\u17b5"
    "\u180b-\u180f\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0"
    "\ufff0-\ufffb\U000110bd\U000110cd\U00013430-\U0001343f\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_JOINERS = "\u200c\u200d"
_ARABIC = "\u0622-\u064a\u0671-\u06d3"
_JOINS_THE_NEXT = (
    "\u0626\u0628\u062a-\u062e\u0633-\u063f\u0641-\u0647\u0649\u064a\u0678-\u0687\u069a-\u06bf"
    "\u06c1\u06c2\u06cc\u06ce\u06d0\u06d1"
)
_VIRAMAS = "\u094d\u09cd\u0a4d\u0acd\u0b4d\u0bcd\u0c4d\u0ccd\u0d4d\u0dca"

INVISIBLE_REWRITES = (
    (f"[{_INVISIBLE}]", ""),
    # A joiner stays where it shows, and is spelling: in Persian and Urdu, and in Indic conjuncts.
    (
        f"([{_JOINS_THE_NEXT}]\u200c)[{_JOINERS}]*([{_ARABIC}])"
        f"|([{_VIRAMAS}][{_JOINERS}])|[{_JOINERS}]",
        r"\1\2\3",
    ),
)

SPACES = "\\x00-\\x1f\\x7f-\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u2800\u3000"
STOPS = ".?!。！？؟۔।።"  # Each ends a sentence,
CLOSERS = ")]}»›）」』】"  # and these, like a closing quote, still belong to it.

# Scripts written without spaces: Thai, Lao, Tibetan, Burmese, Khmer, kana, Han, and the
# full-width punctuation that goes with them.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3001-\u312f\u31f0-\u31ff\u3400-\u4dbf"
    "\u4e00-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af"
)
# What NLTK would leave stuck to a word: Spanish, Greek, Armenian, Arabic, Indic and Ethiopic
# punctuation, guillemets, long dashes, and emoji.
_PUNCTUATION = (
    "¿¡\u037e\u0387\u0589\u060c\u061b\u061f\u06d4\u0964\u0965\u1361-\u1368«»‹›\u2012-\u2015"
    "\u2600-\u27bf\U0001f300-\U0001faff"
)

TYPOGRAPHY_REWRITES = (
    (f"[{SPACES}]", " "),
    ("[‘’‚‛ʼ´]", "'"),
    ("[“”„‟]", '"'),
    ("…", "..."),
)
REWRITES = (*TYPOGRAPHY_REWRITES, (f"([{_UNSPACED}{_PUNCTUATION}])", r" \1 "))

COMBINING_ACCENTS = "\u0300-\u0345\u3099\u309a"
MAX_ACCENTS = 3  # On one letter: Vietnamese has two, polytonic Greek three.

# ASAP's stand-ins for names, such as @CAPS1. While the tokenizers split at "@", a tag's own is
# held as a control character, of which REWRITES leaves none in the text.
TAG_MARK = "\x01"
TAG_REWRITES = (
    ("@([A-Za-z]+[0-9]+)", f" {TAG_MARK}\\1"),
    (f"({TAG_MARK}[A-Za-z]+[0-9]+)([A-Za-z/-])", r"\1 \2"),
)


def visible(text: str) -> str:
    """The text as a reader sees it: no invisible characters, and accents on their letters."""
    if text.isascii():
        return text
    text = re.sub("[\ud800-\udfff]", "\ufffd", text)  # As the graph reads invalid UTF-8.
    if re.search(f"[{_INVISIBLE}{_JOINERS}]", text):
        text = rewrite(text, INVISIBLE_REWRITES)
    if re.search(f"[{COMBINING_ACCENTS}]", text):
        joined = accented_letters()
        pair = f"[^{COMBINING_ACCENTS}][{COMBINING_ACCENTS}]"
        for _ in range(MAX_ACCENTS):
            text = re.sub(pair, lambda match: joined.get(match[0], match[0]), text)
    return text


def tidy(text: str) -> str:
    """One spelling of what looks the same, with spaces where other scripts leave them out."""
    return " ".join(rewrite(visible(text), REWRITES).split())


def rewrite(text: str, rewrites: Sequence[tuple[str, str]]) -> str:
    for pattern, replacement in rewrites:
        text = re.sub(pattern, replacement, text)
    return text


@functools.cache
def accented_letters() -> dict[str, str]:
    """A letter and a combining accent -> their single character.

    This is the part of NFC that essays need, as a table that a graph can hold.
    """
    table = {}
    for letter in map(chr, range(0xC0, 0x3100)):
        parts = unicodedata.normalize("NFD", letter)
        for position, accent in enumerate(parts[1:], start=1):
            base = unicodedata.normalize("NFC", parts[:position] + parts[position + 1 :])
            composes = len(base) == 1 and unicodedata.normalize("NFC", base + accent) == letter
            if composes and re.match(f"[{COMBINING_ACCENTS}]", accent):
                table[base + accent] = letter
    return table


def has_words(text: str) -> bool:
    return bool(re.search(r"[^\W_]", visible(text)))


def count_words(texts: Sequence[str]) -> np.ndarray:
    """With punctuation, for a model that has no tokens of its own."""
    return np.array([len(re.findall(r"\w+|[^\w\s]", visible(text))) for text in texts], int)
