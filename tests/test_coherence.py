import numpy as np
import pandas as pd

from experiments import coherence
from skipflow_tf.data.sample import load_sample


def test_the_tables_report_known_effects():
    (dataset,) = load_sample([1])
    human = dataset.essays.scores
    exact = pd.DataFrame({"human": human, "raw": human, **dict.fromkeys(coherence.EDITS, human)})
    exact["Doubled"] = human - pd.Series(human).std() / 2
    scores = {arm: [exact] for arm in coherence.ARMS}
    scores["padded", "none"] = [exact.assign(raw=np.full(len(human), 7.0))]

    one, zero = "1.000 (1.000 to 1.000)", "0.000 (0.000 to 0.000)"
    rows = coherence.pairs_table(scores, [dataset])
    assert ["padded", "padded", one, one] in rows and ["tokens", "tokens", one, zero] in rows
    rows = coherence.edits_table(scores)
    assert ["As in the paper", "Doubled", "−0.50 (−0.50 to −0.50)", "100 (100 to 100)"] in rows
    assert ["As in the paper", "Words shuffled", "0.00 (0.00 to 0.00)", "0 (0 to 0)"] in rows
