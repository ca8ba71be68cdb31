"""What the commands that train cells share: their flags, and the steps from flags to scores."""

import dataclasses
import itertools
from collections.abc import Collection, Sequence
from pathlib import Path

from absl import flags

from skipflow_tf import commands
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import (
    SAMPLE,
    SETTINGS,
    Config,
    settings_of,
    variant_of,
    whole_numbers,
)
from skipflow_tf.settings.custom import is_custom, source_checksum
from skipflow_tf.settings.variants import RECIPE_SETTINGS, SEARCHED, TUNED, VARIANTS
from skipflow_tf.storage.files import user_path
from skipflow_tf.storage.migrate import unnamed_settings
from skipflow_tf.training.choices import Choices

from . import corpus
from .experiment import FOLDS, PROMPTS, TABLE2, Experiment, arms_of, committed_cells
from .scores import CellScores, naming
from .sheet import FORMATS
from .sweep import logger
from .sweep.old_cells import KEEP, REPLACE, OldCells
from .sweep.plan import Arm, Plan, config_of
from .sweep.records import CHECKOUT, COMMITTED, Prompt, Record, place_of, read_records

SAMPLE_SETTINGS = {"embeddings": "random", "epochs": 5}
_ONLY_FOR_TRAINING = (
    "dry_run",
    "jobs",
    "device",
    "scheduler",
    "prompt_text",
    "recipe",
    "settings",
    "old_cells",
)


@dataclasses.dataclass(frozen=True)
class Outcome:
    scores: CellScores  # The recorded cells of the models, prompts, folds and seeds asked for.
    status: int  # 1 if a cell failed.


def sweep(
    given: flags.FlagValues,
    experiment: Experiment,
    arms: Sequence[Arm],
    path: Path | None = None,
    traits: str | None = None,
) -> Outcome | None:
    """Trains what the results file, or else `path`, lacks. A dry run returns None."""
    path = path or results_path(given, experiment.name)
    choices = _choices_from(given, experiment, arms)
    _check_flags(given, arms, choices)

    failures, seeds = {}, _seeds_from(given)
    sources = {arm.model: source_checksum(arm.model) for arm in arms}
    if given.recorded_only:
        prompts, folds = _recorded_places(given, experiment, path)
    else:
        from .sweep import session  # Late, so that --help answers at once.

        plan = _plan(given, experiment, arms, choices, path, traits)
        machines = session.Machines(given.jobs or experiment.jobs, given.scheduler, given.device)
        if given.dry_run:
            print(session.preview(plan, path, machines))
            return None
        failures = session.complete(plan, path, machines)
        prompts, folds, seeds = list(plan.datasets), plan.folds, plan.every_seed

    every = [r for r in read_records(path, experiment.varied) if r.model in sources]
    records = [r for r in every if r.source_checksum == sources[r.model]]
    if retired := len(every) - len(records):
        logger.info(f"{retired} cells in {path} are retired: their module has been edited since.")
    scores = CellScores(records, prompts, folds, dict.fromkeys(sources, seeds) if seeds else {})
    if others := sorted({r.seed for r in records if r.seed not in scores.seeds_of(r.model)}):
        logger.info(f"{path} also has cells of {naming('seed', others)}. See --seeds.")
    return Outcome(scores, int(bool(failures)))


def still_valid(given: flags.FlagValues, records: Sequence[Record]) -> Sequence[Record]:
    """Those of other sweeps' cells that may stand beside this one's."""
    return records if given.recorded_only else OldCells(given.old_cells).still_valid(records)


def _recorded_places(
    given: flags.FlagValues, experiment: Experiment, path: Path
) -> tuple[Sequence[Prompt], Sequence[int]]:
    if not path.exists():
        ours = CHECKOUT / COMMITTED / f"{experiment.name}.csv"
        hint = f" For our committed cells, give --results={ours}." * ours.exists()
        raise SkipFlowError(f"{path}: no such file. Name the recorded cells with --results.{hint}")
    records = read_records(path, experiment.varied)
    is_own = any(record.data_source == "own" for record in records)
    if experiment.any_corpus and (is_own or corpus.is_named(given)):
        prompts, folds = corpus.recorded_places(given, records, path)
    else:
        prompts, folds = _asap_places(given, experiment)
    _check_folds(experiment, folds)
    return prompts, folds


