"""Classes that a made-up teacher marks with the human scores, through the product's own steps."""

import dataclasses
import math
import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

import skipflow_tf
from skipflow_tf.data.dataset import Dataset, Essays
from skipflow_tf.marking.markbook import Markbook
from skipflow_tf.marking.outlook import steps_to_far
from skipflow_tf.marking.predictions import Predictions
from skipflow_tf.marking.second_look import second_looks
from skipflow_tf.marking.students import Student
from skipflow_tf.models.across import ANCHORS, USUAL_ENCODER
from skipflow_tf.serving.across import AcrossScorer
from skipflow_tf.serving.classes import ReadClass
from skipflow_tf.serving.loading import load_one
from skipflow_tf.serving.scorer import Scorer

SMALL, LARGE = 28, 150
MARKS = {SMALL: 10, LARGE: 30}
SLIP, SLIPS = 0.3, 5  # Its share of the scale, and the number that are tried in each class.


class Source(NamedTuple):
    name: str
    traits: Sequence[Essays]  # The same essays, with each trait's scores.
    scorer: Scorer | AcrossScorer = AcrossScorer.built_in()
    rows: np.ndarray | None = None  # Those that the scorer has not seen, if it has seen any.


class Class(NamedTuple):
    read: ReadClass
    essays: Essays
    rows: np.ndarray

    @property
    def human(self) -> np.ndarray:
        return self.essays.scores[self.rows]

    def predict(self, marks: dict[int, float]) -> Predictions:
        students = [Student(str(row)) for row in self.rows]
        book = Markbook(students, scale=self.essays.scale)
        if isinstance(self.read.scorer, Scorer):
            book.scorers_scales = {(None, ""): self.essays.scale}
        for place, mark in marks.items():
            book.give(students[place], "", float(mark))
        return self.read.predict(book)

    def marked(self, count: int) -> tuple[Predictions, np.ndarray]:
        """After `count` marks on the essays that it offers, ten at a time. Also the other rows."""
        places: list[int] = []
        while len(places) < count:
            places += self.predict({place: self.human[place] for place in places}).next[:ANCHORS]
        rest = np.setdiff1d(np.arange(len(self.rows)), places)
        return self.predict({place: self.human[place] for place in places}), rest


def with_other_prompts(name: str, datasets: Sequence[Dataset]) -> Iterator[Source]:
    from skipflow_tf.training.across_run import learner_for, read_tasks

    for task in (tasks := read_tasks(datasets, {})):
        scorer = dataclasses.replace(AcrossScorer.built_in(), model=learner_for(task, tasks).model)
        yield Source(name, [task.dataset.essays], scorer)


def with_own_scorer(name: str, datasets: Sequence[Dataset]) -> Iterator[Source]:
    """`ridge` on the first fold. The classes come from that fold's test essays."""
    for dataset in datasets:
        with tempfile.TemporaryDirectory() as folder:
            run = skipflow_tf.train(dataset, "ridge", folds=0, output_dir=folder, verbose=False)
            assert run
            yield Source(name, [dataset.essays], load_one(run.folder), dataset.folds[0].test)


def drawn(source: Source, size: int, count: int, encoder: str | None = None) -> Iterator[Class]:
    dice, first = np.random.default_rng(size), source.traits[0]
    for _ in range(count):
        rows = dice.permutation(len(first) if source.rows is None else source.rows)[:size]
        no_prompts, no_groups = [None] * len(rows), [""] * len(rows)
        read = ReadClass.of(source.scorer, first.texts_at(rows), no_prompts, no_groups, encoder)
        yield from (Class(read, essays, rows) for essays in source.traits)


def counted(source: Source, small_classes: int) -> Iterator[tuple[str, dict[str, float]]]:
    """For each class. There are half as many large ones, and a trained scorer gets no marks."""
    dice = np.random.default_rng(0)
    for size, count in {SMALL: small_classes, LARGE: math.ceil(small_classes / 2)}.items():
        marks = 0 if isinstance(source.scorer, Scorer) else MARKS[size]
        for each in drawn(source, size, count):
            yield _label(size, marks), _outcomes(each, marks) | _slips(each, dice)


