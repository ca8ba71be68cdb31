import numpy as np
import pytest

from skipflow_tf.backend import tf
from skipflow_tf.models.kind import Epoch
from skipflow_tf.models.network.fit import should_stop
from skipflow_tf.models.network.network import assign_weights, weights_of
from skipflow_tf.models.network.step import Trainer
from skipflow_tf.models.skipflow import build_model
from skipflow_tf.settings.config import Config
from skipflow_tf.settings.variants import CONTROL


def last_epoch(qwks, losses=None, **settings):
    config, pairs = (
        Config.create("cnn", **settings),
        zip(qwks, losses or [1.0] * len(qwks), strict=True),
    )
    history = [Epoch(n, 1.0, 1.0, qwk, loss, 0) for n, (qwk, loss) in enumerate(pairs, 1)]
    ends = range(1, len(history) + 1)
    return next((end for end in ends if should_stop(history[:end], config)), None)


def test_a_network_that_climbs_out_of_a_dip_is_left_to_climb():
    qwks = [0.6, 0.40, 0.44, 0.48, 0.52, 0.56, 0.58, 0.62, 0.7]
    assert last_epoch(qwks, patience=4, stopping="best") == 5
    assert last_epoch(qwks, patience=4, stopping="trend") is None


def test_a_network_is_not_stopped_in_the_epoch_in_which_it_turns_upward():
    assert last_epoch([0.6, 0.55, 0.5, 0.4, 0.45, 0.5, 0.7], patience=4, stopping="trend") is None
    assert last_epoch([0.6, 0.55, 0.5, 0.4, 0.45, 0.3, 0.7], patience=4, stopping="trend") == 6


def test_a_falling_dev_loss_is_learning_too():
    qwks, losses = [0.6] + [0.5] * 9, [0.1, 9, 8, 7, 6, 5, 5, 5, 5, 5]
    assert last_epoch(qwks, losses, patience=4, stopping="trend") == 9


@pytest.mark.parametrize("patience", [1, 3, 4])
def test_a_network_that_gets_worse_stops_when_patience_runs_out(patience):
    qwks = [0.6, 0.5, 0.4, 0.3, 0.2, 0.1]
    assert last_epoch(qwks, patience=patience, stopping="trend") == patience + 1
    assert last_epoch(qwks, patience=0, stopping="trend") is None


@pytest.mark.slow
@pytest.mark.parametrize("gain", [0.0, 0.9])
def test_only_a_limited_gain_keeps_att_lstm_finite_on_a_long_essay(gain):
    config = Config.create("att_lstm", units=4, embedding_dim=4, attention_gain=gain)
    model = build_model(config, 9, 20, path="keras")
    cell = model.get_layer("forward_0").cell
    cell.w3.assign(np.vstack([np.eye(4), 3 * np.eye(4)]))
    trainer = Trainer(model, config, 1, tf.distribute.get_strategy())
    trainer.step(np.full((2, 5), 3, np.int32), np.float32([0.2, 0.9]))

    assign_weights(model, trainer.averaged_weights())
    np.testing.assert_allclose(cell.w3[:4], np.eye(4), atol=0.01)  # The rows for h are left alone.
    score = tf.function(model)(np.full((1, 1500), 3, np.int32))
    assert np.isfinite(score).all() == bool(gain)


def test_the_control_is_skipflow_without_its_pairs():
    small = {"units": 4, "embedding_dim": 4}
    control = build_model(Config.create(CONTROL, **small), 9, 20)
    no_pairs = build_model(Config.create("skipflow_tensor", pairs="none", **small), 9, 20)
    assign_weights(control, [weight.numpy() for weight in weights_of(no_pairs)])
    tokens = np.array([[2, 5, 7, 0], [3, 3, 8, 4]], np.int32)
    np.testing.assert_array_equal(control(tokens), no_pairs(tokens))
