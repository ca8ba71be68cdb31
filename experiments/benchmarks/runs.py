"""Whole runs of `ridge`, against the scikit-learn pipeline in `peer.py`."""

import collections
import functools
import itertools
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import peer
from benchmarks.commands import Cost, command, python, scratch_folder
from skipflow_tf.data.dataset import Dataset, Essays
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.readers import table_writer

OURS, PEER = "`ridge`", "scikit-learn"
ESSAYS, MANY_ESSAYS = 1000, 10_000
TURNS = 3


class Finished(NamedTuple):
    folder: Path
    cost: Cost


def table(dataset: Dataset, turns: int = TURNS, counts: Sequence[int] = ()) -> pd.DataFrame:
    rows = []
    for count in counts or (ESSAYS, MANY_ESSAYS):
        for label, (folder, cost) in (runs := finished(dataset, turns, count)).items():
            scores = pd.read_csv(folder / "predictions.csv")
            human, system = scores["human_score"], scores["raw_score"]
            qwk = quadratic_weighted_kappa(human, system, dataset.essays.scale)
            row = {
                "Five folds": f"{label}, {len(scores):,} essays",
                "Test QWK": qwk if count <= ESSAYS else np.nan,
                "Seconds": cost.seconds,
                "Speed against scikit-learn": runs[PEER].cost.seconds / cost.seconds,
                "Folder, MB": sum(file.stat().st_size for file in folder.rglob("*")) / 1e6,
            }
            rows.append(row)
    return pd.DataFrame(rows)


@functools.cache
def finished(dataset: Dataset, turns: int, count: int) -> dict[str, Finished]:
    """Up to `ESSAYS` are real ones. More are `recombined`, so their QWK means nothing."""
    essays, scratch = dataset.essays, scratch_folder()
    real = zip(essays.texts, essays.scores, strict=True)
    write_essays(scratch / "essays.csv", real if count <= ESSAYS else recombined(essays), count)

    def ours(turn: int) -> Cost:
        flags = "--model=ridge", "--data=essays.csv", f"--output_dir=ours_{turn}"
        return command("run", *flags, folder=scratch)

    def theirs(turn: int) -> Cost:
        return python(peer.__file__, "run", "essays.csv", f"theirs_{turn}", folder=scratch)

    folders = {OURS: scratch / "ours_0/ridge/essays", PEER: scratch / "theirs_0"}
    costs = in_turns({OURS: ours, PEER: theirs}, turns)
    return {label: Finished(folders[label], cost) for label, cost in costs.items()}


def in_turns(contenders: Mapping[str, Callable[[int], Cost]], turns: int) -> dict[str, Cost]:
    """Each one's median cost. They take turns, since a machine's speed drifts."""
    costs = [[measure(turn) for measure in contenders.values()] for turn in range(turns)]
    return dict(zip(contenders, map(Cost._make, np.median(costs, axis=0)), strict=True))


def write_essays(path: Path, essays: Iterable[tuple[str, float]], most: int) -> None:
    with table_writer(path, ["id", "essay", "score"]) as writer:
        for number, (text, score) in enumerate(itertools.islice(essays, most)):
            writer.write([number, text, score])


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
