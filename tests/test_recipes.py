"""Each model's default recipe, and stored work that was begun under other defaults."""

import dataclasses
from pathlib import Path

import pytest

from reproduce.experiment import CHECKOUT, COMMITTED, RECIPE_SEARCH
from reproduce.search import searched_recipes, winner
from skipflow_tf.settings import variants
from skipflow_tf.settings.config import Config
from skipflow_tf.settings.variants import CONTROL, VARIANTS, Variant
from skipflow_tf.storage.migrate import run_with_additions, unnamed_settings, with_added_settings
from skipflow_tf.training.choices import Choices

NETWORKS = [name for name, variant in VARIANTS.items() if variant.neural]
RELEASED = {"learning_rate": 0.003, "pooled_dropout": 0.3, "word_dropout": 0.35}
RELEASED |= {"embedding_scale": 0.5, "batch_size": 32, "patience": 12, "stopping": "best"}


@pytest.fixture
def winners(monkeypatch):
    for model, name in {"cnn": "fast", "lstm_mean": "middle", "skipflow_tensor": "slow"}.items():
        monkeypatch.setitem(variants.WINNERS, model, name)


def test_the_defaults_are_the_committed_searchs_winners():
    searched = searched_recipes(CHECKOUT / COMMITTED)
    found = {model: winner(searched, model) for model in RECIPE_SEARCH.models}
    assert searched.records
    assert found == variants.WINNERS


@pytest.mark.parametrize("model", NETWORKS)
def test_the_shared_recipe_is_the_first_releases(model, winners):
    assert RELEASED.items() <= Config.create(model, "shared").settings().items()


@pytest.mark.parametrize("model", NETWORKS)
def test_the_first_releases_settings_still_give_its_config(model, winners):
    released = Config.create(model, "shared")
    settings = released.settings()
    for added in ("stopping", "attention_gain"):
        settings.pop(added, None)
    assert Config.create(model, **with_added_settings(model, settings)) == released


def test_a_model_takes_its_winner_and_a_named_recipe_takes_none_of_it(winners):
    assert Config.create("cnn") == Config.create("cnn", "fast")
    assert (Config.create("cnn").learning_rate, Config.create("cnn").pooled_dropout) == (0.01, 0)
    assert Config.create("cnn", "paper").word_dropout == Config.word_dropout
    assert Config.create("cnn", learning_rate=0.5).learning_rate == 0.5
    assert Config.create("skipflow_plus") == Config.create("skipflow_plus", "shared")


def test_the_papers_model_and_its_control_take_the_papers_recipe():
    own = {model: variants.own_recipe(model, VARIANTS[model]) for model in NETWORKS}
    takers = [model for model, recipe in own.items() if recipe == "paper"]
    assert takers == ["skipflow_bilinear", "skipflow_tensor", CONTROL]
    assert all(Config.create(model) == Config.create(model, "paper") for model in takers)
    assert (own["skipflow_cnn_tensor"], own[variants.SEARCHED]) == ("fast", "slow")


def test_a_users_model_takes_the_recipe_of_its_nearest_row(winners):
    assert variants.own_recipe("mine:A", Variant("A", cell="gru", similarity="tensor")) == "paper"
    assert variants.own_recipe("mine:B", Variant("B", cell="gru")) == "middle"


@pytest.mark.parametrize("candidate", variants.CANDIDATES)
def test_every_candidate_has_the_stopping_rule_and_the_safeguards(candidate):
    assert {Config.create(model, candidate).stopping for model in NETWORKS} == {"trend"}
    assert 0 < Config.create("att_lstm", candidate).attention_gain < 1
    assert Config.create("skipflow_cnn_bilinear", candidate).embedding_scale == 0.1


def test_the_control_has_skipflows_settings_but_for_the_pairs():
    control, skipflow = (
        Config.create(model).settings().keys() for model in (CONTROL, "skipflow_tensor")
    )
    assert skipflow - control == {"delta", "pairs", "start", "slices"}
    assert control <= skipflow


def stored(model, recipe="shared", fold=0, **settings):
    """As if each of these settings had been a default."""
    return (model, "1", fold), Config.create(model, recipe, **settings).settings()


def resumed(folds, choices=None):
    return (choices or Choices()).resuming(folds, Path("old"), "start anew")


def test_work_from_before_a_setting_had_a_flag_resumes_whole(winners, caplog):
    key, settings = stored("cnn")
    del settings["stopping"]
    choices = resumed([(key, unnamed_settings("cnn", settings))])
    for model in ("cnn", "lstm_mean"):  # The second has not been begun.
        assert choices.config(model) == Config.create(model, "shared")
    assert "old: was begun with recipe=shared, and goes on" in caplog.text


def test_a_trial_in_format_1_is_not_taken_for_that_releases_defaults(winners):
    _, settings = stored("cnn", epochs=2, learning_rate=0.5)
    assert unnamed_settings("cnn", settings) == {}
    del settings["stopping"]
    assert unnamed_settings("cnn", settings).keys().isdisjoint({"epochs", "learning_rate"})


def test_cells_from_before_the_papers_recipe_was_the_default_go_on_as_they_began(caplog):
    former = {"skipflow_tensor": "slow", "skipflow_bilinear": "fast", CONTROL: "middle"}
    cells = [stored(model, recipe) for model, recipe in former.items()]
    choices = resumed([(key, unnamed_settings(key[0], had)) for key, had in cells])
    for model, recipe in former.items():
        assert choices.config(model) == Config.create(model, recipe)
    assert choices.config("cnn") == Config.create("cnn") and "was begun with" in caplog.text
    assert unnamed_settings("mine:A", cells[0][1]) == unnamed_settings(
        *cells[0][0][:1], cells[0][1]
    )
    assert unnamed_settings(CONTROL, stored(CONTROL, "paper")[1]) == {}


@pytest.mark.parametrize("model", ["lstm_attention", "mine:ATTENTION"])
def test_stored_attention_never_took_in_the_padding(model):
    today = Config.create("lstm_attention").settings()
    had = {name: value for name, value in today.items() if name != "pooling"}
    run = run_with_additions({"model": model, "settings": had, "data": {}}, used=today)
    assert (today["pooling"], run["settings"]["pooling"]) == ("padded", "tokens")


def test_work_under_todays_defaults_resumes_in_silence(winners, caplog):
    assert resumed([stored("cnn", "tuned"), stored("lstm_mean", "tuned")]) == Choices()
    assert not caplog.text


def test_old_defaults_are_kept_unless_a_flag_overrides_them(winners, caplog):
    folds = [stored("cnn", "paper", epochs=3, units=7, seed=4)]
    config = resumed(folds, Choices(flags={"units": 9})).config("cnn")
    assert config == dataclasses.replace(Config.create("cnn", "paper", epochs=3), units=9)
    assert "epochs=3" in caplog.text and "units=" not in caplog.text
    assert resumed(folds, Choices("middle")).config("cnn").learning_rate == 0.005


def test_a_setting_on_which_the_folds_differ_is_not_kept():
    folds = [stored("cnn", fold=0, epochs=3), stored("cnn", fold=1, epochs=4)]
    assert resumed(folds).config("cnn").epochs == Config.epochs
