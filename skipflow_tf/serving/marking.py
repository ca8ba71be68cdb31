"""Marking a class: its essays are read once, and each mark then improves the others' scores."""

import dataclasses
import functools
import logging
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skipflow_tf.data.copies import fingerprint
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import ScaleLike, as_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.measures import doubt
from skipflow_tf.marking.markbook import MOST_TRAITS, Mark, Markbook, shown
from skipflow_tf.marking.outlook import Prior
from skipflow_tf.marking.predictions import Predictions, Track
from skipflow_tf.marking.second_look import second_looks
from skipflow_tf.marking.sheet import decided_columns
from skipflow_tf.marking.students import Student
from skipflow_tf.models.across import ANCHORS, FEWEST_MARKS, NAME, UNANCHORED
from skipflow_tf.models.across.batch import read_batch
from skipflow_tf.models.across.learning import Fit, Learner, robust_deviation, to_mark
from skipflow_tf.models.across.level import usual_deviation
from skipflow_tf.models.across.model import StoredModel
from skipflow_tf.models.card import Card, TraitCard, length_limits
from skipflow_tf.models.kind import Readings
from skipflow_tf.models.plus.engine import PlusEngine, UsedEncoder
from skipflow_tf.readers import Row, essay_to_score
from skipflow_tf.readers.cells import plain_cell
from skipflow_tf.readers.sheet import column_name
from skipflow_tf.serving.advisories import PARTS, SAMPLE_ESSAYS, TextChecks, urgency
from skipflow_tf.serving.norms import norms_of_batch
from skipflow_tf.serving.scorer import RunModel, Scorer, all_advisories, judge
from skipflow_tf.serving.wording import MIN_ESSAYS, Language, TopicNorms, TopicWords, tokenize
from skipflow_tf.settings.config import Config
from skipflow_tf.storage import checksum
from skipflow_tf.text.english import is_another_language

logger = logging.getLogger(__name__)

FAR = 3.5  # Deviations below the median, for an essay that is unlike the rest.
_ANY_SCALE = ScoreScale(1, 6)  # For the ranking and the advisories, which need no marks.
# What other prompts leave in doubt about a new one. Its level is the marks' alone.
UNLIKE, ERROR_SCATTER, SLOPE_SCATTER = 0.1, 0.3, 0.12
SHORT = 1.5  # Its credit falls to none for answers so many times shorter than any that it learnt.

# An essay's position from 0 -> its mark, in the order given. Or a trait's name -> those.
Given = Mapping[Any, Any]

NO_SCORES = {
    "too_few_marks": f"The essays are ranked, but only a person's marks can place them on the "
    f"scale. That takes at least {FEWEST_MARKS} marks, and {ANCHORS} are better.",
    "equal_marks": "The marks so far are all the same, so they cannot show how far apart the "
    "essays are. Mark more, with some of the best and some of the weakest.",
    "marks_disagree": "The marks so far do not rise with the ranking. Check that each is on the "
    "right essay and that the scale runs the right way, and mark some more.",
}
_NOT_LEARNT = "The scorer did not learn from this mark, because {}."
NO_ESSAY, ZERO = map(_NOT_LEARNT.format, ["the essay cannot be scored", "0 is not on the scale"])
STRAY = _NOT_LEARNT.format("it is far from those of similar essays. Check that it is not a slip")


