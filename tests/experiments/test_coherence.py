import numpy as np
import pandas as pd

import coherence
from skipflow_tf.data.sample import load_sample


def test_the_tables_report_known_effects(monkeypatch):
    monkeypatch.setattr(coherence, "RESAMPLES", 50)
    (dataset,) = load_sample([1])
    human = dataset.essays.scores
    exact = pd.DataFrame({"human": human, "raw": human})
    scores = {arm: [exact] for arm in coherence.ARMS}
    scores["padded", "none"] = [exact.assign(raw=np.full(len(human), 7.0))]

    rows = coherence.pairs_table(scores, [dataset]).round(9).to_numpy().tolist()
    assert ["padded", "padded", 1, 1, 1, 1, 1, 1] in rows
    assert ["tokens", "tokens", 1, 1, 1, 0, 0, 0] in rows
