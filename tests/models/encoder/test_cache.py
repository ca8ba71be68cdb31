"""The cache of encodings: what it saves, and that it changes no feature."""

import functools
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import skipflow_tf
from skipflow_tf.backend import tf
from skipflow_tf.data.sample import load_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import kind_of
from skipflow_tf.models.card import TraitCard
from skipflow_tf.models.encoder import cache
from skipflow_tf.models.graph.engine import SavedEngine
from skipflow_tf.settings import custom
from skipflow_tf.settings.config import Config
from skipflow_tf.storage.migrate import with_added_settings
from skipflow_tf.text.reading import Reading
from skipflow_tf.training.fold import card_of, run_fold
from tests.encoders import WIDTH, write_model

TEXTS = [f"the cat {letter}" for letter in "abcdef"]


@pytest.fixture(scope="module")
def encode(tiny_bert):
    def encode(texts, is_public=False, layer=2, context="sentence"):
        return cache.encode_all(str(tiny_bert), texts, layer, context, is_public)

    return encode


def without_cache(folder, layer):
    return cache.load_encoder(str(folder), layer, "sentence")[0](tf.constant(TEXTS)).numpy()


@pytest.fixture(scope="module")
def expected(tiny_bert):
    return without_cache(tiny_bert, 2)


@pytest.fixture(autouse=True)
def encoded(tmp_path, monkeypatch):
    """The texts that really went through an encoder, which starts with an empty cache."""
    monkeypatch.setenv("SKIPFLOW_CACHE", str(tmp_path))
    monkeypatch.setenv("SKIPFLOW_SCRATCH", str(tmp_path))
    monkeypatch.setattr(cache, "ESSAYS_A_STEP", 2)
    all_texts, store = [], cache._store

    def counting(encoder, is_public, texts, layers):
        all_texts.extend(texts)
        return store(encoder, is_public, texts, layers)

    monkeypatch.setattr(cache, "_store", counting)
    cache._traced.cache_clear()  # Its graph holds an earlier test's `_store`.
    return lambda: len(all_texts)


def test_an_essay_is_encoded_once_whatever_its_company(encode, expected, encoded):
    np.testing.assert_allclose(encode(TEXTS[1:4]), expected[1:4], atol=1e-5)
    np.testing.assert_allclose(encode(TEXTS[::-1]), expected[::-1], atol=1e-5)
    assert encoded() == 6
    assert encode([]).shape == (0, WIDTH)


@pytest.mark.parametrize("is_public", [True, False])
def test_only_a_public_corpus_is_kept_for_the_next_command(
    encode, encoded, is_public, tmp_path, monkeypatch
):
    encode(TEXTS, is_public)
    monkeypatch.setenv("SKIPFLOW_SCRATCH", str(tmp_path / "next"))
    encode(TEXTS, is_public)
    assert encoded() == (6 if is_public else 12)


def test_killed_work_resumes_and_shows_its_progress(encode, expected, encoded, monkeypatch, caplog):
    def interrupt(message):
        raise KeyboardInterrupt

    monkeypatch.setattr(cache, "SECONDS_BETWEEN_LINES", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cache.logger, "info", interrupt)
        encode(TEXTS)
    assert encoded() == 2
    with caplog.at_level(logging.INFO, "skipflow_tf"):
        np.testing.assert_allclose(encode(TEXTS), expected, atol=1e-5)
    assert encoded() == 6 and "Encoding essays 67%, about 00:00 left" in caplog.text


def test_workers_share_out_the_essays(encode, expected, encoded, monkeypatch):
    both_at_work, store = threading.Barrier(2, timeout=60), cache._store
    monkeypatch.setattr(cache, "_store", lambda *given: (both_at_work.wait(), store(*given))[1])
    # Eagerly, since a graph may have one thread.
    monkeypatch.setattr(
        cache, "_traced", lambda encoder, _: functools.partial(cache.through_cache, encoder)
    )
    encode([])  # Loads the encoder.
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(encode, [TEXTS[:4]] * 2):
            np.testing.assert_allclose(found, expected[:4], atol=1e-5)
    assert encoded() == 4