def _plan(
    given: flags.FlagValues,
    experiment: Experiment,
    arms: Sequence[Arm],
    choices: Choices,
    path: Path,
    traits: str | None,
) -> Plan:
    whole: dict[Prompt, Dataset] = {}
    if corpus.is_named(given):
        datasets, whole = corpus.load(given, choices.flags.get("seed", Config.seed))
        folds = corpus.folds_of(given, datasets)
        _check_places(given, experiment, arms, choices, list(datasets), folds)
    else:
        prompts, folds = _asap_places(given, experiment)
        _check_places(given, experiment, arms, choices, prompts, folds)
        if given.data == SAMPLE:
            logger.info(
                f"Synthetic essays: {naming('prompt', prompts)}, {naming('fold', folds)}, "
                f"{choices.flags['epochs']} epochs for a network. The sample's defaults are small, "
                "to be quick; --prompts, --folds and --epochs change them."
            )
        datasets = _asap_datasets(given, prompts, traits)
    return Plan(
        arms,
        datasets,
        folds,
        _as_begun(choices, experiment, arms, path),
        experiment.varied,
        experiment.score_test,
        on_offer=_on_offer(experiment, arms, path),
        timed=committed_cells(),
        old_cells=OldCells(given.old_cells),
        corpus=whole,
        seeds=_seeds_from(given),
    )


def _check_flags(given: flags.FlagValues, arms: Sequence[Arm], choices: Choices) -> None:
    """What can be refused whatever the data."""
    for arm in arms:
        config_of(arm, choices, PROMPTS[0], FOLDS[0])
    if given.seeds is not None and given["seed"].present and not corpus.is_named(given):
        raise SkipFlowError("With --seeds, --seed only deals your own essays into folds; omit it.")
    for name in ("jobs", "device"):
        if given.scheduler and given[name].present:
            raise SkipFlowError(f"--{name} has no effect with --scheduler; leave it out.")
    for name in (*_ONLY_FOR_TRAINING, *SETTINGS):
        if given.recorded_only and given[name].present and name not in arms[0].settings:
            raise SkipFlowError(f"--{name} has no effect with --recorded_only; leave it out.")


def _check_folds(experiment: Experiment, folds: Sequence[int]) -> None:
    if experiment.compares_folds and len(folds) < 2:
        raise SkipFlowError(
            f"The test needs two or more folds, and has only fold {folds[0]}. They come from "
            "--folds, and for your own essays from --split_column."
        )


def _check_places(
    given: flags.FlagValues,
    experiment: Experiment,
    arms: Sequence[Arm],
    choices: Choices,
    prompts: Sequence[Prompt],
    folds: Sequence[int],
) -> None:
    _check_folds(experiment, folds)
    if given.prompt_text and len(prompts) > 1 and user_path(given.prompt_text).is_file():
        raise SkipFlowError(
            "For several prompts, --prompt_text must be a folder of PROMPT.txt files."
        )
    cells = list(itertools.product(dict.fromkeys(arm.model for arm in arms), prompts, folds))
    lacking = [(m, p, k) for m, p, k in cells if (m, str(p) or None, k) not in choices.by_fold]
    if given.settings and lacking == cells:
        raise SkipFlowError(f"{given.settings}: has none of these models, prompts and folds.")
    if given.settings and lacking:
        logger.info(f"{given.settings} covers {len(cells) - len(lacking)} of {len(cells)} cells.")
    for model, prompt, fold in lacking:
        if model == SEARCHED and experiment.score_test:
            raise SkipFlowError(
                f"{SEARCHED} has no settings for {place_of(prompt, fold)}. Run "
                f"experiments/search.sh --model={SEARCHED}, and give its file to --settings."
            )


def _asap_datasets(
    given: flags.FlagValues, prompts: Sequence[int], traits: str | None
) -> dict[Prompt, Dataset]:
    """Or the sample's. Read exactly as `run` reads them."""
    request = corpus.request_from(given)
    request = dataclasses.replace(request, prompt=prompts, traits=traits)
    if request.is_own() and user_path(given.data).exists():
        raise SkipFlowError(
            f"{given.data}: is not ASAP. Your own essays are for table2.sh and significance.sh."
        )
    return dict(zip(prompts, request.load(seed=0), strict=True))


def _as_begun(choices: Choices, experiment: Experiment, arms: Sequence[Arm], path: Path) -> Choices:
    """With the defaults that the cells in `path` were trained under, if those have changed."""
    known = {*VARIANTS, *(arm.model for arm in arms)}  # A file may not have a module imported.
    stored = [
        ((r.model, str(r.prompt) or None, r.fold), unnamed_settings(r.model, r.settings))
        for r in read_records(path, experiment.varied)
        if r.model in known
    ]
    return choices.resuming(stored, path, "name another --results file", experiment.varied)


