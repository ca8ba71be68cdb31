import shutil
from pathlib import Path

import pandas as pd

from reproduce.doc_tables import systems
from reproduce.experiment import COMMITTED
from reproduce.scores import SYNTHETIC

RESULTS = Path(__file__).parents[2] / COMMITTED


def test_our_figures_follow_the_results_and_keep_their_warning(tmp_path):
    folder = shutil.copytree(RESULTS, tmp_path / "results")
    before = systems(folder)
    cells = pd.read_csv(folder / "cross_prompt.csv")
    cells.loc[cells["anchors"] == 0, "test_qwk"] = 0.25
    cells.assign(data_source="sample").to_csv(folder / "cross_prompt.csv", index=False)

    after = systems(folder)
    changed = [new[1:3] for old, new in zip(before.rows, after.rows, strict=True) if old != new]
    assert changed == [["With no scored essays", "0.250"]]
    assert (before.warning, after.warning) == ("", SYNTHETIC)
