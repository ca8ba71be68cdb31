"""General English, from TextBlob's word lists."""

import functools
import re

from skipflow_tf.storage.files import read_word_list

# Not a name, a tag such as @CAPS1, or a part of a contraction: the word list cannot judge those.
PLAIN_WORD = re.compile(r"(?<![\w@'’])[a-z]+(?![\w'’])")
NOT_ENGLISH = 0.25  # The share of the median essay's words that are not in the word list.


@functools.cache
def word_counts() -> dict[str, int]:
    """Lower-case words, and their counts in about a million words of books."""
    return {word: int(count) for word, count, *_ in read_word_list("en-spelling.txt")}


@functools.cache
def listed_words() -> frozenset[str]:
    """Lower-case words that are spelled right. The tagger's lexicon adds the modern ones."""
    tagged = (word.lower() for word, *_ in read_word_list("en-lexicon.txt") if word.isalpha())
    return frozenset({*word_counts(), *tagged})
