"""Puts errors into an essay, for finding out what a scorer charges for them."""

import math
import random
import re

from skipflow_tf.text.english import PLAIN_WORD

_FORMS = {"is": "are", "was": "were", "has": "have", "does": "do", "a": "an", "this": "these"}
_FORMS |= {"he": "him", "they": "them", "to": "too"}
_WRONG_FORMS = _FORMS | {second: first for first, second in _FORMS.items()}


def add_errors(text: str, dice: random.Random, share: float = 0.02) -> str:
    """Misspells a `share` of the words, at least one, and writes the wrong form for as many."""
    words, wrong = list(PLAIN_WORD.finditer(text)), {}

    def some(among: list[re.Match]) -> list[re.Match]:
        return dice.sample(among, min(len(among), math.ceil(share * len(text.split()))))

    for found in some([word for word in words if len(word[0]) > 4]):
        word, at = found[0], dice.randrange(1, len(found[0]) - 2)
        wrong[found.start()] = dice.choice([_swapped(word, at), word[: at + 1] + word[at:]])
    for found in some([word for word in words if word[0] in _WRONG_FORMS]):
        wrong[found.start()] = _WRONG_FORMS[found[0]]
    return PLAIN_WORD.sub(lambda found: wrong.get(found.start(), found[0]), text)


def misspell(text: str, dice: random.Random, share: float = 0.15) -> str:
    """Swaps two inner letters in a `share` of the words that have over four."""

    def swapped(found: re.Match) -> str:
        if len(word := found[0]) <= 4 or dice.random() >= share:
            return word
        return _swapped(word, dice.randrange(1, len(word) - 2))

    return PLAIN_WORD.sub(swapped, text)


def _swapped(word: str, at: int) -> str:
    return word[:at] + word[at + 1] + word[at] + word[at + 2 :]
