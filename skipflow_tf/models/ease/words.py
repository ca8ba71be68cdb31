"""Cleaning, and what NLTK and TextBlob say about one word. Neither needs a download."""

import functools
import re

from nltk.stem import PorterStemmer
from nltk.tokenize import word_tokenize
from textblob import en

from skipflow_tf.text.spelling import tidy

MAX_CHARACTERS = 20_000
MAX_LETTERS = 30  # Anything longer is no English word, and is left as it is.
_STEMMER = PorterStemmer()
_remembered = functools.lru_cache(maxsize=1 << 15)


def clean(text: str) -> str:
    """Lower-case ASCII letters and apostrophes, with `. ? ! , ; :` as words of their own."""
    if not text.isascii():
        # Tidying first saves a word processor's apostrophes and spaces from being dropped.
        text = tidy(text).encode("ascii", "ignore").decode()
    text = re.sub(r"[^a-z.?!,;:' ]", " ", text.lower())
    for mark in ".?!,;:":
        text = text.replace(mark, f" {mark} ")
    return " ".join(text.split())[:MAX_CHARACTERS]


@_remembered
def split(word: str) -> tuple[str, ...]:
    """don't -> do n't"""
    if len(word) > MAX_LETTERS:
        return (word,)
    return tuple(word_tokenize(word, preserve_line=True))


@_remembered
def stem(word: str) -> str:
    return _STEMMER.stem(word) if len(word) <= MAX_LETTERS else word


def tag(word: str) -> str:
    """The Penn tag. This tagger goes by its lexicon and by suffixes, never by context."""
    return en.parser.find_tags([word])[0][1]


def in_lexicon(word: str) -> bool:
    return word in en.lexicon
