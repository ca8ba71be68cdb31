import pytest

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.paper import TABLE_2 as PUBLISHED
from skipflow_tf.settings.config import PAPER_GRID, Config, Hardware
from skipflow_tf.settings.variants import TABLE_2, VARIANTS, Variant
from skipflow_tf.training.choices import Choices, read_settings, write_settings


def test_table_2_has_the_papers_21_rows_in_order():
    assert list(TABLE_2) == list(PUBLISHED)
    assert len(TABLE_2) == 21


@pytest.mark.parametrize("model", VARIANTS)
def test_settings_rebuild_the_config(model):
    config = Config.create(model, "paper", seed=3)
    assert Config.create(model, **config.settings()) == config


def test_the_paper_recipe_keeps_to_the_grid_and_averages_nothing():
    config = Config.create(recipe="paper")
    assert all(getattr(config, name) in values for name, values in PAPER_GRID.items())
    assert (config.average_epochs, config.epochs, config.patience) == (0, 50, 0)
    assert config.pooled_dropout == 0


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        ("lstm_mean", {"delta": 20}),
        ("skipflow_bilinear", {"slices": 2}),
        ("lstm_last", {"pooling": "tokens"}),
        ("gru_mean", {"filter_width": 5}),
        ("ease_svr", {"epochs": 5}),
        ("skipflow_tensor", {"slices": 2, "pairs": "none"}),
    ],
)
def test_a_setting_that_the_model_ignores_is_an_error(model, setting):
    with pytest.raises(SkipFlowError, match=f"--{next(iter(setting))} has no effect"):
        Config.create(model, **setting)


@pytest.mark.parametrize(
    "setting",
    [
        {"epochs": 0},
        {"epochs": 2.5},
        {"learning_rate": float("nan")},
        {"embedding_dropout": 1.0},
        {"pooling": "max"},
        {"seed": -1},
        {"batch_size": True},
    ],
)
def test_a_bad_value_is_named(setting):
    with pytest.raises(SkipFlowError, match=f"--{next(iter(setting))} must be"):
        Config.create(**setting)


def test_a_mistyped_model_gets_a_suggestion():
    with pytest.raises(SkipFlowError, match="Did you mean skipflow_tensor"):
        Config.create("skipflow_tensr")


def test_replicas_need_a_mirrored_strategy():
    with pytest.raises(SkipFlowError, match="--replicas has no effect"):
        Hardware("single", replicas=2)


def test_a_flag_overrides_the_settings_file_which_overrides_the_recipe(tmp_path):
    path = tmp_path / "settings.json"
    write_settings(path, {("skipflow_tensor", "8", 1): {"batch_size": 128, "slices": 8}})
    choices = Choices("paper", {"slices": 2}, read_settings(path))
    chosen, other = (choices.config("skipflow_tensor", "8", fold) for fold in (1, 0))
    assert (chosen.batch_size, chosen.slices, other.batch_size) == (128, 2, 64)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", "not a settings file"),
        ('{"folds": [{"model": "cnn"}]}', "entry 1: has no 'prompt'"),
        ('{"folds": [], "format_version": 2}', "Upgrade"),
        (
            '{"folds": [{"model": "cnn", "prompt": 1, "fold": 0, "settings": {"delta": 9}}]}',
            "entry 1: --delta has no effect",
        ),
    ],
)
def test_a_bad_settings_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "settings.json").write_text(text)
    with pytest.raises(SkipFlowError, match=cause):
        read_settings(tmp_path / "settings.json")


def test_a_model_has_its_own_width_unless_told_otherwise():
    assert Config.create("lstm_300").units == 300
    assert Config.create("lstm_300", units=50).units == 50


def test_random_vectors_start_small_unless_told_otherwise():
    assert Config.create(embeddings="random").embedding_scale == 0.1
    assert Config.create(embeddings="random", embedding_scale=0.5).embedding_scale == 0.5


@pytest.mark.parametrize(
    "part", [{"similarity": "cosine"}, {"summary": "max"}, {"cell": "LSTM"}, {"depth": 2}]
)
def test_a_variant_that_the_builder_would_misread_is_refused(part):
    with pytest.raises(SkipFlowError, match=next(iter(part))):
        Variant("Mine", **part)


def test_a_settings_file_has_no_module_imported(tmp_path):
    write_settings(tmp_path / "settings.json", chosen := {("absent:MINE", "1", 0): {"delta": 9}})
    assert read_settings(tmp_path / "settings.json") == chosen
