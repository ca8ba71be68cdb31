"""The cache of encodings: what it saves, and that it changes no feature."""

import functools
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from skipflow_tf.backend import tf
from skipflow_tf.data.sample import load_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import kind_of
from skipflow_tf.models.encoder import cache
from skipflow_tf.models.encoder.cache import encode
from skipflow_tf.models.encoder.checkpoint import read_checkpoint
from skipflow_tf.models.encoder.transformer import Encoder
from skipflow_tf.models.network.engine import SavedEngine
from skipflow_tf.settings.config import Config
from skipflow_tf.storage.migrate import with_added_settings
from skipflow_tf.training.fold import card_of, run_fold
from tests.encoders import write_model

TEXTS = [f"the cat {letter}" for letter in "abcdef"]


@pytest.fixture(scope="module")
def encoder(tiny_bert):
    return Encoder(read_checkpoint(str(tiny_bert), 2))


@pytest.fixture(scope="module")
def expected(encoder):
    return encoder(tf.constant(TEXTS)).numpy()


@pytest.fixture(autouse=True)
def encoded(tmp_path, monkeypatch):
    """The texts that really went through an encoder, which starts with an empty cache."""
    monkeypatch.setenv("SKIPFLOW_CACHE", str(tmp_path))
    monkeypatch.setenv("SKIPFLOW_SCRATCH", str(tmp_path))
    monkeypatch.setattr(cache, "ESSAYS_A_STEP", 2)
    texts, store = [], cache.store

    def counting(states, is_public):
        texts.extend(rows := list(states))
        store(rows, is_public)

    monkeypatch.setattr(cache, "store", counting)
    return lambda: len(texts) / 2  # Each has a row for each layer.


def test_an_essay_is_encoded_once_whatever_its_company(encoder, expected, encoded):
    np.testing.assert_allclose(encode(encoder, TEXTS[1:4]), expected[1:4], atol=1e-5)
    np.testing.assert_allclose(encode(encoder, TEXTS[::-1]), expected[::-1], atol=1e-5)
    assert encoded() == 6
    assert encode(encoder, []).shape == (0, encoder.width)


@pytest.mark.parametrize("is_public", [True, False])
def test_only_a_public_corpus_is_kept_for_the_next_command(
    encoder, encoded, is_public, tmp_path, monkeypatch
):
    encode(encoder, TEXTS, is_public)
    monkeypatch.setenv("SKIPFLOW_SCRATCH", str(tmp_path / "next"))
    encode(encoder, TEXTS, is_public)
    assert encoded() == (6 if is_public else 12)


def test_killed_work_resumes_and_shows_its_progress(
    encoder, expected, encoded, monkeypatch, caplog
):
    def interrupt(message):
        raise KeyboardInterrupt

    monkeypatch.setattr(cache, "SECONDS_BETWEEN_LINES", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cache.logger, "info", interrupt)
        encode(encoder, TEXTS)
    assert encoded() == 2
    with caplog.at_level(logging.INFO, "skipflow_tf"):
        np.testing.assert_allclose(encode(encoder, TEXTS), expected, atol=1e-5)
    assert encoded() == 6 and "Encoding essays 67%, about 00:00 left" in caplog.text


def test_workers_share_out_the_essays(encoder, expected, encoded, monkeypatch):
    both_at_work, store = threading.Barrier(2, timeout=60), cache.store
    monkeypatch.setattr(cache, "store", lambda *given: (both_at_work.wait(), store(*given)))
    eagerly = functools.partial(cache.through_cache, encoder)
    monkeypatch.setattr(cache, "_traced", lambda *_: eagerly)  # A graph may have one thread.
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(encode, [encoder] * 2, [TEXTS[:4]] * 2):
            np.testing.assert_allclose(found, expected[:4], atol=1e-5)
    assert encoded() == 4


def test_a_damaged_cache_is_named_and_changes_nothing(encoder, expected, tmp_path, caplog):
    encode(encoder, TEXTS)
    (path := tmp_path / "encodings/states.sqlite").write_text("Not a database.")
    np.testing.assert_allclose(encode(encoder, TEXTS), expected, atol=1e-5)
    assert caplog.text.count(f"{path}: cannot be used") == 1


def test_there_need_be_no_room_for_a_cache(encoder, expected, tmp_path):
    (tmp_path / "encodings").write_text("A file is in the way.")
    np.testing.assert_allclose(encode(encoder, TEXTS), expected, atol=1e-5)


@pytest.mark.slow
def test_a_lower_layer_costs_nothing_and_another_context_is_not_mixed_up(
    tiny_bert, encoder, encoded
):
    encode(encoder, TEXTS)
    lower = Encoder(read_checkpoint(str(tiny_bert), 1))
    np.testing.assert_allclose(encode(lower, TEXTS), lower(tf.constant(TEXTS)), atol=1e-5)
    assert encoded() == 6
    encode(Encoder(read_checkpoint(str(tiny_bert), 2), "passage"), TEXTS)
    assert encoded() == 12


@pytest.mark.slow
def test_a_fold_encodes_each_essay_once_and_its_saved_model_needs_no_cache(encoded, tmp_path):
    (dataset,), folder = load_sample([3]), write_model("roberta", tmp_path)
    config = Config.create("ridge", encoder=str(folder), encoder_layer=2)
    fold = run_fold(config, dataset, 0)
    assert encoded() == len(set(dataset.essays.texts))

    fold.trained.save(tmp_path / "fold")
    kind, texts = kind_of(config), dataset.essays.texts_at(dataset.folds[0].test)
    engine = kind.join([kind.load(tmp_path / "fold", config)], dataset.essays.scale)
    engine.export(tmp_path / "model", card_of(config, dataset, fold.test.words, dataset.folds[:1]))
    assert b"PyFunc" not in (tmp_path / "model/saved_model.pb").read_bytes()
    served = SavedEngine(tmp_path / "model").read(texts)
    np.testing.assert_allclose(served.raw_score, fold.test.raw_score, atol=1e-4)


def test_the_encoders_flags_need_an_encoder_and_a_run_without_one_ignores_them():
    with pytest.raises(SkipFlowError, match="--encoder_layer has no effect without --encoder"):
        Config.create("ridge", encoder_layer=2)
    stored = {"seed": 0, "encoder": "none", "ridge_essays": "train_and_dev", "guard_strength": 1.0}
    assert with_added_settings("ridge", stored) == Config.create("ridge").settings()
