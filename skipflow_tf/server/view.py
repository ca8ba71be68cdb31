"""All that the page shows of a marked class. It works nothing out for itself."""

from typing import Any

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.marking.markbook import Final, Markbook, Value, mark_on, written
from skipflow_tf.marking.predictions import Predictions
from skipflow_tf.marking.second_look import second_looks
from skipflow_tf.readers.sheet import column_name
from skipflow_tf.server.wording import without_flags
from skipflow_tf.serving.classes import ReadClass

_LATEST = 10


def view_of(book: Markbook, read: ReadClass) -> dict[str, Any]:
    predictions, scales = read.predict(book), dict[ScoreScale | None, int]()
    looks, scores = second_looks(predictions), predictions.scores
    marks = {trait: _marks(predictions, trait, scales) for trait in book.traits}
    essays = []
    for place, (raised, priority) in enumerate(
        zip(scores["advisories"], scores["review_priority"], strict=True)
    ):
        own = {trait: marks[trait][place] for trait in book.traits_of(place)}
        offer = predictions.open_traits(place) or {}
        is_new = any(own[trait]["final"] != written(mark) for trait, mark in offer.items())
        essays.append(
            {
                "marks": own,
                "comment": book.entry(book.students[place]).value("comment") or "",
                "is_marked": all(each["source"] in ("given", "group") for each in own.values()),
                "is_settled": all(each["final"] for each in own.values()),
                "offer": offer if is_new else None,  # What accepting it would give.
                "advisories": raised.split(";") if raised else [],
                "copies": read.copies.get(place, []),
                "priority": float(np.nan_to_num(priority)),
                "second_look": looks[place]._asdict() if place in looks else None,
            }
        )
    given = {trait: book.marks(trait) for trait in book.traits}
    return {
        "scorer": read.scorer.checksum,
        "traits": book.traits,
        "stated": book.scale and str(book.scale),
        "scales": [scale and _described(scale) for scale in scales],
        "essays": essays,
        "order": _order(predictions, essays),
        "latest": list(given[book.traits[0]])[: -_LATEST - 1 : -1],
        "second_look": list(looks),
        "obstacle": without_flags(predictions.obstacle),
        "expected": list(map(str, predictions.expected)),
        "refusal": without_flags(predictions.refusal),
        "acceptable": predictions.acceptable(),
        "outdated": len(predictions.outdated()),
        "together": len(book.accepted_together()),
        "unread": predictions.unread(),
        "is_empty": not any(entry.decisions for entry in book.entries.values()),
        # For /explain and /class/scorer.
        "marks": [
            {"row": row, "mark": mark.value, "trait": trait or None}
            for trait in book.traits
            for row, mark in given[trait].items()
        ],
    }


def _marks(
    predictions: Predictions, trait: str, scales: dict[ScoreScale | None, int]
) -> list[dict[str, Any]]:
    """Each student's, for one trait. `scales` gains any new one, by which they then refer to it."""
    book, chances = predictions.book, predictions.chances(trait)
    ranks = predictions.scores.get(column_name(trait, "rank"), np.zeros(len(book.students)))
    left_out = predictions.left_out.get(trait, {})

    def shown(place: int, final: Final | None, rank: float) -> dict[str, Any]:
        student = book.students[place]
        scale, typed = book.scale_of(student, trait), book.entry(student).value("given", trait)
        predicted, low, high = (predictions.mark(place, trait, n) for n in ("score", "low", "high"))
        caution = left_out.get(place) if typed else None  # Nobody needs telling of a 0.
        if book.off_scale(student, trait, typed):
            caution = f"Your earlier mark, {written(typed)}, is not on this scale."
        return {
            "scale": scales.setdefault(scale, len(scales)),
            "given": written(typed),
            "final": written(final.value) if final else "",
            "source": final.source if final else "predicted",
            "point": _point(scale, final.value if final else predicted),
            "predicted": written(predicted),
            "range": [written(low), written(high)],
            "chance": chances.get(place),
            "rank": int(np.nan_to_num(rank)),
            "caution": caution,
        }

    return list(map(shown, range(len(book.students)), book.finals(trait), ranks))


def _point(scale: ScoreScale | None, value: Value | None) -> float | None:
    """In steps from the bottom of the scale. Work that was not handed in comes below it."""
    if not (scale and (mark := mark_on(scale, value))):
        return None
    return -1 if mark.point is None else (mark.point - scale.minimum) / scale.step


def _order(predictions: Predictions, essays: list[dict[str, Any]]) -> list[int]:
    """Those without a final mark: any that cannot wait, the scorer's choice, the most doubtful."""
    offered = {place: turn for turn, place in enumerate(predictions.next)}

    def turn(place: int) -> tuple[bool, int, float]:
        own, has_essay = essays[place], bool(predictions.book.students[place].stamp)
        is_urgent = "concern" in own["advisories"]
        return not is_urgent, offered.get(place, len(offered)), -own["priority"] if has_essay else 1

    return sorted((place for place, own in enumerate(essays) if not own["is_settled"]), key=turn)


def _described(scale: ScoreScale) -> dict[str, Any]:
    marks = scale.labels or list(map(written, scale.points.tolist()))
    ends = f"{marks[0]} to {marks[-1]}"
    out_of = f"on the scale {ends}" if scale.labels else f"out of {marks[-1]}"
    return {
        "marks": marks,
        "text": ends if scale.labels else str(scale),
        "out_of": out_of,
        "labels": scale.labels,
    }