class RankedClass:
    """All that marks do not change. It holds counts and measures, and no essay."""

    def __init__(self, source: StoredModel, texts: Sequence[str], encoder: str | None) -> None:
        used = UsedEncoder.of(Config.create("ridge", encoder=encoder)) if encoder else None
        essays = [essay_to_score(text, source.text_rules) for text in texts]
        foreign = _not_english(essays) if source.is_built_in else set()
        self.source = source
        self.checksum = checksum.of_values(
            [source.checksum, used and used.checksum, sorted(set(map(fingerprint, essays)))]
        )
        self.batch, self.yardstick = read_batch(
            ["" if row in foreign else essay for row, essay in enumerate(essays)], used
        )
        self.learner, self.penalties = Learner(source.model, self.batch), self.batch.penalties()
        # A comment, or an acceptance, changes no fit.
        self.fit = functools.lru_cache(2 * MOST_TRAITS)(self.learner.fit)
        self.checks = _fit_checks([essays[row] for row in self.batch.first_essays])

        found = self._assessed(essays)
        for row in foreign:
            found[row] = [*({"concern"} & set(found[row])), "not_english"]
        self.advisories = [";".join(each) for each in map(all_advisories, essays, found)]

    def mark(
        self, scale: ScaleLike | None = None, marks: Given | None = None, guess_level: bool = False
    ) -> "Marking":
        """The scores that follow from all the `marks` so far.

        They map an essay's position, from 0, to the score or label that a person gave it, in the
        order given. For traits, map each trait's name to its marks. With `guess_level` there are
        scores even if the marks cannot set the scale.
        """
        students = [Student(str(n), row=Row(n, {})) for n in range(len(self.advisories))]
        given = _by_trait(marks, len(students))
        stated = None if scale is None else as_scale(scale)
        book = Markbook(students, scale=stated, traits=list(given))
        for trait, cells in given.items():
            for row, cell in cells.items():
                try:
                    book.give(students[row], trait, plain_cell(cell))
                except SkipFlowError as error:
                    raise SkipFlowError(f"{trait or 'The marks'}, row {row}: {error}") from None
        return self.marking(book, guess_level)

    def marking(self, book: Markbook, guess_level: bool = False) -> "Marking":
        if guess_level and not book.scale:
            raise SkipFlowError("Give the scale of the marks, as in --scale=1:6.")
        scale = book.scale or _ANY_SCALE
        traits = [_Trait(name, scale, book.marks(name), self, guess_level) for name in book.traits]
        return Marking(self, book, traits, guess_level)

    def prior(self, scale: ScoreScale) -> Prior:
        model, length = self.source.model, self.batch.log_length
        deviation, slope = usual_deviation(model.prompts, scale.size - 1, length), model.correlation
        shortness = (min(prompt.log_length for prompt in model.prompts) - length) / np.log(SHORT)
        if shortness >= 1:
            return Prior(deviation, 0.5, 0, 0.3, 1, UNLIKE)
        error, unlike = deviation * (1 - slope**2) ** 0.5, np.interp(shortness, [0, 1], [UNLIKE, 1])
        return Prior(error, ERROR_SCATTER, slope, SLOPE_SCATTER, 1, float(unlike))

    def model(self, traits: Sequence["_Trait"]) -> RunModel:
        """The traits' fits, as a model that reads one essay at a time. It has no norms."""
        fits = [trait.fit for trait in traits]
        weights = {
            name: np.stack([fit.level.spread * fit.weights[name] for fit in fits], axis=1)
            for name in self.batch.blocks
        }
        intercept = np.array([fit.level.mean + fit.level.spread * fit.offset for fit in fits])
        severity = np.array([fit.severity for fit in fits])
        blend = self.yardstick.blend(weights, intercept, severity, self.batch.ramp())
        card = Card(
            UNANCHORED if any(fit.obstacle for fit in fits) else NAME,
            "saved_model",
            tuple(trait_card(t.scale, t.fit, t.name if traits[1:] else None) for t in traits),
            self.source.synthetic,
            *length_limits(self.batch.words),
            guarded=True,
            mends=True,
            text_rules=self.source.text_rules,
        )
        engine = PlusEngine([blend], [trait.scale for trait in traits])
        return RunModel(engine, card, self.checks, [None] * len(traits))

    def _assessed(self, essays: Sequence[str]) -> list[list[str]]:
        """Each essay's advisories. The batch has all that they need, so none is read again."""
        guessed = _Trait("", _ANY_SCALE, {}, self, guess_level=True)
        raw, of_essays = guessed.columns["raw_score"][:, None], self.batch.of_essays
        words, repeats = np.nan_to_num(of_essays(self.batch.words)), of_essays(self.penalties) > 0
        readings = Readings(raw, 0 * raw, words, repeated_text=repeats)
        return self.model([guessed]).assess(essays, readings).advisories


