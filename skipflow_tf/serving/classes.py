"""A class as any scorer has read it, from which the predictions follow after each mark."""

import dataclasses
import statistics
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skipflow_tf.data.copies import copies_of
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.marking.markbook import Markbook
from skipflow_tf.marking.outlook import Prior
from skipflow_tf.marking.predictions import FEWEST_TO_COMPARE, Predictions, Track, misfit, on_scale
from skipflow_tf.models.across import UNANCHORED
from skipflow_tf.models.card import COVERAGE, TraitCard
from skipflow_tf.readers import essay_to_score
from skipflow_tf.readers.sheet import column_name
from skipflow_tf.serving.across import AcrossScorer
from skipflow_tf.serving.advisories import PLAIN_WORDS, is_concerning, urgency
from skipflow_tf.serving.copied import flag_copies, named
from skipflow_tf.serving.norms import Norms
from skipflow_tf.serving.scorer import Scorer, all_advisories
from skipflow_tf.text.batches import batched

if TYPE_CHECKING:
    from skipflow_tf.serving.marking import RankedClass

# What a trained scorer's held-out essays leave in doubt about a new class and its teacher.
UNLIKE, ERROR_SCATTER, SLOPE_SCATTER, SHIFT_IN_ERRORS = 0.01, 0.15, 0.1, 0.2
_SEVERAL_TASKS = (
    "The essays answer several tasks, which cannot be ranked against each other. Give each task a "
    "file of its own."
)
_UNLIKE = "other_task|off_topic|gibberish|too_short|too_long"
_GUESSED = "This scorer was saved with no marks, so the level of its scores is a guess."


@dataclasses.dataclass(frozen=True, eq=False)
class ReadClass:
    """All that marks do not change. It holds scores or counts, and no essay."""

    scorer: Scorer | AcrossScorer
    scores: pd.DataFrame  # A trained scorer's. Otherwise, only the advisories.
    copies: dict[int, list[int]]
    ranked: "RankedClass | None" = None
    obstacle: str = ""  # Why the class could not be ranked. It can be marked all the same.

    @classmethod
    def of(
        cls,
        scorer: Scorer | AcrossScorer,
        texts: Sequence[str],
        prompts: Sequence[str | None],
        groups: Sequence[str],
        encoder: str | None = None,
    ) -> "ReadClass":
        essays = list(map(essay_to_score, texts))
        copies = copies_of(essays, [group or None for group in groups], scorer.tasks)
        if isinstance(scorer, Scorer):
            batches = batched(zip(texts, prompts, strict=True), lambda essay: essay[0])
            told = scorer.among(texts, prompts)
            parts = [told.score(*zip(*batch, strict=True)) for batch in batches]
            return cls(scorer, pd.concat(parts or [scorer.score([])], ignore_index=True), copies)
        if len(set(filter(None, prompts))) > 1:
            return cls(scorer, _unscored(essays), copies, None, _SEVERAL_TASKS)
        try:
            ranked = scorer.read(texts, encoder)
        except SkipFlowError as error:
            if encoder:
                raise
            return cls(scorer, _unscored(essays), copies, None, str(error))
        return cls(scorer, pd.DataFrame({"advisories": ranked.advisories}), copies, ranked)

    def predict(self, book: Markbook, guess_level: bool = False) -> Predictions:
        if isinstance(self.scorer, Scorer):
            found = self._of_trained(self.scorer, book)
        elif self.ranked:
            found = self.ranked.marking(book, guess_level).predictions
        else:
            found = Predictions(book, self.scores, obstacle=self.obstacle)
        return dataclasses.replace(found, scores=self.with_copies(found.scores, book.names))

    def with_copies(self, scores: pd.DataFrame, names: Sequence[str] = ()) -> pd.DataFrame:
        """Without `names`, `copy_of` is the position of the first of an essay's copies."""
        firsts = {place: own[0] for place, own in self.copies.items()}
        others = named(self.copies, names) if names else firsts
        return flag_copies(scores, list(map(others.get, range(len(scores)))))

    def _of_trained(self, scorer: Scorer, book: Markbook) -> Predictions:
        tracks, prompts = [], {student.prompt for student in book.students}
        raised = self.scores["advisories"][[bool(student.stamp) for student in book.students]]
        are_unlike = len(raised) >= FEWEST_TO_COMPARE and raised.str.contains(_UNLIKE).mean() > 0.5
        is_wrong = are_unlike or raised.str.contains("other_task").any()
        obstacles = [PLAIN_WORDS["other_task"]] if is_wrong else []
        for prompt, trait, card, norms in _scores_of(scorer, prompts):
            if cause := misfit(card.scale, book.scale):
                obstacles.append(cause)
            else:
                tracks.append(self._track(book, prompt, trait, card, norms))
        obstacles += [_GUESSED for route in scorer.routes if route.card.model == UNANCHORED]
        tracks = [track for track in tracks if len(track.rows)]
        return Predictions(book, self.scores, tracks, next(iter(obstacles), ""))

    def _track(
        self, book: Markbook, prompt: str | None, trait: str, card: TraitCard, norms: Norms | None
    ) -> Track:
        own, scale = card.scale, book.scale or card.scale
        is_own = np.array([student.prompt == prompt for student in book.students])
        raw, score = (
            np.where(is_own, np.interp(self.scores[name], own.points, on_scale(own, scale)), np.nan)
            for name in (column_name(trait, "raw_score"), column_name(trait, "score"))
        )
        width = scale.maximum - scale.minimum
        error = max(card.margin / statistics.NormalDist().inv_cdf(0.5 + COVERAGE / 2) / width, 0.01)
        slope = float(norms.rater_line[0]) if norms else 1.0
        prior = Prior(error, ERROR_SCATTER, slope, SLOPE_SCATTER, SHIFT_IN_ERRORS * error, UNLIKE)
        given = book.marks(trait).items()
        marks = {row: m.point for row, m in given if m.point is not None and not np.isnan(raw[row])}
        # A 0 that the writing does not explain is for work that was late, or copied.
        zeros = frozenset(r for r in marks if marks[r] == 0 and raw[r] > 2 * card.margin)
        return Track(trait, scale, raw, score, prior, marks, zeros)


