"""The given marks that are worth checking: those furthest from what all the others predict."""

from typing import NamedTuple

import numpy as np

from skipflow_tf.marking.predictions import Predictions, Track

MOST_SHARE = 0.1  # Of the marked essays.
LEAST_STEPS = 0.75  # A mark that is nearer than this to what is expected is no surprise.


class Look(NamedTuple):
    trait: str
    is_high: bool
    beside: list[int]  # Essays that are typical of the neighbouring marks.


def second_looks(predictions: Predictions) -> dict[int, Look]:
    """By position, the most surprising first. Nothing changes unless the teacher decides so."""
    tracks = [track for track in predictions.tracks if track.marks]
    misses = [_misses(track) for track in tracks]
    surprises = [
        (abs(miss) / track.outlook.error, row, number)
        for number, track in enumerate(tracks)
        for row, miss in misses[number].items()
        if abs(miss) > LEAST_STEPS * track.scale.step
    ]
    most, looks = int(MOST_SHARE * len(set().union(*misses)) + 1e-9), dict[int, Look]()
    for _, row, number in sorted(surprises, reverse=True):
        if row not in looks and len(looks) < most:
            track, own = tracks[number], misses[number]
            looks[row] = Look(track.trait, own[row] > 0, _neighbours(track, own, row))
    return looks


def _misses(track: Track) -> dict[int, float]:
    rows = list(track.marks)
    misses = np.array(list(track.marks.values())) - track.outlook.expected(track.raw[rows])
    return dict(zip(rows, misses.tolist(), strict=True))


def _neighbours(track: Track, misses: dict[int, float], row: int) -> list[int]:
    own = track.marks[row]
    others = sorted(set(track.marks.values()) - {own}, key=lambda mark: abs(mark - own))
    below, above = ([mark for mark in others if (mark > own) == side] for side in (False, True))
    marks = sorted([*below[:1], *above[:1]] if below and above else others[:2])
    having = ([other for other in misses if track.marks[other] == mark] for mark in marks)
    return [min(rows, key=lambda other: abs(misses[other])) for rows in having]
