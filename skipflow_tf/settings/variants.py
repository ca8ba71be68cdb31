"""The named models and the recipes that train them, as plain data."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from skipflow_tf.errors import SkipFlowError

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from skipflow_tf.backend import keras

Recurrence = Literal["rnn", "gru", "lstm", "att_lstm"]
Summary = Literal["mean", "last", "attention"]
Similarity = Literal["tensor", "bilinear"]
Regressor = Literal["svr", "blrr", "ridge"]
LayerMaker: TypeAlias = Callable[[], "keras.layers.Layer"]


@dataclasses.dataclass(frozen=True)
class Variant:
    """A model's parts.

    For a model of your own, `similarity` and `encoder` take a layer's class, or a function that
    makes a layer. Their layers are called as:

        similarity(a, b)              two of [batch, pairs, units] -> [batch, pairs]
        encoder(embedded, lengths)    [batch, time, dim], [batch] -> [batch, time, units]

    `regressor` takes any scikit-learn regressor on raw texts, which is then the whole model.
    """

    label: str  # As the paper prints it.
    table: Literal[2, 3] | None = 2  # The first table of the paper that has it.
    convolution: bool = False
    cell: Recurrence | None = None
    depth: int = 1
    units: int = 50
    bidirectional: bool = False
    summary: Summary = "mean"
    similarity: Similarity | LayerMaker | None = None  # Set for SkipFlow.
    regressor: "Regressor | BaseEstimator | None" = None  # Set for a model without a network.
    blended: bool = False  # With a ridge model and guards, for skipflow_plus.
    encoder: LayerMaker | None = None  # In place of the convolution and the cell.
    kind: str = ""  # Its key in `models.KINDS`. By default, the kind that has the parts above.
    hidden_layer: bool = False  # Eq. 3, for a model without pairs. SkipFlow always has it.

    def __post_init__(self) -> None:
        usual = "plus" if self.blended else "neural" if self.neural else "ease"
        usual = usual if self.estimator is None else "regressor"
        object.__setattr__(self, "kind", self.kind or usual)
        for name, allowed in _NAMED_PARTS.items():
            value, takes_layer = getattr(self, name), name in ("similarity", "encoder")
            is_maker = callable(value) and not hasattr(type(value), "add_weight")
            is_own = is_estimator(value) if name == "regressor" else takes_layer and is_maker
            if value not in allowed and not is_own:
                choices = [*map(repr, allowed), *["a layer's class"] * takes_layer]
                choices += ["a scikit-learn regressor"] * (name == "regressor")
                raise SkipFlowError(
                    f"A Variant's {name} must be {' or '.join(choices)}, not {value!r}."
                )
        if self.depth < 1 or (not self.cell and (self.depth > 1 or self.bidirectional)):
            raise SkipFlowError("A Variant's depth and bidirectional need a cell, and depth >= 1.")
        if self.encoder and (self.cell or self.convolution):
            raise SkipFlowError("A Variant's encoder replaces its cell and convolution: omit them.")

    @property
    def layer_makers(self) -> list[LayerMaker]:
        return [part for part in (self.similarity, self.encoder) if callable(part)]

    @property
    def estimator(self) -> "BaseEstimator | None":
        return self.regressor if is_estimator(self.regressor) else None

    @property
    def plain_parts(self) -> list[object]:
        """Its fields, but for a user's layers and estimator."""
        return [part for part in vars(self).values() if not (callable(part) or is_estimator(part))]

    @property
    def has_hidden_layer(self) -> bool:
        return self.hidden_layer or self.similarity is not None

    @property
    def neural(self) -> bool:
        """Whether it has a network, and so the settings of one."""
        return self.regressor is None


def is_estimator(model: object) -> bool:
    methods = "get_params", "fit", "predict"
    return not isinstance(model, type) and all(hasattr(model, name) for name in methods)


_NAMED_PARTS = {
    "cell": (*get_args(Recurrence), None),
    "summary": get_args(Summary),
    "similarity": (*get_args(Similarity), None),
    "regressor": (*get_args(Regressor), None),
    "encoder": (None,),
}

CONTROL = "lstm_hidden"  # SkipFlow without its pairs.
SEARCHED = "skipflow_tensor_searched"

