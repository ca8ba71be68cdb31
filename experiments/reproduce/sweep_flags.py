"""The flags of every command that trains cells, and what they ask for."""

import dataclasses
import itertools
from collections.abc import Collection, Sequence
from pathlib import Path

from absl import flags

from reproduce.experiment import Experiment, arms_of
from reproduce.sheet import FORMATS
from skipflow_tf import commands
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import SAMPLE, SETTINGS, settings_of, variant_of, whole_numbers
from skipflow_tf.settings.variants import RECIPE_SETTINGS, TUNED
from skipflow_tf.storage.files import user_path
from skipflow_tf.training.choices import Choices
from skipflow_tf.training.sweep.checksums import KEEP, REPLACE
from skipflow_tf.training.sweep.plan import Arm

SAMPLE_SETTINGS = {"embeddings": "random", "epochs": 5}


def define_flags(experiment: Experiment) -> flags.FlagValues:
    given = flags.FlagValues()
    text = f"With commas between them; your own as module:NAME. [{', '.join(experiment.models)}]"
    flags.DEFINE_list("models", None, text, flag_values=given)
    flags.DEFINE_alias("model", "models", flag_values=given)
    for name in ("prompts", "folds"):
        text = f"As 1,2 or 1-4 or all. [{_listed(getattr(experiment, name))}; fewer on the sample]"
        flags.DEFINE_list(name, None, text, flag_values=given)
    define_files(given, experiment.name)
    for name, text in {
        "prompt_text": "A folder with N.txt, the task of each prompt, for EASE; or one prompt's "
        "file. [prompts/ beside the data]",
        "scheduler": "The address of a Dask scheduler, whose workers then train the cells.",
    }.items():
        flags.DEFINE_string(name, None, text, flag_values=given)
    jobs = experiment.jobs or "one for each GPU, or else each core, as far as memory allows"
    text = f"Cells to train at once. [{jobs}]"
    flags.DEFINE_integer("jobs", None, text, lower_bound=1, flag_values=given)
    for name, text in {
        "dry_run": "Lists the cells to train, and estimates the time.",
        "recorded_only": "Shows the cells recorded so far, without training or reading the data.",
    }.items():
        flags.DEFINE_bool(name, False, text, flag_values=given)
    define_old_cells(given)
    commands.define_settings(given)
    for name, values in experiment.grid.items():
        delattr(given, name)
        text = f"{SETTINGS[name].metadata['help']} The values to try. [{_listed(values)}]"
        flags.DEFINE_list(name, None, text, flag_values=given)
    return given


def define_files(given: flags.FlagValues, results_name: str) -> None:
    for name, text in {
        "data": "ASAP (folder, .tsv, .xlsx or zip), or `sample`. [$ASAP_DIR, else data/asap]",
        "results": f"The CSV file of measured figures. [OUTPUT_DIR/experiments/{results_name}.csv]",
    }.items():
        flags.DEFINE_string(name, None, text, flag_values=given)
    text = "Holds experiments/, or experiments_synthetic/ for the sample."
    flags.DEFINE_string("output_dir", "runs", text, flag_values=given)
    flags.DEFINE_enum("format", "markdown", FORMATS, "Of the printed table.", flag_values=given)


def define_old_cells(given: flags.FlagValues) -> None:
    text = (
        "What to do with cells from before a change to the code, the word vectors or the encoder: "
        f"`{KEEP}` them, or `{REPLACE}` them by training again. [stop and ask]"
    )
    flags.DEFINE_enum("old_cells", None, [KEEP, REPLACE], text, flag_values=given)


def output_folder(given: flags.FlagValues) -> Path:
    name = "experiments_synthetic" if given.data == SAMPLE else "experiments"
    return user_path(given.output_dir) / name


def results_path(given: flags.FlagValues, results_name: str) -> Path:
    if given.results is None:
        return output_folder(given) / f"{results_name}.csv"
    path = user_path(given.results)
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise SkipFlowError(f"--results must name a .csv file, not {given.results!r}.")
    return path


def models_from(given: flags.FlagValues, experiment: Experiment) -> list[str]:
    names = ["all"] if given.models is None else filter(None, given.models)
    spelt_out = (experiment.models if name == "all" else [name] for name in names)
    models = list(dict.fromkeys(itertools.chain(*spelt_out)))
    if not models:
        raise SkipFlowError("--models is empty.")
    for model in models:
        variant_of(model)
    return models


def arms_from(given: flags.FlagValues, experiment: Experiment) -> list[Arm]:
    """The models, on the experiment's grid. On the sample, only its first setting varies."""
    models, grid = models_from(given, experiment), {}
    for place, (name, values) in enumerate(experiment.grid.items()):
        grid[name] = values[:1] if place and given.data == SAMPLE else values
        if (texts := given[name].value) is not None:
            _check_used(name, models)
            grid[name] = _values(name, texts)
    arms = arms_of(models, grid)
    if grid and (idle := [arm.model for arm in arms if not arm.settings]):
        raise SkipFlowError(f"{idle[0]} has no {' or '.join(grid)} to vary; leave it out.")
    return arms


def choices_from(given: flags.FlagValues, experiment: Experiment, arms: Sequence[Arm]) -> Choices:
    choices, models = commands.choices_from(given), [arm.model for arm in arms]
    chosen = {name: value for name, value in choices.flags.items() if name not in experiment.grid}
    for name in chosen:
        if name in experiment.varied:
            raise SkipFlowError(f"--{name} is set by this experiment itself; leave it out.")
        _check_used(name, models)
    if choices.recipe != TUNED:
        _check_used("recipe", models, RECIPE_SETTINGS)
    defaults = SAMPLE_SETTINGS if given.data == SAMPLE else {}
    return dataclasses.replace(choices, flags={**defaults, **experiment.defaults, **chosen})


def places_from(
    given: flags.FlagValues, experiment: Experiment
) -> tuple[Sequence[int], Sequence[int]]:
    """The prompts and the folds. A cell takes seconds just to trace, so the sample has few."""
    prompts, folds = experiment.prompts, experiment.folds
    if given.data == SAMPLE:
        prompts, folds = prompts[:1], experiment.sample_folds
    return (
        _subset(given, "prompts", experiment.prompts) or prompts,
        _subset(given, "folds", experiment.folds) or folds,
    )


def _subset(given: flags.FlagValues, flag: str, every: Sequence[int]) -> Sequence[int] | None:
    if (values := given[flag].value) is None:
        return None
    numbers = every if values == ["all"] else whole_numbers(flag, values)
    if unknown := [number for number in numbers if number not in every]:
        raise SkipFlowError(f"--{flag} takes {_listed(every)}, not {unknown[0]}.")
    return sorted(numbers)


def _check_used(name: str, models: Sequence[str], settings: Collection[str] = ()) -> None:
    """`settings` are those that the flag `name` changes, if it is not one itself."""
    if not any({name, *settings} & set(settings_of(model)) for model in models):
        raise SkipFlowError(f"--{name} has no effect on any of these models; leave it out.")


def _values(name: str, texts: Sequence[str]) -> list[float]:
    kind: type = type(SETTINGS[name].default)
    try:
        return list(dict.fromkeys(kind(text) for text in texts or [""]))
    except ValueError:
        noun = "whole numbers" if kind is int else "numbers"
        raise SkipFlowError(f"--{name} takes {noun}, not {','.join(texts)!r}.") from None


def _listed(values: Sequence[float]) -> str:
    return ",".join(map(str, values))
