"""The advisories' own quick tokenizer, and the runs of words that an essay repeats or copies."""

import functools
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skipflow_tf.text.spelling import tidy, visible
from skipflow_tf.text.token_batch import Tokens

REPEAT_SIZE = 4
COPY_SIZE = 5
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Any large odd number.


def words_of(text: str) -> list[str]:
    """Lower-case runs of letters and digits. In an unspaced script, each character is a word."""
    if text.isascii():
        return text.translate(_ascii_table()).split()
    text = unicodedata.normalize("NFC", visible(text))
    return text.translate({ord(c): _rewrite(c) for c in set(text)}).split()


def tokenize(texts: Sequence[str]) -> Tokens:
    return Tokens.of([words_of(text) for text in texts])


def repeated_share(tokens: Tokens) -> np.ndarray:
    """The share of each essay's word 4-grams that repeat an earlier one."""
    starts, hashes = _hashed_ngrams(tokens, REPEAT_SIZE)
    owners = tokens.owners[starts]
    again = pd.Index(hashes + owners.astype(np.uint64)).duplicated()
    ngrams = np.bincount(owners, minlength=tokens.essays)
    return np.bincount(owners, again, tokens.essays) / np.maximum(ngrams, 1)


def copied_share(tokens: Tokens, source: Tokens) -> np.ndarray:
    """The share of each essay's words that lie in a 5-gram of `source`."""
    starts, hashes = _hashed_ngrams(tokens, COPY_SIZE)
    shared = pd.Index(hashes).isin(_hashed_ngrams(source, COPY_SIZE)[1])
    copied = np.zeros(len(tokens.ids), bool)
    copied[starts[shared, None] + np.arange(COPY_SIZE)] = True
    return np.bincount(tokens.owners, copied, tokens.essays) / np.maximum(tokens.lengths(), 1)


def _hashed_ngrams(tokens: Tokens, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each n-gram starts, and a 64-bit hash of its words."""
    words = pd.util.hash_array(tokens.words, categorize=False)[tokens.ids]
    count = max(len(words) - size + 1, 0)
    hashes = words[:count]
    for offset in range(1, size):
        hashes = hashes * _MIXER + words[offset : offset + count]
    starts = np.flatnonzero(tokens.owners[:count] == tokens.owners[size - 1 :])
    return starts, hashes[starts]


@functools.lru_cache(maxsize=1 << 14)
def _rewrite(character: str) -> str:
    tidied = tidy(f"a{character}a")[1:-1]
    if tidied == "'":  # So that "don't" is "dont".
        return ""
    return tidied.casefold() if unicodedata.category(character)[0] in "LMN" else " "


@functools.cache
def _ascii_table() -> dict[int, str | None]:
    # str.translate keeps to its fast path only if a deletion is written None.
    return {code: _rewrite(chr(code)) or None for code in range(128)}
