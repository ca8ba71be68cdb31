import dataclasses

import numpy as np
import pytest

from skipflow_tf.backend import keras, tf
from skipflow_tf.data.asap import load_asap
from skipflow_tf.data.sample import load_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.layers import MeanOverTime
from skipflow_tf.models.card import length_limits
from skipflow_tf.models.devices import Placement
from skipflow_tf.models.network.fit import fit
from skipflow_tf.models.network.fold import prepare
from skipflow_tf.models.network.network import FEWEST_IN_BULK, weights_of
from skipflow_tf.models.network.step import Trainer, squared_error
from skipflow_tf.models.skipflow import build_model
from skipflow_tf.settings.config import Config
from skipflow_tf.text.nltk_tokens import tokenize_all
from skipflow_tf.text.reading import Reading
from skipflow_tf.text.vocabulary import without_outliers
from skipflow_tf.training.fold import run_fold

(DATASET,) = load_sample([1])
NO_DROPOUT = {"embedding_dropout": 0.0, "pooled_dropout": 0.0, "word_dropout": 0.0}


def config_with(**settings):
    return Config.create("cnn", embeddings="random", **settings)


def fitted(config, change=lambda task: task):
    task = change(prepare(config, DATASET.essays, DATASET.folds[0])[0])
    return task, fit(config, task, Placement(), lambda epoch: None)


def test_a_step_is_adam_on_the_mean_squared_error_with_the_dense_norm_clipped():
    config = config_with(**NO_DROPOUT, clip_norm=0.001, average_epochs=2.0)
    tokens, targets = np.array([[2, 2, 2, 3], [4, 2, 0, 0]], np.int32), np.float32([0.9, 0.7])
    model = build_model(config, 5, 4)
    reference = keras.models.clone_model(model)
    reference.set_weights(model.get_weights())
    trainer = Trainer(model, config, 2, tf.distribute.get_strategy())
    adam, seen = keras.optimizers.Adam(config.learning_rate), []

    for _ in range(3):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((reference(tokens)[:, 0] - targets) ** 2)
        gradients = [tf.convert_to_tensor(g) for g in tape.gradient(loss, weights_of(reference))]
        norm = np.sqrt(sum(np.square(gradient).sum() for gradient in gradients))
        assert norm > config.clip_norm
        adam.apply([g * config.clip_norm / norm for g in gradients], weights_of(reference))
        seen.append([weight.numpy() for weight in weights_of(reference)])
        assert trainer.step(tokens, targets) == pytest.approx(float(loss), abs=1e-6)

    decay = 1 - 1 / 4  # Two epochs of two steps.
    for index, weight in enumerate(weights_of(model)):
        np.testing.assert_allclose(weight, seen[-1][index], atol=1e-5)
        average = np.average([step[index] for step in seen], axis=0, weights=[decay**2, decay, 1])
        np.testing.assert_allclose(trainer.averaged_weights()[index], average, atol=1e-5)


def test_the_model_kept_is_the_best_epochs_and_patience_stops_after_it():
    task, result = fitted(config_with(epochs=60, patience=3, stopping="best", learning_rate=0.03))
    assert result.best.dev_qwk == max(epoch.dev_qwk for epoch in result.history)
    assert len(result.history) == result.best.epoch + 3 < 60
    scores = result.model(task.dev.padded(np.arange(len(task.dev))))[:, 0]
    assert np.mean((scores - task.dev.targets) ** 2) == pytest.approx(result.best.dev_loss, 1e-4)


def test_a_loss_that_is_not_finite_in_the_first_epoch_is_an_error():
    def broken(task):
        return dataclasses.replace(task, embeddings=task.embeddings + np.inf)

    with pytest.raises(SkipFlowError, match="overflowed in the first epoch"):
        fitted(config_with(epochs=2), broken)


def test_a_step_whose_gradient_overflows_changes_nothing_and_the_next_one_learns():
    config, steepness = config_with(**NO_DROPOUT), tf.Variable(1e30)  # The loss stays finite.
    model, batch = build_model(config, 5, 4), (np.int32([[2, 3, 4, 0]]), np.float32([0.9]))
    before = model.get_weights()
    strategy = tf.distribute.get_strategy()
    trainer = Trainer(model, config, 2, strategy, lambda *pair: steepness * squared_error(*pair))
    assert np.isnan(trainer.step(*batch))
    np.testing.assert_equal(model.get_weights(), before)
    steepness.assign(1.0)
    assert trainer.step(*batch) > trainer.step(*batch)


