"""Brings what an earlier release stored up to date, in memory. The files stay as they are.

No other module knows an old format. Each function here is pure, and is called where its file is
read. Those named `_from_1` are for files that state their format; the rest take any format.

Format 1 was written by versions 0.1.0 and 0.2.0, which are told apart by what they left out.
"""

from collections.abc import Collection, Container, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from skipflow_tf.settings import custom
from skipflow_tf.settings.config import NO_ENCODER, Config, settings_of
from skipflow_tf.settings.variants import PAPER_MODELS, RECIPE_SETTINGS, VARIANTS, WINNERS

if TYPE_CHECKING:
    import pandas as pd

# A new setting goes here too, so that stored runs and cells that lack it still resume.
_BEFORE_IT_HAD_A_FLAG = {
    "pairs": "padded",
    "stopping": "best",
    "attention_gain": 0.0,
    "pooling": "tokens",  # Of attention. The mean always had it.
}
_ENCODER_BEFORE_ITS_FLAGS = {"encoder_layer": 3, "encoder_context": "sentence"}

# The defaults of 0.1.0 that each network has since replaced with those of its own recipe.
_FIRST_RECIPE = {
    "learning_rate": 0.003,
    "pooled_dropout": 0.3,
    "word_dropout": 0.35,
    "embedding_scale": 0.5,
}

_GUARDED_MODELS = ("skipflow_plus", "ridge", "across_prompts", "across_prompts (level guessed)")


def config_from_1(stored: dict[str, Any]) -> dict[str, Any]:
    """A run's config.json, or across.json."""
    text_rules = int(stored["versions"]["skipflow_tf"] != "0.1.0")
    config = {"report": None} | stored | {"text_rules": text_rules}
    if "settings" not in stored:  # A run across prompts, whose anchors set only level and spread.
        return config | {"fitted": {**stored["fitted"], "variances": None}}
    settings, unnamed = stored["settings"], unnamed_settings(stored["model"], stored["settings"])
    checksums = dict.fromkeys(("code_checksum", "helpers_checksum", "inputs_checksum"))
    changed = {
        "settings": unnamed | settings,
        "has_scorer": True,
        "recipe": None,
        "named": [name for name in settings if name not in unnamed],
        "data": {"traits": None, "together": False} | stored["data"],
    }
    return checksums | config | changed


def run_with_additions(stored: dict[str, Any], used: Collection[str]) -> dict[str, Any]:
    """A run's config, with what was added within its format. `used` are the model's settings."""
    settings = with_added_settings(stored["model"], stored["settings"], used)
    return stored | {"settings": settings, "data": {"keep_rare_words": False} | stored["data"]}


def card_from_1(stored: dict[str, Any], files_beside: Collection[str]) -> dict[str, Any]:
    """A scorer.json. 0.2.0 began to store norms, to clean essays and to give their penalties."""
    is_second = any(name.startswith("norms") for name in files_beside)
    card = dict(stored)
    only = {name: card.pop(name) for name in ("scale", "margin", "most_spread")}
    traits = card.get("traits") or {None: only}
    return card | {
        "traits": [{"name": name, **figures} for name, figures in traits.items()],
        "guarded": is_second and card["model"] in _GUARDED_MODELS,
        "mends": False,  # It may. Then an essay with odd spacing is only scored twice for nothing.
        "text_rules": int(is_second),
    }


def has_retired_guards(arrays: Container[str]) -> bool:
    """Of a fold's plus.npz. Format 1 had guards on sentence order and filler."""
    return "guards/sentence_weights" in arrays


def held_out_scores(stored: "pd.DataFrame") -> "pd.DataFrame":
    """A fold's test_scores.csv. 0.1.0 did not record which essays need review."""
    unknown = [name for name in ("needs_review", "review_priority") if name not in stored]
    return stored.assign(**dict.fromkeys(unknown, np.nan))


def with_added_settings(
    model: str, stored: Mapping[str, Any], used: Collection[str] = ()
) -> dict[str, Any]:
    """Stored settings, completed with the values that held before each newer one had a flag.

    `used` are the settings of a user's model, whose module is not imported here.
    """
    used = used if custom.is_custom(model) else settings_of(model)
    has_encoder = stored.get("encoder", NO_ENCODER) != NO_ENCODER  # If not, its flags are idle.
    before = _BEFORE_IT_HAD_A_FLAG | {
        name: value if has_encoder else getattr(Config, name)
        for name, value in _ENCODER_BEFORE_ITS_FLAGS.items()
    }
    return {**{k: v for k, v in before.items() if k in used}, **stored}


def unnamed_settings(model: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a run or a cell that were surely defaults then, and may not be today.

    Format 1 does not say which settings the user named, so any other may have been.
    """
    if model not in VARIANTS:
        return _of_former_recipe("skipflow_tensor", stored) if "delta" in stored else {}
    added = {k: v for k, v in with_added_settings(model, stored).items() if k not in stored}
    was_first = "stopping" in added
    added |= _of_former_recipe(model, stored) if model in PAPER_MODELS else {}
    return added | {k: v for k, v in _FIRST_RECIPE.items() if was_first and stored.get(k) == v}


def _of_former_recipe(model: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Up to 0.3.0, the paper's model took its best candidate, as did a user's with pairs."""
    former = Config.create(model, WINNERS[model]).settings()
    same = {k: v for k, v in stored.items() if k in RECIPE_SETTINGS and v == former.get(k)}
    return same if "stopping" in same else {}