class _Trait:
    """One score of a class: its marks, and what was learnt from them."""

    def __init__(
        self,
        name: str,
        scale: ScoreScale,
        marks: Mapping[int, Mark],
        ranked: RankedClass,
        guess_level: bool = False,
    ) -> None:
        self.name, self.scale, self.marks, self._ranked = name, scale, marks, ranked
        places = ranked.batch.places
        self.left_out = {row: ZERO for row, mark in marks.items() if mark.point is None}
        self.left_out |= {row: NO_ESSAY for row in marks if places[row] < 0}
        self._points = {r: float(m.point or 0) for r, m in marks.items() if r not in self.left_out}
        self.fit = self._fit_of(self._points)
        self._strays = frozenset(np.compress(self.fit.strays, list(self._points)).tolist())
        self.left_out |= dict.fromkeys(self._strays, STRAY)
        self.learnt = [row for row in marks if row not in self.left_out]
        self.no_scores = None if guess_level else self.fit.obstacle

    def track(self) -> Track:
        # An essay that several share counts once, or each of its marks would vouch for the others.
        batch = self._ranked.batch
        distinct = {batch.places[row]: row for row in self._points}.values()
        points = {row: self._points[row] for row in distinct}
        fractions = self._fit_of(points).fractions(self._ranked.penalties, held_out=True)
        raw = batch.of_essays(self.scale.from_unit(fractions))
        prior, score = self._ranked.prior(self.scale), self.scale.nearest(raw)
        return Track(self.name, self.scale, raw, score, prior, points, self._strays)

    def _fit_of(self, points: Mapping[int, float]) -> Fit:
        places = self._ranked.batch.places
        return self._ranked.fit(self.scale, tuple((places[r], p) for r, p in points.items()))

    @functools.cached_property
    def columns(self) -> dict[str, Any]:
        """Those of `Scorer.score`, and the essay's `doubt` and `rank`."""
        batch, fit, card = self._ranked.batch, self.fit, trait_card(self.scale, self.fit)
        withheld = np.nan if self.no_scores else 0
        raw = (
            batch.of_essays(self.scale.from_unit(fit.fractions(self._ranked.penalties))) + withheld
        )
        columns = judge(raw, card)
        columns["penalty"] = self.scale.from_unit(batch.of_essays(fit.fractions(0))) - raw
        columns["doubt"] = doubt(raw, raw, card.margin, self.scale)
        columns["doubt"][list(self.marks)] = 0
        if self.scale.labels:
            columns["label"] = self.scale.labels_of(columns["score"])

        # Not by the scores, which are level at the ends of the scale.
        merit = fit.level.spread * fit.standing - fit.severity * self._ranked.penalties
        ranks = pd.Series(batch.of_essays(merit)).rank(method="min", ascending=False)
        return columns | {"rank": ranks.to_numpy()}