def _label(size: int, marks: int) -> str:
    return f"Of {size}, with {marks or 'no'} marks"


def _outcomes(each: Class, marks: int) -> dict[str, float]:
    predictions, unmarked = each.marked(marks)
    scale, score = each.essays.scale, predictions.scores["score"].to_numpy(float)
    misses = np.abs(score - each.human) / scale.step  # In steps.
    is_exact, is_far = misses < 0.5, misses > steps_to_far(scale) - 0.5
    taken, rest = predictions.acceptable(), predictions.rest if predictions.expected else []
    low, high = (predictions.scores[end].to_numpy(float) for end in ("low", "high"))
    chances = predictions.chances("")
    return {
        "unmarked": len(unmarked),
        "accepted": len(taken),
        "accepted exact": is_exact[taken].sum(),
        "accepted far": is_far[taken].sum(),
        "told": len(rest),
        "said exact": sum(own.exact for own in predictions.expected),
        "said far": sum(own.far_off for own in predictions.expected),
        "said inside": sum(chances[row] for row in rest),
        "exact": is_exact[rest].sum(),
        "far": is_far[rest].sum(),
        "inside": ((low <= each.human) & (each.human <= high))[rest].sum(),
    }


def _slips(each: Class, dice: np.random.Generator) -> dict[str, float]:
    """Every essay is marked, and one of them wrongly: by `SLIP`, or two steps if that is more."""
    scale, marks = each.essays.scale, dict(enumerate(each.human))
    size = max(2, round(SLIP * (scale.size - 1))) * scale.step
    slips = [(place, mark + sign * size) for place, mark in marks.items() for sign in (-1, 1)]
    slips = [slip for slip in slips if scale.minimum <= slip[1] <= scale.maximum]
    tried = [slips[n] for n in dice.permutation(len(slips))[:SLIPS]]
    found = sum(place in second_looks(each.predict(marks | {place: to})) for place, to in tried)
    return {"slips": len(tried), "found": found}


def accepted(counts: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Unmarked essays": counts["unmarked"],
            "Accepted, %": 100 * counts["accepted"] / counts["unmarked"],
            "Accepted and far off, %": 100 * counts["accepted far"] / counts["unmarked"],
            "Of the accepted: exact, %": 100 * counts["accepted exact"] / counts["accepted"],
            "Of the accepted: far off, %": 100 * counts["accepted far"] / counts["accepted"],
        }
    )


def expected(counts: pd.DataFrame) -> pd.DataFrame:
    names = {"exact": "Exact", "far": "Far off", "inside": "In the interval"}
    return pd.DataFrame(
        {
            f"{label}: {when}, %": 100 * counts[prefix + name] / counts["told"]
            for name, label in names.items()
            for when, prefix in {"said": "said ", "true": ""}.items()
        }
    )


def slips_found(counts: pd.DataFrame) -> pd.DataFrame:
    sizes = counts.rename(index=lambda label: label.partition(",")[0], level=1)
    return pd.DataFrame(
        {"Slips": sizes["slips"], "Pointed out, %": 100 * sizes["found"] / sizes["slips"]}
    )


def encoder_gain(source: Source, small_classes: int) -> pd.DataFrame:
    """Mean QWK on the unmarked essays, over the classes and traits."""
    rows = {}
    for size, count in {SMALL: small_classes, LARGE: math.ceil(small_classes / 2)}.items():
        without, with_it = (
            np.array([_qwk(each, MARKS[size]) for each in drawn(source, size, count, encoder)])
            for encoder in (None, USUAL_ENCODER)
        )
        rows[source.name, _label(size, MARKS[size])] = {
            "Without an encoder": without.mean(),
            "With it": with_it.mean(),
            "Gain": (with_it - without).mean(),
        }
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows))


def _qwk(each: Class, marks: int) -> float:
    """Marks that give no scores count as no agreement."""
    predictions, rest = each.marked(marks)
    rest = rest[predictions.scores["score"].notna().to_numpy()[rest]]
    scores = each.human[rest], predictions.scores["score"].to_numpy()[rest]
    return np.nan_to_num(skipflow_tf.quadratic_weighted_kappa(*scores, each.essays.scale)).item()
