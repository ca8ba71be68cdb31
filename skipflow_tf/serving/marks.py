"""A person's marks as they come in, and what they are told of them in return."""

import dataclasses
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import ANCHORS, FEWEST_MARKS
from skipflow_tf.readers import CellValue
from skipflow_tf.readers.cells import is_missing, plain_cell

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
NO_ESSAY = "The scorer did not learn from this mark, because the essay cannot be scored."
ZERO = "The scorer did not learn from this mark, because 0 is not on the scale."
STRAY = (
    "The scorer did not learn from this mark, because it is far from those of similar essays. "
    "Check that it is not a slip."
)


def by_trait(given: Given | None, count: int) -> dict[str | None, dict[int, CellValue]]:
    """Without the blank ones. `count` is how many essays there are."""
    if given is not None and not hasattr(given, "items"):
        raise SkipFlowError("The marks must map positions to scores, as in {3: 4, 17: 2}.")
    items = {} if given is None else dict(given.items())
    has_traits = items and all(hasattr(own, "items") for own in items.values())
    traits: dict[str | None, dict[int, CellValue]] = {}
    for trait, own in (items if has_traits else {None: items}).items():
        cells = {row: plain_cell(cell) for row, cell in own.items()}
        for row in cells:
            if not (isinstance(row, numbers.Integral) and 0 <= int(row) < count):
                raise SkipFlowError(
                    f"There is no essay {row!r} to mark. The positions run from 0 to {count - 1}."
                )
        name = None if trait is None else str(trait)
        traits[name] = {int(row): cell for row, cell in cells.items() if not is_missing(cell)}
    return traits


class Foretold(NamedTuple):
    """A mark, and the score and interval that the marks before it gave its essay."""

    row: int
    mark: float
    score: float
    low: float
    high: float


@dataclasses.dataclass(frozen=True)
class Recent:
    """How close the predictions came to the latest marks."""

    marks: list[Foretold]
    exact: int
    adjacent: int  # Within one step of the scale.
    inside: int  # From `low` to `high`.
    mean_error: float
    message: str

    @classmethod
    def of(cls, marks: list[Foretold], scale: ScoreScale) -> "Recent":
        _, given, score, low, high = np.transpose(marks)
        errors = np.abs(given - score)
        exact, adjacent = (int(np.sum(errors < (n + 1e-6) * scale.step)) for n in (0, 1))
        inside, mean_error = int(np.sum((low <= given) & (given <= high))), float(errors.mean())
        latest = f"{len(marks)} marks" if marks[1:] else "mark"
        if scale.size > 13:  # An exact hit is then luck.
            how = f"was off by {mean_error:.1f} on average, and by {errors.max():g} at most"
        else:
            how = f"got {exact} exactly right, and {adjacent} to within one step"
        message = f"Before it saw your latest {latest}, the scorer {how}."
        return cls(marks, exact, adjacent, inside, mean_error, message)


@dataclasses.dataclass(frozen=True)
class Progress:
    """Where the marking of one trait stands."""

    marks: int  # That the scorer learnt from.
    no_scores: str | None  # A key of NO_SCORES, if there are none yet.
    left_out: dict[int, str]  # The essays whose marks it did not learn from, and why.
    recent: Recent | None
