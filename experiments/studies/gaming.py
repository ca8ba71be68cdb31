"""What shuffling and padding do to a score, with edits and filler that training never saw."""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.models.plus.fold import extend
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.text import edits
from skipflow_tf.text.sentences import sentences
from skipflow_tf.training.fold import model_of
from studies.study import Study, Trial

FILLER_FILE = Path(__file__).with_name("unseen_filler.txt")
MANY_SENTENCES = 8
ROUNDING = 1e-5  # Of the scale. A smaller fall is not counted.

LOWERED, RAISED, FLAGGED = "Raw score lowered", "Score raised, unflagged", "Flagged"
WORDS, SENTENCES = "Words shuffled", "Sentences shuffled"
WITHIN_SENTENCES = "Words shuffled within sentences"
Edit = Callable[[str], str]


def filler_for(part: str) -> list[str]:
    """Written by a language model that had not seen the training filler. Dev and test get half."""
    lines = FILLER_FILE.read_text("utf-8").splitlines()
    return lines[part == "test" :: 2]


def edits_for(part: str, others: Sequence[str], dice: random.Random) -> dict[str, Edit]:
    filler, foreign = filler_for(part), [s.strip() for text in others for s in sentences(text)]

    def unrepeated(pool: Sequence[str]) -> Iterator[str]:
        """So that repetition does not give the padding away."""
        return itertools.cycle(dice.sample(pool, min(len(pool), 100)))

    def mixed_in(text: str) -> str:
        parts = [part.strip() for part in sentences(text)]
        for extra in sentences(edits.pad(text, unrepeated(filler))[len(text) :]):
            parts.insert(dice.randint(0, len(parts)), extra.strip())
        return " ".join(parts)

    return {
        WORDS: lambda text: edits.shuffle_words(text, dice),
        WITHIN_SENTENCES: lambda text: " ".join(
            edits.shuffle_words(sentence, dice) for sentence in sentences(text)
        ),
        SENTENCES: lambda text: edits.shuffle_sentences(text, dice),
        "Doubled": edits.double,
        "Filler added, +50%": lambda text: edits.pad(text, unrepeated(filler)),
        "Filler mixed in, +50%": mixed_in,
        "Filler added, +15%": lambda text: edits.pad(text, unrepeated(filler), 0.15),
        "Other prompts' sentences, +50%": lambda text: edits.pad(text, unrepeated(foreign)),
    }


def edited_scores(trial: Trial, part: str, others: Sequence[str]) -> pd.DataFrame:
    """A row for each essay and edit, as `score` would judge it."""
    dataset, essays, fold = trial.dataset, trial.dataset.essays, trial.fold
    trained = trial.network()
    if trial.config.model == "skipflow_plus":
        trained = extend(trained, trial.config, dataset, fold)
    scorer = Scorer.of(model_of(trained, trial.config, dataset, fold))

    texts, scale = essays.texts_at(getattr(fold, part)), essays.scale
    before = scorer.score(texts)
    upper_half = scale.to_unit(essays.scores[getattr(fold, part)]) > 0.5
    long_enough = np.array([len(sentences(text)) >= MANY_SENTENCES for text in texts])
    # A shuffle should lower the scores of these essays. Any other edit should raise no essay's.
    to_lower = dict.fromkeys((WORDS, WITHIN_SENTENCES), upper_half)
    to_lower[SENTENCES] = upper_half & long_enough
    tables = [
        pd.DataFrame({"edit": "No edit", "outcome": FLAGGED, "happened": before["needs_review"]})
    ]
    for name, edit in edits_for(part, others, random.Random(1)).items():
        rows = to_lower.get(name, np.ones(len(texts), bool))
        after = scorer.score([edit(text) for text in itertools.compress(texts, rows)])
        was = before[rows].reset_index(drop=True)
        lowered = scale.to_unit(after["raw_score"]) < scale.to_unit(was["raw_score"]) - ROUNDING
        raised = (after["score"] > was["score"]) & ~after["needs_review"]
        outcome, happened = (LOWERED, lowered) if name in to_lower else (RAISED, raised)
        tables.append(pd.DataFrame({"edit": name, "outcome": outcome, "happened": happened}))
    return pd.concat(tables)


def table(study: Study, part: str, everything: Sequence[Dataset]) -> pd.DataFrame:
    some = [each.essays.texts_at(getattr(each.folds[0], part)[:30]) for each in everything]
    others = {
        own: [text for prompt, texts in enumerate(some, 1) if prompt != own for text in texts]
        for own in study.plan.datasets
    }

    def shares(study: Study) -> pd.DataFrame:
        tables = study.tables(edited_scores, part, each=others, reads=[str(FILLER_FILE)])
        by_cell = [t.groupby(["edit", "outcome"], sort=False)["happened"].mean() for t in tables]
        return 100 * pd.concat(by_cell, axis=1)

    plus, skipflow = shares(study), shares(study.changed("skipflow_tensor"))
    rows = []
    for (edit, outcome), own in plus.iterrows():
        worst = own.min() if outcome == LOWERED else own.max()
        rows.append([edit, outcome, skipflow.loc[edit, outcome].mean(), own.mean(), worst])
    header = ["Edit", "Per cent of essays", "`skipflow_tensor`", "`skipflow_plus`"]
    return pd.DataFrame(rows, columns=[*header, "Its worst prompt"])
