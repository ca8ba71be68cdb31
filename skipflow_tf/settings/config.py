"""Everything that decides a result, validated before any data is read."""

import dataclasses
import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings import custom
from skipflow_tf.settings.variants import (
    RECIPE_SETTINGS,
    RECIPES,
    TUNED,
    VARIANTS,
    Variant,
    changes_of,
)

DEFAULT_EMBEDDINGS = "sentence-transformers/all-MiniLM-L6-v2"
NO_ENCODER = "none"
SUGGESTED_ENCODER = "distilbert/distilroberta-base"
SAMPLE = "sample"  # The --data that names the synthetic essays.
OWN_ESSAYS_MODEL = "skipflow_plus"

# The values among which the paper chose.
PAPER_GRID: dict[str, tuple[float, ...]] = {
    "learning_rate": (0.01, 0.001, 0.0001),
    "batch_size": (64, 128, 256),
    "slices": (2, 4, 6, 8),
    "delta": (20, 50, 100),
}


@dataclasses.dataclass(frozen=True)
class Rule:
    """The values that a setting may take."""

    text: str
    holds: Callable[[Any], bool]

    def check(self, name: str, value: Any) -> None:
        if not self.holds(value):
            raise SkipFlowError(f"--{name} must be {self.text}, not {value!r}.")


def _one_of(*choices: str) -> Rule:
    return Rule(" or ".join(choices), lambda value: value in choices)


def _between(low: int, high: int) -> Rule:
    return Rule(f"from {low} to {high:,}", lambda value: low <= value <= high)


_NUMBERS: dict[type, type] = {int: Integral, float: Real}
_POSITIVE = Rule("above 0", lambda value: 0 < value < math.inf)
_NOT_NEGATIVE = Rule("0 or more", lambda value: 0 <= value < math.inf)
_RATE = Rule("at least 0 and below 1", lambda value: 0 <= value < 1)


def _setting(
    default: Any, rule: Rule, text: str, used_by: Callable[[Variant], Any] = lambda v: v.neural
) -> Any:
    metadata = {"rule": rule, "help": text, "used_by": used_by}
    return dataclasses.field(default=default, metadata=metadata)


def _skipflow(variant: Variant) -> bool:
    return variant.similarity is not None


def _hidden(variant: Variant) -> bool:
    return variant.has_hidden_layer


def _plus(variant: Variant) -> bool:
    return variant.blended


