"""Means of recorded cells. One that lacks a cell is missing, never a mean of fewer."""

import collections
import dataclasses
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from skipflow_tf import paper
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import Config, variant_of
from skipflow_tf.settings.custom import is_custom
from skipflow_tf.settings.variants import RECIPE_SETTINGS, RECIPES, SEARCHED, TUNED

from .experiment import FOLDS, PROMPTS
from .sheet import MISSING, Figure, UserText, fixed, signed
from .sweep.records import Prompt, Record

SYNTHETIC = "Ours are on synthetic essays, and say nothing about real ones."
_OTHER_FOLDS = "The folds are not the standard ones, so ours do not compare with the paper's."


@dataclasses.dataclass(frozen=True)
class Score:
    """Seeds share their folds, so they are no further folds: each fold's figure is their mean."""

    figures: Sequence[Sequence[float]]  # [seeds, folds]

    @property
    def by_fold(self) -> list[float]:
        return list(map(statistics.fmean, zip(*self.figures, strict=True)))

    @property
    def mean(self) -> float:
        return statistics.fmean(self.by_fold)

    @property
    def spread(self) -> float | None:
        """The standard deviation over folds."""
        return _deviation(self.by_fold)

    @property
    def seed_spread(self) -> float | None:
        """The standard deviation of the seeds' means."""
        return _deviation(list(map(statistics.fmean, self.figures)))


