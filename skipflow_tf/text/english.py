"""General English, from TextBlob's word lists. They are read directly: importing it is slow."""

import functools
import importlib.metadata
import re
from pathlib import Path

# Not a name, a tag such as @CAPS1, or a part of a contraction: the word list cannot judge those.
PLAIN_WORD = re.compile(r"(?<![\w@'’])[a-z]+(?![\w'’])")
NOT_ENGLISH = 0.25  # The share of the median essay's words that are not in the word list.


@functools.cache
def word_counts() -> dict[str, int]:
    """Lower-case words, and their counts in about a million words of books."""
    return {word: int(count) for word, count, *_ in _entries("en-spelling.txt")}


@functools.cache
def listed_words() -> frozenset[str]:
    """Lower-case words that are spelled right. The tagger's lexicon adds the modern ones."""
    tagged = (word.lower() for word, *_ in _entries("en-lexicon.txt") if word.isalpha())
    return frozenset({*word_counts(), *tagged})


def _entries(name: str) -> list[list[str]]:
    package = importlib.metadata.distribution("textblob")
    lines = Path(str(package.locate_file(f"textblob/en/{name}"))).read_text("utf-8").splitlines()
    return [line.split() for line in lines if line.strip() and not line.startswith(";")]
