"""Table 2, and what is worked out from its cells: ranking and spread, and significance."""

from collections.abc import Sequence

from absl import flags

from skipflow_tf import paper
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import Config, variant_of
from skipflow_tf.settings.custom import is_custom
from skipflow_tf.settings.variants import CANDIDATES, TABLE_2, TUNED, own_recipe
from skipflow_tf.training.choices import Choices

from .experiment import BASELINE, SIGNIFICANCE, TABLE2, committed_cells
from .figures import against_paper
from .scores import (
    CellScores,
    Score,
    closest_recipe,
    gain,
    in_columns,
    label_of,
    mean_of,
    naming,
    with_spread,
)
from .sheet import Figure, Sheet, UserText, fixed, print_sheets, signed
from .significance import mark_of, marks_note, significance
from .sweep.plan import Arm, config_of
from .sweep.records import Record, read_records
from .sweeping import (
    arms_from,
    logger,
    models_from,
    output_folder,
    results_path,
    still_valid,
    sweep,
    sweep_flags,
)

_MOST_SPREADS = 4  # With more columns, a page has room only for the average's.
_REFERENCE = "skipflow_tensor"
_MEASURES = ("test_correlation", "test_qwk", "test_qwk_calibrated")


def run_table2(given: flags.FlagValues) -> int:
    """Table 2: trains 21 models on 8 prompts and 5 folds, and prints the paper's figures too.

    experiments/table2.sh --dry_run                               lists the cells, with the time
    experiments/table2.sh --models=skipflow_tensor --prompts=8    a part of the table
    experiments/table2.sh --models=all,lstm_hidden                with SkipFlow's control: no pairs
    experiments/table2.sh --models=lstm_mean --seeds=0,1,2        the mean of three seeds
    experiments/table2.sh --model=my_models:NAME                  your own, beside the recorded rows
    experiments/table2.sh --data=essays.csv --prompt_column=task  on your own essays
    experiments/table2.sh --data=sample                           on synthetic essays, offline

    Run the same command again to resume.
    """
    arms = arms_from(given, TABLE2)
    models = [arm.model for arm in arms]
    if given.baseline not in (None, *models, *TABLE_2 * any(map(is_custom, models))):
        raise SkipFlowError(f"--baseline={given.baseline} is no row of the table. See --models.")
    if not (outcome := sweep(given, TABLE2, arms)):
        return 0
    scores = outcome.scores
    if own := list(filter(is_custom, models)):
        scores, models = _with_peers(given, scores, models, own[0])

    baseline = given.baseline or BASELINE
    sheets = [table2(scores, models, baseline)]
    has_room = given.format != "csv"  # CSV holds one table.
    if has_room and (second := ranking_and_spread(scores, models)):
        sheets.append(second)
    tested = [model for model in own if model != baseline]
    if has_room and tested and baseline in models and len(scores.folds) > 1:
        sheets.append(significance(scores, tested, baseline))
    elif tested:
        logger.info(f"experiments/significance.sh, with these flags, compares it with {baseline}.")
    print_sheets(given.format, *sheets)
    if scores.has_every_prompt:
        against_paper(scores, models).save(output_folder(given) / "table2.png")
    return outcome.status


def table2_flags() -> flags.FlagValues:
    given = sweep_flags(TABLE2)
    text = (
        "The row that your own model is tested against, and that LaTeX's marks of significance "
        f"refer to. [{BASELINE}; without that row, the marks refer to the first]"
    )
    flags.DEFINE_string("baseline", None, text, flag_values=given)
    return given


def table2(scores: CellScores, models: Sequence[str] = TABLE_2, baseline: str = BASELINE) -> Sheet:
    """On a user's essays it has no figures of the paper's."""
    rows, narrow, plain, columns = [], [], [], scores.columns()
    baseline = baseline if baseline in models else models[0]
    source = ["Source"] * (not scores.is_own)
    for model in models:
        rows.append(wide := [label_of(model), *["ours"] * len(source)])
        narrow.append(brief := list(wide))
        figures = {name: scores.test_qwk(model, prompts) for name, prompts in columns.items()}
        published = {name: _published(model, name) for name in columns}
        for name, ours in figures.items():
            mark = mark_of(scores, ours, scores.test_qwk(baseline, columns[name]), columns[name])
            wide.append(with_spread(ours, mark))
            has_room = len(columns) <= _MOST_SPREADS or len(columns[name]) > 1
            brief.append(wide[-1] if has_room or not ours else Figure(ours.mean, mark))
            row = {"model": model, "prompt": name if isinstance(name, UserText) else name.lower()}
            plain.append(row := row | in_columns(scores, model, ours))
            if source:
                row["paper"] = fixed(published[name], 6)
                row["difference"] = fixed(gain(ours, published[name]), 6)
        if source and model in paper.TABLE_2:
            rows.append(["", "paper", *(_beside(figures[n], published[n]) for n in columns)])
            narrow.append(["", "paper", *map(fixed, published.values())])

    title = f"Test QWK{' by prompt' * len(source)}, {scores.fold_text}."
    notes = scores.conditions()
    if scores.is_own and len(scores.prompts) > 1:
        notes.insert(0, "In the average, each prompt shown counts alike.")
    elif not (scores.is_own or scores.has_every_prompt):
        notes.insert(0, "An average needs all eight prompts.")
    header, marks = ["Model", *source, *columns], marks_note(scores, baseline) * (len(models) > 1)
    brackets = ["In brackets, ours minus the paper's."] * (len(rows) > len(models))
    return Sheet(
        header,
        rows,
        [title, *brackets, *notes],
        1 + len(source),
        scores.warning,
        Sheet.of(plain),
        name="results",
        best_of="column",
        typeset=Sheet(header, narrow, [title, *notes, *marks]),
    )


