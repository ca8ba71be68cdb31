"""What real essays pay, what edits do to their scores, and how often the intervals hold."""

import dataclasses
import random
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reproduce.experiment import FOLDS
from skipflow_tf.data.dataset import Dataset, ScoreScale
from skipflow_tf.models.card import TraitCard, margin_of, margins_of
from skipflow_tf.serving.scorer import Scorer, judge
from skipflow_tf.training.fold import model_of
from studies import tricks
from studies.accuracy import held_out_scores, trained_for
from studies.study import Study, Trial
from studies.tricks import FLAGGED, LOWERED, MOVED, RAISED

EDITED_ESSAYS, OTHER_ESSAYS = 150, 30  # Of each prompt.
FEWEST_AT_A_SCORE = 50
SKEWED_PROMPT, SKEWED_ZERO = 5, 2  # Its scores up to this one become 0, as over half then are.
LEARNERS_TASK = "Take a position on the question above, and support it with reasons and examples."

REAL, HELD = "Real essays", "Inside the interval"
_ROUNDING = 1e-5  # A smaller fall is not counted.


def outcomes(trial: Trial, part: str, others: Sequence[str]) -> pd.DataFrame:
    """For each edit and outcome, the share of the essays, averaged over any traits."""
    dataset, task = trial.dataset, (trial.dataset.prompt_text or "").strip()
    model = model_of(trained_for(trial), trial.config, trial.reading, trial.fold)
    texts = dataset.essays.texts_at(getattr(trial.fold, part))

    def scored(texts: Sequence[str]) -> tuple[np.ndarray, ...]:
        """The scores, the raw scores and the penalties, [essays, traits]; and who is flagged."""
        table = Scorer.of(model).score(texts)
        prefixes = [f"{trait.name}_" if trait.name else "" for trait in model.card.traits]
        columns = ([p + name for p in prefixes] for name in ("score", "raw_score", "penalty"))
        # A whole class with one trick is easy to find, and would flatter the guards.
        flagged = table["advisories"].str.replace("concern|shared_text|;", "", regex=True) != ""
        return *(table[names].to_numpy() for names in columns), flagged.to_numpy()[:, None]

    score, raw, penalty, flagged = scored(texts)
    assert (task_words := model.engine.read(texts).task_words) is not None
    shares = {
        (REAL, FLAGGED): flagged,
        (REAL, "Pay a penalty"): penalty.any(axis=1),
        (REAL, "Lose text as the task's"): task_words > 0,
    }
    texts, score, raw = texts[:EDITED_ESSAYS], score[:EDITED_ESSAYS], raw[:EDITED_ESSAYS]
    for (name, outcome), edit in tricks.tricks(part, task, others, random.Random(1)).items():
        new_score, new_raw, _, flagged = scored(list(map(edit, texts)))
        shares[name, outcome] = {
            MOVED: new_score != score,
            RAISED: (new_score > score) & ~flagged,
            LOWERED: new_raw < raw - _ROUNDING,
            FLAGGED: flagged,
        }[outcome]
    rows = [(*key, np.mean(happened)) for key, happened in shares.items()]
    return pd.DataFrame(rows, columns=["edit", "outcome", "share"])


def coverage(dataset: Dataset, raw_by_fold: Sequence[np.ndarray]) -> pd.DataFrame:
    """Whether each test essay's interval holds its score, with the predicted score and the trait.

    A run sets its margins on all its folds' test essays. Here each fold's come from the others'.
    """
    tables = []
    for column, scale in enumerate(dataset.scales):
        human = [dataset.scores[fold.test, column] for fold in dataset.folds]
        raw = [own[:, column] for own in raw_by_fold]
        for k, own in enumerate(human):
            given, said = (np.concatenate(each[:k] + each[k + 1 :]) for each in (human, raw))
            card = TraitCard(
                None, scale, margin_of(given, said), None, margins_of(given, said, scale)
            )
            found = judge(raw[k], card)
            held = (found["low"] <= own) & (own <= found["high"])
            tables.append(pd.DataFrame({"trait": column, "score": found["score"], "held": held}))
    return pd.concat(tables).dropna()


def table(
    study: Study,
    models: Sequence[str],
    part: str,
    everything: Sequence[Dataset],
    learners: Dataset | None,
) -> pd.DataFrame:
    some = [e.essays.texts_at(getattr(e.folds[0], part)[:OTHER_ESSAYS]) for e in everything]

    def shares(study: Study) -> pd.DataFrame:
        """A column for each prompt. The intervals need all the folds, and so the test essays."""
        others = {
            own: [text for prompt, texts in enumerate(some, 1) if prompt != own for text in texts]
            for own in study.plan.datasets
        }
        tables = study.tables(outcomes, part, each=others, reads=[str(tricks.FILLER_FILE)])
        found = pd.concat([t.set_index(["edit", "outcome"])["share"] for t in tables], axis=1)
        found.columns = [cell.prompt for cell in study.cells]
        return pd.concat([found, _held(study)]) if part == "test" else found

    columns: dict[str, pd.Series] = {}
    for model in models:
        own = shares(study.changed(model))
        if part == "test" and SKEWED_PROMPT in study.plan.datasets and model == "ridge":
            skewed = _on(study, _skewed(everything[SKEWED_PROMPT - 1]))
            own.loc[("The same, on a skewed scale", HELD), :] = _held(skewed).iloc[-1, 0]
        is_high_good = [o in (LOWERED, HELD) or (o == FLAGGED and e != REAL) for e, o in own.index]
        worst = own.min(axis=1).where(is_high_good, own.max(axis=1))
        columns |= {f"`{model}`": own.mean(axis=1), f"`{model}`, worst prompt": worst}
    if learners:
        learners = dataclasses.replace(learners, prompt_text=LEARNERS_TASK)
        columns["`ridge`, learners' essays"] = shares(_on(study, learners)).iloc[:, 0]
    found = 100 * pd.concat(columns, axis=1)
    return found.rename_axis(["Essays", "Per cent"]).reset_index()


def _held(study: Study) -> pd.DataFrame:
    study, columns = study.changed(folds=FOLDS), {}
    tables = list(zip(study.cells, study.tables(held_out_scores), strict=True))
    for prompt, dataset in study.plan.datasets.items():
        found = coverage(dataset, [t.to_numpy() for cell, t in tables if cell.prompt == prompt])
        by_score = found.groupby(["trait", "score"])["held"].agg(["mean", "size"])
        columns[prompt] = {
            (REAL, HELD): found["held"].mean(),
            ("Those at the worst predicted score", HELD): (
                by_score["mean"][by_score["size"] >= FEWEST_AT_A_SCORE].min()
            ),
        }
    return pd.DataFrame(columns)


def _on(study: Study, dataset: Dataset) -> Study:
    """`ridge`, on essays that are none of the eight prompts."""
    study = study.changed("ridge")
    return dataclasses.replace(study, plan=dataclasses.replace(study.plan, datasets={0: dataset}))


def _skewed(dataset: Dataset) -> Dataset:
    essays = dataset.essays
    scale = ScoreScale(0, essays.scale.maximum - SKEWED_ZERO)
    scores = np.maximum(essays.scores - SKEWED_ZERO, 0)
    return dataset.with_essays(dataclasses.replace(essays, scores=scores, scale=scale))
