"""An essay's length, vocabulary, spelling and sentences, counted as a teacher could count them."""

import random
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skipflow_tf.serving.advisories.wording import words_of
from skipflow_tf.text.english import PLAIN_WORD, listed_words
from skipflow_tf.text.spelling import STOPS, visible

_WINDOW = 50
_LONG_WORD = 7
_SENTENCE = re.compile(f"[^\\W_][^{re.escape(STOPS)}]*")


class Measure(NamedTuple):
    quality: str
    label: str


MEASURES = (
    Measure("length", "Words"),
    Measure("vocabulary", f"Different words in every {_WINDOW}"),
    Measure("vocabulary", "Long words in every 100"),
    Measure("spelling", "Misspelt words in every 100"),
    Measure("sentences", "Words in a sentence"),
    Measure("sentences", "Commas in every 100 words"),
)


def measure(texts: Sequence[str]) -> np.ndarray:
    """[essays, MEASURES]"""
    return np.array([_measure(visible(text)) for text in texts], float).reshape(-1, len(MEASURES))


def _measure(text: str) -> list[float]:
    words, listed = words_of(text) or [""], listed_words()
    last = max(len(words) - _WINDOW, 0)
    windows = [words[start : start + _WINDOW] for start in (*range(0, last, _WINDOW), last)]
    misspelt = [word for word in PLAIN_WORD.findall(text) if word not in listed]
    long_words = sum(len(word) >= _LONG_WORD for word in words)  # Misspelt or not.
    return [
        len(words),
        sum(len(set(window)) for window in windows) / len(windows) * _WINDOW / len(windows[0]),
        100 * long_words / len(words),
        100 * len(misspelt) / len(words),
        len(words) / max(len(_SENTENCE.findall(text)), 1),
        100 * text.count(",") / len(words),
    ]


def misspell(text: str, dice: random.Random, share: float = 0.15) -> str:
    """Swaps two inner letters in a `share` of the words that have over four."""

    def swapped(found: re.Match) -> str:
        if len(word := found[0]) <= 4 or dice.random() >= share:
            return word
        at = dice.randrange(1, len(word) - 2)
        return word[:at] + word[at + 1] + word[at] + word[at + 2 :]

    return PLAIN_WORD.sub(swapped, text)