# In the order of the paper's tables.
VARIANTS = {
    "rnn_last": Variant("RNN (Last)", cell="rnn", summary="last"),
    "gru_last": Variant("GRU (Last)", cell="gru", summary="last"),
    "lstm_last": Variant("LSTM (Last)", cell="lstm", summary="last"),
    "rnn_mean": Variant("RNN (Mean)", cell="rnn"),
    "gru_mean": Variant("GRU (Mean)", cell="gru"),
    "lstm_mean": Variant("LSTM (Mean)", cell="lstm"),
    "bilstm": Variant("BI-LSTM (Mean)", cell="lstm", bidirectional=True),
    "skipflow_cnn_bilinear": Variant(
        "SkipFlow CNN (Bilinear)", convolution=True, similarity="bilinear"
    ),
    "ml_lstm_2": Variant("ML-LSTM (L=2)", cell="lstm", depth=2),
    "ml_lstm_3": Variant("ML-LSTM (L=3)", cell="lstm", depth=3),
    "skipflow_cnn_tensor": Variant("SkipFlow CNN (Tensor)", convolution=True, similarity="tensor"),
    "ease_svr": Variant("EASE (SVR)", regressor="svr"),
    "ease_blrr": Variant("EASE (BLRR)", regressor="blrr"),
    "rnn_300": Variant("RNN† (d=300)", cell="rnn", units=300),
    "cnn": Variant("CNN", convolution=True),
    "gru_300": Variant("GRU† (d=300)", cell="gru", units=300),
    "lstm_300": Variant("LSTM† (d=300)", cell="lstm", units=300),
    "att_lstm": Variant("ATT-LSTM", cell="att_lstm"),
    "ml_lstm_4": Variant("ML-LSTM (L=4)", cell="lstm", depth=4),
    "skipflow_bilinear": Variant("SkipFlow LSTM (Bilinear)", cell="lstm", similarity="bilinear"),
    "skipflow_tensor": Variant("SkipFlow LSTM (Tensor)", cell="lstm", similarity="tensor"),
    "cnn_lstm": Variant("CNN + LSTM", table=3, convolution=True, cell="lstm"),
    "lstm_attention": Variant("LSTM + Attention", table=3, cell="lstm", summary="attention"),
    CONTROL: Variant("LSTM (Mean) + hidden layer", table=None, cell="lstm", hidden_layer=True),
    # The row whose settings are chosen for each fold. They reach it through --settings.
    SEARCHED: Variant(
        "SkipFlow LSTM (Tensor), searched", table=None, cell="lstm", similarity="tensor"
    ),
    "skipflow_plus": Variant(
        "SkipFlow Plus", table=None, cell="lstm", similarity="tensor", blended=True
    ),
    "ridge": Variant("Ridge", table=None, regressor="ridge", blended=True),
}

TABLE_2 = tuple(name for name, variant in VARIANTS.items() if variant.table == 2)


# Named sets of training settings, and the one that each model takes by default.

TUNED = "tuned"  # Each model's own.
SHARED = "shared"  # The defaults of `Config` as they stand, whatever the model.
PAPER = "paper"  # A point of the paper's grid, every epoch, and no dropout at the hidden layer.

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
    TUNED: {},  # Stands for `own_recipe`.
    SHARED: {},
    PAPER: {
        "learning_rate": 0.001,
        "batch_size": 64,
        "average_epochs": 0.0,
        "patience": 0,
        "pooled_dropout": 0.0,
    },
    **CANDIDATES,
}
RECIPE_SETTINGS = tuple(dict.fromkeys(name for recipe in RECIPES.values() for name in recipe))

# The paper's own model, and its control, keep to the paper's recipe whichever candidate won.
PAPER_MODELS = ("skipflow_tensor", "skipflow_bilinear", CONTROL)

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
    """A user's network takes the recipe of SkipFlow, or of the plain LSTM."""
    if variant.blended or not variant.neural:
        return SHARED  # The blend and the guards were designed around a network with this one.
    if model == SEARCHED:
        return WINNERS["skipflow_tensor"]  # Its search started from there.
    if model in PAPER_MODELS or (variant.similarity and model not in WINNERS):
        return PAPER
    return WINNERS.get(model, WINNERS["lstm_mean"])


def changes_of(recipe: str, model: str, variant: Variant) -> dict[str, Any]:
    name = own_recipe(model, variant) if recipe == TUNED else recipe
    changes = dict(RECIPES[name])
    if name in CANDIDATES and variant.similarity == "bilinear" and not variant.cell:
        # Nothing bounds aᵀMb on a CNN's states. Larger vectors saturate the output's sigmoid.
        changes["embedding_scale"] = 0.1
    return changes
