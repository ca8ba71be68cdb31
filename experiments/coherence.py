"""Does SkipFlow measure coherence? Takes its parts away, and spoils the essays that it scores.

python experiments/coherence.py [--folds=0,1] [--data=PATH|sample] [--results=FOLDER]

Run it again to resume.
"""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from absl import flags

from skipflow_tf.commands.data_flags import define_asap_or_sample, load_asap_or_sample
from skipflow_tf.commands.launch import launch
from skipflow_tf.commands.training_flags import SAMPLE, whole_numbers
from skipflow_tf.config import Config
from skipflow_tf.data import asap
from skipflow_tf.data.essays import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.reproduce.scores import SYNTHETIC
from skipflow_tf.reproduce.sheet import Sheet, fixed
from skipflow_tf.text import edits
from skipflow_tf.training.preflight import check_inputs
from studies.store import Cell, tables_of

FLAGS = flags.FlagValues()
define_asap_or_sample(FLAGS)
flags.DEFINE_list("prompts", "1-8", "Prompts to train.", flag_values=FLAGS)
flags.DEFINE_list("folds", "0", "Folds to train.", flag_values=FLAGS)
flags.DEFINE_integer("epochs", Config.epochs, "Most epochs.", flag_values=FLAGS)
flags.DEFINE_string("output_dir", "runs/studies", "Keeps networks and scores.", flag_values=FLAGS)
flags.DEFINE_string("results", None, "Also writes coherence_*.csv here.", flag_values=FLAGS)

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

Scores = dict[tuple[str, str], list[pd.DataFrame]]  # For each arm, a table a prompt and fold.


def spoilt_scores(cell: Cell, others: list[str]) -> pd.DataFrame:
    """The test essays' raw scores: as written, and after each edit."""
    engine, essays, rows = cell.network().engine, cell.dataset.essays, cell.fold.test
    columns = {"human": essays.scores[rows], "raw": engine.read(essays.texts_at(rows)).raw_score}
    edited = (cell.config.pooling, cell.config.pairs) in EDITED_ARMS.values()
    for name, edit in EDITS.items() if edited else ():
        dice = random.Random(0)
        texts = [edit(text, dice, dice.choice(others)) for text in essays.texts_at(rows)]
        columns[name] = engine.read(texts).raw_score
    return pd.DataFrame(columns)


def score_all(everything: list[Dataset], places: list[tuple[Dataset, int]]) -> Scores:
    offline = {"embeddings": "random"} if FLAGS.data == SAMPLE else {}
    config = Config.create("skipflow_tensor", "tuned", epochs=FLAGS.epochs, **offline)
    check_inputs([(config, dataset) for dataset, _ in places])
    cells = [Cell(config, each, each.folds[k], Path(FLAGS.output_dir)) for each, k in places]
    others = [
        [text for other in everything if other is not own for text in other.essays.texts[:100]]
        for own, _ in places
    ]
    return {
        (pooling, pairs): tables_of(
            spoilt_scores, [c.changed(pooling=pooling, pairs=pairs) for c in cells], each=others
        )
        for pooling, pairs in ARMS
    }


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


def with_interval(values: np.ndarray, digits: int = 3) -> str:
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return f"{fixed(values[0], digits)} ({fixed(low, digits)} to {fixed(high, digits)})"


def pairs_table(scores: Scores, datasets: Sequence[Dataset]) -> list[list[str]]:
    def qwk(cell: int, essays: dict) -> float:
        return quadratic_weighted_kappa(essays["human"], essays["raw"], datasets[cell].essays.scale)

    kappas = {arm: resampled(tables, qwk) for arm, tables in scores.items()}
    rows = [["`--pooling`", "`--pairs`", "Test QWK", "Gain from the pairs"]]
    for (pooling, pairs), values in kappas.items():
        gain = "" if pairs == "none" else with_interval(values - kappas[pooling, "none"])
        rows.append([pooling, pairs, with_interval(values), gain])
    return rows


def edits_table(scores: Scores) -> list[list[str]]:
    def effects(tables: list[pd.DataFrame], edit: str) -> list[str]:
        spreads = [table["human"].std() for table in tables]
        change = resampled(tables, lambda cell, e: np.mean(e[edit] - e["raw"]) / spreads[cell])
        lowered = resampled(tables, lambda cell, e: 100 * np.mean(e[edit] < e["raw"] - 1e-4))
        return [with_interval(change, 2), with_interval(lowered, 0)]

    rows = [["Model", "Edit", "Change in score, in SDs", "Essays lowered, %"]]
    for model, arm in EDITED_ARMS.items():
        rows += [[model, edit, *effects(scores[arm], edit)] for edit in EDITS]
    return rows


def main() -> None:
    prompts, folds = whole_numbers("prompts", FLAGS.prompts), whole_numbers("folds", FLAGS.folds)
    asap.check_prompts(prompts)
    if max(folds) > 4:
        raise SkipFlowError(f"There is no fold {max(folds)}: the folds are 0 to 4.")
    everything = load_asap_or_sample(FLAGS, range(1, 9))
    cells = [(everything[prompt - 1], fold) for prompt in prompts for fold in folds]
    scores = score_all(everything, cells)

    tables = {"pairs": pairs_table(scores, [d for d, _ in cells]), "edits": edits_table(scores)}
    for name, (header, *rows) in tables.items():
        sheet = Sheet(header, rows, warning=SYNTHETIC * (FLAGS.data == SAMPLE))
        sheet.show(FLAGS.results, f"coherence_{name}")


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
