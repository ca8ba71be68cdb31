"""`train`: essays in, a cross-validated run out."""

import dataclasses
import importlib.util
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from skipflow_tf import custom
from skipflow_tf.api.keywords import from_python, listing_settings, showing_progress
from skipflow_tf.api.results import AcrossResult, Result
from skipflow_tf.config import OWN_ESSAYS_MODEL, Config, Hardware, settings_of, whole_numbers
from skipflow_tf.data.essays import Dataset
from skipflow_tf.data.scores import ScaleLike
from skipflow_tf.data.sources import Data, DataRequest
from skipflow_tf.data.tables.paths import user_path
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import kind_of
from skipflow_tf.settings_file import Choices, read_settings
from skipflow_tf.training.cross_validation import RunOptions, cross_validate
from skipflow_tf.training.resuming import as_begun, as_stored
from skipflow_tf.training.run import Run
from skipflow_tf.variants import Variant

Names = str | Sequence[str] | None


@from_python
@listing_settings
def train(
    data: Data = None,
    model: str | Variant | None = None,
    *,
    prompt: int | str | Iterable[int | str] | None = None,
    traits: Names = None,
    folds: int | str | Iterable[int | str] | None = None,
    output_dir: str | os.PathLike = "runs",
    overwrite: bool = False,
    across_prompts: bool = False,
    text_column: str | None = None,
    score_column: Names = None,
    id_column: str | None = None,
    prompt_column: str | None = None,
    writer_column: str | None = None,
    split_column: str | None = None,
    file_column: str | None = None,
    second_rater_column: Names = None,
    group_columns: Names = None,
    scale: ScaleLike | None = None,
    unscored: Any = None,
    encoding: str | None = None,
    prompt_text: str | os.PathLike | None = None,
    hide_text: bool = False,
    tensorboard: bool = False,
    strategy: str = "auto",
    recurrent: str = "auto",
    replicas: int | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    recipe: str = "tuned",
    settings: str | os.PathLike | None = None,
    verbose: bool = True,
    **model_settings: Any,
) -> Result | None:
    """Trains `model` by cross-validation, and leaves a scorer and a report in `output_dir`.

    `data` is a path, "sample", a DataFrame, or what `load_asap` gives. `model` is a model's name,
    "module:NAME", or a `Variant`. Every flag of `skipflow run --help` is a keyword, with the same
    default. Calling it again resumes. Of several machines, all but the chief return None.

    `traits` chooses among ASAP's, and several `score_column`s are your own essays' traits.
    With `across_prompts` it trains one scorer on all the prompts, for use on new ones.
    """
    columns = {
        "text_column": text_column,
        "score_column": score_column,
        "id_column": id_column,
        "prompt_column": prompt_column,
        "writer_column": writer_column,
        "split_column": split_column,
        "file_column": file_column,
        "second_rater_column": second_rater_column,
        "group_columns": group_columns,
        "scale": scale,
        "unscored": unscored,
    }
    request = DataRequest(data, prompt, prompt_text, encoding, columns, traits)
    hardware = Hardware(strategy, replicas, recurrent, threads or 1)
    for_networks = {"recipe": recipe != Choices.recipe, "tensorboard": tensorboard}
    for flag in ("strategy", "recurrent", "replicas"):
        for_networks[flag] = getattr(hardware, flag) != getattr(Hardware, flag)
    if across_prompts:
        unused = {"model": None if model == "ridge" else model, "folds": folds, **model_settings}
        unused |= {"settings": settings, "prompt_text": prompt_text}
        unused |= {"writer_column": writer_column, "split_column": split_column}
        chosen = {name: value is not None for name, value in unused.items()}
        _refuse_idle(chosen | for_networks, "with --across_prompts")
        with showing_progress(verbose):
            return _train_across(request, user_path(output_dir), overwrite, hide_text)

    usual = OWN_ESSAYS_MODEL if request.is_own() or traits else Config.model
    name = custom.name_of(model) if model else usual
    given = {key: value for key, value in model_settings.items() if value is not None}
    if request.is_sample() and "embeddings" in settings_of(name):
        given.setdefault("embeddings", "random")
    choices = Choices(recipe, given, read_settings(user_path(settings)) if settings else {})
    seed = choices.config(name).seed  # A bad setting is refused before any data is read.
    numbers = None if folds is None else whole_numbers("folds", folds)
    options = RunOptions(numbers, hardware, jobs, overwrite, tensorboard, hide_text)
    if "epochs" not in settings_of(name):
        _refuse_idle(for_networks, f"on --model={name}")
    _check_options(options)

    with showing_progress(verbose):
        together = kind_of(choices.config(name)).fits_traits_together
        datasets = dataclasses.replace(request, together=together).load(seed)
        output = user_path(output_dir)
        datasets = [one for each in datasets for one in as_stored(each, output / name, overwrite)]
        if settings and not any(
            (name, d.prompt) == key[:2] for d in datasets for key in choices.by_fold
        ):
            raise SkipFlowError(f"{settings}: has no settings for this model and prompt.")
        runs = [_plan(output, name, dataset, choices, options) for dataset in datasets]
        return Result(runs) if cross_validate(runs, options) else None


def _train_across(request: DataRequest, output: Path, overwrite: bool, hide_text: bool) -> Result:
    if request.is_own() and request.columns["prompt_column"] is None:
        raise SkipFlowError("--across_prompts needs the essays' prompts: give --prompt_column.")
    datasets = request.read(Config.seed)

    from skipflow_tf.training.across_run import describe, train_across

    folders = train_across(datasets, output, overwrite, hide_text)
    return AcrossResult(folders, "\n\n".join(map(describe, folders)))


def _plan(output: Path, model: str, dataset: Dataset, choices: Choices, options: RunOptions) -> Run:
    folder = output / model.replace(":", ".") / dataset.name
    if not options.overwrite:
        choices = as_begun(choices, model, dataset, folder, options.hardware)
    configs = (choices.config(model, dataset.prompt, fold) for fold in range(len(dataset.folds)))
    return Run(folder, dataset, tuple(configs), choices=choices)


def _refuse_idle(chosen: Mapping[str, bool], where: str) -> None:
    for flag in filter(chosen.get, chosen):
        raise SkipFlowError(f"--{flag} has no effect {where}; leave it out.")


def _check_options(options: RunOptions) -> None:
    if options.jobs is not None and options.jobs < 1:
        raise SkipFlowError(f"--jobs must be 1 or more, not {options.jobs}.")
    if options.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise SkipFlowError('--tensorboard needs an extra: pip install ".[tensorboard]".')
