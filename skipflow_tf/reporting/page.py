"""Writes pages. Each is one HTML file with no scripts, which asks for nothing outside itself.

The charts' geometry is worked out here. The templates draw it, and escape every label.
"""

import dataclasses
import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

import skipflow_tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.evaluation import measures, subgroups
from skipflow_tf.reporting.analysis import Analysis, Reading
from skipflow_tf.reporting.checks import cut
from skipflow_tf.reporting.verdict import Verdict
from skipflow_tf.storage import files

_DISAGREEMENTS = 10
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


def write_page(path: Path, template: str, **values: Any) -> None:
    files.write_text(path, _render(template, values))


def write_private_page(path: Path, template: str, **values: Any) -> None:
    """Only its owner can read it, from the first byte on."""
    with files.atomic(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(_render(template, values), encoding="utf-8", newline="")


def lay_out(analysis: Analysis, verdict: Verdict) -> dict[str, Any]:
    """What the templates need for one part of a report."""
    data = analysis.data
    scorers = {"Human": data.human, "System": analysis.rounded}
    if data.second is not None:
        scorers["Second rater"] = data.second[np.isfinite(data.second)]
    bins = bin_scores(data.scale, np.concatenate(list(scorers.values())))
    gaps = np.abs(analysis.trimmed - data.human)
    widest = np.argsort(-gaps, kind="stable")[:_DISAGREEMENTS]
    return {
        "analysis": analysis,
        "verdict": verdict,
        "resamples": measures.resample_count(len(data.ids)),
        "scorers": scorers,
        "bins": bins,
        "confusion": confusion(bins, data.human, analysis.rounded),
        "distribution": _distribution(bins, scorers),
        "loss": _learning_curves(data.histories, "loss"),
        "dev_qwk": _learning_curves(data.histories, "dev_qwk"),
        "review": _review_curves(analysis.review.curve if analysis.review else []),
        "disagreements": [row for row in widest if analysis.rounded[row] != data.human[row]],
    }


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


def _distribution(bins: Bins, scores: Mapping[str, np.ndarray]) -> Chart:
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


def _learning_curves(histories: Mapping[int, pd.DataFrame], column: str) -> Chart | None:
    """One line a fold, of `column` against the epoch. None if there is nothing to draw."""
    lines = {}
    for fold, history in histories.items():
        points = history.reindex(columns=["epoch", column]).to_numpy(float)
        if len(points := points[np.isfinite(points).all(axis=1)]):
            lines[str(fold)] = points[:: math.ceil(len(points) / _MOST_POINTS)]
    if not lines:
        return None
    epochs = np.concatenate(list(lines.values()))[:, 0]
    first, last = epochs.min(), max(epochs.max(), epochs.min() + 1)
    marks = {x: f"{x:g}" for x in _round_numbers(first, last) if x % 1 == 0 and first <= x <= last}
    return _line_chart(lines, (first, last), marks)


def _review_curves(curve: list[Reading]) -> Chart | None:
    """QWK against the share of essays that people read."""
    if not curve:
        return None
    points = np.array([(at.share, at.random, at.ranked) for at in curve])
    lines = {"At random": points[:, [0, 1]], "By priority": points[:, [0, 2]]}
    return _line_chart(lines, (0, curve[-1].share), {at.share: f"{at.share:.0%}" for at in curve})


def _line_chart(lines: dict[str, np.ndarray], span: tuple, marks: dict[float, str]) -> Chart:
    """Each line is [points, 2]. The x axis covers `span`, and is labelled at the `marks`."""
    values = np.concatenate(list(lines.values()))[:, 1]
    ticks = _round_numbers(values.min(), values.max())
    x: Any = functools.partial(np.interp, xp=span, fp=[LEFT + 6, RIGHT - 6])
    series = {name: np.c_[x(p[:, 0]), _y(p[:, 1], ticks)].tolist() for name, p in lines.items()}
    return Chart([(float(x(at)), label) for at, label in marks.items()], _y_ticks(ticks), series)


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


def _render(template: str, values: dict[str, Any]) -> str:
    page = _environment().get_template(template).render(values)
    # JSON can carry half of a surrogate pair, which UTF-8 cannot.
    return page.encode("utf-8", "replace").decode()


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skipflow_tf.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": _figure,
        "commas": "{:,}".format,
        "cut": cut,
        "score_name": score_name,
    }
    environment.tests["nan"] = math.isnan
    environment.globals |= {
        "area": {"LEFT": LEFT, "RIGHT": RIGHT, "BOTTOM": BOTTOM},
        "gap_limit": subgroups.GAP_LIMIT,
        "fewest_for_interval": measures.FEWEST_FOR_INTERVAL,
        "merged": subgroups.MERGED,
        "smallest_group": subgroups.SMALLEST_GROUP,
        "version": skipflow_tf.__version__,
    }
    return environment


def _figure(value: float, digits: int = 3, signed: bool = False) -> str:
    value = round(float(value), digits) + 0.0  # Adding zero turns -0.0 into 0.0.
    return f"{value:{'+' if signed and value else ''},.{digits}f}".replace("-", "−")