class CellScores:
    """The cells of some prompts, folds and seeds."""

    def __init__(
        self,
        records: Iterable[Record],
        prompts: Sequence[Prompt] = PROMPTS,
        folds: Sequence[int] = FOLDS,
        seeds: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        """A model that `seeds` does not name takes those of its seeds that have the most cells."""
        self.prompts, self.folds = sorted(prompts, key=_natural_order), sorted(folds)
        records = [r for r in records if r.prompt in prompts and r.fold in folds]
        self._seeds = {**_fullest_seeds(records), **(seeds or {})}
        self.records = [r for r in records if r.seed in self._seeds[r.model]]
        self._by_place = collections.defaultdict(list)
        firsts: dict[Prompt, Record] = {}
        for record in self.records:
            first = firsts.setdefault(record.prompt, record)
            if first.data_checksum != record.data_checksum:
                raise SkipFlowError(
                    f"{record} (row {record.row}) has other essays or folds than {first} (row "
                    f"{first.row}). Use cells from one set of data."
                )
            self._by_place[record.model, record.prompt, record.fold].append(record)

    def on_folds(self, folds: Sequence[int]) -> "CellScores":
        return CellScores(self.records, self.prompts, folds, self._seeds)

    def only(self, *models: str) -> "CellScores":
        seeds = {model: seeds for model, seeds in self._seeds.items() if model in models}
        own = [record for record in self.records if record.model in models]
        return CellScores(own, self.prompts, self.folds, seeds)

    def beside(self, others: Iterable[Record]) -> "CellScores":
        """With the cells of other models."""
        return CellScores([*self.records, *others], self.prompts, self.folds, self._seeds)

    def seeds_of(self, model: str) -> Sequence[int]:
        return self._seeds.get(model, [])

    def find(self, model: str, prompt: Prompt, fold: int, **settings: Any) -> list[Record]:
        """The cell with each of the model's seeds, or nothing if it lacks one."""
        candidates = self._by_place.get((model, prompt, fold), [])
        found = {r.seed: r for r in candidates if settings.items() <= r.settings.items()}
        seeds = self.seeds_of(model)
        return [found[seed] for seed in seeds] if len(found) == len(seeds) else []

    def test_qwk(
        self, model: str, prompts: Sequence[Prompt] = PROMPTS, **settings: Any
    ) -> Score | None:
        return self.measured("test_qwk", model, prompts, **settings)

    def measured(
        self, column: str, model: str, prompts: Sequence[Prompt], **settings: Any
    ) -> Score | None:
        """For each seed and fold, the mean over `prompts`."""
        by_fold = []
        for fold in self.folds:
            cells = [self.find(model, prompt, fold, **settings) for prompt in prompts]
            values = [[getattr(record, column) for record in seeds] for seeds in cells]
            if not all(seeds and None not in seeds for seeds in values):
                return None
            by_fold.append(list(map(statistics.fmean, zip(*values, strict=True))))
        return Score(list(zip(*by_fold, strict=True)))

    def average_beside_paper(self, model: str) -> list[str]:
        """Ours, the paper's, and the difference."""
        ours, published = self.test_qwk(model), paper.TABLE_2_AVERAGES.get(model)
        return [with_spread(ours), fixed(published), signed(gain(ours, published))]

    def at_the_limit(self, model: str) -> str:
        """The cells that early stopping did not end, and that more epochs might have improved."""
        cells = [r for r in self.records if r.model == model and "epochs" in r.settings]
        count = sum(cell.epochs >= cell.settings["epochs"] for cell in cells)
        return f"{count} of {len(cells)}" if cells else ""

    def on_complete_folds(self, *models: str) -> "CellScores":
        """On the folds in which every one of `models` has all the prompts, if there are any."""
        complete = [
            fold
            for fold in self.folds
            if all(self.find(model, prompt, fold) for model in models for prompt in self.prompts)
        ]
        return self.on_folds(complete or self.folds)

    def columns(self) -> dict[str, Sequence[Prompt]]:
        """Each prompt alone, and their average. On ASAP that needs all eight."""
        if self.is_own:
            return _own_columns(self.prompts)
        alone = {str(prompt): [prompt] for prompt in self.prompts}
        return {**alone, **({"Average": self.prompts} if self.has_every_prompt else {})}

    @property
    def is_own(self) -> bool:
        """Whether these are a user's essays, for which the paper has no figures."""
        return isinstance(self.prompts[0], str)

    @property
    def has_every_prompt(self) -> bool:
        return tuple(self.prompts) == PROMPTS

    @property
    def warning(self) -> str:
        return warning_about((r.data_source, r.fold_source) for r in self.records)

    @property
    def fold_list(self) -> str:
        return "all five" if tuple(self.folds) == FOLDS else ", ".join(map(str, self.folds))

    @property
    def fold_text(self) -> str:
        if tuple(self.folds) == FOLDS and not self.is_own:
            return "mean ± standard deviation over the five folds"
        if len(self.folds) == 1:
            return f"fold {self.folds[0]} only"
        only = "" if self.is_own else " only"  # A user's split may have any number.
        return f"mean ± standard deviation over {naming('fold', self.folds)}{only}"

    @property
    def has_several_seeds(self) -> bool:
        return any(seeds[1:] for seeds in self._seeds.values())

    def seed_notes(self, brackets: bool = True) -> list[str]:
        """Which seeds each model has, unless all have the same one."""
        groups = _grouped((tuple(seeds), model) for model, seeds in self._seeds.items())
        if len(groups) < 2 and not self.has_several_seeds:
            return []
        (usual, _), *others = groups
        named = [f"{naming('seed', seeds)} for {', '.join(models)}" for seeds, models in others]
        named.append(naming("seed", usual) + " for the other models" * bool(others))
        notes = [f"Cells are averaged over {'; '.join(named)}."]
        if self.has_several_seeds and brackets:
            notes.append("In square brackets is the standard deviation between the seeds.")
        return notes

    def conditions(self, varied: Sequence[str] = ()) -> list[str]:
        """The seeds, recipes and stopping rules, and whatever else the cells do not share."""
        notes, expected = self.seed_notes(), {"units", "seed", *varied}
        if recipes := recipes_note(self.records):
            notes.append(recipes)
            expected |= {*RECIPE_SETTINGS}
        rules = _grouped((_stopping(r), r.model) for r in self.records if "epochs" in r.settings)
        notes += [f"Networks train for {rule}." for rule, _ in rules[:1]]
        notes += [f"Training of {', '.join(names)} lasts {rule}." for rule, names in rules[1:]]
        if exceptions := self._exceptions(expected):
            notes.append(f"Settings that differ from the other cells': {'; '.join(exceptions)}.")
        if failed := collections.Counter(r.model for r in self.records if r.overflowed):
            counts = ", ".join(f"{count} of {model}" for model, count in failed.items())
            notes.append(f"Cells that overflowed, and kept their best epoch so far: {counts}.")
        return notes

    def _exceptions(self, expected: set[str]) -> list[str]:
        counts: dict[str, collections.Counter] = collections.defaultdict(collections.Counter)
        for record in (r for r in self.records if r.model != SEARCHED):
            for name in record.settings.keys() - expected:
                counts[name][record.settings[name]] += 1
        exceptions = []
        for name in sorted(counts):
            for value, _ in counts[name].most_common()[1:]:
                models = sorted({r.model for r in self.records if r.settings.get(name) == value})
                exceptions.append(f"{name}={value} in {', '.join(models)}")
        return exceptions


def _deviation(values: Sequence[float]) -> float | None:
    return statistics.stdev(values) if len(values) > 1 else None


def _fullest_seeds(records: Sequence[Record]) -> dict[str, list[int]]:
    """So that a seed whose sweep is under way does not make a finished row missing."""
    counts: dict[str, collections.Counter] = collections.defaultdict(collections.Counter)
    for record in records:
        counts[record.model][record.seed] += 1
    return {
        model: sorted(seed for seed in cells if cells[seed] == max(cells.values()))
        for model, cells in counts.items()
    }


def _grouped(pairs: Iterable[tuple[Any, str]]) -> list[tuple[Any, list[str]]]:
    """Each value with the models that have it, the commonest first."""
    models = collections.defaultdict(set)
    for value, model in pairs:
        models[value].add(model)
    groups = [(value, sorted(names)) for value, names in models.items()]
    return sorted(groups, key=lambda group: (-len(group[1]), group[0]))


def _stopping(record: Record) -> str:
    epochs, patience = record.settings["epochs"], record.settings.get("patience")
    if not patience:
        return f"{epochs} epochs"
    unless = " unless they are still improving" * (record.all_settings.get("stopping") == "trend")
    return f"up to {epochs} epochs, stopping after {patience} without a better dev QWK{unless}"


def _natural_order(prompt: Prompt) -> list[str]:
    """So that "task 2" comes before "task 10"."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(prompt)).casefold(), str(prompt)]


def _own_columns(prompts: Sequence[Prompt]) -> dict[str, Sequence[Prompt]]:
    if list(prompts) == [""]:
        return {"All essays": prompts}
    alone: dict[str, Sequence[Prompt]] = {UserText(prompt): [prompt] for prompt in prompts}
    average = "Average"
    while average.casefold() in map(str.casefold, alone):
        average += " of all"
    return alone | ({average: prompts} if len(prompts) > 1 else {})


def with_spread(score: Score | None, mark: str = "") -> str:
    """The mean ± the spread over folds [the spread between seeds]."""
    if score is None:
        return MISSING
    over_folds = "" if score.spread is None else f" ± {fixed(score.spread)}"
    return Figure(score.mean, mark, over_folds + between_seeds(score))


def between_seeds(score: Score | None) -> str:
    return "" if not score or score.seed_spread is None else f" [{fixed(score.seed_spread)}]"


def in_columns(scores: CellScores, model: str, score: Score | None) -> dict[str, str]:
    """A figure for a CSV file, by the names of its columns."""
    columns = {"folds": " ".join(map(str, scores.folds)), "mean": fixed(mean_of(score), 6)}
    columns["sd"] = fixed(score.spread if score else None, 6)
    if scores.has_several_seeds:
        columns["seeds"] = " ".join(map(str, scores.seeds_of(model)))
        columns["seed_sd"] = fixed(score.seed_spread if score else None, 6)
    return columns


def mean_of(score: Score | None) -> float | None:
    return None if score is None else score.mean


def gain(score: Score | None, reference: float | None) -> float | None:
    return None if score is None or reference is None else score.mean - reference


def label_of(model: str) -> str:
    """A user's own model is named too, since it may have a label of the paper's."""
    return variant_of(model).label + f" [{model}]" * is_custom(model)


def naming(noun: str, numbers: Sequence[Prompt]) -> str:
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def warning_about(sources: Iterable[tuple[str, str]]) -> str:
    """Why figures from these pairs of data and folds are not the paper's kind, if they are not."""
    sources = {(data, folds) for data, folds in sources if data != "own"}
    if any(data == "sample" for data, _ in sources):
        return SYNTHETIC
    return _OTHER_FOLDS if any(folds != "standard" for _, folds in sources) else ""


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
    unusual = {m: r for m, r in recipes.items() if Config.create(m) != Config.create(m, str(r))}
    if not unusual:
        return "Each network has its default recipe."
    if len(names := set(recipes.values())) == 1:
        return f"Every network has `--recipe={names.pop()}`."
    listed = ", ".join(f"{name} for {model}" for model, name in unusual.items())
    return f"Recipes that are not the default: {listed}."


def closest_recipe(record: Record) -> tuple[str, dict[str, Any]]:
    """With the flags that give the cell's settings under it. A cell stores no recipe's name."""
    settings = record.all_settings
    vectors = {name: settings[name] for name in settings.keys() & {"embeddings"}}

    def flags_under(recipe: str) -> dict[str, Any]:
        defaults = Config.create(record.model, recipe, **vectors).settings()
        return vectors | {k: v for k, v in settings.items() if v != defaults.get(k)}

    named = ((recipe, flags_under(recipe)) for recipe in RECIPES if recipe != TUNED)
    return min(named, key=lambda pair: len(pair[1]))
