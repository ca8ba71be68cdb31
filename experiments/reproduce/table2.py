"""Table 2, and what is worked out from its cells: ranking and spread, and significance."""

import dataclasses
import math
import statistics
from collections.abc import Sequence

import numpy as np
from absl import flags
from numpy.typing import ArrayLike

from skipflow_tf import paper
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import variant_of
from skipflow_tf.settings.custom import is_custom
from skipflow_tf.settings.variants import CANDIDATES, TABLE_2, TUNED
from skipflow_tf.training.choices import Choices

from .experiment import BASELINE, SIGNIFICANCE, TABLE2, committed_cells
from .figures import against_paper
from .scores import (
    CellScores,
    Score,
    closest_recipe,
    gain,
    label_of,
    mean_of,
    naming,
    spread_of,
    with_spread,
)
from .sheet import MISSING, Sheet, UserText, fixed, print_sheets, signed
from .sweep.plan import Arm, config_of
from .sweep.records import Prompt, Record, read_records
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

TEST_TO_TRAIN = 20 / 60  # ASAP's folds are 60/20/20.
_PLAIN_HEADER = ("model", "prompt", "folds", "mean", "sd", "paper", "difference")
_REFERENCE = "skipflow_tensor"
_MEASURES = ("test_correlation", "test_qwk", "test_qwk_calibrated")


def run_table2(given: flags.FlagValues) -> int:
    """Table 2: trains 21 models on 8 prompts and 5 folds, and prints the paper's figures too.

    experiments/table2.sh --dry_run                               lists the cells, with the time
    experiments/table2.sh --models=skipflow_tensor --prompts=8    a part of the table
    experiments/table2.sh --models=all,lstm_hidden                with SkipFlow's control: no pairs
    experiments/table2.sh --model=my_models:NAME                  your own, beside the recorded rows
    experiments/table2.sh --data=essays.csv --prompt_column=task  on your own essays
    experiments/table2.sh --data=sample                           on synthetic essays, offline

    Run the same command again to resume.
    """
    arms = arms_from(given, TABLE2)
    if not (outcome := sweep(given, TABLE2, arms)):
        return 0
    scores, models = outcome.scores, [arm.model for arm in arms]
    if own := list(filter(is_custom, models)):
        scores, models = _with_peers(given, scores, models, own[0])

    sheets = [own_table2(scores, models) if scores.is_own else table2(scores, models)]
    has_room = given.format != "csv"  # CSV holds one table.
    if has_room and (second := ranking_and_spread(scores, models)):
        sheets.append(second)
    if has_room and own and BASELINE in models and len(scores.folds) > 1:
        sheets.append(significance(scores, own, BASELINE))
    elif own:
        logger.info(f"experiments/significance.sh, with these flags, compares it with {BASELINE}.")
    print_sheets(given.format, *sheets)
    if scores.has_every_prompt:
        against_paper(scores, models).save(output_folder(given) / "table2.png")
    return outcome.status


def table2(scores: CellScores, models: Sequence[str] = TABLE_2) -> Sheet:
    rows, plain = [], []
    folds = " ".join(map(str, scores.folds))
    for model in models:
        figures = _figures(scores, model)
        rows.append([label_of(model), "ours", *(with_spread(s) for s, _ in figures.values())])
        if model in paper.TABLE_2:
            rows.append(["", "paper", *(_beside(*pair) for pair in figures.values())])
        for column, (ours, published) in figures.items():
            values = mean_of(ours), spread_of(ours), published, gain(ours, published)
            plain.append([model, column.lower(), folds, *(fixed(value, 6) for value in values)])
    notes = [f"Test QWK by prompt, {scores.fold_text}."]
    if any(model in paper.TABLE_2 for model in models):
        notes[0] += " In brackets, ours minus the paper's."
    if not scores.has_every_prompt:
        notes.append("An average needs all eight prompts.")
    header = ["Model", "Source", *scores.columns()]
    notes += scores.conditions()
    return Sheet(header, rows, notes, 2, scores.warning, Sheet(_PLAIN_HEADER, plain))


def own_table2(scores: CellScores, models: Sequence[str]) -> Sheet:
    """On a user's essays, and so without the paper's figures."""
    rows, plain = [], []
    columns, folds = scores.columns(), " ".join(map(str, scores.folds))
    for model in models:
        figures = {name: scores.test_qwk(model, prompts) for name, prompts in columns.items()}
        rows.append([label_of(model), *map(with_spread, figures.values())])
        for name, score in figures.items():
            column = name if isinstance(name, UserText) else name.lower()
            plain.append(
                [model, column, folds, fixed(mean_of(score), 6), fixed(spread_of(score), 6)]
            )
    notes = [f"Test QWK, {scores.fold_text}."]
    if len(scores.prompts) > 1:
        notes.append("In the average, each prompt shown counts alike.")
    notes += scores.conditions()
    return Sheet(["Model", *columns], rows, notes, plain=Sheet(_PLAIN_HEADER[:5], plain))


