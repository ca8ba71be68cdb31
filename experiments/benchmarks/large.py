"""A whole run of `ridge` on far more essays than ASAP has."""

import collections
import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.commands import command
from benchmarks.runs import write_essays
from skipflow_tf.data.dataset import Dataset, Essays


def run(dataset: Dataset, count: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        write_essays(path := Path(scratch, "essays.csv"), recombined(dataset.essays), count)
        characters = pd.read_csv(path)["essay"].str.len().sum()
        cost = command("run", "--model=ridge", "--data=essays.csv", folder=scratch)
    row = {
        "Essays": count,
        "Million characters": characters / 1e6,
        "Minutes": cost.seconds / 60,
        "Minutes of CPU, all processes": cost.cpu_seconds / 60,
        "Peak MB a process": cost.megabytes,
    }
    return pd.DataFrame([row])


def recombined(essays: Essays) -> Iterator[tuple[str, float]]:
    """Endless essays, no two alike, with the scores and about the lengths of `essays`.

    Each takes a real essay's score and number of sentences. Its sentences are drawn from all the
    essays with that score, and each gets a typing error, so that new words keep coming.
    """
    dice = random.Random(0)
    pools: dict[float, list[str]] = collections.defaultdict(list)
    real = [re.split(r"(?<=[.?!])\s+", text) for text in essays.texts]
    for sentences, score in zip(real, essays.scores, strict=True):
        pools[score] += sentences

    def mistyped(sentence: str) -> str:
        at = dice.randrange(len(sentence) or 1)
        return sentence[:at] + dice.choice("abcdefghijklmnopqrstuvwxyz") + sentence[at:]

    made: set[int] = set()
    while True:
        row = dice.randrange(len(real))
        score = essays.scores[row]
        text = " ".join(map(mistyped, dice.sample(pools[score], len(real[row]))))
        if hash(text) not in made:
            made.add(hash(text))
            yield text, float(score)
