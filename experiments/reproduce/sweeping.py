"""The steps that every command which trains cells shares: check the flags, train, read back."""

import dataclasses
import itertools
import logging
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from reproduce import sweep_flags
from reproduce.experiment import TABLE2, Experiment, committed_cells
from reproduce.scores import CellScores, naming
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import SAMPLE, SETTINGS
from skipflow_tf.settings.custom import is_custom, source_checksum
from skipflow_tf.settings.variants import SEARCHED, VARIANTS
from skipflow_tf.storage.files import user_path
from skipflow_tf.storage.migrate import unnamed_settings
from skipflow_tf.training.choices import Choices
from skipflow_tf.training.sweep.checksums import OldCells
from skipflow_tf.training.sweep.plan import Arm, Plan, config_of
from skipflow_tf.training.sweep.records import Record, read_records

logger = logging.getLogger(__name__)

_ONLY_FOR_TRAINING = (
    "dry_run",
    "jobs",
    "scheduler",
    "prompt_text",
    "recipe",
    "settings",
    "old_cells",
)


@dataclasses.dataclass(frozen=True)
class Outcome:
    scores: CellScores  # The recorded cells of the models, prompts and folds asked for.
    status: int  # 1 if a cell failed.


def sweep(
    given: flags.FlagValues,
    experiment: Experiment,
    arms: Sequence[Arm],
    path: Path | None = None,
    traits: str | None = None,
) -> Outcome | None:
    """Trains what the results file, or else `path`, lacks. A dry run returns None."""
    path = path or sweep_flags.results_path(given, experiment.name)
    choices = sweep_flags.choices_from(given, experiment, arms)
    prompts, folds = sweep_flags.places_from(given, experiment)
    _check(given, arms, choices, prompts, folds)
    if experiment.score_test and not given.recorded_only:
        _check_searched(arms, choices, prompts, folds)

    failed, sources = False, {arm.model: source_checksum(arm.model) for arm in arms}
    if given.recorded_only:
        if not path.exists():
            raise SkipFlowError(f"{path}: no such file. Name the recorded cells with --results.")
    else:
        from skipflow_tf.training.sweep import session

        if given.data == SAMPLE:
            logger.info(
                f"Synthetic essays: {naming('prompt', prompts)}, {naming('fold', folds)}, "
                f"{choices.flags['epochs']} epochs for a network. The sample's defaults are small, "
                "to be quick; --prompts, --folds and --epochs change them."
            )
        datasets = _datasets(given, prompts, traits)
        varied, on_offer = experiment.varied, _on_offer(experiment, path)
        stored = [
            ((r.model, str(r.prompt), r.fold), unnamed_settings(r.model, r.settings))
            for r in read_records(path, varied)
            if r.model in VARIANTS
        ]
        choices = choices.resuming(stored, path, "name another --results file", varied)
        timed = committed_cells()
        if experiment.name == TABLE2.name and any(is_custom(arm.model) for arm in arms):
            on_offer += timed  # To reproduce the paper is to train; to try a model is to compare.
        score_test, old_cells = experiment.score_test, OldCells(given.old_cells)
        plan = Plan(arms, datasets, folds, choices, varied, score_test, on_offer, timed, old_cells)
        jobs = given.jobs or experiment.jobs
        if given.dry_run:
            print(session.preview(plan, path, jobs, given.scheduler))
            return None
        failed = bool(session.complete(plan, path, jobs, given.scheduler))
    every = [r for r in read_records(path, experiment.varied) if r.model in sources]
    records = [r for r in every if r.source_checksum == sources[r.model]]
    if retired := len(every) - len(records):
        logger.info(f"{retired} cells in {path} are retired: their module has been edited since.")
    return Outcome(CellScores(records, prompts, folds), int(failed))


def still_valid(given: flags.FlagValues, records: Sequence[Record]) -> Sequence[Record]:
    """Those of other sweeps' cells that may stand beside this one's."""
    return records if given.recorded_only else OldCells(given.old_cells).still_valid(records)


def _check(
    given: flags.FlagValues,
    arms: Sequence[Arm],
    choices: Choices,
    prompts: Sequence[int],
    folds: Sequence[int],
) -> None:
    """What can be refused before any data is read."""
    for arm in arms:
        config_of(arm, choices, prompts[0], folds[0])
    if given.jobs and given.scheduler:
        raise SkipFlowError("--jobs has no effect with --scheduler; leave it out.")
    for name in (*_ONLY_FOR_TRAINING, *SETTINGS):
        if given.recorded_only and given[name].present and name not in arms[0].settings:
            raise SkipFlowError(f"--{name} has no effect with --recorded_only; leave it out.")
    if given.prompt_text and len(prompts) > 1 and user_path(given.prompt_text).is_file():
        raise SkipFlowError("For several prompts, --prompt_text must be a folder of N.txt files.")
    if given.settings:
        places = {(arm.model, str(p), fold) for arm in arms for p in prompts for fold in folds}
        covered = len(places & choices.by_fold.keys())
        if not covered:
            raise SkipFlowError(f"{given.settings}: has none of these models, prompts and folds.")
        if covered < len(places):
            logger.info(f"{given.settings} covers {covered} of {len(places)} cells.")


def _check_searched(
    arms: Sequence[Arm], choices: Choices, prompts: Sequence[int], folds: Sequence[int]
) -> None:
    for arm, prompt, fold in itertools.product(arms, prompts, folds):
        if arm.model == SEARCHED and (SEARCHED, str(prompt), fold) not in choices.by_fold:
            raise SkipFlowError(
                f"{SEARCHED} has no settings for prompt {prompt}, fold {fold}. Run "
                f"experiments/search.sh --model={SEARCHED}, and give its file to --settings."
            )


def _on_offer(experiment: Experiment, path: Path) -> list[Record]:
    """The cells in the results files of kindred experiments, beside this one's."""
    paths = [path.with_name(f"{name}.csv") for name in experiment.borrows_from]
    return [record for other in paths for record in read_records(other, list(SETTINGS))]


def _datasets(
    given: flags.FlagValues, prompts: Sequence[int], traits: str | None
) -> dict[int, Dataset]:
    """Read exactly as `run` reads them."""
    from skipflow_tf.data.asap import is_asap
    from skipflow_tf.data.sources import DataRequest

    path = user_path(given.data or "")
    if given.data and given.data != SAMPLE and path.exists() and not is_asap(path):
        raise SkipFlowError(f"{path}: is not ASAP. For your own essays, use skipflow_tf.run.")
    request = DataRequest(given.data, prompts, given.prompt_text, traits=traits, together=True)
    return dict(zip(prompts, request.load(seed=0), strict=True))
