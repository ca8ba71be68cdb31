"""ASAP's traits: each prompt's are fitted together, on the standard folds' training essays alone.

experiments/traits.sh                                  all 80 cells; run it again to resume
experiments/traits.sh --models=ridge --prompts=8       five of them

The results file has a row for each model, prompt, trait and fold. The cells that it is made from,
with their settings, are kept beside it.
"""

from pathlib import Path

import pandas as pd

from reproduce.experiment import Experiment
from reproduce.figure_files import store_figures
from reproduce.scores import CellScores
from reproduce.sheet import Sheet, fixed
from reproduce.sweep_flags import arms_from, define_flags, results_path
from reproduce.sweeping import sweep
from skipflow_tf.commands import launch
from skipflow_tf.data.asap_traits import OVERALL, TRAITS
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import SAMPLE
from skipflow_tf.training.sweep.records import read_records

EXPERIMENT = Experiment("traits", ("ridge", "skipflow_plus"), defaults={"ridge_essays": "train"})
COLUMNS = ["model", "prompt", "trait", "fold", "test_qwk"]
SAMRL = "SaMRL (Do, Ryu and Lee, 2024)"
# By prompt, by trait, and the overall score. MTL-BiLSTM's are as later papers quote them.
PUBLISHED = {
    "MTL-BiLSTM (Kumar and others, 2022)": (0.665, 0.638, 0.764),
    "ArTS (Do, Kim and Lee, 2024)": (0.717, 0.695, 0.754),
    SAMRL: (0.722, 0.705, 0.754),
}
SAMRL_BY_TRAIT = {
    OVERALL: 0.754,
    "content": 0.735,
    "prompt_adherence": 0.751,
    "language": 0.703,
    "narrativity": 0.728,
    "organization": 0.682,
    "conventions": 0.685,
    "word_choice": 0.688,
    "sentence_fluency": 0.691,
    "style": 0.710,
    "voice": 0.627,
}

FLAGS = define_flags(EXPERIMENT)


def cells_path(results: Path) -> Path:
    return results.with_stem(f"{results.stem}_cells")


def recorded(results: Path) -> CellScores:
    return CellScores(read_records(cells_path(results)))


def rows_of(scores: CellScores) -> pd.DataFrame:
    rows = []
    for cell in sorted(scores.records, key=lambda each: (each.model, each.prompt, each.fold)):
        for trait in _traits_of(cell.prompt):
            try:
                rows.append((cell.model, cell.prompt, trait, cell.fold, float(cell.notes[trait])))
            except (KeyError, ValueError):
                raise SkipFlowError(
                    f"Row {cell.row} of the recorded cells has no QWK for {trait}. "
                    "Delete the row to train that cell again."
                ) from None
    return pd.DataFrame(rows, columns=COLUMNS)


def by_prompt(scores: CellScores, models: tuple[str, ...] = EXPERIMENT.models) -> Sheet:
    # The design was chosen on fold 0's dev essays, which are fold 4's test essays.
    unseen = CellScores(
        scores.records, scores.prompts, [fold for fold in scores.folds if fold != 4]
    )
    rows = []
    for model in models:
        table = _table(scores, model)
        prompts, traits = table.mean(axis=1), table.mean()
        without_fold_4 = _table(unseen, model).mean(axis=1).mean()
        means = prompts.mean(), traits.mean(), traits[OVERALL], without_fold_4
        whole = scores.has_every_prompt and prompts.notna().all()
        rows.append(
            [f"`{model}`", *map(_figure, [*prompts, *(x if whole else None for x in means)])]
        )
    for name, figures in PUBLISHED.items():
        blanks = [""] * len(scores.prompts)
        rows.append([f"{name}, as published", *blanks, *map(fixed, figures), ""])
    header = ["System", *map(str, scores.prompts), "By prompt", "By trait", "Overall score"]
    header.append("Without fold 4")
    notes = [f"Test QWK on each prompt, averaged over its traits. Folds: {scores.fold_list}."]
    return Sheet(header, rows, notes, warning=scores.warning)


def by_trait(scores: CellScores, models: tuple[str, ...] = EXPERIMENT.models) -> Sheet:
    tables, rows = [_table(scores, model) for model in models], []
    for trait, published in SAMRL_BY_TRAIT.items():
        if prompts := [prompt for prompt in scores.prompts if trait in _traits_of(prompt)]:
            ours = [_figure(table[trait][prompts].mean(skipna=False)) for table in tables]
            rows.append([f"`{trait}`", ", ".join(map(str, prompts)), *ours, fixed(published)])
    header = ["Trait", "Prompts", *(f"`{model}`" for model in models), "SaMRL, as published"]
    notes = ["Test QWK on each trait, averaged over its prompts."]
    notes += ["The published figures are for all the prompts."] * (not scores.has_every_prompt)
    return Sheet(header, rows, notes, labels=2, warning=scores.warning)


def _traits_of(prompt: int) -> tuple[str, ...]:
    return OVERALL, *TRAITS[prompt][0]


def _table(scores: CellScores, model: str) -> pd.DataFrame:
    """[prompts, traits]: the mean over the folds, or NaN where a fold is missing."""
    rows = rows_of(scores)
    kappas = rows[rows["model"] == model].groupby(["prompt", "trait"])["test_qwk"]
    means = kappas.mean()[kappas.count() == len(scores.folds)].astype(float)
    return means.unstack().reindex(index=scores.prompts, columns=list(SAMRL_BY_TRAIT))


def _figure(value: float | None) -> str:
    return fixed(None if pd.isna(value) else value)


def main() -> int:
    path, arms = results_path(FLAGS, EXPERIMENT.name), arms_from(FLAGS, EXPERIMENT)
    if others := [arm.model for arm in arms if arm.model not in EXPERIMENT.models]:
        raise SkipFlowError(f"--models takes {' or '.join(EXPERIMENT.models)}, not {others[0]}.")
    if FLAGS.data == SAMPLE:
        raise SkipFlowError("The sample has no trait scores. This experiment needs ASAP.")
    if path.exists() and not cells_path(path).exists():
        raise SkipFlowError(
            f"{path}: has no {cells_path(path).name} beside it. Name another --results."
        )
    if not (outcome := sweep(FLAGS, EXPERIMENT, arms, cells_path(path), traits="all")):
        return 0
    if not FLAGS.recorded_only and (rows := rows_of(recorded(path))).size:
        store_figures(path, rows.to_csv(index=False, lineterminator="\n"))
    models = tuple(arm.model for arm in arms)
    sheets = by_prompt(outcome.scores, models), by_trait(outcome.scores, models)
    print("\n\n".join(sheet.render(FLAGS.format) for sheet in sheets))
    return outcome.status


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
