"""Writes one synthetic essay.

Skill shows in word choice, connectives, spelling, order and staying on topic, and only
loosely in length, so a model has to read the essay to beat a word count.
"""

import random
import re
from collections.abc import Sequence
from typing import TypeVar

from skipflow_tf.data.sample import phrases
from skipflow_tf.data.sample.topics import Topic

T = TypeVar("T")

_WORDING = re.compile(r"\[([^|\]]*)\|([^\]]*)\]")  # [plain|polished]
_WORD = re.compile(r"[a-z]+")


class Dice:
    """Draws built on `random()` alone, the one method whose stream Python keeps unchanged."""

    def __init__(self, seed: int) -> None:
        self._uniform = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self._uniform() < probability

    def noise(self) -> float:
        """Bell-shaped on [-3, 3], with mean 0 and variance 1."""
        return 2 * (self._uniform() + self._uniform() + self._uniform()) - 3

    def choose(self, options: Sequence[T]) -> T:
        return options[int(self._uniform() * len(options))]

    def shuffled(self, options: Sequence[T]) -> list[T]:
        return sorted(options, key=lambda _: self._uniform())


def write_essay(topic: Topic, skill: float, dice: Dice) -> str:
    """An essay of some 40 to 200 tokens by a writer whose `skill` is between 0 and 1."""

    def polish(sentence: str) -> str:
        sentence = sentence.format(subject=topic.subject)
        sentence = _WORDING.sub(lambda pair: pair[2 if dice.chance(skill) else 1], sentence)
        sentence = _WORD.sub(lambda word: spell(word[0]), sentence)
        return f"{sentence[0].upper()}{sentence[1:]}."

    def spell(word: str) -> str:
        slips = word in phrases.MISSPELLINGS and dice.chance(0.8 - skill)
        return phrases.MISSPELLINGS[word] if slips else word

    opening, closing = (polish(dice.choose(x)) for x in (phrases.OPENINGS, phrases.CLOSINGS))
    wanted = min(max(61 + 72 * skill + 24 * dice.noise(), 42), 150)
    words = len(f"{opening} {closing}".split())
    body = []
    for sentence in _argument(topic, skill, dice):
        if words >= wanted:
            break
        body.append(polish(sentence))
        words += len(body[-1].split())
    if dice.chance(0.5 - skill):
        body = dice.shuffled(body)
    return " ".join([opening, *body, closing])


def _argument(topic: Topic, skill: float, dice: Dice) -> list[str]:
    """Each reason, its example, and then a comment on it or an aside about something else."""
    reason_leads = [dice.choose(phrases.FIRST_LEADS), *dice.shuffled(phrases.LATER_LEADS)]
    example_leads = dice.shuffled(phrases.EXAMPLE_LEADS)
    comments, asides = dice.shuffled(phrases.COMMENTS), dice.shuffled(phrases.ASIDES)
    sentences = []
    for index, (reason, example) in enumerate(dice.shuffled(topic.points)):
        sentences.append(f"{reason_leads[index]} {reason}")
        if dice.chance(0.4 + skill):
            sentences.append(f"{example_leads[index]} {example}")
        sentences.append(asides[index] if dice.chance(0.9 - 1.1 * skill) else comments[index])
    return sentences
