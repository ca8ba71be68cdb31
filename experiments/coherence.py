"""Does SkipFlow measure coherence? Takes away its pairs, and its signs of an essay's length.

python experiments/coherence.py [--folds=0,1] [--data=PATH|sample] [--results=FOLDER]

Run it again to resume.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from absl import flags

from reproduce.study_tables import show
from skipflow_tf.commands import launch
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.settings.config import whole_numbers
from studies.study import Trial, define_flags, study_from

FLAGS = define_flags("coherence_pairs.csv")
flags.DEFINE_list("folds", "0", "Folds to train.", flag_values=FLAGS)

# (Pooling, pairs). The first is the paper's model.
ARMS = [
    ("padded", "padded"),
    ("padded", "none"),
    ("tokens", "padded"),
    ("tokens", "tokens"),
    ("tokens", "none"),
]
RESAMPLES = 1000

Tables = dict[tuple[str, str], list[pd.DataFrame]]  # For each arm, a table a prompt and fold.


def held_out_scores(trial: Trial) -> pd.DataFrame:
    essays, rows = trial.dataset.essays, trial.fold.test
    raw = trial.network().engine.read(essays.texts_at(rows)).raw_score[:, 0]
    return pd.DataFrame({"human": essays.scores[rows], "raw": raw})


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


def main() -> None:
    study, _ = study_from(FLAGS, "skipflow_tensor", whole_numbers("folds", FLAGS.folds))
    scores = {
        (pooling, pairs): study.changed(pooling=pooling, pairs=pairs).tables(held_out_scores)
        for pooling, pairs in ARMS
    }
    datasets = [study.plan.datasets[cell.prompt] for cell in study.cells]
    show("coherence_pairs", pairs_table(scores, datasets), datasets, FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
