"""Named sets of training settings, and the one that each model takes by default."""

from typing import Any

from skipflow_tf.variants import Variant

TUNED = "tuned"  # Each model's own.
SHARED = "shared"  # The defaults of `Config` as they stand, whatever the model.

_ALL_CANDIDATES = {"stopping": "trend", "attention_gain": 0.9}


def _candidate(rate: float, pooled: float, words: float, scale: float) -> dict[str, Any]:
    settings = {"learning_rate": rate, "pooled_dropout": pooled, "word_dropout": words}
    return settings | {"embedding_scale": scale} | _ALL_CANDIDATES


# experiments/recipes.sh tries each of these on every network.
CANDIDATES = {
    "slow": _candidate(rate=0.003, pooled=0.3, words=0.35, scale=0.5),
    "middle": _candidate(rate=0.005, pooled=0.0, words=0.5, scale=0.25),
    "fast": _candidate(rate=0.01, pooled=0.0, words=0.35, scale=0.5),
    "fast_masked": _candidate(rate=0.01, pooled=0.0, words=0.6, scale=0.1),
}

# What each recipe changes in the defaults of `Config`.
RECIPES: dict[str, dict[str, Any]] = {
    TUNED: {},  # Stands for the model's entry in WINNERS.
    SHARED: {},
    "paper": {"learning_rate": 0.001, "batch_size": 64, "average_epochs": 0.0, "patience": 0},
    **CANDIDATES,
}
RECIPE_SETTINGS = tuple(dict.fromkeys(name for recipe in RECIPES.values() for name in recipe))

# The best candidate on dev essays. A test holds these to experiments/results/recipes.csv.
WINNERS = {
    "rnn_last": "slow",
    "gru_last": "fast_masked",
    "lstm_last": "middle",
    "rnn_mean": "fast",
    "gru_mean": "fast_masked",
    "lstm_mean": "middle",
    "bilstm": "fast_masked",
    "skipflow_cnn_bilinear": "middle",
    "ml_lstm_2": "fast_masked",
    "ml_lstm_3": "fast",
    "skipflow_cnn_tensor": "fast",
    "rnn_300": "fast_masked",
    "cnn": "fast_masked",
    "gru_300": "middle",
    "lstm_300": "middle",
    "att_lstm": "middle",
    "ml_lstm_4": "fast",
    "skipflow_bilinear": "fast",
    "skipflow_tensor": "slow",
    "lstm_hidden": "middle",
    "cnn_lstm": "fast",
    "lstm_attention": "middle",
}


def own_recipe(model: str, variant: Variant) -> str:
    """A network that has had no search takes the recipe of SkipFlow, or of the plain LSTM."""
    if variant.blended or not variant.neural:
        return SHARED  # The blend and the guards were designed around a network with this one.
    nearest = "skipflow_tensor" if variant.similarity else "lstm_mean"
    return WINNERS.get(model, WINNERS[nearest])


def changes_of(recipe: str, model: str, variant: Variant) -> dict[str, Any]:
    name = own_recipe(model, variant) if recipe == TUNED else recipe
    changes = dict(RECIPES[name])
    if name in CANDIDATES and variant.similarity == "bilinear" and not variant.cell:
        # Nothing bounds aᵀMb on a CNN's states. Larger vectors saturate the output's sigmoid.
        changes["embedding_scale"] = 0.1
    return changes
