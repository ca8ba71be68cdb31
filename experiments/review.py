"""Whether the ranking for review beats a random choice, and whether explanations follow edits.

python -m skipflow_tf.run --model=ridge --ridge_essays=train --prompt=1,3,7 --folds=0 \\
    --output_dir=runs/review
python experiments/review.py --runs=runs/review/ridge [--results=FOLDER]
"""

import random
from pathlib import Path

import numpy as np
import pandas as pd
from absl import flags

from reproduce.experiment import PROMPTS
from reproduce.study_tables import show
from skipflow_tf.commands import define_asap_or_sample, launch, load_asap_or_sample
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.evaluation.measures import doubt
from skipflow_tf.reporting.analysis import analyse
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.serving.loading import load_one
from skipflow_tf.serving.norms import measure
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.text.errors import misspell
from skipflow_tf.text.sentences import sentences

FLAGS = flags.FlagValues()
flags.DEFINE_string("runs", None, "Holds prompt_N/fold_0.", flag_values=FLAGS, required=True)
define_asap_or_sample(FLAGS)
flags.DEFINE_string("results", None, "Also writes the tables here.", flag_values=FLAGS)

EDITED_ESSAYS = 100


def ranking(scorer: Scorer, dataset: Dataset, part: str) -> dict[str, object]:
    """The gain in QWK over a random choice, as a mean over the report's shares."""
    rows, scale = getattr(dataset.folds[0], part), dataset.essays.scale
    scored = scorer.score(dataset.essays.texts_at(rows))
    raw, found = scored["raw_score"].to_numpy(), dict[str, object](Essays=part)
    for name, priority in {
        "Rounding alone": scored["needs_review"] + doubt(raw, raw, 0, scale),
        "Priority": scored["review_priority"],
    }.items():
        data = ReportData("", scale, rows, dataset.essays.scores[rows], raw, priority=priority)
        assert (review := analyse(data).review)
        gain = review.mean_gain
        found |= {name: gain.value, f"{name} low": gain.low, f"{name} high": gain.high}
    return found


def faithfulness(scorer: Scorer, dataset: Dataset) -> dict[str, float]:
    """An edit's mean effect on test essays' scores, penalties aside, and on the part it aims at."""
    model = scorer.routes[0].model()
    assert (norms := model.norms[0])
    texts, dice = dataset.essays.texts_at(dataset.folds[0].test[:EDITED_ESSAYS]), random.Random(1)

    def means(texts: list[str]) -> dict[str, float]:
        readings = model.engine.read(texts)
        raw = (readings.raw_score + (0 if readings.penalty is None else readings.penalty))[:, 0]
        parts = norms.parts(measure(texts), raw) | {"score": raw}
        return {name: float(np.nanmean(points)) for name, points in parts.items()}

    before, found = means(texts), {"Accounted for, %": 100 * norms.explained}
    for edit, part, edited in [
        ("Halved", "length", ["".join(s[: (len(s) + 1) // 2]) for s in map(sentences, texts)]),
        ("Misspelt", "spelling", [misspell(text, dice, 0.2) for text in texts]),
        ("No commas", "sentences", [text.replace(",", "") for text in texts]),
    ]:
        after = means(edited)
        found |= {f"{edit}: {name}": after[name] - before[name] for name in ("score", part)}
    return found


def main() -> None:
    prompts = [p for p in PROMPTS if Path(FLAGS.runs, f"prompt_{p}").exists()]
    datasets, rankings, explanations = load_asap_or_sample(FLAGS, prompts), [], []
    for prompt, dataset in zip(prompts, datasets, strict=True):
        scorer, name = load_one(Path(FLAGS.runs, dataset.name, "fold_0")), {"Prompt": prompt}
        rankings += [name | ranking(scorer, dataset, part) for part in ("dev", "test")]
        explanations.append(name | faithfulness(scorer, dataset))
    show("review", pd.DataFrame(rankings), datasets, FLAGS.results)
    show("explanations", pd.DataFrame(explanations), datasets, FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