def test_an_edit_to_the_encoders_code_retires_its_states_and_no_other_edit_does(
    encode, encoded, monkeypatch
):
    package, meaning_of = Path(skipflow_tf.__file__).parent, custom.meaning_of
    monkeypatch.setattr(cache, "_code", cache._code.__wrapped__)

    def is_retired_by(name):
        assert (edited := package / name).exists()
        monkeypatch.setattr(
            custom, "meaning_of", lambda files: meaning_of(files) + [name] * (edited in files)
        )
        before = encoded()
        encode(TEXTS[:1])
        return encoded() > before

    encode(TEXTS[:1])
    read = [f"models/encoder/{name}.py" for name in ("checkpoint", "pieces", "transformer")]
    read += [f"text/{name}.py" for name in ("graph", "graph_tokens", "sentences", "spelling")]
    others = [
        "__init__.py",
        "errors.py",
        "models/__init__.py",
        "storage/files.py",
        "text/danger.py",
    ]
    assert list(filter(is_retired_by, read + others)) == read


def test_a_damaged_cache_is_named_and_changes_nothing(encode, expected, tmp_path, caplog):
    encode(TEXTS)
    (path := tmp_path / "encodings/states.sqlite").write_text("Not a database.")
    np.testing.assert_allclose(encode(TEXTS), expected, atol=1e-5)
    assert caplog.text.count(f"{path}: cannot be used") == 1


def test_there_need_be_no_room_for_a_cache(encode, expected, tmp_path):
    (tmp_path / "encodings").write_text("A file is in the way.")
    np.testing.assert_allclose(encode(TEXTS), expected, atol=1e-5)


@pytest.mark.slow
def test_a_lower_layer_costs_nothing_and_another_context_is_not_mixed_up(
    tiny_bert, encode, encoded
):
    encode(TEXTS)
    np.testing.assert_allclose(encode(TEXTS, layer=1), without_cache(tiny_bert, 1), atol=1e-5)
    assert encoded() == 6
    encode(TEXTS, context="passage")
    assert encoded() == 12


@pytest.mark.slow
def test_a_fold_encodes_each_essay_once_and_its_saved_model_needs_no_cache(encoded, tmp_path):
    (dataset,), folder = load_sample([3]), write_model("roberta", tmp_path)
    config = Config.create("ridge", encoder=str(folder), encoder_layer=2)
    fold = run_fold(config, Reading(dataset), 0)
    assert encoded() == len(set(dataset.essays.texts))

    fold.trained.save(tmp_path / "fold")
    kind, texts = kind_of(config), dataset.essays.texts_at(dataset.folds[0].test)
    engine = kind.join([kind.load(tmp_path / "fold", config)], [dataset.essays.scale])
    traits = (TraitCard(None, dataset.essays.scale, margin=1.0, most_spread=None),)
    card = card_of(
        config, Reading(dataset), dataset.folds[:1], engine, traits, fold.trained.train_words
    )
    engine.export(tmp_path / "model", card)
    assert b"PyFunc" not in (tmp_path / "model/saved_model.pb").read_bytes()
    served = SavedEngine(tmp_path / "model", card).read(texts)
    np.testing.assert_allclose(served.raw_score, fold.test.raw_score, atol=1e-4)


def test_the_encoders_flags_need_an_encoder_and_a_run_without_one_ignores_them():
    with pytest.raises(SkipFlowError, match="--encoder_layer has no effect without --encoder"):
        Config.create("ridge", encoder_layer=2)
    stored = {"seed": 0, "encoder": "none", "ridge_essays": "train_and_dev", "guard_strength": 1.0}
    assert with_added_settings("ridge", stored) == Config.create("ridge").settings()
