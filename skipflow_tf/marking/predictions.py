"""What a scorer makes of a class, and which of its predictions may be accepted together."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.marking.markbook import Markbook, Value, mark_on, shown
from skipflow_tf.marking.outlook import MOST_FAR_OFF, Outlook, Prior, steps_to_far
from skipflow_tf.readers.sheet import column_name

FEWEST_TO_COMPARE = 10  # Essays, for a class to have a middle mark.


@dataclasses.dataclass(frozen=True, eq=False)
class Track:
    """One score of one task. Its arrays have a place for every student, and NaN for no score."""

    trait: str
    scale: ScoreScale  # That of the marks, on which the arrays are too.
    raw: np.ndarray  # Made without the student's own mark.
    score: np.ndarray
    prior: Prior
    marks: Mapping[int, float]  # Those that were given for the writing, by position.
    strays: frozenset[int] = frozenset()  # Those among them that may be slips, and teach nothing.

    @functools.cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.raw))

    @functools.cached_property
    def outlook(self) -> Outlook:
        rows = [row for row in self.marks if row not in self.strays]
        marks = np.array([self.marks[row] for row in rows])
        return Outlook.of(self.prior, self.scale, self.raw[self.rows].mean(), self.raw[rows], marks)

    def within(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """The chance that each mark would be so near its prediction."""
        ranks = self.scale.ranks(self.score[rows])
        return self.outlook.chance(self.raw[rows], ranks - steps, ranks + steps)

    def beats_the_middle(self) -> bool:
        if len(self.rows) < FEWEST_TO_COMPARE:  # Then it is judged as it was on other essays.
            return self.outlook.slope > 0.5
        expected = self.outlook.expected(self.raw[self.rows])
        middle = self.scale.nearest(np.median(expected))
        return np.mean((self.score[self.rows] - expected) ** 2) < np.mean((middle - expected) ** 2)


class Expected(NamedTuple):
    """How many of some predictions will turn out to be each of these."""

    trait: str
    essays: int
    exact: float
    near: float
    far_off: float
    steps: int  # The most by which a near one misses.

    def __str__(self) -> str:
        exact, far = round(self.exact), round(self.far_off)
        far = min(far, self.essays - exact)
        how_near = "a step away" if self.steps == 1 else f"up to {self.steps} steps away"
        near = f", {self.essays - exact - far:,} {how_near}" * bool(self.steps)
        return (
            f"Of {self.essays:,} prediction{'s' * (self.essays != 1)}"
            f"{f' for {shown(self.trait)}' * bool(self.trait)}, expect about {exact:,} to be the "
            f"mark that you would give{near} and {f'{far:,}' if far else 'at most 1'} far off."
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Predictions:
    """They hold until a mark is given. Acceptances may change, and are read from the markbook."""

    book: Markbook
    scores: pd.DataFrame  # The scorer's columns, with a row for each student.
    tracks: Sequence[Track] = ()
    obstacle: str = ""  # Why there are no predictions, or none to be trusted.
    next: Sequence[int] = ()  # The essays that are the most useful to mark.
    left_out: Mapping[str, Mapping[int, str]] = dataclasses.field(default_factory=dict)

    def mark(self, place: int, trait: str, name: str = "score") -> Value | None:
        """The prediction as a mark, or its `low` or `high`."""
        student, point = self.book.students[place], self._points(trait, name)[place]
        own = (self.book.scorers_scales or {}).get((student.prompt, trait), self.book.scale)
        if np.isnan(point) or own is None or misfit(own, self.book.scale):
            return None
        return own.labels[int(point)] if own.labels else float(point)

    def chances(self, trait: str) -> dict[int, float]:
        """By position: that the teacher's mark would be from `low` to `high`."""
        found: dict[int, float] = {}
        for track in (track for track in self.tracks if track.trait == trait):
            rows = track.rows.tolist()
            marks = (
                [mark_on(track.scale, self.mark(r, trait, end)) for r in rows]
                for end in ("low", "high")
            )
            ends = (track.scale.ranks([mark and mark.point or 0 for mark in own]) for own in marks)
            found |= zip(rows, track.outlook.chance(track.raw[rows], *ends).tolist(), strict=True)
        return found

    def open_traits(self, place: int) -> dict[str, Value] | None:
        """The predictions for what nobody has given a mark. None if one is missing."""
        own = {
            t: self.mark(place, t) for t in self.book.traits_of(place) if not self._given[t][place]
        }
        marks = {trait: mark for trait, mark in own.items() if mark is not None}
        return marks if marks and len(marks) == len(own) else None

    @functools.cached_property
    def rest(self) -> list[int]:
        """The essays that have predictions, and neither a given mark nor an advisory."""
        flagged = self.scores["needs_review"].to_numpy(bool)
        return [place for place in np.flatnonzero(~flagged).tolist() if self.open_traits(place)]

    @functools.cached_property
    def expected(self) -> list[Expected]:
        """Of the rest, for each track."""
        found = []
        for track in self.tracks:
            unmarked = [row for row in self.rest if not self._given[track.trait][row]]
            if len(rows := np.intersect1d(unmarked, track.rows).astype(int)):
                steps = steps_to_far(track.scale) - 1
                exact, near = (float(track.within(rows, n).sum()) for n in (0, steps))
                found.append(
                    Expected(track.trait, len(rows), exact, near - exact, len(rows) - near, steps)
                )
        return found

    @functools.cached_property
    def refusal(self) -> str:
        """Why the rest cannot be accepted together. Empty if they have earned it."""
        if self.obstacle:
            return self.obstacle
        for own in self.expected:
            if (share := own.far_off / own.essays) >= MOST_FAR_OFF:
                return (
                    f"About {share:.0%} of the predictions{_for(own.trait)} would be far off, and "
                    f"they can be accepted together only under {MOST_FAR_OFF:.0%}."
                )
        for track in self.tracks:
            if len(track.rows) and not track.beats_the_middle():
                middle = "are no better than giving everyone the middle mark"
                return f"The predictions{_for(track.trait)} {middle}."
        return ""

    def acceptable(self) -> list[int]:
        """Those of the rest that have no final mark yet, if they have earned acceptance."""
        finals = {trait: self.book.finals(trait) for trait in self.book.traits}
        rest = [] if self.refusal else self.rest
        return [row for row in rest if not all(finals[t][row] for t in self.open_traits(row) or ())]

    def outdated(self) -> list[int]:
        """Those that were accepted together, and that later marks have given other predictions."""
        entries = list(map(self.book.entry, self.book.students))
        return [
            row
            for row in ([] if self.refusal else self.rest)
            for own in [self.open_traits(row) or {}]
            if any(
                d.together and d.value != own.get(d.trait, d.value) for d in entries[row].decisions
            )
        ]

    def accept_together(self, places: Sequence[int]) -> None:
        for place in places:
            student = self.book.students[place]
            for trait, mark in (self.open_traits(place) or {}).items():
                old = self.book.entry(student).decision("accepted", trait)
                if not old or old.value is None or old.together:
                    self.book.accept(student, trait, mark, together=True)

    def advice(self) -> list[str]:
        """What to expect of the rest, in sentences."""
        if self.obstacle or not self.rest:
            return [self.obstacle] * bool(self.obstacle)
        unread = f"If you accept them, nobody will have read {self.unread():,} of the essays."
        said = [*map(str, self.expected), self.refusal or unread]
        if self.refusal and (earlier := self.book.accepted_together()):
            said.append(f"The {len(earlier):,} that were accepted together before still stand.")
        return said

    def unread(self) -> int:
        return len({*self.acceptable(), *self.book.accepted_together()})

    @functools.cached_property
    def _given(self) -> dict[str, list[bool]]:
        """Whether each has a mark from a person, be it their group's or one on another scale."""
        book = self.book
        return {
            trait: [
                book.entry(student).value("given", trait) is not None
                or bool(own and own.source == "group")
                for student, own in zip(book.students, book.finals(trait), strict=True)
            ]
            for trait in book.traits
        }

    def _points(self, trait: str, name: str) -> np.ndarray:
        return self._arrays.get(column_name(trait, name), np.broadcast_to(np.nan, len(self.scores)))

    @functools.cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return {str(name): own.to_numpy() for name, own in self.scores.items()}


def misfit(own: ScoreScale, stated: ScoreScale | None) -> str:
    """A trained scorer keeps its own scale, so its 8 must mean what the teacher's 8 does."""
    return _misfit(own, stated) if stated and stated != own else ""


@functools.lru_cache(64)
def _misfit(own: ScoreScale, stated: ScoreScale) -> str:
    points = on_scale(own, stated)
    is_on_steps = np.allclose(points, stated.nearest(points), atol=1e-6)
    # Its training essays may have lacked the best marks, but hardly the better half.
    if is_on_steps and (own.labels or stated.to_unit(points[-1]) > 0.5):
        return ""
    return (
        f"This scorer's scale is {own}, so its scores are no marks on {stated}. "
        "--scale is your rubric's, and not the platform's."
    )


def on_scale(own: ScoreScale, stated: ScoreScale) -> np.ndarray:
    """Each point of a scorer's scale as a point of the teacher's, or NaN."""
    marks = (mark_on(stated, each) for each in own.labels or own.points.tolist())
    return np.array([mark.point if mark else None for mark in marks], float)


def _for(trait: str) -> str:
    return f" for {shown(trait)}" if trait else ""
