"""Brings what an earlier release stored up to date, in memory. The files stay as they are.

Format 1 was written by versions 0.1.0 and 0.2.0, which are told apart by what they left out.
"""

from collections.abc import Mapping
from typing import Any

from skipflow_tf.settings import custom
from skipflow_tf.settings.config import NO_ENCODER, Config, settings_of
from skipflow_tf.settings.variants import VARIANTS

# A new setting goes here too, so that stored runs and cells that lack it still resume.
_BEFORE_IT_HAD_A_FLAG = {"pairs": "padded", "stopping": "best", "attention_gain": 0.0}
_ENCODER_BEFORE_ITS_FLAGS = {"encoder_layer": 3, "encoder_context": "sentence"}

# The defaults of 0.1.0 that each network has since replaced with those of its own recipe.
_FIRST_RECIPE = {
    "learning_rate": 0.003,
    "pooled_dropout": 0.3,
    "word_dropout": 0.35,
    "embedding_scale": 0.5,
}


def config_from_1(stored: dict[str, Any]) -> dict[str, Any]:
    """A run's config.json, or across.json."""
    added: dict[str, Any] = {"text_rules": int(stored["versions"]["skipflow_tf"] != "0.1.0")}
    if "settings" in stored:
        model, settings = stored["model"], stored["settings"]
        unnamed = unnamed_settings(model, settings)
        named = [name for name in settings if name not in unnamed]
        added |= {"settings": unnamed | settings, "recipe": None, "named": named}
    return stored | added


def card_from_1(stored: dict[str, Any], has_norms: bool) -> dict[str, Any]:
    """A scorer.json. The version that began to clean an essay's text also began to store norms."""
    return stored | {"text_rules": int(has_norms)}


def with_added_settings(model: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Stored settings, completed with the values that held before each newer one had a flag."""
    used = [] if custom.is_custom(model) else settings_of(model)  # Its module is not imported.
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
        return {}
    added = {k: v for k, v in with_added_settings(model, stored).items() if k not in stored}
    was_first = "stopping" in added
    return added | {k: v for k, v in _FIRST_RECIPE.items() if was_first and stored.get(k) == v}
