"""How many real essays get the advisory `copy`, and how many planted copies do.

python experiments/copies.py [--essays=FILE] [--results=FOLDER]
"""

import random
from collections.abc import Sequence

import pandas as pd
from absl import flags

from reproduce.experiment import PROMPTS
from reproduce.study_tables import show
from skipflow_tf.commands import define_asap_or_sample, launch, load_asap_or_sample
from skipflow_tf.data.columns import find_text_column
from skipflow_tf.data.copies import copies_of
from skipflow_tf.readers import cell_text, open_table

FLAGS = flags.FlagValues()
define_asap_or_sample(FLAGS)
flags.DEFINE_string("essays", None, "A table of other essays, taken as one set.", flag_values=FLAGS)
flags.DEFINE_string("results", None, "Also writes copies.csv here.", flag_values=FLAGS)

CLASS = 30


def measure(name: str, texts: Sequence[str]) -> dict[str, object]:
    """The classes are drawn without replacement. The longest essay stands in for a task's text."""
    dice = random.Random(0)
    *shuffled, task = sorted(texts, key=len)
    dice.shuffle(shuffled)
    starts = range(0, len(shuffled) - CLASS + 1, CLASS)
    classes = [shuffled[start : start + CLASS] for start in starts]

    def named_when_pasting(students: int) -> int:
        pasted = ([f"{task} {t}" for t in own[:students]] + own[students:] for own in classes)
        return sum(len(copies_of(own)) for own in pasted)

    def found(every: int) -> float:
        """Per cent, when the copy has another word in place of one in `every`."""

        def edited(words: list[str]) -> str:
            return " ".join(dice.choice(words) if dice.random() < 1 / every else w for w in words)

        hits = sum(CLASS in copies_of([*own, edited(own[0].split())]) for own in classes)
        return 100 * hits / len(classes)

    return {
        "Set": name,
        "Essays": len(texts),
        "Named in the whole set": len(copies_of(texts)),
        "Named in classes of 30": named_when_pasting(0),
        "If 2 of a class paste the task": named_when_pasting(2),
        "If 5 do": named_when_pasting(5),
        "Per cent of copies found, 1 word in 20 changed": found(20),
        "1 word in 8": found(8),
    }


def main() -> None:
    datasets = load_asap_or_sample(FLAGS, PROMPTS)
    rows = [measure(dataset.name, dataset.essays.texts) for dataset in datasets]
    if FLAGS.essays:
        column = find_text_column(table := open_table(FLAGS.essays), None)
        rows.append(measure("--essays", [cell_text(row.cells[column]) for row in table]))
    show("copies", pd.DataFrame(rows), datasets, FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
