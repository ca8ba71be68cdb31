"""Advisories that come from scoring an essay again, without its odd spacing or its repeats.

Real essays have both now and then, so a flag goes up only where they move the score. That needs
nothing fitted, and so works for any scorer.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.models.engine import Engine, mends
from skipflow_tf.text.mending import repeated_words, spaced_words
from skipflow_tf.text.spelling import visible

# Chosen on the dev essays of ASAP's fold 0.
TOLERANCE = 0.02  # Of the scale. A raw score that moves further counts, even if it rounds alike.
LEAST_GLUED = 2  # One missing space among many is a slip like any other.
MOST_REPEATS = 2  # With repeats in more places, neither version need be the original.
_ANY_CHANGE = 1e-4


class Version(NamedTuple):
    """An essay's text, as it would be without what `advisory` is about."""

    advisory: str
    text: str | None  # None if the essay is flagged whatever its score.
    tolerance: float = TOLERANCE


def versions_of(texts: Sequence[str]) -> list[tuple[int, Version]]:
    """With the row of each one's essay. Most essays have none."""
    return [(row, version) for row, text in enumerate(texts) for version in _versions(text)]


def rescore(
    versions: Sequence[tuple[int, Version]], raw: np.ndarray, engine: Engine, scale: ScoreScale
) -> dict[str, np.ndarray]:
    """Which essays raise each advisory, given their own `raw` scores."""
    flags = {name: np.zeros(len(raw), bool) for name in ("repeated_text", "spacing")}
    if mends(engine):  # It has put the spacing right already.
        versions = [(row, version) for row, version in versions if version.advisory != "spacing"]
    texts = [version.text for _, version in versions if version.text is not None]
    scores = iter(engine.read(texts).raw_score if texts else raw[:0])
    for row, version in versions:
        if version.text is None:
            flags[version.advisory][row] = True
            continue
        score = next(scores)
        gain = scale.to_unit(raw[row]) - scale.to_unit(score)
        points = scale.nearest(raw[row]) - scale.nearest(score)
        if version.advisory == "spacing":  # Here a loss counts too.
            gain, points = abs(gain), abs(points)
        flags[version.advisory][row] |= points > 0 or gain > version.tolerance
    return flags


def _versions(text: str) -> Iterator[Version]:
    seen, words = visible(text), spaced_words(text)
    if seen != text:  # Only a stored scorer's graph can tell the two apart.
        yield Version("spacing", seen)

    spaced = " ".join(words)
    parted = " ".join(seen.split()).count(". ")
    glued = spaced.count(". ") - parted
    if glued > parted:
        yield Version("spacing", spaced, _ANY_CHANGE)
    elif glued >= LEAST_GLUED:
        yield Version("spacing", spaced)

    again = repeated_words(words)
    places = sum(row - 1 not in again for row in again)
    if places > MOST_REPEATS:
        yield Version("repeated_text", None)
    elif places:  # A copy may stand after its original or before it.
        for dropped in (again, repeated_words(words, keep_last=True)):
            yield Version("repeated_text", _without(dropped, words, seen))


def _without(dropped: set[int], words: Sequence[str], text: str) -> str:
    """The other words keep the spacing that they have in `text`."""
    ends = itertools.accumulate(words, lambda at, word: text.index(word, at) + len(word), initial=0)
    return "".join(
        text[a:b] for row, (a, b) in enumerate(itertools.pairwise(ends)) if row not in dropped
    )
