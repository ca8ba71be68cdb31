"""Does SkipFlow measure coherence? Takes its parts away, and spoils the essays that it scores.

python experiments/coherence.py [--folds=0,1] [--data=PATH|sample] [--results=FOLDER]

Run it again to resume.
"""

import random
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from absl import flags

from reproduce.study_tables import show
from skipflow_tf.commands import launch
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.settings.config import whole_numbers
from skipflow_tf.text import edits
from studies.study import Trial, define_flags, study_from

FLAGS = define_flags("coherence_*.csv")
flags.DEFINE_list("folds", "0", "Folds to train.", flag_values=FLAGS)

# (Pooling, pairs). The first is the paper's model.
ARMS = [
    ("padded", "padded"),
    ("padded", "none"),
    ("tokens", "padded"),
    ("tokens", "tokens"),
    ("tokens", "none"),
]
EDITED_ARMS = {"As in the paper": ARMS[0], "With length hidden": ARMS[3]}

# Each takes an essay, the dice, and an essay from another prompt.
EDITS: dict[str, Callable[[str, random.Random, str], str]] = {
    "Sentences shuffled": lambda text, dice, other: edits.shuffle_sentences(text, dice),
    "Words shuffled": lambda text, dice, other: edits.shuffle_words(text, dice),
    "Half from another prompt": lambda text, dice, other: edits.swap_half(text, other),
    "Doubled": lambda text, dice, other: edits.double(text),
    "Filler added": lambda text, dice, other: edits.add_filler(text, dice),
}
RESAMPLES = 1000

Tables = dict[tuple[str, str], list[pd.DataFrame]]  # For each arm, a table a prompt and fold.


def spoilt_scores(trial: Trial, others: list[str]) -> pd.DataFrame:
    """The test essays' raw scores: as written, and after each edit."""
    engine, essays, rows = trial.network().engine, trial.dataset.essays, trial.fold.test
    raw = engine.read(essays.texts_at(rows)).raw_score[:, 0]
    columns = {"human": essays.scores[rows], "raw": raw}
    edited = (trial.config.pooling, trial.config.pairs) in EDITED_ARMS.values()
    for name, edit in EDITS.items() if edited else ():
        dice = random.Random(0)
        texts = [edit(text, dice, dice.choice(others)) for text in essays.texts_at(rows)]
        columns[name] = engine.read(texts).raw_score[:, 0]
    return pd.DataFrame(columns)


def resampled(tables: Sequence[pd.DataFrame], measure: Callable[[int, dict], float]) -> np.ndarray:
    """The mean of `measure` over the cells: first as they are, then on resamples of their essays.

    Every call draws the same essays, so differences between its results are paired.
    """
    rng, by_cell = np.random.default_rng(0), []
    for cell, table in enumerate(tables):
        columns, count = {name: table[name].to_numpy() for name in table}, len(table)
        draws = [np.arange(count), *rng.integers(count, size=(RESAMPLES, count))]
        by_cell.append([measure(cell, {k: v[rows] for k, v in columns.items()}) for rows in draws])
    return np.mean(by_cell, axis=0)


def with_interval(column: str, values: np.ndarray) -> dict[str, float]:
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return {column: values[0], f"{column} low": low, f"{column} high": high}


def pairs_table(scores: Tables, datasets: Sequence[Dataset]) -> pd.DataFrame:
    def qwk(cell: int, essays: dict) -> float:
        return quadratic_weighted_kappa(essays["human"], essays["raw"], datasets[cell].essays.scale)

    kappas = {arm: resampled(tables, qwk) for arm, tables in scores.items()}
    rows = []
    for (pooling, pairs), values in kappas.items():
        row = {"`--pooling`": pooling, "`--pairs`": pairs, **with_interval("Test QWK", values)}
        gain = with_interval("Gain from the pairs", values - kappas[pooling, "none"])
        rows.append(row if pairs == "none" else row | gain)
    return pd.DataFrame(rows)


def edits_table(scores: Tables) -> pd.DataFrame:
    def effects(tables: list[pd.DataFrame], edit: str) -> dict[str, float]:
        spreads = [table["human"].std() for table in tables]
        change = resampled(tables, lambda cell, e: np.mean(e[edit] - e["raw"]) / spreads[cell])
        lowered = resampled(tables, lambda cell, e: 100 * np.mean(e[edit] < e["raw"] - 1e-4))
        figures = with_interval("Change in score, in SDs", change)
        return figures | with_interval("Essays lowered, %", lowered)

    return pd.DataFrame(
        {"Model": model, "Edit": edit, **effects(scores[arm], edit)}
        for model, arm in EDITED_ARMS.items()
        for edit in EDITS
    )


def main() -> None:
    study, everything = study_from(FLAGS, "skipflow_tensor", whole_numbers("folds", FLAGS.folds))
    others = {
        prompt: [text for each in everything if each is not own for text in each.essays.texts[:100]]
        for prompt, own in study.plan.datasets.items()
    }
    scores = {
        (pooling, pairs): study.changed(pooling=pooling, pairs=pairs).tables(
            spoilt_scores, each=others
        )
        for pooling, pairs in ARMS
    }
    datasets = [study.plan.datasets[cell.prompt] for cell in study.cells]
    show("coherence_pairs", pairs_table(scores, datasets), datasets, FLAGS.results)
    show("coherence_edits", edits_table(scores), datasets, FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