def _figures(scores: CellScores, model: str) -> dict[str, tuple[Score | None, float | None]]:
    """Ours and the paper's, for each column."""
    published = {str(prompt): qwk for prompt, qwk in paper.TABLE_2.get(model, {}).items()}
    return {
        name: (
            scores.test_qwk(model, prompts),
            published.get(name, paper.TABLE_2_AVERAGES.get(model)),
        )
        for name, prompts in scores.columns().items()
    }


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
        rows.append([label_of(model), *map(fixed, (correlation, qwk, calibrated)), *parts])
    header = ["Model", "Correlation", "QWK", "Calibrated QWK", "Difference", "Ranking", "Spread"]
    prompts = "the table above" if scores.is_own else naming("prompt", scores.prompts)
    notes = [
        f"Means over the test essays of {prompts} and",
        f"{naming('fold', scores.folds)}. Calibrating gives a model's scores the mean and spread",
        "of the human scores of the dev essays. The difference is a row's QWK minus that of",
        f"{label_of(reference)}. Ranking is the part that is left after both are calibrated,",
        "and spread is the rest.",
    ]
    return Sheet(header, rows, notes, warning=scores.warning)


def _with_peers(
    given: flags.FlagValues, scores: CellScores, models: list[str], own: str
) -> tuple[CellScores, list[str]]:
    """Adds the recorded rows of Table 2 that the user's model `own` can fairly stand beside."""
    alike = [
        other
        for other in read_records(results_path(given, TABLE2.name)) + committed_cells()
        if other.model in TABLE_2 and other.model not in models
        if (cell := scores.find(own, other.prompt, other.fold)) and _alike(cell, other)
    ]
    # A cell's first copy counts.
    firsts = {record.key(): record for record in reversed(still_valid(given, alike))}
    found = CellScores(firsts.values(), scores.prompts, scores.folds)
    whole = [name for name in TABLE_2 if found.test_qwk(name, scores.prompts)]
    if len(whole) < len(TABLE_2) and not scores.warning:
        logger.info("Rows that are not recorded with your data and settings are left out.")
    records = scores.records + [record for record in found.records if record.model in whole]
    return CellScores(records, scores.prompts, scores.folds), whole + models


def _alike(own: Record, other: Record) -> bool:
    """Whether the data and flags that gave `own` would also give `other`."""
    recipe, flags = closest_recipe(own)
    if recipe in CANDIDATES:  # Then it is fair to meet each row with that row's best candidate.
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


def significance(scores: CellScores, models: Sequence[str], baseline: str) -> Sheet:
    rows = []
    for model in models:
        for name, prompts in scores.columns().items():
            ours, theirs = scores.test_qwk(model, prompts), scores.test_qwk(baseline, prompts)
            figures = [MISSING] * 5
            if ours and theirs:
                figures = _described(paired_test(ours, theirs, _test_to_train(scores, prompts)))
            rows.append([label_of(model), name, *figures])
    notes = [
        f"Test QWK minus that of {label_of(baseline)},",
        f"paired on {naming('fold', scores.folds)}.",
        "The corrected resampled t-test, two-sided, with its 95% confidence interval.",
    ]
    if len(scores.prompts) > 1:
        notes.append("The rows for single prompts are not adjusted for being many.")
    header = ["Model", "Prompt", "Difference", "Low", "High", "t", "p"]
    return Sheet(header, rows, notes, 2, scores.warning)


def _test_to_train(scores: CellScores, prompts: Sequence[Prompt]) -> float:
    """The mean over folds. Only cells of a user's essays record it, since their split may vary."""
    ratios = {
        (cell.prompt, cell.fold): cell.test_essays / cell.train_essays
        for cell in scores.records
        if cell.prompt in prompts and cell.test_essays and cell.train_essays
    }
    return statistics.fmean(ratios.values()) if ratios else TEST_TO_TRAIN


def _described(test: "Comparison") -> list[str]:
    if math.isnan(test.t):
        return [signed(test.difference), *["no spread"] * 4]
    p = "<0.001" if test.p < 0.001 else fixed(test.p)
    return [*map(signed, (test.difference, test.low, test.high)), fixed(test.t, 2), p]


@dataclasses.dataclass(frozen=True)
class Comparison:
    difference: float  # The mean over folds.
    low: float  # Its 95% confidence interval.
    high: float
    t: float
    p: float  # Two-sided.


def paired_test(ours: Score, theirs: Score, test_to_train: float = TEST_TO_TRAIN) -> Comparison:
    differences = [a - b for a, b in zip(ours.by_fold, theirs.by_fold, strict=True)]
    return corrected_t_test(differences, test_to_train)


def corrected_t_test(differences: ArrayLike, test_to_train: float) -> Comparison:
    """Nadeau and Bengio's corrected resampled t-test, on one paired difference for each of k folds.

    t = mean(d) / sqrt((1/k + n_test/n_train) var(d)), with k - 1 degrees of freedom. The plain
    paired test lacks the second term, so it takes overlapping folds for independent ones.
    If every fold gives the same difference there is no spread to judge by, and the rest is NaN.
    """
    from scipy import stats  # Late, so that --help answers at once.

    d = np.asarray(differences, float)
    if d.ndim != 1 or len(d) < 2 or not np.isfinite(d).all():
        raise SkipFlowError("The t-test needs a finite difference for each of two or more folds.")
    mean = float(d.mean())
    if np.ptp(d) < 1e-12:
        return Comparison(mean, math.nan, math.nan, math.nan, math.nan)
    error = math.sqrt((1 / len(d) + test_to_train) * d.var(ddof=1))
    distribution = stats.t(len(d) - 1)
    margin, t = float(distribution.ppf(0.975)) * error, mean / error
    return Comparison(mean, mean - margin, mean + margin, t, float(2 * distribution.sf(abs(t))))