class Marking:
    """A class's scores after some marks. For another mark, call `RankedClass.mark` again."""

    def __init__(
        self, ranked: RankedClass, book: Markbook, traits: Sequence[_Trait], guesses_level: bool
    ) -> None:
        self._ranked, self.book, self.scale, self.traits = ranked, book, book.scale, traits
        self.guesses_level = guesses_level

    @functools.cached_property
    def predictions(self) -> Predictions:
        own = {trait.name: trait.columns for trait in self.traits}

        def of_each_trait(*names: str) -> dict[str, Any]:
            return {column_name(t, n): c[n] for t, c in own.items() for n in names if n in c}

        places, flagged = self._ranked.batch.places, np.array(self._ranked.advisories) != ""
        table = of_each_trait("score", "raw_score", "low", "high", "label")
        table |= {"advisories": self._ranked.advisories, "needs_review": flagged}
        table["review_priority"] = np.mean([c["doubt"] for c in own.values()], axis=0)
        table["review_priority"] += [urgency(each.split(";")) for each in self._ranked.advisories]
        table |= of_each_trait("penalty")
        table["in_training"] = np.isin(places, places[self._learnt()])
        table["scorer"] = self.checksum
        obstacles = {NO_SCORES[t.fit.obstacle]: t.name for t in self.traits if t.fit.obstacle}
        is_of_all = len(obstacles) == 1 and all(trait.fit.obstacle for trait in self.traits)
        return Predictions(
            self.book,
            pd.DataFrame(table | of_each_trait("rank")),
            [trait.track() for trait in self.traits if not trait.fit.obstacle],
            " ".join(_about("" if is_of_all else name) + why for why, name in obstacles.items()),
            self.next,
            {trait.name: trait.left_out for trait in self.traits},
        )

    @functools.cached_property
    def checksum(self) -> str:
        """Of all that the scores follow from. A scorer that is saved gets one of its own."""
        places = self._ranked.batch.places
        marks = [
            sorted((int(places[row]), t.marks[row].point) for row in t.learnt) for t in self.traits
        ]
        return checksum.of_values([self._ranked.checksum, str(self.scale), marks])

    @property
    def scores(self) -> pd.DataFrame:
        """The columns of `Scorer.score`, each score's `rank`, and people's marks."""
        decided = decided_columns(self.book)
        marks = pd.DataFrame(
            {name: own for name, own in decided.items() if name.endswith("_score")}
        )
        marks = marks if self.scale and self.scale.labels else marks.astype(float)
        looks = marks.index.isin(second_looks(self.predictions))
        return self.predictions.scores.join(marks).assign(second_look=looks)

    def accept(self) -> list[int]:
        """Accepts the predictions that have earned it, and gives their positions."""
        self.predictions.accept_together(places := self.predictions.acceptable())
        return places

    @property
    def next(self) -> list[int]:
        """The positions of up to ten essays to mark next, the most useful first."""
        return self._to_mark(ANCHORS)

    def pick_anchors(self, count: int = ANCHORS) -> list[int]:
        """`count` more essays, in the class's order, which tells nothing of the ranking."""
        if count not in range(1, (left := len(self._ranked.penalties) - len(self._marked())) + 1):
            raise SkipFlowError(
                f"--pick_anchors must be from 1 to {left:,}, the number of different essays with "
                f"no mark, not {count}."
            )
        return sorted(self._to_mark(count))

    def scorer(self, texts: Sequence[str]) -> Scorer:
        """An ordinary scorer that gives these scores. `texts` are those that were read."""
        for trait in self.traits:
            if trait.no_scores:
                raise SkipFlowError(_about(trait.name) + _why_none(trait.no_scores))
        model = self._ranked.model(self.traits)
        essays = [model.cleaned(texts[row]) for row in self._ranked.batch.first_essays]
        learnt = frozenset(fingerprint(model.cleaned(texts[row])) for row in self._learnt())
        card = dataclasses.replace(model.card, learnt=learnt)
        norms = norms_of_batch(model.engine, essays, [trait.scale for trait in self.traits])
        return Scorer.of(dataclasses.replace(model, card=card, norms=norms), self.checksum)

    def warn(self, names: Sequence[str] = ()) -> None:
        """Logs what a person should know before using the scores."""
        for trait in self.traits:
            about = _about(trait.name)
            for row, cause in trait.left_out.items():
                logger.warning(
                    f"warning: {about}{names[row] if names else f'essay {row}'}: {cause}"
                )
            if trait.fit.obstacle and not trait.no_scores:
                logger.warning(
                    f"warning: {about}the level and spread of these scores are a guess, so the "
                    f"whole class may be too high or too low. {NO_SCORES[trait.fit.obstacle]}"
                )

    def progress(self) -> list[str]:
        lines = [
            f"{_about(trait.name)}The scorer learnt from {len(trait.learnt):,} of your marks."
            for trait in self.traits
            if not trait.no_scores
        ]
        return lines or ["There are no scores yet."]

    def __str__(self) -> str:
        return "\n".join([*self.progress(), *self.predictions.advice()])

    def _learnt(self) -> list[int]:
        return [row for trait in self.traits for row in trait.learnt]

    def _marked(self) -> list[int]:
        """Rows of the batch."""
        places = self._ranked.batch.places
        return list({places[row] for trait in self.traits for row in trait.marks} - {-1})

    def _to_mark(self, count: int) -> list[int]:
        essays = self._ranked.batch.first_essays
        scored = [trait.columns["doubt"][essays] for trait in self.traits if not trait.no_scores]
        doubts = np.mean(scored, axis=0) if scored else None
        rows = to_mark(self._ranked.learner.standing, self._marked(), count, doubts)
        return essays[rows].tolist()


