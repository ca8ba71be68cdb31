"""How often the advisories fire on real essays, and on essays that a person should see.

Usage: python experiments/advisories.py [--data=PATH]

Fits the text advisories on fold 0's training essays, and checks its dev essays.
"""

import random
import string
import time
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from absl import flags

from skipflow_tf.commands.launch import launch
from skipflow_tf.data import asap
from skipflow_tf.data.essays import Dataset
from skipflow_tf.serving.advisories import TextChecks

FLAGS = flags.FlagValues()
flags.DEFINE_string("data", None, "ASAP. By default $ASAP_DIR, else data/asap.", flag_values=FLAGS)

Part = Literal["train", "dev", "test"]


def double(text: str) -> str:
    return f"{text} {text}"


def random_letters(text: str, dice: random.Random) -> str:
    """Keeps the essay's length, spaces and punctuation, so that only its words give it away."""
    return "".join(dice.choice(string.ascii_lowercase) if c.isalpha() else c for c in text)


def shuffle_words(text: str, dice: random.Random) -> str:
    words = text.split()
    dice.shuffle(words)
    return " ".join(words)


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


def measure_text_checks(dataset: Dataset, others: Sequence[Dataset]) -> dict[str, float]:
    train = texts_of(dataset, "train")
    cut = len(train) * 4 // 5  # The dev essays are measured, so they must set no threshold.
    checks = TextChecks.fit(train[:cut], train[cut:], dataset.prompt_text)

    def flagged(texts: list[str]) -> np.ndarray:
        return np.any(list(checks.check(texts).values()), axis=0)

    rates = measure(dataset, others, flagged, "dev")
    started = time.process_time()
    checks.check(train)
    return {**rates, "essays_per_cpu_second": round(len(train) / (time.process_time() - started))}


def main() -> None:
    datasets = asap.load_asap(FLAGS.data or asap.default_path(), range(1, 9))
    rows = {d.name: measure_text_checks(d, [o for o in datasets if o is not d]) for d in datasets}
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