def _published(model: str, column: str) -> float | None:
    by_prompt = {str(prompt): qwk for prompt, qwk in paper.TABLE_2.get(model, {}).items()}
    return by_prompt.get(column, paper.TABLE_2_AVERAGES.get(model))


def _beside(ours: Score | None, published: float | None) -> str:
    return fixed(published) + (f" ({signed(gain(ours, published))})" if ours else "")


def ranking_and_spread(scores: CellScores, models: Sequence[str]) -> Sheet | None:
    """How much of a row's distance from SkipFlow lies in ranking essays, and how much in spread.

    It shows the models whose cells all have these measures.
    """
    figures = {}
    for model in models:
        means = [mean_of(scores.measured(name, model, scores.prompts)) for name in _MEASURES]
        if len(found := [mean for mean in means if mean is not None]) == len(means):
            figures[model] = found
    if not figures:
        return None
    reference = _REFERENCE if _REFERENCE in figures else next(iter(figures))
    _, its_qwk, its_calibrated = figures[reference]
    rows = []
    for model, (correlation, qwk, calibrated) in figures.items():
        whole, ranking = qwk - its_qwk, calibrated - its_calibrated
        parts = [""] * 3 if model == reference else map(signed, (whole, ranking, whole - ranking))
        rows.append([label_of(model), *map(Figure, (correlation, qwk, calibrated)), *parts])
    header = ["Model", "Correlation", "QWK", "Calibrated QWK", "Difference", "Ranking", "Spread"]
    prompts = "the table above" if scores.is_own else naming("prompt", scores.prompts)
    notes = [
        f"Means over the test essays of {prompts} and",
        f"{naming('fold', scores.folds)}. Calibrating gives a model's scores the mean and spread",
        "of the human scores of the dev essays. The difference is a row's QWK minus that of",
        f"{label_of(reference)}. Ranking is the part that is left after both are calibrated,",
        "and spread is the rest.",
    ]
    notes += scores.only(*figures).seed_notes(brackets=False)
    return Sheet(header, rows, notes, warning=scores.warning, name="ranking", best_of="column")


def _with_peers(
    given: flags.FlagValues, scores: CellScores, models: list[str], own: str
) -> tuple[CellScores, list[str]]:
    """Adds the recorded rows of Table 2 that the user's model `own` can fairly stand beside."""
    alike = [
        other
        for other in read_records(results_path(given, TABLE2.name)) + committed_cells()
        if other.model in TABLE_2 and other.model not in models
        if (cells := scores.find(own, other.prompt, other.fold)) and _alike(cells[0], other)
    ]
    # A cell's first copy counts.
    firsts = {record.key(): record for record in reversed(still_valid(given, alike))}
    found = CellScores(firsts.values(), scores.prompts, scores.folds)
    whole = [name for name in TABLE_2 if found.test_qwk(name, scores.prompts)]
    if len(whole) < len(TABLE_2) and not scores.warning:
        logger.info("Rows that are not recorded with your data and settings are left out.")
    return scores.beside(found.only(*whole).records), whole + models


def _alike(own: Record, other: Record) -> bool:
    """Whether the data and flags that gave `own` would also give `other`, whatever its seed."""
    recipe, flags = closest_recipe(own)
    variant, flags["seed"] = variant_of(own.model), other.settings.get("seed", Config.seed)
    # A model with its own best or default recipe fairly meets each row with that row's.
    if recipe in (*CANDIDATES, own_recipe(own.model, variant)):
        recipe = TUNED
    wanted = config_of(Arm(other.model), Choices(recipe, flags), own.prompt, own.fold).settings()
    same_data = own.data_checksum == other.data_checksum
    return same_data and wanted == other.all_settings


def run_significance(given: flags.FlagValues) -> int:
    """Whether SkipFlow beats LSTM† (d=300), by the corrected resampled t-test.

    experiments/significance.sh                           trains the cells of Table 2 that it lacks
    experiments/significance.sh --model=my_models:NAME    your own, against the committed baseline
    experiments/significance.sh --data=essays.csv         on your own essays
    experiments/significance.sh --data=sample             on synthetic essays, offline
    """
    models = models_from(given, SIGNIFICANCE)
    variant_of(given.baseline)
    if given.baseline in models:
        raise SkipFlowError(f"{given.baseline} is the baseline; leave it out of --models.")
    if not (outcome := sweep(given, SIGNIFICANCE, [Arm(m) for m in (*models, given.baseline)])):
        return 0
    print_sheets(given.format, significance(outcome.scores, models, given.baseline))
    return outcome.status


def significance_flags() -> flags.FlagValues:
    given = sweep_flags(SIGNIFICANCE)
    flags.DEFINE_string("baseline", BASELINE, "The model to compare with.", flag_values=given)
    return given
