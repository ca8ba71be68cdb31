"""The two searches, of the paper's grid and among the recipes. Neither scores a test essay."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

from absl import flags

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import settings_of, variant_of
from skipflow_tf.settings.variants import CANDIDATES, changes_of
from skipflow_tf.storage import files
from skipflow_tf.storage.files import user_path
from skipflow_tf.training.choices import FoldKey, FoldSettings, read_settings, write_settings

from .experiment import RECIPE_SEARCH, SEARCH
from .scores import CellScores, Score, label_of, mean_of, naming, with_spread
from .sheet import MISSING, Sheet, fixed, print_sheets
from .sweep.plan import Arm
from .sweep.records import Record, read_records
from .sweeping import arms_from, logger, models_from, output_folder, sweep, sweep_flags

Best = Mapping[FoldKey, Sequence[Record]]  # The best point's cell, with each seed.


def run_search(given: flags.FlagValues) -> int:
    """Searches the paper's grid, and chooses for each fold on that fold's dev essays alone.

    experiments/search.sh --prompts=8 --dry_run                 108 cells for each prompt and fold
    experiments/search.sh --prompts=8 --batch_size=64 --learning_rate=0.001,0.003    another grid
    experiments/search.sh --data=sample                         on synthetic essays, offline

    It scores no test essays. Give the file that it writes to --settings, of run or table2.sh.
    Run the same command again to resume.
    """
    arms = arms_from(given, SEARCH)
    arms = _half_of(arms) if given.half else arms
    path = _settings_path(given)
    if not (outcome := sweep(given, SEARCH, arms)):
        return 0
    best = _choose(outcome.scores, arms)
    print_sheets(given.format, _choices_sheet(best, outcome.scores))
    _add_settings(path, _settings_of_choices(best), given.overwrite)
    logger.info(f"Wrote {path}. Give it to --settings, with the other flags of this search.")
    return outcome.status


def search_flags() -> flags.FlagValues:
    given = sweep_flags(SEARCH)
    text = "The settings file to write or add to. [OUTPUT_DIR/experiments/settings.json]"
    flags.DEFINE_string("output", None, text, flag_values=given)
    for name, text in {
        "overwrite": "Replaces other settings that the file has for these folds.",
        "half": "Tries every second point of the grid, like the black squares of a chessboard.",
    }.items():
        flags.DEFINE_bool(name, False, text, flag_values=given)
    return given


def _settings_path(given: flags.FlagValues) -> Path:
    path = user_path(given.output or output_folder(given) / "settings.json")
    if path.suffix.lower() != ".json":
        raise SkipFlowError(f"--output must name a .json file, not {given.output!r}.")
    if path.exists():
        if given.settings and path.samefile(user_path(given.settings)):
            raise SkipFlowError(f"{path}: is the --settings file too. Name another --output.")
        old = files.read_json(path)
        if not isinstance(old, dict) or old.keys() - {"format_version"} != {"folds"}:
            raise SkipFlowError(f"{path}: is not a settings file. Name another --output.")
    return path


def _half_of(arms: Sequence[Arm]) -> list[Arm]:
    """The points whose places along the settings have an even sum: a half-fraction design."""

    def place(arm: Arm, name: str) -> int:
        values = dict.fromkeys(other.settings[name] for other in arms if name in other.settings)
        return list(values).index(arm.settings[name])

    return [arm for arm in arms if sum(place(arm, name) for name in arm.settings) % 2 == 0]


def _choose(scores: CellScores, arms: Sequence[Arm]) -> Best:
    """Nothing for a fold that lacks a point. A tie goes to the earlier point.

    One fold's dev essays are another's test essays, so nothing is ever averaged over folds here.
    """
    best: dict[FoldKey, Sequence[Record]] = {}
    models = dict.fromkeys(arm.model for arm in arms)
    for model, prompt, fold in itertools.product(models, scores.prompts, scores.folds):
        points = [scores.find(model, prompt, fold, **a.settings) for a in arms if a.model == model]
        winner = max(points, key=lambda cells: _dev_qwk(cells).mean) if all(points) else []
        best[model, str(prompt), fold] = winner
    return best


def _dev_qwk(cells: Sequence[Record]) -> Score:
    return Score([[cell.dev_qwk] for cell in cells])


def _choices_sheet(best: Best, scores: CellScores) -> Sheet:
    rows = []
    for key, cells in best.items():
        values = [str(cells[0].settings.get(n, "")) if cells else MISSING for n in SEARCH.varied]
        qwk = _dev_qwk(cells) if cells else None
        spread = [fixed(qwk.seed_spread if qwk else None)] * scores.has_several_seeds
        rows.append([*map(str, key), *values, fixed(mean_of(qwk)), *spread])
    notes = ["The best of many dev scores flatters a model: report its test score."]
    notes += scores.seed_notes(brackets=False)
    header = ["model", "prompt", "fold", *SEARCH.varied, "dev_qwk"]
    header += ["seed_sd"] * scores.has_several_seeds
    return Sheet(header, rows, notes, warning=scores.warning, name="search")


def _settings_of_choices(best: Best) -> FoldSettings:
    """All folds or none: one that a settings file lacked would quietly train on the defaults."""
    if unfinished := sum(not cells for cells in best.values()):
        raise SkipFlowError(
            f"No settings were written: {unfinished} of {len(best)} folds lack cells. "
            "Run again, or leave out the values that fail."
        )
    return {
        key: {name: record.settings[name] for name in SEARCH.varied if name in record.settings}
        for key, (record, *_) in best.items()
    }


def _add_settings(path: Path, chosen: FoldSettings, overwrite: bool) -> None:
    """What the file has for other folds stays, and by default so does what it has for these."""
    stored = read_settings(path) if path.exists() else {}
    clashes = [key for key in chosen if stored.get(key, chosen[key]) != chosen[key]]
    if clashes and not overwrite:
        model, prompt, fold = clashes[0]
        raise SkipFlowError(
            f"{path}: has other settings for {model}, prompt {prompt}, fold {fold}. The cells are "
            "recorded, so run again with another --output, or with --overwrite."
        )
    write_settings(path, {**stored, **chosen})


def run_recipes(given: flags.FlagValues) -> int:
    """Tries the same four recipes on every network, and names the best for each, on dev essays.

    experiments/recipes.sh --dry_run                   lists the cells, with the time
    experiments/recipes.sh --model=my_models:NAME      your own; give its best one to --recipe
    experiments/recipes.sh --data=sample --model=cnn   on synthetic essays, offline

    It scores no test essays. Run the same command again to resume.
    """
    models = models_from(given, RECIPE_SEARCH)
    if given["recipe"].present:
        raise SkipFlowError("--recipe is set by this experiment itself; leave it out.")
    if idle := [model for model in models if not variant_of(model).neural]:
        raise SkipFlowError(f"{idle[0]} has no network, and so no recipe; leave it out.")
    arms = [_arm_of(model, candidate) for model in models for candidate in CANDIDATES]
    if not (outcome := sweep(given, RECIPE_SEARCH, arms)):
        return 0
    print_sheets(given.format, candidates_sheet(outcome.scores, models))
    return outcome.status


def searched_recipes(folder: Path) -> CellScores:
    records = read_records(folder / f"{RECIPE_SEARCH.name}.csv", RECIPE_SEARCH.varied)
    return CellScores(records, RECIPE_SEARCH.prompts, RECIPE_SEARCH.folds)


def candidates_sheet(scores: CellScores, models: Sequence[str] = RECIPE_SEARCH.models) -> Sheet:
    rows = []
    for model in models:
        failed, means = _overflowing(scores, model), _dev_qwks(scores, model)
        figures = ["overflowed" if name in failed else with_spread(means[name]) for name in means]
        rows.append([label_of(model), winner(scores, model) or MISSING, *figures])
    notes = [
        f"Dev QWK on fold 0, averaged over {naming('prompt', scores.prompts)}.",
        "The best of several dev scores flatters a model, so these do not compare with Table 2.",
        *scores.seed_notes(),
    ]
    header = ["Model", "Best", *CANDIDATES]
    return Sheet(header, rows, notes, 2, scores.warning, name="recipes", best_of="row")


def winner(scores: CellScores, model: str) -> str | None:
    """None until every candidate has all its cells. A tie goes to the earlier candidate.

    One that overflowed ranks below all that did not, whatever it had reached by then.
    """
    means = {name: qwk.mean for name, qwk in _dev_qwks(scores, model).items() if qwk}
    if len(means) < len(CANDIDATES):
        return None
    failed = _overflowing(scores, model)
    return max(means, key=lambda name: (name not in failed, means[name]))


def _dev_qwks(scores: CellScores, model: str) -> dict[str, Score | None]:
    return {
        name: scores.measured("dev_qwk", model, scores.prompts, **_arm_of(model, name).settings)
        for name in CANDIDATES
    }


def _overflowing(scores: CellScores, model: str) -> set[str]:
    return {
        name
        for name, prompt in itertools.product(CANDIDATES, scores.prompts)
        for cell in scores.find(model, prompt, 0, **_arm_of(model, name).settings)
        if cell.overflowed
    }


def _arm_of(model: str, candidate: str) -> Arm:
    changes, used = changes_of(candidate, model, variant_of(model)), settings_of(model)
    return Arm(model, {name: value for name, value in changes.items() if name in used})
