"""How much EASE (SVR) owes to its two settings: QWK at each, on fold 0's dev essays.

python experiments/ease_grid.py [--data=PATH] [--results=FOLDER]
"""

import collections

import numpy as np
import pandas as pd
from absl import flags

from reproduce.experiment import PROMPTS
from reproduce.study_tables import show
from skipflow_tf.commands import define_asap_or_sample, launch, load_asap_or_sample
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.models.ease.features import Features
from skipflow_tf.models.ease.model import SVR_COSTS, SVR_GAMMAS, machines_at

FLAGS = flags.FlagValues()
define_asap_or_sample(FLAGS)
flags.DEFINE_string("results", None, "Also writes ease_grid.csv here.", flag_values=FLAGS)


def main() -> None:
    kappas, datasets = collections.defaultdict(list), load_asap_or_sample(FLAGS, PROMPTS)
    for dataset in datasets:
        essays, fold, scale = dataset.essays, dataset.folds[0], dataset.essays.scale
        scores = essays.scores[fold.train]
        features, rows = Features.fit(essays.texts_at(fold.train), scores, dataset.prompt_text)
        dev_rows = features.transform(essays.texts_at(fold.dev))
        for gamma in SVR_GAMMAS:
            machines = machines_at(rows, 2 * scale.to_unit(scores) - 1, gamma)
            for cost, machine in zip(SVR_COSTS, machines, strict=True):
                raw = scale.from_unit((machine.predict(dev_rows) + 1) / 2)
                kappas[cost, gamma].append(
                    quadratic_weighted_kappa(essays.scores[fold.dev], raw, scale)
                )

    header = ["Dev QWK, mean of 8 prompts", *(f"γ = {gamma:g}" for gamma in SVR_GAMMAS)]
    means = [
        [f"C = {c:g}", *(np.mean(kappas[c, gamma]) for gamma in SVR_GAMMAS)] for c in SVR_COSTS
    ]
    show("ease_grid", pd.DataFrame(means, columns=header), datasets, FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
