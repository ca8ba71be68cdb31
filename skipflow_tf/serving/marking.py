"""Marking a class: its essays are read once, and each mark then improves the others' scores."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skipflow_tf.data.copies import fingerprint
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import Mark, ScaleLike, as_scale, read_marks
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.measures import doubt
from skipflow_tf.models.across import ANCHORS, NAME, UNANCHORED
from skipflow_tf.models.across.batch import read_batch
from skipflow_tf.models.across.learning import Fit, Learner, robust_deviation, to_mark
from skipflow_tf.models.card import Card, TraitCard, column_name, length_limits
from skipflow_tf.models.kind import Readings
from skipflow_tf.models.plus.engine import PlusEngine
from skipflow_tf.readers import CellValue, essay_to_score
from skipflow_tf.serving import marks as told
from skipflow_tf.serving.advisories import PARTS, SAMPLE_ESSAYS, TextChecks, urgency
from skipflow_tf.serving.marks import Foretold, Given, Progress, Recent
from skipflow_tf.serving.norms import norms_of_batch
from skipflow_tf.serving.scorer import RunModel, Scorer, all_advisories, judge
from skipflow_tf.serving.wording import MIN_ESSAYS, Language, TopicNorms, TopicWords, tokenize
from skipflow_tf.text.english import is_another_language

if TYPE_CHECKING:
    from skipflow_tf.serving.across import AcrossScorer

logger = logging.getLogger(__name__)

RECENT_MARKS = 10
FAR = 3.5  # Deviations below the median, for an essay that is unlike the rest.
_ANY_SCALE = ScoreScale(1, 6)  # For the ranking and the advisories, which need no marks.
_FITS_KEPT = 128


class RankedClass:
    """All that marks do not change. It holds counts and measures, and no essay."""

    def __init__(self, source: "AcrossScorer", texts: Sequence[str]) -> None:
        essays = [essay_to_score(text, source.text_rules) for text in texts]
        foreign = _not_english(essays) if source.is_built_in else set()
        self.source = source
        self.batch, self.yardstick = read_batch(
            ["" if row in foreign else essay for row, essay in enumerate(essays)]
        )
        self.learner, self.penalties = Learner(source.model, self.batch), self.batch.penalties()
        # To tell how the latest marks were predicted takes a fit for each, and those recur.
        self.fit = functools.lru_cache(_FITS_KEPT)(self.learner.fit)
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
        given = told.by_trait(marks, len(self.advisories))
        if scale is None and (guess_level or any(given.values())):
            raise SkipFlowError("Give the scale of the marks, as in --scale=1:6.")
        stated = None if scale is None else as_scale(scale)
        traits = [
            _Trait(name, stated or _ANY_SCALE, cells, self, guess_level)
            for name, cells in given.items()
        ]
        return Marking(self, stated, traits)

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
        guessed = _Trait(None, _ANY_SCALE, {}, self, guess_level=True)
        raw, of_essays = guessed.columns["raw_score"][:, None], self.batch.of_essays
        words, repeats = np.nan_to_num(of_essays(self.batch.words)), of_essays(self.penalties) > 0
        readings = Readings(raw, 0 * raw, words, repeated_text=repeats)
        return self.model([guessed]).assess(essays, readings).advisories


class _Trait:
    """One score of a class: its marks, and what was learnt from them."""

    def __init__(
        self,
        name: str | None,
        scale: ScoreScale,
        cells: dict[int, CellValue],
        ranked: RankedClass,
        guess_level: bool = False,
    ) -> None:
        self.name, self.scale, self._ranked = name, scale, ranked
        rows, places = list(cells), ranked.batch.places
        read = read_marks(list(cells.values()), rows, name or "The marks", scale)
        self.marks: dict[int, Mark] = dict(zip(rows, read, strict=True))

        self._left_out = {row: told.ZERO for row in rows if np.isnan(self.marks[row].point)}
        self._left_out |= {row: told.NO_ESSAY for row in rows if places[row] < 0}
        self._usable = [row for row in rows if row not in self._left_out]
        self.fit = self._fit_of(self._usable)
        self._left_out |= {self._usable[k]: told.STRAY for k in np.flatnonzero(self.fit.strays)}
        self.learnt = [row for row in rows if row not in self._left_out]
        self.no_scores = None if guess_level else self.fit.obstacle

    def progress(self) -> Progress:
        foretold = []
        for row in self.learnt[-RECENT_MARKS:]:
            if not (before := self._fit_of(self._usable[: self._usable.index(row)])).obstacle:
                scored = judge(self._raw_scores(before)[[row]], trait_card(self.scale, before))
                ends = (float(scored[name][0]) for name in ("score", "low", "high"))
                foretold.append(Foretold(row, self.marks[row].point, *ends))
        recent = Recent.of(foretold, self.scale) if foretold else None
        return Progress(len(self.learnt), self.no_scores, self._left_out, recent)

    @functools.cached_property
    def columns(self) -> dict[str, Any]:
        """Those of `Scorer.score`, the essay's `doubt`, and the three that marking adds."""
        batch, fit, card = self._ranked.batch, self.fit, trait_card(self.scale, self.fit)
        withheld = np.nan if self.no_scores else 0
        raw = self._raw_scores(fit) + withheld
        columns = judge(raw, card)
        columns["penalty"] = self.scale.from_unit(batch.of_essays(fit.fractions(0))) - raw
        columns["doubt"] = doubt(raw, raw, card.margin, self.scale)
        columns["doubt"][list(self.marks)] = 0
        predicted = list(columns["score"])
        if self.scale.labels:
            predicted = columns["label"] = self.scale.labels_of(columns["score"])

        # Not by the scores, which are level at the ends of the scale.
        merit = fit.level.spread * fit.standing - fit.severity * self._ranked.penalties
        ranks = pd.Series(batch.of_essays(merit)).rank(method="min", ascending=False)
        given = {row: mark.written for row, mark in self.marks.items()}
        blank = None if self.scale.labels else np.nan
        return columns | {
            "rank": ranks.to_numpy(),
            "teacher_score": [given.get(row, blank) for row in range(len(raw))],
            "final_score": [given.get(row, score) for row, score in enumerate(predicted)],
        }

    def _fit_of(self, rows: Sequence[int]) -> Fit:
        places = self._ranked.batch.places
        return self._ranked.fit(self.scale, tuple((places[r], self.marks[r].point) for r in rows))

    def _raw_scores(self, fit: Fit) -> np.ndarray:
        fractions = fit.fractions(self._ranked.penalties)
        return self._ranked.batch.of_essays(self.scale.from_unit(fractions))


