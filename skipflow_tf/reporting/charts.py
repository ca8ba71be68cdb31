"""The geometry of the report's charts. The templates draw it, and escape every label."""

import dataclasses
import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from skipflow_tf.data.scale import ScoreScale

_MOST_BINS = 13
_MOST_POINTS = 200
# The plotting area inside a drawing of 440 x 250.
LEFT, RIGHT, TOP, BOTTOM = 52, 430, 10, 206

Ticks = list[tuple[float, str]]


@dataclasses.dataclass(frozen=True)
class Bins:
    """The part of the scale in use, with neighbouring points merged if there are many."""

    scale: ScoreScale
    first: int
    width: int
    labels: list[str]

    def of(self, scores: np.ndarray) -> np.ndarray:
        return (self.scale.ranks(scores) - self.first) // self.width


@dataclasses.dataclass(frozen=True)
class Chart:
    x_ticks: Ticks
    y_ticks: Ticks
    # For each series: its bars as (x, y, width, height), or its line's points as (x, y).
    series: dict[str, list[tuple[float, ...]]]


def score_name(score: float, scale: ScoreScale) -> str:
    return scale.labels[int(scale.ranks(score))] if scale.labels else f"{score:.10g}"


def bin_scores(scale: ScoreScale, scores: np.ndarray) -> Bins:
    ranks = scale.ranks(scores)
    first, last = (0, scale.size - 1) if scale.size <= _MOST_BINS else (ranks.min(), ranks.max())
    widths = (multiple * 10**power for power in range(20) for multiple in (1, 2, 5))
    width = next(width for width in widths if last // width - first // width < _MOST_BINS)
    first -= first % width
    points, labels = scale.points, []
    for start in range(first, last + 1, width):
        ends = points[[start, min(start + width - 1, last)]]
        dash = " to " if ends[0] < 0 else "–"
        labels.append(dash.join(dict.fromkeys(score_name(end, scale) for end in ends)))
    return Bins(scale, int(first), width, labels)


def confusion(bins: Bins, human: np.ndarray, system: np.ndarray) -> np.ndarray:
    """[human bin, system bin]: the number of essays."""
    size = len(bins.labels)
    return np.bincount(bins.of(human) * size + bins.of(system), minlength=size**2).reshape(size, -1)


def distribution(bins: Bins, scores: Mapping[str, np.ndarray]) -> Chart:
    """Side-by-side bars: the percentage of each scorer's scores in each bin."""
    size = len(bins.labels)
    shares = {
        name: 100 * np.bincount(bins.of(values), minlength=size) / len(values)
        for name, values in scores.items()
    }
    ticks = _round_numbers(0, max(share.max() for share in shares.values()))
    slot = (RIGHT - LEFT) / size
    bar = 0.8 * slot / len(shares)
    starts = LEFT + slot * np.arange(size)
    series: dict[str, list[tuple[float, ...]]] = {}
    for place, (name, share) in enumerate(shares.items()):
        corners = zip(starts + 0.1 * slot + place * bar, _y(share, ticks), strict=True)
        series[name] = [(x, y, 0.92 * bar, BOTTOM - y) for x, y in corners]
    # Only as many labels as fit side by side.
    stride = math.ceil((7 * min(max(map(len, bins.labels)), 14) + 6) / slot)
    x_ticks = list(zip(starts + slot / 2, bins.labels, strict=True))[::stride]
    return Chart(x_ticks, _y_ticks(ticks, "%"), series)


def learning_curves(histories: Mapping[int, pd.DataFrame], column: str) -> Chart | None:
    """One line a fold, of `column` against the epoch. None if there is nothing to draw."""
    lines = {}
    for fold, history in histories.items():
        points = history.reindex(columns=["epoch", column]).to_numpy(float)
        if len(points := points[np.isfinite(points).all(axis=1)]):
            lines[str(fold)] = points[:: math.ceil(len(points) / _MOST_POINTS)]
    if not lines:
        return None
    epochs, values = np.concatenate(list(lines.values())).T
    ticks = _round_numbers(values.min(), values.max())
    span = [epochs.min(), max(epochs.max(), epochs.min() + 1)]

    def x(epoch: np.ndarray) -> np.ndarray:
        return np.interp(epoch, span, [LEFT + 6, RIGHT - 6])

    marks = [mark for mark in _round_numbers(*span) if mark % 1 == 0 and span[0] <= mark <= span[1]]
    return Chart(
        [(float(x(mark)), f"{mark:g}") for mark in marks],
        _y_ticks(ticks),
        {
            fold: list(zip(x(points[:, 0]), _y(points[:, 1], ticks), strict=True))
            for fold, points in lines.items()
        },
    )


def share_curves(shares: list[float], lines: Mapping[str, list[float]]) -> Chart:
    """Lines against a share, from 0 to the last of `shares`."""
    ticks = _round_numbers(min(map(min, lines.values())), max(map(max, lines.values())))
    x = np.interp(shares, [0, shares[-1]], [LEFT + 6, RIGHT - 6])
    return Chart(
        [(at, f"{share:.0%}") for at, share in zip(x, shares, strict=True)],
        _y_ticks(ticks),
        {name: list(zip(x, _y(np.array(y), ticks), strict=True)) for name, y in lines.items()},
    )


def _round_numbers(low: float, high: float) -> np.ndarray:
    """A few multiples of 1, 2 or 5 times a power of ten that cover the range."""
    if high - low < 1e-9:
        high = low + 0.1
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(power * m for m in (1, 2, 5, 10, 20) if (high - low) / (power * m) <= 6)
    return np.round(step * np.arange(math.floor(low / step), math.ceil(high / step) + 1), 12)


def _y(values: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    return np.interp(values, ticks[[0, -1]], [BOTTOM, TOP])


def _y_ticks(ticks: np.ndarray, unit: str = "") -> Ticks:
    return [(y, f"{tick:g}{unit}") for y, tick in zip(_y(ticks, ticks), ticks, strict=True)]
