"""Which recipe a recorded cell was trained with. A cell stores its settings, not their name."""

import collections
from collections.abc import Iterable
from typing import Any

from skipflow_tf.settings.config import Config
from skipflow_tf.settings.variants import RECIPE_SETTINGS, RECIPES, SEARCHED, TUNED
from skipflow_tf.storage.migrate import with_added_settings
from skipflow_tf.training.sweep.records import Record


def closest_recipe(record: Record) -> tuple[str, dict[str, Any]]:
    """With the flags that give the cell's settings under that recipe."""
    settings = with_added_settings(record.model, record.settings)
    vectors = {name: settings[name] for name in settings.keys() & {"embeddings"}}

    def flags_under(recipe: str) -> dict[str, Any]:
        defaults = Config.create(record.model, recipe, **vectors).settings()
        return vectors | {k: v for k, v in settings.items() if v != defaults.get(k)}

    named = ((recipe, flags_under(recipe)) for recipe in RECIPES if recipe != TUNED)
    return min(named, key=lambda pair: len(pair[1]))


def recipes_note(records: Iterable[Record]) -> str | None:
    """None unless each network's cells all keep to one named recipe."""
    by_model = collections.defaultdict(set)
    for record in {(r.model, str(r.settings)): r for r in records}.values():
        if "learning_rate" in record.settings and record.model != SEARCHED:
            recipe, flags = closest_recipe(record)
            by_model[record.model].add(None if flags.keys() & {*RECIPE_SETTINGS} else recipe)
    if not by_model or any(len(found) > 1 or None in found for found in by_model.values()):
        return None
    recipes = {model: found.pop() for model, found in by_model.items()}
    if all(
        Config.create(model) == Config.create(model, str(name)) for model, name in recipes.items()
    ):
        return "Each network has its default recipe."
    if len(names := set(recipes.values())) == 1:
        return f"Every network has `--recipe={names.pop()}`."
    return f"Recipes: {', '.join(f'{name} for {model}' for model, name in recipes.items())}."
