"""General English, from TextBlob's word lists."""

import functools
import re

from skipflow_tf.storage.files import read_word_list

# Not a name, a tag such as @CAPS1, or a part of a contraction: the word list cannot judge those.
PLAIN_WORD = re.compile(r"(?<![\w@'’])[a-z]+(?![\w'’])")
NOT_ENGLISH = 0.25  # The share of the median essay's words that are not in the word list.
_LONGER_WORD = re.compile(r"(?<![\w@])[^\W\d_]{3,}")  # Many languages share the shorter ones.
_FEWEST_WORDS, _COMMON_COUNT = 8, 10


def is_another_language(text: str) -> bool:
    """Whether under half of its words are common in English. Poor spellers' essays have more."""
    words, counts = _LONGER_WORD.findall(text.lower()), word_counts()
    common = sum(counts.get(word, 0) >= _COMMON_COUNT for word in words)
    return len(words) >= _FEWEST_WORDS and common < len(words) / 2


@functools.cache
def word_counts() -> dict[str, int]:
    """Lower-case words, and their counts in about a million words of books."""
    return {word: int(count) for word, count, *_ in read_word_list("en-spelling.txt")}


@functools.cache
def listed_words() -> frozenset[str]:
    """Lower-case words that are spelled right. The tagger's lexicon adds the modern ones."""
    tagged = (word.lower() for word, *_ in read_word_list("en-lexicon.txt") if word.isalpha())
    return frozenset({*word_counts(), *tagged})
