"""The benchmark's contenders compute the same thing. Nothing here is timed."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from benchmarks import runs, scoring
from skipflow_tf.data.sample import load_sample
from skipflow_tf.models.network.fold import prepare
from skipflow_tf.settings.config import Config


@pytest.mark.slow
def test_ridge_and_its_peer_both_learn_and_score(monkeypatch, tmp_path):
    (dataset,) = load_sample([1])
    monkeypatch.setattr(runs, "ESSAYS", 80)
    monkeypatch.setattr(scoring, "scratch_folder", lambda: tmp_path)

    trained = runs.table(dataset, turns=1, counts=[80]).set_index("Five folds")
    assert list(trained.index) == [f"{name}, 80 essays" for name in (runs.OURS, runs.PEER)]
    assert (trained["Test QWK"] > 0.2).all()

    assert scoring.table(dataset, turns=1, counts=[30])["Essays, CSV to CSV"].tolist() == [30]
    ours, theirs = (pd.read_csv(tmp_path / f"{name}_0.csv") for name in ("ours", "theirs"))
    assert ours["essay"].tolist() == theirs["essay"].tolist()
    assert ours["raw_score"].corr(theirs["raw_score"]) > 0.5


def test_the_pytorch_model_gives_our_scores_from_our_weights():
    torch = pytest.importorskip("torch", reason="needs the benchmark extra")
    from benchmarks.pytorch import SkipFlow

    (dataset,) = load_sample([1])
    config = Config.create(embeddings="random", embedding_scale=1.0)
    config = dataclasses.replace(
        config, word_dropout=0.0, embedding_dropout=0.0, pooled_dropout=0.0
    )
    task, *_ = prepare(config, dataset.essays, dataset.folds[0])
    ours, tokens = task.new_model(config, "packed"), task.train.padded(np.arange(5))
    kernel, recurrent, bias = ours.get_layer("forward_0").get_weights()
    m, v, v_bias, u = ours.get_layer("coherence").get_weights()
    weights = {
        "embedding.weight": task.embeddings,
        "lstm.weight_ih_l0": kernel.T,
        "lstm.weight_hh_l0": recurrent.T,
        "lstm.bias_ih_l0": bias,
        "lstm.bias_hh_l0": 0 * bias,
        "m.weight": np.hstack(m).T,
        "v.weight": v.T,
        "v.bias": v_bias,
        "u.weight": u.T,
    }
    for name in ("hidden", "score"):
        kernel, bias = ours.get_layer(name).get_weights()
        weights |= {f"{name}.weight": kernel.T, f"{name}.bias": bias}

    for packed in (False, True):
        theirs = SkipFlow(config, task, packed)
        theirs.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        scores = theirs(torch.from_numpy(tokens)).detach()
        np.testing.assert_allclose(scores, ours(tokens)[:, 0], atol=1e-5)