def trait_card(scale: ScoreScale, fit: Fit, name: str | None = None) -> TraitCard:
    return TraitCard(name, scale, fit.level.margin * (scale.maximum - scale.minimum), None)


def _by_trait(given: Given | None, count: int) -> dict[str, dict[int, Any]]:
    if given is not None and not hasattr(given, "items"):
        raise SkipFlowError("The marks must map positions to scores, as in {3: 4, 17: 2}.")
    items = {} if given is None else dict(given.items())
    has_traits = items and all(hasattr(own, "items") for own in items.values())
    traits = (
        {str(t or ""): dict(own.items()) for t, own in items.items()} if has_traits else {"": items}
    )
    for row in (row for own in traits.values() for row in own):
        if not (isinstance(row, numbers.Integral) and 0 <= int(row) < count):
            raise SkipFlowError(
                f"There is no essay {row!r} to mark. The positions run from 0 to {count - 1}."
            )
    return traits


def _about(trait: str) -> str:
    return f"{shown(trait)}: " if trait else ""


def _why_none(obstacle: str) -> str:
    return f"There are no scores yet. {NO_SCORES[obstacle]}"


def _not_english(essays: Sequence[str]) -> set[int]:
    # Short answers show their language only together.
    if is_another_language(" ".join(essay[:500] for essay in essays)):
        raise SkipFlowError(
            "These essays do not seem to be in English, the only language that the built-in scorer "
            "knows. For another, train a scorer on marked essays with `skipflow run`."
        )
    return {row for row, essay in enumerate(essays) if is_another_language(essay)}


def _fit_checks(shuffled: Sequence[str]) -> TextChecks:
    """Advisories that are fitted on the very batch that they are to check.

    Nobody has read the batch, and one stray essay would set a threshold that spares all strays.
    """
    texts = shuffled[:SAMPLE_ESSAYS]
    usual = [text for text, is_stray in zip(texts, _strays(texts), strict=True) if not is_stray]
    return TextChecks.fit(usual[len(usual) // 4 :], usual[: len(usual) // 4], None)


def _strays(texts: Sequence[str]) -> np.ndarray:
    """Those far off topic or out of order, each by the statistics of other essays."""
    tokens = tokenize(texts)
    signals, order = np.zeros((len(texts), 4)), np.zeros(len(texts))
    for part in range(PARTS):
        rows = np.arange(len(texts)) % PARTS == part
        rest, unseen = tokens.select(~rows), tokens.select(rows)
        signals[rows] = TopicWords.fit(rest, MIN_ESSAYS).signals(unseen)
        order[rows] = Language.fit(rest, MIN_ESSAYS).word_order(unseen)
    topic = TopicNorms.fit(signals).score(signals)
    is_off_topic = np.median(topic) - topic > FAR * robust_deviation(topic)
    return is_off_topic | (order < 0) & (np.median(order) > 0)