def _on_offer(experiment: Experiment, arms: Sequence[Arm], path: Path) -> list[Record]:
    """The cells of kindred experiments, in the results files beside this one's."""
    paths = [path.with_name(f"{name}.csv") for name in experiment.borrows_from]
    records = [record for other in paths for record in read_records(other, list(SETTINGS))]
    if experiment.name == TABLE2.name and any(is_custom(arm.model) for arm in arms):
        records += committed_cells()  # To reproduce the paper is to train; a new model compares.
    return records


def sweep_flags(experiment: Experiment) -> flags.FlagValues:
    given = flags.FlagValues()
    text = f"With commas between them; your own as module:NAME. [{', '.join(experiment.models)}]"
    flags.DEFINE_list("models", None, text, flag_values=given)
    flags.DEFINE_alias("model", "models", flag_values=given)
    for name in ("prompts", "folds"):
        text = f"As 1,2 or 1-4 or all. [{_listed(getattr(experiment, name))}; fewer on the sample]"
        flags.DEFINE_list(name, None, text, flag_values=given)
    text = (
        "Trains each cell with each of these seeds, as 0,1,2 or 0-4, on the same folds, and takes "
        "their mean. [--seed; with --recorded_only, those that are complete]"
    )
    flags.DEFINE_list("seeds", None, text, flag_values=given)
    given.append_flag_values(file_flags(experiment.name))
    for name, text in {
        "prompt_text": "A folder with PROMPT.txt, the task of each prompt, for EASE; or one "
        "prompt's file. [prompts/ beside the data]",
        "scheduler": "The address of a Dask scheduler, whose workers then train the cells.",
    }.items():
        flags.DEFINE_string(name, None, text, flag_values=given)
    jobs = experiment.jobs or "one for each core, as far as memory allows"
    text = f"Cells to train at once. [{jobs}]"
    flags.DEFINE_integer("jobs", None, text, lower_bound=1, flag_values=given)
    text = "Keeps to the cores (cpu) or to the GPUs (gpu). auto shares the cells between them."
    flags.DEFINE_enum("device", "auto", ["auto", "cpu", "gpu"], text, flag_values=given)
    for name, text in {
        "dry_run": "Lists the cells to train, and estimates the time.",
        "recorded_only": "Shows the cells recorded so far, without training or reading the data.",
    }.items():
        flags.DEFINE_bool(name, False, text, flag_values=given)
    define_old_cells(given)
    if experiment.any_corpus:
        corpus.define_data(given)
    commands.define_settings(given)
    for name, values in experiment.grid.items():
        delattr(given, name)
        text = f"{SETTINGS[name].metadata['help']} The values to try. [{_listed(values)}]"
        flags.DEFINE_list(name, None, text, flag_values=given)
    return given


def file_flags(results_name: str) -> flags.FlagValues:
    given = flags.FlagValues()
    for name, text in {
        "data": "ASAP (folder, .tsv, .xlsx or zip), or `sample`. [$ASAP_DIR, else data/asap]",
        "results": f"The CSV file of measured figures. [OUTPUT_DIR/experiments/{results_name}.csv]",
    }.items():
        flags.DEFINE_string(name, None, text, flag_values=given)
    text = "Holds experiments/, or experiments_synthetic/ for the sample."
    flags.DEFINE_string("output_dir", "runs", text, flag_values=given)
    flags.DEFINE_enum("format", "markdown", FORMATS, "Of the printed table.", flag_values=given)
    return given


def define_old_cells(given: flags.FlagValues) -> None:
    text = (
        "What to do with cells from before a change to the code, the word vectors or the encoder: "
        f"`{KEEP}` them, or `{REPLACE}` them by training again. [stop and ask]"
    )
    flags.DEFINE_enum("old_cells", None, [KEEP, REPLACE], text, flag_values=given)


def output_folder(given: flags.FlagValues) -> Path:
    name = "experiments_synthetic" if given.data == SAMPLE else "experiments"
    folder = user_path(given.output_dir) / name
    return folder / corpus.folder_of(given) if corpus.is_named(given) else folder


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


def _asap_places(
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


def _choices_from(given: flags.FlagValues, experiment: Experiment, arms: Sequence[Arm]) -> Choices:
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


def _seeds_from(given: flags.FlagValues) -> Sequence[int]:
    return [] if given.seeds is None else sorted(whole_numbers("seeds", given.seeds))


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
