"""The flags and the steps that every command which trains cells shares."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from skipflow_tf.commands import data_flags, training_flags
from skipflow_tf.commands.training_flags import SAMPLE, whole_numbers
from skipflow_tf.config import Config, settings_of, variant_of
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings_file import Choices
from skipflow_tf.sweep.experiment import FOLDS, PROMPTS, Arm, Experiment, config_of
from skipflow_tf.sweep.sheet import FORMATS

if TYPE_CHECKING:
    from skipflow_tf.data.essays import Dataset
    from skipflow_tf.sweep.scores import Scores

logger = logging.getLogger(__name__)

# A cell takes seconds just to trace its graph, so a quick trial has few of them.
_SAMPLE_PROMPTS, _SAMPLE_FOLDS = (1,), (0,)
_SAMPLE_SETTINGS = {"embeddings": "random", "epochs": 5}


@dataclasses.dataclass(frozen=True)
class Outcome:
    scores: "Scores"  # The recorded cells of the models, prompts and folds asked for.
    status: int  # 1 if a cell failed.


def define_flags(experiment: Experiment) -> flags.FlagValues:
    given = flags.FlagValues()
    if experiment.models:
        text = "Models, with commas between them."
        flags.DEFINE_list("models", list(experiment.models), text, flag_values=given)
    for name, every in {"prompts": experiment.prompts, "folds": experiment.folds}.items():
        text = f"As 1,2 or 1-4 or all. [{','.join(map(str, every))}; one on the sample]"
        flags.DEFINE_list(name, None, text, flag_values=given)
    for name, text in {
        "data": "ASAP (folder, .tsv, .xlsx or zip), or `sample`. [$ASAP_DIR, else data/asap]",
        "prompt_text": "A folder with N.txt, the task of each prompt, for EASE; or one prompt's "
        "file. [prompts/ beside the data]",
        "results": "The CSV file of finished cells, to add to and resume from. "
        f"[OUTPUT_DIR/experiments/{experiment.name}.csv]",
        "scheduler": "The address of a Dask scheduler, whose workers then train the cells.",
    }.items():
        flags.DEFINE_string(name, None, text, flag_values=given)
    text = "Holds experiments/, or experiments_synthetic/ for the sample."
    flags.DEFINE_string("output_dir", "runs", text, flag_values=given)
    text = f"Cells to train at once. [{experiment.jobs or 'one for each GPU, or else each core'}]"
    flags.DEFINE_integer("jobs", None, text, lower_bound=1, flag_values=given)
    for name, text in {
        "dry_run": "Lists the cells to train, and estimates the time.",
        "recorded_only": "Shows the cells recorded so far, without training or reading the data.",
    }.items():
        flags.DEFINE_bool(name, False, text, flag_values=given)
    define_format(given)
    training_flags.define_settings(given)
    return given


def define_format(given: flags.FlagValues) -> None:
    flags.DEFINE_enum("format", "markdown", FORMATS, "Of the printed table.", flag_values=given)


def output_folder(given: flags.FlagValues) -> Path:
    name = "experiments_synthetic" if given.data == SAMPLE else "experiments"
    return Path(given.output_dir).expanduser() / name


def results_path(given: flags.FlagValues, experiment: Experiment) -> Path:
    if given.results is None:
        return output_folder(given) / f"{experiment.name}.csv"
    path = Path(given.results).expanduser()
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise SkipFlowError(f"--results must name a .csv file, not {given.results!r}.")
    return path


def models_from(given: flags.FlagValues) -> list[str]:
    models = list(dict.fromkeys(name.strip() for name in given.models if name.strip()))
    if not models:
        raise SkipFlowError("--models is empty.")
    for model in models:
        variant_of(model)
    return models


def sweep(given: flags.FlagValues, experiment: Experiment, arms: Sequence[Arm]) -> Outcome | None:
    """Trains what the results file lacks. A dry run returns None."""
    path, choices = results_path(given, experiment), _choices(given, experiment, arms)
    on_sample = given.data == SAMPLE
    prompts = _subset(
        given, "prompts", PROMPTS, _SAMPLE_PROMPTS if on_sample else experiment.prompts
    )
    folds = _subset(given, "folds", FOLDS, _SAMPLE_FOLDS if on_sample else experiment.folds)
    _check_flags(given, arms, choices, prompts, folds)

    from skipflow_tf.sweep import session
    from skipflow_tf.sweep.plan import Plan
    from skipflow_tf.sweep.records import read_records
    from skipflow_tf.sweep.scores import Scores

    status = 0
    if given.recorded_only:
        if not path.exists():
            raise SkipFlowError(f"{path}: no such file. Name the recorded cells with --results.")
    else:
        if on_sample:
            logger.info(
                "The sample is synthetic. To be quick it defaults to prompt 1, fold 0 and "
                f"{_SAMPLE_SETTINGS['epochs']} epochs; --prompts, --folds and --epochs widen that."
            )
        datasets = _datasets(given, prompts)
        plan = Plan(arms, datasets, folds, choices, experiment.varied, experiment.score_test)
        jobs = given.jobs or experiment.jobs
        if given.dry_run:
            print(session.preview(plan, path, jobs, given.scheduler))
            return None
        status = int(bool(session.complete(plan, path, jobs, given.scheduler)))
    models = {arm.model for arm in arms}
    records = [r for r in read_records(path, experiment.varied) if r.model in models]
    return Outcome(Scores(records, prompts, folds), status)


def _choices(given: flags.FlagValues, experiment: Experiment, arms: Sequence[Arm]) -> Choices:
    choices = training_flags.choices_from(given)
    for name in choices.flags:
        if any(name in arm.settings for arm in arms):
            raise SkipFlowError(f"--{name} is set by this experiment itself; leave it out.")
        if not any(name in settings_of(arm.model) for arm in arms):
            raise SkipFlowError(f"--{name} has no effect on any of these models; leave it out.")
    defaults: Mapping[str, Any] = _SAMPLE_SETTINGS if given.data == SAMPLE else {}
    return dataclasses.replace(choices, flags={**defaults, **experiment.defaults, **choices.flags})


def _subset(
    given: flags.FlagValues, flag: str, every: Sequence[int], default: Sequence[int]
) -> Sequence[int]:
    if (values := given[flag].value) is None:
        return default
    numbers = every if values == ["all"] else whole_numbers(flag, values)
    if unknown := [number for number in numbers if number not in every]:
        raise SkipFlowError(f"--{flag} takes {every[0]} to {every[-1]}, not {unknown[0]}.")
    return numbers


def _check_flags(
    given: flags.FlagValues,
    arms: Sequence[Arm],
    choices: Choices,
    prompts: Sequence[int],
    folds: Sequence[int],
) -> None:
    configs: list[Config] = [config_of(arm, choices, prompts[0], folds[0]) for arm in arms]
    if given["recipe"].present and not any(config.variant.neural for config in configs):
        raise SkipFlowError("--recipe has no effect on any of these models; leave it out.")
    if given.jobs and given.scheduler:
        raise SkipFlowError("--jobs has no effect with --scheduler; leave it out.")
    if given.dry_run and given.recorded_only:
        raise SkipFlowError("Give --dry_run or --recorded_only, not both.")
    if given.prompt_text and len(prompts) > 1 and Path(given.prompt_text).expanduser().is_file():
        raise SkipFlowError(
            "For several prompts, --prompt_text must be a folder with N.txt for each."
        )
    places = {(arm.model, str(p), fold) for arm in arms for p in prompts for fold in folds}
    if given.settings and not places & choices.by_fold.keys():
        raise SkipFlowError(
            f"{given.settings}: has no settings for these models, prompts and folds."
        )


def _datasets(given: flags.FlagValues, prompts: Sequence[int]) -> "dict[int, Dataset]":
    """Read exactly as `run` reads them."""
    from skipflow_tf.data.asap import is_asap

    path = Path(given.data or "").expanduser()
    if given.data and given.data != SAMPLE and path.exists() and not is_asap(path):
        raise SkipFlowError(f"{path}: is not ASAP. For your own essays, use skipflow_tf.run.")
    as_for_run = flags.FlagValues()
    data_flags.define_data(as_for_run)
    as_for_run.mark_as_parsed()
    as_for_run.data, as_for_run.prompt_text = given.data, given.prompt_text
    as_for_run.prompt = list(map(str, prompts))
    return dict(zip(prompts, data_flags.load_datasets(as_for_run, seed=0), strict=True))