class Marking:
    """A class's scores after some marks. For another mark, call `RankedClass.mark` again."""

    def __init__(
        self, ranked: RankedClass, scale: ScoreScale | None, traits: Sequence[_Trait]
    ) -> None:
        self._ranked, self.scale, self._traits = ranked, scale, traits

    @functools.cached_property
    def scores(self) -> pd.DataFrame:
        """The columns of `Scorer.score`; and each score's rank, teacher_score and final_score."""
        own = {trait.name: trait.columns for trait in self._traits}

        def of_each_trait(*names: str) -> dict[str, Any]:
            return {column_name(t, n): c[n] for t, c in own.items() for n in names if n in c}

        places, flagged = self._ranked.batch.places, np.array(self._ranked.advisories) != ""
        table = of_each_trait("score", "raw_score", "low", "high", "label")
        table |= {"advisories": self._ranked.advisories, "needs_review": flagged}
        table["review_priority"] = np.mean([c["doubt"] for c in own.values()], axis=0)
        table["review_priority"] += [urgency(each.split(";")) for each in self._ranked.advisories]
        table |= of_each_trait("penalty")
        table["in_training"] = np.isin(places, places[self._learnt()])
        return pd.DataFrame(table | of_each_trait("rank", "teacher_score", "final_score"))

    @functools.cached_property
    def progress(self) -> dict[str | None, Progress]:
        """For each trait, or under None for a single score."""
        return {trait.name: trait.progress() for trait in self._traits}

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
        for trait in self._traits:
            if trait.no_scores:
                raise SkipFlowError(_about(trait.name) + _why_none(trait.no_scores))
        model = self._ranked.model(self._traits)
        essays = [model.cleaned(texts[row]) for row in self._ranked.batch.first_essays]
        learnt = frozenset(fingerprint(model.cleaned(texts[row])) for row in self._learnt())
        card = dataclasses.replace(model.card, learnt=learnt)
        norms = norms_of_batch(model.engine, essays, [trait.scale for trait in self._traits])
        return Scorer.of(dataclasses.replace(model, card=card, norms=norms))

    def warn(self, name_of: Callable[[int], str] = "essay {}".format) -> None:
        """Logs what a person should know before using the scores."""
        for trait in self._traits:
            about = _about(trait.name)
            for row, cause in self.progress[trait.name].left_out.items():
                logger.warning(f"warning: {about}{name_of(row)}: {cause}")
            if trait.fit.obstacle and not trait.no_scores:
                logger.warning(
                    f"warning: {about}the level and spread of these scores are a guess, so the "
                    f"whole class may be too high or too low. {told.NO_SCORES[trait.fit.obstacle]}"
                )

    def __str__(self) -> str:
        lines = []
        for name, own in self.progress.items():
            learnt = f"The scorer learnt from {own.marks:,} of your marks."
            said = _why_none(own.no_scores) if own.no_scores else learnt
            lines.append(f"{_about(name)}{said} {own.recent.message if own.recent else ''}".strip())
        return "\n".join(lines)

    def _learnt(self) -> list[int]:
        return [row for trait in self._traits for row in trait.learnt]

    def _marked(self) -> list[int]:
        """Rows of the batch."""
        places = self._ranked.batch.places
        return list({places[row] for trait in self._traits for row in trait.marks} - {-1})

    def _to_mark(self, count: int) -> list[int]:
        essays = self._ranked.batch.first_essays
        scored = [trait.columns["doubt"][essays] for trait in self._traits if not trait.no_scores]
        doubts = np.mean(scored, axis=0) if scored else None
        rows = to_mark(self._ranked.learner.standing, self._marked(), count, doubts)
        return essays[rows].tolist()


def trait_card(scale: ScoreScale, fit: Fit, name: str | None = None) -> TraitCard:
    return TraitCard(name, scale, fit.level.margin * (scale.maximum - scale.minimum), None)


def _about(trait: str | None) -> str:
    return f"{trait}: " if trait else ""


def _why_none(obstacle: str) -> str:
    return f"There are no scores yet. {told.NO_SCORES[obstacle]}"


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
