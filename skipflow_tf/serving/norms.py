"""How a scorer treats ordinary essays: a few dozen numbers, and no student's text.

The measures of a model overlap, and a network has none, so its own weights would tell a teacher
little. Instead its raw scores are regressed on the qualities that a teacher knows. Among real
essays, misspellings go with bolder words and so can seem to help. Edited copies show their cost.
"""

import dataclasses
import functools
import random
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import EXTRAS
from skipflow_tf.models.kind import Engine
from skipflow_tf.serving.wording import words_of
from skipflow_tf.storage import files
from skipflow_tf.text.english import are_english, count_misspellings
from skipflow_tf.text.errors import misspell
from skipflow_tf.text.reading import Reading
from skipflow_tf.text.spelling import STOPS, visible

_WINDOW = 50
_LONG_WORD = 7
_SENTENCE = re.compile(f"[^\\W_][^{re.escape(STOPS)}]*")


class Measure(NamedTuple):
    quality: str
    label: str
    sign: int  # Whether more of it is better, or worse, or either.


MEASURES = (
    Measure("length", "Words", 1),
    Measure("vocabulary", f"Different words in every {_WINDOW}", 1),
    Measure("vocabulary", "Long words in every 100", 1),
    Measure("spelling", "Misspelt words in every 100", -1),
    Measure("sentences", "Words in a sentence", 0),
    Measure("sentences", "Commas in every 100 words", 1),
)

_FEWEST_ESSAYS, _MOST_ESSAYS = 100, 1000
_FEWEST_A_BAND, _MOST_BANDS = 5, 7
_PRIOR_ESSAYS = 30  # The weight of the belief that a rater gives the raw score, on average.
_EDITED_ESSAYS = 20
_QUALITY_OF_TERM = np.array(["length", *(each.quality for each in MEASURES)])
_SIGN_OF_TERM = np.array([1, *(each.sign for each in MEASURES)])


@dataclasses.dataclass(frozen=True)
class Band:
    """The essays that raters scored from `low` to `high`."""

    low: float
    high: float
    essays: int
    measures: list[float]  # Medians.
    points: dict[str, float]  # The mean of each part of their raw scores.


@dataclasses.dataclass(frozen=True, eq=False)
class Norms:
    rater_line: list[float]  # The slope and intercept of the raters' scores on the raw scores.
    average: float  # Raw score.
    least: list[float]  # Of each measure. Nothing is extrapolated beyond these.
    most: list[float]
    centres: list[float]  # Of each of `_terms`.
    weights: list[float]
    qualities: list[str]
    explained: float = 0  # The share of the raw scores' variance that the qualities account for.
    bands: list[Band] = dataclasses.field(default_factory=list)

    def expected(self, raw: np.ndarray) -> np.ndarray:
        """What raters give, on average, to essays with these raw scores."""
        return np.polyval(self.rater_line, raw)

    def parts(self, measures: np.ndarray, raw: np.ndarray) -> dict[str, np.ndarray]:
        """Points above or below `average`. `wording` is all that the qualities leave."""
        points = (_terms(measures.clip(self.least, self.most)) - self.centres) * self.weights
        parts = {name: points[:, name == _QUALITY_OF_TERM].sum(1) for name in self.qualities}
        return {**parts, "wording": raw - self.average - sum(parts.values())}

    def with_bands(
        self, measures: np.ndarray, raw: np.ndarray, human: np.ndarray, scale: ScoreScale
    ) -> "Norms":
        parts, human = self.parts(measures, raw), scale.nearest(human)
        bands = [
            Band(
                float(human[rows].min()),
                float(human[rows].max()),
                len(rows),
                np.median(measures[rows], axis=0).tolist(),
                {name: float(points[rows].mean()) for name, points in parts.items()},
            )
            for rows in _bands(human)
        ]
        explained = 1 - parts["wording"].var() / raw.var() if np.ptp(raw) else 0
        return dataclasses.replace(self, explained=float(explained), bands=bands)