def _unscored(essays: Sequence[str]) -> pd.DataFrame:
    found = (["concern"] * is_concerning(each) + ["blank"] * (not each.strip()) for each in essays)
    raised = list(map(all_advisories, essays, found))
    table = pd.DataFrame({"advisories": list(map(";".join, raised))})
    priorities = [1.0 + urgency(own) for own in raised]
    return table.assign(needs_review=table["advisories"] != "", review_priority=priorities)


def fit_to(scorer: Scorer | AcrossScorer, book: Markbook) -> None:
    """A trained scorer sets a markbook's traits, and its scales until one is stated."""
    if isinstance(scorer, Scorer):
        book.scorers_scales = scales_of(scorer)
        traits = [trait or "" for trait in scorer.traits]
        book.rename({old: t for old in book.traits for t in traits if t.lower() == old.lower()})
        kept = [t for t in book.traits if book.count("given", t) or book.count("accepted", t)]
        book.traits = list(dict.fromkeys([*traits, *kept]))


def scales_of(scorer: Scorer | AcrossScorer) -> dict[tuple[str | None, str], ScoreScale]:
    return {
        (route.prompt, name or ""): trait.scale
        for route in (scorer.routes if isinstance(scorer, Scorer) else ())
        for name, trait in zip(route.traits, route.card.traits, strict=True)
    }


def _scores_of(
    scorer: Scorer, prompts: set[str | None]
) -> Iterator[tuple[str | None, str, TraitCard, Norms | None]]:
    for route in (route for route in scorer.routes if route.prompt in prompts):
        for name, card, norms in zip(
            route.traits, route.card.traits, route.model().norms, strict=True
        ):
            yield route.prompt, name or "", card, norms
