"""How text is tidied before it is tokenized. Both tokenizers read their rules from here.

The patterns keep to the syntax that Python's `re` and TensorFlow's RE2 share.
"""

import functools
import re
import unicodedata

# Soft hyphens, direction marks, byte-order marks, emoji selectors: they do not part a word.
_INVISIBLE = "\u00ad\u200e\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff"
_SPACES = "\\x00-\\x1f\\x7f-\u00a0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000"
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

REWRITES = (
    (f"[{_INVISIBLE}]", ""),
    (f"[{_SPACES}]", " "),
    ("[‘’‚‛ʼ´]", "'"),
    ("[“”„‟]", '"'),
    ("…", "..."),
    (f"([{_UNSPACED}{_PUNCTUATION}])", r" \1 "),
)

COMBINING_ACCENTS = "\u0300-\u0345\u3099\u309a"
MAX_ACCENTS = 3  # On one letter: Vietnamese has two, polytonic Greek three.

# ASAP's stand-ins for names, such as @CAPS1. While the tokenizers split at "@", a tag's own is
# held as a control character, of which REWRITES leaves none in the text.
TAG_MARK = "\x01"
TAG_REWRITES = (
    ("@([A-Za-z]+[0-9]+)", f" {TAG_MARK}\\1"),
    (f"({TAG_MARK}[A-Za-z]+[0-9]+)([A-Za-z/-])", r"\1 \2"),
)


def tidy(text: str) -> str:
    """One spelling of what looks the same, with spaces where other scripts leave them out."""
    text = re.sub("[\ud800-\udfff]", "\ufffd", text)  # As the graph reads invalid UTF-8.
    if re.search(f"[{COMBINING_ACCENTS}]", text):
        joined = accented_letters()
        pair = f"[^{COMBINING_ACCENTS}][{COMBINING_ACCENTS}]"
        for _ in range(MAX_ACCENTS):
            text = re.sub(pair, lambda match: joined.get(match[0], match[0]), text)
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())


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