def fit_norms(
    engine: Engine, reading: Reading, held_out: np.ndarray, raw: np.ndarray, more: np.ndarray
) -> list[Norms]:
    """For each trait: from the `raw` scores of the rows `held_out`, and `more` if those are few."""
    dataset, (essays, task) = reading.dataset, reading.as_read(engine.mends)
    # Traits that have the same essays ask about the same texts.
    measured = functools.cache(functools.partial(measure, also_right=task.words))
    read, is_english, fitted = functools.cache(engine.read), are_english(essays.texts), []
    for column, (scale, human) in enumerate(zip(dataset.scales, dataset.scores.T, strict=True)):
        shuffle = np.random.default_rng(0).permutation
        kept = shuffle(np.flatnonzero(~np.isnan(raw[:, column] + human[held_out])))
        rows, scores = held_out[kept], raw[kept, column].astype(float)
        rater_line = _rater_line(human[rows], scores)
        added = shuffle(more[~np.isnan(human[more])])[: max(_FEWEST_ESSAYS - len(rows), 0)]
        if len(added):
            found = read(tuple(essays.texts_at(added))).raw_score[:, column]
            rows, scores = np.concatenate([rows, added]), np.concatenate([scores, found])
        kept = np.flatnonzero(~np.isnan(scores))[:_MOST_ESSAYS]
        rows, scores = rows[kept], scores[kept]
        versions = _edited(texts := tuple(essays.texts_at(rows)))
        edits = _moves(measured(versions), read(versions).raw_score[:, column])
        norms = _regressed(measured(texts), scores, edits, rater_line, is_english)
        fitted.append(norms.with_bands(measured(texts), scores, human[rows], scale))
    return fitted


def norms_of_batch(engine: Engine, texts: list[str], scales: Sequence[ScoreScale]) -> list[Norms]:
    """For essays that no rater scored, none of them blank. The engine's scores band them."""
    texts, versions, fitted = texts[:_MOST_ESSAYS], _edited(texts), []
    measures, of_versions = measure(texts), measure(versions)
    scores = (engine.read(each).raw_score.T.astype(float) for each in (texts, versions))
    for scale, raw, edited in zip(scales, *scores, strict=True):
        norms = _regressed(
            measures, raw, _moves(of_versions, edited), [1.0, 0.0], are_english(texts)
        )
        fitted.append(norms.with_bands(measures, raw, raw, scale))
    return fitted


def write_norms(folder: Path, norms: Sequence[Norms | None]) -> None:
    for path, own in zip(_files(folder, len(norms)), norms, strict=True):
        if own:
            files.write_json(path, dataclasses.asdict(own))


def read_norms(folder: Path, traits: int) -> list[Norms | None]:
    """A scorer can do without them."""
    return [_read(path) if path.exists() else None for path in _files(folder, traits)]


def measure(texts: Sequence[str], also_right: Collection[str] = ()) -> np.ndarray:
    """[essays, MEASURES], counted as a teacher could count them."""
    counts = [_measure(visible(text), also_right) for text in texts]
    return np.array(counts, float).reshape(-1, len(MEASURES))


def _measure(text: str, also_right: Collection[str]) -> list[float]:
    words, misspelt = words_of(text) or [""], count_misspellings(text, also_right)
    last = max(len(words) - _WINDOW, 0)
    windows = [words[start : start + _WINDOW] for start in (*range(0, last, _WINDOW), last)]
    long_words = sum(len(word) >= _LONG_WORD for word in words)  # Misspelt or not.
    return [
        len(words),
        sum(len(set(window)) for window in windows) / len(windows) * _WINDOW / len(windows[0]),
        100 * long_words / len(words),
        100 * misspelt / len(words),
        len(words) / max(len(_SENTENCE.findall(text)), 1),
        100 * text.count(",") / len(words),
    ]


def _files(folder: Path, traits: int) -> list[Path]:
    names = ["norms"] if traits == 1 else [f"norms_{column}" for column in range(traits)]
    return [folder / EXTRAS / f"{name}.json" for name in names]


