"""A small synthetic corpus in ASAP's shape. Its scores say nothing about real essays.

A writer's skill shows in word choice, connectives, spelling, order and staying on topic, and only
loosely in length, so a model has to read the essay to beat a word count. Two noisy raters score it.
"""

import random
import re
from collections.abc import Sequence
from typing import TypeVar

import pandas as pd

from skipflow_tf.data import sample_topics
from skipflow_tf.data.asap import FOLD_SEED, check_prompts
from skipflow_tf.data.asap_table import COLUMNS, SCALES
from skipflow_tf.data.dataset import Dataset, Essays
from skipflow_tf.data.folds import seeded_folds
from skipflow_tf.data.sample_topics import TOPICS, Topic

T = TypeVar("T")

ESSAYS_PER_PROMPT = 300
RATER_NOISE = 0.07  # A standard deviation, as a fraction of the scale.
GROUP_COLUMN = "synthetic_school"
SCHOOLS = ("Harbor", "Hillside", "Meadow")  # Drawn apart from skill: any gap is chance.

_WORDING = re.compile(r"\[([^|\]]*)\|([^\]]*)\]")  # [plain|polished]
_WORD = re.compile(r"[a-z]+")


def sample_table() -> pd.DataFrame:
    """All eight prompts, with the columns of `read_asap`. The first rater's score is the target."""
    table = pd.concat(map(_draw, TOPICS), ignore_index=True)
    return table.drop(columns=GROUP_COLUMN)


def load_sample(prompts: Sequence[int]) -> list[Dataset]:
    check_prompts(prompts)
    return [_dataset(prompt) for prompt in dict.fromkeys(prompts)]


def _dataset(prompt: int) -> Dataset:
    table = _draw(prompt)
    essays = Essays(
        ids=tuple(map(str, table["essay_id"])),
        texts=tuple(table["essay"]),
        scores=table["domain1_score"].to_numpy(float),
        scale=SCALES[prompt],
        second_scores=table["rater2_domain1"].to_numpy(float),
        groups={GROUP_COLUMN: tuple(table[GROUP_COLUMN])},
        is_public=True,
    )
    return Dataset.of(
        name=f"prompt_{prompt}",
        source="sample",
        essays=essays,
        folds=seeded_folds(essays.scores, FOLD_SEED),
        fold_source="seeded",
        prompt=str(prompt),
        prompt_column="essay_set",
        prompt_text=TOPICS[prompt].task,
    )


def _draw(prompt: int) -> pd.DataFrame:
    dice, scale = Dice(seed=prompt), SCALES[prompt]
    rows = []
    for number in range(1, ESSAYS_PER_PROMPT + 1):
        skill = min(max(0.52 + 0.25 * dice.noise(), 0.0), 1.0)
        essay = write_essay(TOPICS[prompt], skill, dice)
        opinions = [skill + RATER_NOISE * dice.noise() for _ in range(2)]
        first, second = scale.minimum + scale.ranks(scale.from_unit(opinions)).astype(float)
        school = dice.choose(SCHOOLS)
        rows.append((1000 * prompt + number, prompt, essay, first, second, int(first), school))
    return pd.DataFrame(rows, columns=[*COLUMNS, GROUP_COLUMN])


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
        slips = word in sample_topics.MISSPELLINGS and dice.chance(0.8 - skill)
        return sample_topics.MISSPELLINGS[word] if slips else word

    opening, closing = (
        polish(dice.choose(x)) for x in (sample_topics.OPENINGS, sample_topics.CLOSINGS)
    )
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
    reason_leads = [
        dice.choose(sample_topics.FIRST_LEADS),
        *dice.shuffled(sample_topics.LATER_LEADS),
    ]
    example_leads = dice.shuffled(sample_topics.EXAMPLE_LEADS)
    comments, asides = dice.shuffled(sample_topics.COMMENTS), dice.shuffled(sample_topics.ASIDES)
    sentences = []
    for index, (reason, example) in enumerate(dice.shuffled(topic.points)):
        sentences.append(f"{reason_leads[index]} {reason}")
        if dice.chance(0.4 + skill):
            sentences.append(f"{example_leads[index]} {example}")
        sentences.append(asides[index] if dice.chance(0.9 - 1.1 * skill) else comments[index])
    return sentences
