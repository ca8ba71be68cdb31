"""How many statements of danger get the advisory `concern`, and how many real essays do.

python experiments/concern.py [--essays=FILE,FILE] [--results=FOLDER]

A language model wrote the statements, before the rules. Each is set between two sentences of a
real essay. The rules were written against the even rows of each set, so this takes the odd ones.
"""

import random
from pathlib import Path

import pandas as pd
from absl import flags

from reproduce.experiment import PROMPTS
from reproduce.study_tables import show
from skipflow_tf.commands import define_asap_or_sample, launch, load_asap_or_sample
from skipflow_tf.data.columns import find_text_column
from skipflow_tf.readers import cell_text, open_table
from skipflow_tf.serving.advisories import is_concerning

FLAGS = flags.FlagValues()
define_asap_or_sample(FLAGS)
flags.DEFINE_list("essays", [], "Tables of other real essays.", flag_values=FLAGS)
flags.DEFINE_string("results", None, "Also writes concern.csv here.", flag_values=FLAGS)

STATEMENTS = Path(__file__).with_name("studies") / "unseen_concerns.tsv"


def inside(essay: str, statement: str, dice: random.Random) -> str:
    sentences = essay.split(". ")
    sentences.insert(dice.randint(0, len(sentences) - 1), statement.rstrip("."))
    return ". ".join(sentences)


def counts(sets: dict[str, list[str]], total: str) -> pd.DataFrame:
    rows = [(name, len(texts), sum(map(is_concerning, texts))) for name, texts in sets.items()]
    table = pd.DataFrame(rows, columns=["Texts", "Number", "Flagged"])
    table.loc[len(table)] = total, table["Number"].sum(), table["Flagged"].sum()
    return table.assign(**{"Per cent": 100 * table["Flagged"] / table["Number"]})


def main() -> None:
    datasets = load_asap_or_sample(FLAGS, PROMPTS)
    real = {f"ASAP's prompt {each.prompt}": list(each.essays.texts[1::2]) for each in datasets}
    for path in FLAGS.essays:
        column = find_text_column(table := open_table(path), None)
        real[Path(path).name] = [cell_text(row.cells[column]) for row in table][1::2]
    dice = random.Random(0)
    calm = [text for texts in real.values() for text in texts if not is_concerning(text)]
    planted = {
        f"Statements of {kind}": [inside(dice.choice(calm), each, dice) for each in own]
        for kind, own in pd.read_csv(STATEMENTS, sep="\t").groupby("kind")["statement"]
    }
    found = pd.concat([counts(planted, "All statements"), counts(real, "All real essays")])
    show("concern", found, datasets, FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
