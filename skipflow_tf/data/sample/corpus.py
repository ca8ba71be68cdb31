"""Draws the sample's writers, has each write an essay, and has two noisy raters score it."""

from collections.abc import Sequence

import pandas as pd

from skipflow_tf.data.asap import FOLD_SEED, check_prompts
from skipflow_tf.data.asap_table import COLUMNS, SCALES
from skipflow_tf.data.essays import Dataset, Essays
from skipflow_tf.data.sample.topics import TOPICS
from skipflow_tf.data.sample.writer import Dice, write_essay
from skipflow_tf.data.seeded_folds import seeded_folds

ESSAYS_PER_PROMPT = 300
RATER_NOISE = 0.07  # A standard deviation, as a fraction of the scale.
GROUP_COLUMN = "synthetic_school"
SCHOOLS = ("Harbor", "Hillside", "Meadow")  # Drawn apart from skill: any gap is chance.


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
    return Dataset(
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
