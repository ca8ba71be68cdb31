"""Brings what an earlier release stored up to date, in memory. The files stay as they are.

Format 1 was written by versions 0.1.0 and 0.2.0, which are told apart by what they left out.
"""

from collections.abc import Mapping
from typing import Any

from skipflow_tf.settings.config import with_added_settings
from skipflow_tf.settings.variants import VARIANTS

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


def unnamed_settings(model: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a run or a cell that were surely defaults then, and may not be today.

    Format 1 does not say which settings the user named, so any other may have been.
    """
    if model not in VARIANTS:
        return {}
    added = {k: v for k, v in with_added_settings(model, stored).items() if k not in stored}
    was_first = "stopping" in added
    return added | {k: v for k, v in _FIRST_RECIPE.items() if was_first and stored.get(k) == v}