def _defaults(model: str, recipe: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """What the model and the recipe set, among the settings that the model uses."""
    variant, used = variant_of(model), settings_of(model)
    of_any_recipe = {name: SETTINGS[name].default for name in RECIPE_SETTINGS}
    changes = of_any_recipe | changes_of(recipe, model, variant)
    defaults = {name: value for name, value in changes.items() if name in used}
    if given.get("embeddings") == "random":
        defaults["embedding_scale"] = 0.1  # Noise is better started small.
    return defaults | {"units": variant.units}


@dataclasses.dataclass(frozen=True)
class Config:
    """A model and its settings. Make one with `Config.create`, which applies the model's recipe.

    The values below are the shared recipe's.
    """

    model: str = "skipflow_tensor"

    vocabulary_size: int = _setting(
        4000,
        _between(3, 1_000_000),
        "How many tokens the network knows, counting one for padding and one for all others.",
    )
    embeddings: str = _setting(
        DEFAULT_EMBEDDINGS,
        Rule("a name, a file or random", bool),
        "Initial word vectors: a Hugging Face model, a GloVe or word2vec file, or random.",
    )
    embedding_dim: int = _setting(50, _between(1, 4096), "Size of a word vector.")
    embedding_scale: float = _setting(
        0.5, _POSITIVE, "Standard deviation of the initial word vectors; 0.1 if they are random."
    )

    units: int = _setting(
        50,
        _between(1, 4096),
        "The size d of a recurrent layer's state, or the number of a CNN's filters.",
        lambda v: v.neural and not v.encoder,
    )
    filter_width: int = _setting(
        3,
        _between(1, 100),
        "How many tokens a CNN's filter reads at once.",
        lambda v: v.convolution,
    )
    attention_width: int = _setting(
        10,
        _between(1, 100),
        "How many of its earlier outputs ATT-LSTM attends to.",
        lambda v: v.cell == "att_lstm",
    )
    pooling: str = _setting(
        "padded",
        _one_of("padded", "tokens"),
        "What the mean of the states, or attention's softmax, is taken over: the length L to which "
        "all essays are `padded`, or the essay's own `tokens`.",
        lambda v: v.neural and v.summary != "last",
    )
    delta: int = _setting(
        20,
        _POSITIVE,
        "The relevance width δ: how many tokens apart the two states of a pair are.",
        _skipflow,
    )
    pairs: str = _setting(
        "padded",
        _one_of("padded", "tokens", "none"),
        "Where SkipFlow's pairs lie. With `padded` they run on into the padding, with `tokens` "
        "they stay inside the essay, and `none` leaves them out.",
        _skipflow,
    )
    start: int = _setting(3, _NOT_NEGATIVE, "Position i of the first pair.", _skipflow)
    slices: int = _setting(
        4,
        _between(1, 256),
        "The number of slices k in the tensor layer.",
        lambda v: v.similarity == "tensor",
    )
    hidden_units: int = _setting(50, _between(1, 4096), "Size of the hidden layer.", _hidden)
    hidden_activation: str = _setting(
        "relu", _one_of("relu", "tanh"), "Activation of the hidden layer.", _hidden
    )

    word_dropout: float = _setting(0.35, _RATE, "The share of tokens that are hidden in training.")
    embedding_dropout: float = _setting(
        0.5, _RATE, "The share of the word vectors' values that are hidden in training."
    )
    pooled_dropout: float = _setting(
        0.3, _RATE, "The share of the essay vector's values that are hidden in training."
    )
    learning_rate: float = _setting(0.003, _POSITIVE, "Adam's learning rate.")
    batch_size: int = _setting(
        32, _POSITIVE, "The essays in one training step, on all devices together."
    )
    clip_norm: float = _setting(1.0, _POSITIVE, "Limit on the global norm of the gradient.")
    average_epochs: float = _setting(
        2.0,
        _NOT_NEGATIVE,
        "The model that is kept is a moving average of the weights, over about this many "
        "epochs. 0 keeps the weights themselves.",
    )
    epochs: int = _setting(50, _POSITIVE, "The most passes to make over the training essays.")
    patience: int = _setting(
        12, _NOT_NEGATIVE, "Epochs to wait for a better dev QWK before stopping; 0 never stops."
    )
    ensemble: int = _setting(1, _between(1, 100), "Average this many models, one for each seed.")
    seed: int = _setting(
        0, _between(0, 2**31 - 1), "Seed of the weights, batches and dropout.", lambda v: True
    )

    encoder: str = _setting(
        NO_ENCODER,
        Rule("a name, a folder or none", bool),
        "A pretrained BERT, RoBERTa or XLM-R model that adds features, such as "
        f"{SUGGESTED_ENCODER}. It makes training and scoring far slower.",
        _plus,
    )
    ridge_essays: str = _setting(
        "train_and_dev",
        _one_of("train_and_dev", "train"),
        "The essays that the ridge model is fitted on.",
        _plus,
    )
    guard_strength: float = _setting(
        1.0,
        _NOT_NEGATIVE,
        "Multiplies the penalties for shuffled or repeated text. 0 turns them off.",
        _plus,
    )

    stopping: str = _setting(
        "best",
        _one_of("trend", "best"),
        "What happens when --patience runs out. With `best`, training stops. With `trend`, it "
        "goes on for as long as dev QWK or dev loss is improving.",
    )
    attention_gain: float = _setting(
        0.0,
        _RATE,
        "The largest factor by which ATT-LSTM may carry its earlier outputs into the next. 0 "
        "sets no limit, and the outputs may then overflow.",
        lambda v: v.cell == "att_lstm",
    )

    encoder_layer: int = _setting(
        5,
        _between(1, 100),
        "The encoder's layer to read, or its last if it has fewer. Time grows in proportion.",
        _plus,
    )
    encoder_context: str = _setting(
        "passage",
        _one_of("passage", "sentence"),
        "How much the encoder reads at once: a `passage` of several sentences, or one `sentence`.",
        _plus,
    )

    def __post_init__(self) -> None:
        for name, field in SETTINGS.items():
            value, rule = getattr(self, name), field.metadata["rule"]
            kind = type(getattr(Config, name))
            if isinstance(value, _NUMBERS.get(kind, ())) and not isinstance(value, bool):
                object.__setattr__(self, name, value := kind(value))  # NumPy's too, from a grid.
            if not isinstance(value, kind) or isinstance(value, bool):
                noun = {int: "a whole number", float: "a number", str: "text"}[kind]
                raise SkipFlowError(f"--{name} must be {noun}, not {value!r}.")
            rule.check(name, value)

    @classmethod
    def create(cls, model: str = model, recipe: str = TUNED, **settings: Any) -> "Config":
        """`settings` override the recipe. One that `model` would ignore is an error."""
        used = settings_of(model)
        if recipe not in RECIPES:
            raise SkipFlowError(f"--recipe must be one of {', '.join(RECIPES)}, not {recipe!r}.")
        for name in settings:
            if name not in SETTINGS:
                close = difflib.get_close_matches(name, SETTINGS, n=1)
                hint = f" Did you mean {close[0]}?" if close else ""
                raise SkipFlowError(f"There is no setting {name!r}.{hint}")
            if name not in used:
                raise SkipFlowError(f"--{name} has no effect on --model={model}; leave it out.")
            unused = settings.get("pairs") == "none" and name in ("delta", "start", "slices")
            if unused and settings[name] != getattr(cls, name):
                raise SkipFlowError(f"--{name} has no effect with --pairs=none; leave it out.")
            unused = name.startswith("encoder_") and settings.get("encoder") in (None, NO_ENCODER)
            if unused and settings[name] != getattr(cls, name):
                raise SkipFlowError(f"--{name} has no effect without --encoder; leave it out.")
        return cls(model, **_defaults(model, recipe, settings) | settings)

    @property
    def variant(self) -> Variant:
        return variant_of(self.model)

    def settings(self) -> dict[str, Any]:
        """The settings that the model uses: `Config.create(model, **these)` is this config."""
        return {name: getattr(self, name) for name in settings_of(self.model)}


SETTINGS = {field.name: field for field in dataclasses.fields(Config) if field.metadata}


@dataclasses.dataclass(frozen=True)
class Hardware:
    """Where training runs. With dropout off, this changes a result by rounding error only."""

    strategy: str = "auto"  # or single, mirrored, multi_worker
    replicas: int | None = None
    recurrent: str = "auto"  # or packed, keras
    threads: int = 1

    def __post_init__(self) -> None:
        rules = {
            "strategy": _one_of("auto", "single", "mirrored", "multi_worker"),
            "replicas": _between(1, 64),
            "recurrent": _one_of("auto", "packed", "keras"),
            "threads": _between(1, 1024),
        }
        for name, rule in rules.items():
            if (value := getattr(self, name)) is not None:
                rule.check(name, value)
        if self.replicas and self.strategy not in ("auto", "mirrored"):
            raise SkipFlowError(f"--replicas has no effect on --strategy={self.strategy}.")


def variant_of(model: str) -> Variant:
    """A model of the package's, or a user's module:NAME, whose module this imports."""
    if custom.is_custom(model):
        return custom.find_variant(model)
    if model not in VARIANTS:
        close = difflib.get_close_matches(model, VARIANTS, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(VARIANTS)}."
        raise SkipFlowError(f"There is no model {model!r}. {hint}")
    return VARIANTS[model]


def settings_of(model: str) -> list[str]:
    variant = variant_of(model)
    return [name for name, field in SETTINGS.items() if field.metadata["used_by"](variant)]


def whole_numbers(flag: str, values: int | str | Iterable[int | str]) -> list[int]:
    """`--folds=0,2` or `--folds=0-4`, without repeats."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = str(values).split(",")
    numbers: list[int] = []
    for value in map(str, values):
        first, _, last = value.strip().partition("-")
        last = last or first
        are_whole = all(end.isdecimal() and len(end) < 10 for end in (first, last))
        if not (are_whole and 0 <= int(last) - int(first) < 1000):
            raise SkipFlowError(f"--{flag} takes numbers such as 1,2 or 1-4, not {value!r}.")
        numbers += range(int(first), int(last) + 1)
    if not numbers:
        raise SkipFlowError(f"--{flag} is empty.")
    return list(dict.fromkeys(numbers))
