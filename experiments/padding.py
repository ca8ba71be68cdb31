"""What repeated sentences and odd spacing do to the scores of ASAP's fold 0.

python -m skipflow_tf.run --model=MODEL --prompt=1,3,8 --folds=0 [--epochs=10]
python experiments/padding.py --runs=runs [--part=dev] [--results=FOLDER]
"""

import functools
import math
import random
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from absl import flags

import skipflow_tf
from reproduce.study_tables import show
from skipflow_tf.commands import define_asap_or_sample, launch, load_asap_or_sample
from skipflow_tf.settings.config import whole_numbers
from skipflow_tf.text import edits
from skipflow_tf.text.sentences import sentences

MODELS = ["skipflow_plus", "skipflow_tensor", "ease_blrr"]

FLAGS = flags.FlagValues()
flags.DEFINE_string("runs", None, "Holds MODEL/prompt_N/fold_0.", flag_values=FLAGS, required=True)
flags.DEFINE_list("models", MODELS, "The scorers to measure.", flag_values=FLAGS)
flags.DEFINE_list("prompts", "1,3,8", "The prompts to measure.", flag_values=FLAGS)
flags.DEFINE_enum("part", "test", ["dev", "test"], "The essays to edit.", flag_values=FLAGS)
flags.DEFINE_integer("essays", 150, "The most of each prompt.", lower_bound=1, flag_values=FLAGS)
define_asap_or_sample(FLAGS)
flags.DEFINE_string("results", None, "Also writes padding.csv here.", flag_values=FLAGS)

SHARES = (0.1, 0.25, 0.5, 1, 3)  # Of an essay's sentences.
SPACING = ("Invisible characters", "No space after full stops")


def edited(texts: Sequence[str]) -> dict[str, list[str]]:
    dice, counts = random.Random(0), [len(sentences(text)) for text in texts]
    amounts = {"1 sentence": [1] * len(texts), "3 sentences": [3] * len(texts)}
    amounts |= {f"{share:.0%}": [math.ceil(share * n) for n in counts] for share in SHARES}
    spacing: list[Callable[[str], str]] = [
        functools.partial(edits.add_invisibles, dice=dice),
        edits.glue_sentences,
    ]
    versions = {name: list(map(edit, texts)) for name, edit in zip(SPACING, spacing, strict=True)}
    for place in ("appended", "inserted"):
        for amount, copies in amounts.items():
            versions[f"{amount} {place}"] = [
                edits.repeat_sentences(text, dice, count, place == "inserted")
                for text, count in zip(texts, copies, strict=True)
            ]
    return versions


def measure(folder: Path, texts: list[str], versions: dict[str, list[str]]) -> dict[str, tuple]:
    """The share of the essays whose score each edit moves, and the share it moves unflagged."""
    scorer = skipflow_tf.load(folder)
    before, shares = scorer.score(texts), {}
    for name, version in versions.items():
        after = scorer.score(version)
        change = after["score"] - before["score"]
        moved = change != 0 if name in SPACING else change > 0
        shares[name] = (moved.mean(), (moved & ~after["needs_review"]).mean())
    for advisory in ("repeated_text", "spacing"):
        raised = before["advisories"].str.contains(advisory)
        shares[f"No edit: raises `{advisory}`"] = (raised.mean(), np.nan)
    return shares


def main() -> None:
    datasets = load_asap_or_sample(FLAGS, whole_numbers("prompts", FLAGS.prompts))
    measured: dict[str, list[dict[str, tuple]]] = {model: [] for model in FLAGS.models}
    for dataset in datasets:
        texts = dataset.essays.texts_at(getattr(dataset.folds[0], FLAGS.part)[: FLAGS.essays])
        versions = edited(texts)
        for model, prompts in measured.items():
            prompts.append(
                measure(Path(FLAGS.runs, model, dataset.name, "fold_0"), texts, versions)
            )

    rows = [[name] for name in measured[FLAGS.models[0]][0]]
    for row in rows:
        for prompts in measured.values():
            moved, unflagged = 100 * np.transpose([shares[row[0]] for shares in prompts])
            row += [moved.mean(), unflagged.max()]
    header = [name for model in measured for name in (f"`{model}`", f"`{model}`, unflagged")]
    table = pd.DataFrame(rows, columns=["Per cent of essays", *header])
    show("padding", table, datasets, FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
