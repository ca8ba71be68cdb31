import dataclasses

import pytest

from skipflow_tf.data.sample import load_sample
from skipflow_tf.settings.config import Config
from skipflow_tf.storage import files
from skipflow_tf.training.run import Run
from skipflow_tf.training.summary import describe


@pytest.mark.parametrize(
    ("source", "count", "caveat"),
    [
        ("seeded", 5, "not the standard folds"),
        ("standard", 1, "this run has 1"),
        ("standard", 5, ""),
    ],
)
def test_the_papers_figure_comes_with_any_reason_not_to_compare(tmp_path, source, count, caveat):
    dataset = dataclasses.replace(load_sample([3])[0], source="asap", fold_source=source)
    fold = {"fold": 0, "best_epochs": [3], "dev_qwk": 0.7, "test_qwk": 0.6, "coverage": None}
    metrics = {"qwk": 0.6, "dev_qwk": 0.7, "folds": [fold] * count}
    verdict = {"verdict": "not settled", "findings": [], "cautions": []}
    files.write_json(tmp_path / "metrics.json", metrics | verdict)
    after = describe(Run(tmp_path, dataset, (Config.create(),))).split("(the paper: ")[1]
    assert caveat in after and ("paper's" in after) == bool(caveat)
