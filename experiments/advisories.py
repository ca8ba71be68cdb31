"""How often the advisories fire and the intervals hold, on fold 0's test essays of ASAP.

python -m skipflow_tf.run --prompt=all --folds=0 --epochs=10 --output_dir=runs/fold_0
python experiments/advisories.py --runs=runs/fold_0/skipflow_tensor [--results=FOLDER]
"""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from absl import flags

import skipflow_tf
from reproduce.experiment import PROMPTS
from reproduce.study_tables import show
from skipflow_tf.commands import define_asap_or_sample, launch, load_asap_or_sample
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.text.edits import double, random_letters, shuffle_words

FLAGS = flags.FlagValues()
flags.DEFINE_string("runs", None, "Holds prompt_N/fold_0.", flag_values=FLAGS, required=True)
define_asap_or_sample(FLAGS)
flags.DEFINE_string("results", None, "Also writes advisories.csv here.", flag_values=FLAGS)

Part = Literal["train", "dev", "test"]


def measure(
    dataset: Dataset,
    others: Sequence[Dataset],
    flagged: Callable[[list[str]], np.ndarray],
    part: Part = "test",
) -> dict[str, float]:
    """The share of fold 0's `part` that is flagged: as written, edited, and from other prompts."""
    texts, dice = texts_of(dataset, part), random.Random(0)

    def rate(texts: list[str]) -> float:
        return float(np.mean(flagged(texts)))

    other_prompts = [rate(texts_of(other, part)) for other in others]
    return {
        "real": rate(texts),
        "other_prompts": float(np.mean(other_prompts)),  # Each prompt counts alike.
        "hardest_other_prompt": min(other_prompts),
        "doubled": rate([double(text) for text in texts]),
        "random_letters": rate([random_letters(text, dice) for text in texts]),
        "shuffled_words": rate([shuffle_words(text, dice) for text in texts]),
    }


def texts_of(dataset: Dataset, part: Part) -> list[str]:
    return dataset.essays.texts_at(getattr(dataset.folds[0], part))


def measure_scorer(folder: Path, dataset: Dataset, others: Sequence[Dataset]) -> dict[str, float]:
    scorer = skipflow_tf.load(folder)
    scored = scorer.score(texts_of(dataset, "test"))
    human = dataset.essays.scores[dataset.folds[0].test]
    covered = (scored["low"] <= human) & (human <= scored["high"])
    rates = measure(dataset, others, lambda texts: scorer.score(texts)["needs_review"].to_numpy())
    return {**rates, "interval_coverage": covered.mean()}


def main() -> None:
    datasets = load_asap_or_sample(FLAGS, PROMPTS)
    rates = pd.DataFrame(
        measure_scorer(
            Path(FLAGS.runs) / dataset.name / "fold_0",
            dataset,
            [other for other in datasets if other is not dataset],
        )
        for dataset in datasets
    )
    table = 100 * rates.set_axis(PROMPTS).T.assign(Mean=rates.mean())
    table.index = table.index.str.replace("_", " ").str.capitalize()
    show("advisories", table.reset_index(names="Per cent, by prompt"), datasets, FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