def _read(path: Path) -> Norms:
    stored = files.read_json(path)
    try:
        norms = Norms(**{**stored, "bands": [Band(**band) for band in stored["bands"]]})
        norms.parts(np.array([band.measures for band in norms.bands]), norms.expected(np.ones(1)))
    except (LookupError, TypeError, ValueError) as error:
        raise SkipFlowError(f"{path}: is damaged: {error}") from error
    return norms


def _regressed(
    measures: np.ndarray,
    raw: np.ndarray,
    edits: np.ndarray,
    rater_line: list[float],
    is_english: bool,
) -> Norms:
    qualities = list(dict.fromkeys(each.quality for each in MEASURES))
    if not is_english:
        qualities.remove("spelling")
    terms = _terms(measures)
    centres, deviations = terms.mean(axis=0), terms.std(axis=0)
    used = np.isin(_QUALITY_OF_TERM, qualities) & (deviations > 1e-9)
    scaling = used / np.maximum(deviations, 1e-9)
    # Each edit counts for as much as many essays, since nothing else changed with it.
    rows = np.vstack(
        [np.column_stack([terms - centres, raw - raw.mean()]), edits * np.sqrt(len(raw) / 2)]
    )
    z, y = rows[:, :-1] * scaling, rows[:, -1]
    # On some scales, such as a count of errors, the lower score is the better.
    fits = (_ridge_with_signs(z, y, better * _SIGN_OF_TERM) for better in (1, -1))
    weights = scaling * min(fits, key=lambda fit: np.sum((z @ fit - y) ** 2))
    arrays = measures.min(axis=0), measures.max(axis=0), centres, weights
    least, most, centres, weights = (array.tolist() for array in arrays)
    return Norms(rater_line, float(raw.mean()), least, most, centres, weights, qualities)


def _ridge_with_signs(z: np.ndarray, y: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Counts overlap, so a free fit may credit one with what it takes from another.

    The richest vocabulary could then get the fewest points for it. Such a count is left out.
    """
    while True:
        weights = np.linalg.solve(z.T @ z + np.eye(z.shape[1]), z.T @ y)
        if (signs * weights).min() >= 0:
            return weights
        z = z * (np.arange(z.shape[1]) != np.argmin(signs * weights))


def _terms(measures: np.ndarray) -> np.ndarray:
    """Logarithms, as more of a thing counts for ever less; and the length's root, for its curve."""
    return np.column_stack([np.sqrt(measures[:, 0]), np.log1p(measures)])


def _edited(texts: Sequence[str]) -> tuple[str, ...]:
    """A few of the essays as they were written, then misspelt, and then without their commas."""
    texts, dice = texts[:_EDITED_ESSAYS], random.Random(0)
    return (*texts, *(misspell(t, dice) for t in texts), *(t.replace(", ", " ") for t in texts))


def _moves(measures: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """[2 * essays, terms + 1]: how the terms and the raw score move, among `_edited` essays."""
    as_written, *edited = np.split(np.column_stack([_terms(measures), raw]), 3)
    return np.concatenate(edited - as_written)


def _rater_line(human: np.ndarray, raw: np.ndarray) -> list[float]:
    """Least squares, drawn towards rater = raw as far as the essays are few."""
    if len(raw) < 3 or np.ptp(raw) == 0:
        return [1.0, 0.0]
    trust = len(raw) / (len(raw) + _PRIOR_ESSAYS)
    return (trust * np.polyfit(raw, human - raw, 1) + [1, 0]).tolist()


def _bands(human: np.ndarray) -> list[np.ndarray]:
    """The rows at each score. Scores with few essays, or on a fine scale, are taken together."""
    scores = np.unique(human)
    fewest = max(_FEWEST_A_BAND, len(human) / (_MOST_BANDS + 1) * (len(scores) > _MOST_BANDS))
    bands: list[list[int]] = [[]]
    for score in scores:
        if len(bands[-1]) >= fewest and np.sum(human >= score) >= max(_FEWEST_A_BAND, fewest / 2):
            bands.append([])
        bands[-1] += np.flatnonzero(human == score).tolist()
    return list(map(np.array, bands))