@pytest.mark.slow
def test_an_epoch_that_ruins_the_weights_is_undone_and_training_goes_on(caplog, monkeypatch):
    history, step = [], Trainer.step

    def ruinous_in_epoch_3(trainer, *batch):
        if len(history) == 2:
            for weight in weights_of(trainer._model):
                weight.assign(weight * np.inf)
        return step(trainer, *batch)

    monkeypatch.setattr(Trainer, "step", ruinous_in_epoch_3)
    config = config_with(epochs=5)
    fit(config, prepare(config, DATASET.essays, DATASET.folds[0])[0], Placement(), history.append)
    losses = [epoch.dev_loss for epoch in history]
    assert losses[1] == losses[2] > losses[4]
    assert caplog.text.count("an epoch overflowed, and was undone") == 1


@pytest.mark.slow
def test_test_essays_have_no_part_in_training():
    test = DATASET.folds[0].test
    texts, scores = list(DATASET.essays.texts), DATASET.essays.scores.copy()
    scores[test] = scores[test][::-1]
    for row in test:
        texts[row] = "zebra " * 900
    essays = dataclasses.replace(DATASET.essays, texts=tuple(texts), scores=scores)
    changed = DATASET.with_essays(essays)

    first, second = (
        run_fold(config_with(epochs=2), Reading(d), 0, score_test=False) for d in (DATASET, changed)
    )
    np.testing.assert_array_equal(first.trained.dev_scores, second.trained.dev_scores)
    assert first.result.test_qwk is None


@pytest.mark.slow
def test_an_ensemble_is_the_mean_of_its_seeds():
    def raw(**settings):
        return run_fold(config_with(epochs=2, **settings), Reading(DATASET), 0).test.raw_score

    first, second = raw(seed=5), raw(seed=6)
    assert np.abs(first - second).max() > 1e-3
    np.testing.assert_allclose(raw(seed=5, ensemble=2), (first + second) / 2, atol=1e-4)


def with_texts(changed):
    texts = [changed.get(row, text) for row, text in enumerate(DATASET.essays.texts)]
    return dataclasses.replace(DATASET.essays, texts=tuple(texts))


def test_an_odd_essay_sets_neither_l_nor_the_size_of_a_batch(caplog):
    fold, config = DATASET.folds[0], config_with()
    usual = prepare(config, DATASET.essays, fold)[0]
    shortest = fold.train[np.argmin(list(map(len, usual.train.tokens)))]
    odd = dict.fromkeys([shortest, fold.dev[0]], "a " + "b " * 49_000)
    task = prepare(config, with_texts(odd), fold)[0]

    assert padded_length(task) == padded_length(usual) == max(map(len, usual.train.tokens))
    assert max(map(len, task.train.tokens)) <= max(2 * padded_length(task), 1000)
    assert f"essay {DATASET.essays.ids[shortest]} has 49,001 tokens" in caplog.text
    batches = task.dev.by_length(128)
    assert sorted(np.concatenate(batches)) == list(range(len(task.dev)))
    assert sum(task.dev.padded(rows).size for rows in batches) < 2 * sum(map(len, task.dev.tokens))


def padded_length(task):
    layers = task.new_model(config_with(), "packed").layers
    return next(layer.padded_length for layer in layers if isinstance(layer, MeanOverTime))


def test_an_odd_essay_does_not_set_what_is_too_long():
    assert length_limits(np.array([*range(100, 123), 98_000]))[1] < 200


@pytest.mark.asap
@pytest.mark.parametrize("prompt", [3, 4, 7])  # Those whose longest essays stand out most.
def test_asaps_longest_essays_are_not_outliers(asap_dir, prompt):
    (dataset,) = load_asap(asap_dir, [prompt])
    lengths = np.array(list(map(len, tokenize_all(dataset.essays.texts))))
    for fold in dataset.folds:
        assert without_outliers(lengths[fold.train]).max() == lengths[fold.train].max()


def test_a_network_that_learnt_nothing_is_reported(caplog):
    run_fold(config_with(epochs=1, learning_rate=1e-9), Reading(DATASET), 0, score_test=False)
    assert "prompt_1: a fold's network learnt next to nothing" in caplog.text


@pytest.mark.slow
def test_skipflows_quick_dev_pass_gives_each_essay_the_layers_score():
    config = Config.create(embeddings="random", epochs=1, units=4, embedding_scale=1.0)
    task, result = fitted(config, lambda task: dataclasses.replace(task, dev=task.train))
    assert len(task.dev) >= FEWEST_IN_BULK
    scores = result.model(task.dev.padded(np.arange(len(task.dev))))[:, 0]
    np.testing.assert_allclose(result.dev_scores, scores, atol=1e-6)
