"""Where a fold's settings come from: flags, a search's file, stored work, and the recipe."""

import collections
import dataclasses
import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings import custom
from skipflow_tf.settings.config import Config, settings_of
from skipflow_tf.settings.variants import RECIPE_SETTINGS, SHARED, TUNED
from skipflow_tf.storage import files

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1

FoldKey = tuple[str, str | None, int]  # Model, prompt, fold.
FoldSettings = Mapping[FoldKey, Mapping[str, Any]]
StoredSettings = Sequence[tuple[FoldKey, Mapping[str, Any]]]


@dataclasses.dataclass(frozen=True)
class Choices:
    """What the user asked for. A flag overrides the file, and the file overrides the recipe."""

    recipe: str = TUNED
    flags: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    by_fold: FoldSettings = dataclasses.field(default_factory=dict)
    kept: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)  # By model.

    def config(self, model: str, prompt: str | None = None, fold: int = 0) -> Config:
        from_file = self.by_fold.get((model, prompt, fold), {})
        settings = {**self.kept.get(model, {}), **from_file, **self.flags}
        return Config.create(model, self.recipe, **settings)

    def named(self) -> set[str]:
        """The settings that the user chose, by a flag, a file or a recipe's name."""
        by_recipe = RECIPE_SETTINGS if self.recipe != TUNED else ()
        return {*self.flags, *by_recipe}.union(*self.by_fold.values())

    def resuming(
        self, stored: StoredSettings, source: Path, remedy: str, varied: Collection[str] = ()
    ) -> "Choices":
        """Keeps the defaults of the folds that `source` holds, since defaults change by release.

        `stored` has only the settings that nobody named. One that was named, as in a quick trial,
        is not kept: a command that leaves it out asks for other work, and is refused.
        """

        def is_off_recipe(choices: Choices) -> bool:
            differing = choices._differing(stored, varied).values()
            return any(name in each for each in differing for name in RECIPE_SETTINGS)

        chosen, shared = self, dataclasses.replace(self, recipe=SHARED)
        if self.recipe == TUNED and is_off_recipe(self) and not is_off_recipe(shared):
            chosen = shared  # Then the rows that a sweep has yet to begin take it too.
        kept = chosen._differing(stored, [*varied, *RECIPE_SETTINGS * (chosen.recipe != TUNED)])
        flags = [f"recipe={SHARED}"] * (chosen is shared)
        flags += dict.fromkeys(f"{k}={v}" for each in kept.values() for k, v in each.items())
        if flags:
            logger.warning(
                f"warning: {source}: was begun with {' '.join(flags)}, and goes on that way. "
                f"To train with the defaults, {remedy}."
            )
        return dataclasses.replace(chosen, kept=kept)

    def _differing(self, stored: StoredSettings, ignored: Collection[str]) -> dict[str, dict]:
        """By model, the unnamed settings on which its stored folds agree, against the default."""
        pairs = collections.defaultdict(set)
        for key, had in stored:
            model, named = key[0], {**self.by_fold.get(key, {}), **self.flags}
            used = {name: named[name] for name in settings_of(model) if name in named}
            for name, default in Config.create(model, self.recipe, **used).settings().items():
                # The seed draws the folds too, so it is needed before a run can be recognised.
                if name in had and name not in (*named, *ignored, "seed"):
                    pairs[model, name].add((had[name], default))
        differing: dict[str, dict] = {}
        for (model, name), ((value, default), *others) in pairs.items():
            if value != default and not others:
                differing.setdefault(model, {})[name] = value
        return differing


def write_settings(path: Path, by_fold: FoldSettings) -> None:
    folds = [
        {"model": model, "prompt": prompt, "fold": fold, "settings": dict(settings)}
        for (model, prompt, fold), settings in by_fold.items()
    ]
    files.write_json(path, {"format_version": FORMAT_VERSION, "folds": folds})


def read_settings(path: Path) -> FoldSettings:
    stored = files.read_json(path)
    if not isinstance(stored, dict) or not isinstance(stored.get("folds"), list):
        raise SkipFlowError(f'{path}: is not a settings file: it has no list of "folds".')
    if (version := stored.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise SkipFlowError(
            f"{path}: has format {version!r}, and this release reads the number {FORMAT_VERSION}. "
            "Upgrade skipflow_tf if it is newer."
        )
    by_fold = {}
    for number, entry in enumerate(stored["folds"], 1):
        try:
            prompt = None if entry["prompt"] is None else str(entry["prompt"])
            key = (entry["model"], prompt, int(entry["fold"]))
            if not custom.is_custom(entry["model"]):  # A file may not have a module imported.
                Config.create(entry["model"], **entry["settings"])
            by_name = dict(entry["settings"])
        except KeyError as error:
            raise SkipFlowError(f"{path}, entry {number}: has no {error}.") from error
        except (TypeError, ValueError) as error:
            raise SkipFlowError(f"{path}, entry {number}: {error}") from error
        if key in by_fold:
            raise SkipFlowError(f"{path}, entry {number}: repeats a model, prompt and fold.")
        by_fold[key] = by_name
    return by_fold
