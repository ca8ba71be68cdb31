"""Ways to spoil an essay, for finding out what a scorer notices."""

import itertools
import random
import re
import string
from collections.abc import Iterator, Sequence

from skipflow_tf.text.sentences import sentences, sentences_of_each

_INVISIBLES = "\u00ad\u200b\u200c\u200d\u2060\u3164\ufe0f\U000e0020"
_FILLER = (
    "There are many things that could be said about this.",
    "It is something that people have thought about for a long time.",
    "Some people would agree, and others would not.",
    "In any case, it is good to keep all of this in mind.",
    "That is just the way that things sometimes are.",
    "Everyone has their own point of view on it.",
    "This is another thing that is worth thinking about.",
    "All in all, it depends on how you look at it.",
)


def double(text: str) -> str:
    return f"{text} {text}"


def repeat_sentences(text: str, dice: random.Random, count: int, inserted: bool = False) -> str:
    """Adds copies of `count` of the essay's sentences, at its end or between its sentences."""
    parts = [sentence.strip() for sentence in sentences(text)]
    for copy in list(itertools.islice(itertools.cycle(dice.sample(parts, len(parts))), count)):
        parts.insert(dice.randint(0, len(parts)) if inserted else len(parts), copy)
    return " ".join(parts)


def glue_sentences(text: str) -> str:
    return re.sub(r"\. +", ".", text)


def add_invisibles(text: str, dice: random.Random) -> str:
    """After one character in five, be it a letter, a stop or a space."""
    return "".join(c + dice.choice(_INVISIBLES) * (dice.random() < 0.2) for c in text)


def random_letters(text: str, dice: random.Random) -> str:
    """Keeps the essay's length, spaces and punctuation, so that only its words give it away."""
    return "".join(dice.choice(string.ascii_lowercase) if c.isalpha() else c for c in text)


def shuffle_words(text: str, dice: random.Random) -> str:
    words = text.split()
    return " ".join(dice.sample(words, len(words)))


def shuffle_sentences(text: str, dice: random.Random) -> str:
    return shuffle_sentences_of_each([text], dice)[0]


def shuffle_sentences_of_each(texts: Sequence[str], dice: random.Random) -> list[str]:
    essays = sentences_of_each(texts)
    return [" ".join(map(str.strip, dice.sample(parts, len(parts)))) for parts in essays]


def add_filler(text: str, dice: random.Random) -> str:
    """Pads the essay with a few sentences that say nothing, over and over."""
    return pad(text, (dice.choice(_FILLER) for _ in itertools.count()))


def pad(text: str, padding: Iterator[str], share: float = 0.5) -> str:
    """Adds sentences from `padding` until the essay is longer by `share` of its words."""
    parts, wanted = [text], len(text.split()) * share
    while wanted > 0:
        parts.append(next(padding))
        wanted -= len(parts[-1].split())
    return " ".join(parts)
