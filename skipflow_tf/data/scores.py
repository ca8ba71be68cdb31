"""Reads a column of scores onto a scale, given or inferred."""

import collections
import itertools
import logging
import math
import numbers
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.readers import CellValue, cell_text, parse_number, parse_numbers, parse_score
from skipflow_tf.readers.cells import is_missing, label_key, quoted, refuse_dates
from skipflow_tf.readers.table import list_rows

MOST_POINTS = 2001  # Agreement is counted in a table of points x points.
_GRAIN = 10**6  # Steps are found in whole millionths, where division is exact.
_EXAMPLES = "--scale=0:60, --scale=1:6:0.5 or, lowest first, --scale=A1,A2,B1,B2"
_FEWEST_ZEROS = 5
_RANGE = re.compile(r"(?i)(.*?[^,\s])(?: to | ?[-–] ?)([^,].*?)(?: in steps of (.+))?")
_HALVES = re.compile(r"(?i),? \(?(?:in |with )?(?:half (?:marks|points|steps)|halves)\)?$")
_BELOW = re.compile(r" < |(?<=[\w+*-])<")
_EITHER_WAY = (["a", "b"], ["a", "b", "c"])  # Grades, or the levels of a language, where C is best.
_BEST = re.compile(r"(?P<scale>.+?)(?: ?\(|, )(?P<best>[^(,]+) is (?:the )?best\)?", re.IGNORECASE)

# Levels whose order needs no asking, lowest first. One in brackets counts only if it is used.
_ORDERS = (
    "(A0), (Pre-A1), A1, A2, B1, B2, C1, C2",
    "(A0), (Pre-A1), A1, A1+, A2, A2+, B1, B1+, B2, B2+, C1, C1+, C2",
    "(U), (G), F, (E), D, C, B, A, (A*)",
    "F, (E), D-, D, D+, C-, C, C+, B-, B, B+, A-, A, A+",
    "(very low), low, (medium), (mid), high, (very high)",
    "fail, pass, merit, distinction",
    "below basic, basic, proficient, advanced",
    "beginner, (elementary), intermediate, (upper intermediate), advanced",
    "(very poor), poor, fair, good, (very good), excellent",
)

ScaleLike = ScoreScale | str | Iterable[float] | Iterable[str]

logger = logging.getLogger(__name__)


def read_scores(
    cells: Sequence[CellValue], row_numbers: Sequence[int], where: str, scale: ScoreScale | None
) -> tuple[np.ndarray, ScoreScale]:
    """The scores (ranks, for labels), with NaN for the unscored, and their scale."""
    rows = np.asarray(row_numbers, int)
    if scale is None:
        present = [cell for cell in cells if not is_missing(cell)]
        if not present:
            raise SkipFlowError(f"{where}: has no scores.")
        if sum(parse_score(cell) is None for cell in present) > len(present) / 2:
            scale = _infer_labels(cells, rows, where)
    if scale is not None and scale.labels:
        rank_of = {label_key(label): rank for rank, label in enumerate(scale.labels)}
        scores = np.array([rank_of.get(label_key(cell), math.nan) for cell in cells], float)
        off = np.isnan(scores) & ~np.array([is_missing(cell) for cell in cells], bool)
    else:
        scores = np.array(parse_numbers(cells, row_numbers, where), float)
        scale = scale or _infer_steps(scores, rows, where)
        # The tolerance lets 1.33 stand for four thirds.
        off = np.abs(scores - scale.nearest(scores)) > min(0.004, scale.step / 50)
    if off.any():
        raise SkipFlowError(
            f"{where}, {list_rows(rows[off].tolist())}: {_some(cells, off)} is off the scale of "
            f"{scale}. Correct it, list it in --unscored or change --scale."
        )
    return scale.nearest(scores), scale


def as_scale(value: ScaleLike) -> ScoreScale:
    """From "1:6", "A1,A2", (1, 6), (1, 6, 0.5), or every score or label, lowest first."""
    if isinstance(value, ScoreScale):
        return value
    if isinstance(value, str) or not isinstance(value, Iterable):
        return parse_scale(str(value))
    parts: list[Any] = list(value)
    texts = [cell_text(part).strip() for part in parts]
    if len(parts) in (2, 3) and all(isinstance(part, numbers.Real) for part in parts):
        bounds = [_fraction(text) for text in texts]
        if len(bounds) == 2 or bounds[2] - bounds[1] != bounds[1] - bounds[0]:  # Not (0, 1, 2).
            return parse_scale(":".join(texts))
    return _listed_scale(_lowest_first(texts), ",".join(texts))


def parse_scale(text: str) -> ScoreScale:
    """A range (1:6, 1-6, 1 to 6, A-F), with any step (1:6:1/3), or labels, lowest first.

    Letter grades may start with the best. Where that is in doubt, a `Question` asks for one of the
    ends to be named, as in "6 to 1 (1 is best)". Whatever `str` gives of a scale is read back.
    """
    body, best = text.strip(), None
    if said := _BEST.fullmatch(body):
        body, best = said["scale"], said["best"]
    if len(labels := _BELOW.split(body)) > 1:
        return _listed_scale(labels, text)
    body = _HALVES.sub(" in steps of 0.5", re.sub(r"(?i)^(?:out of |/ ?)(?=\d)", "0 to ", body))
    body = re.sub(r"(?<=\d) ?%(?= ?[-–]| to |$)", "", "0 to 100" if body == "%" else body)
    scale, labels = _points_of(body, text)
    if best is None and (choices := _readings(body, labels)):
        cause = 'Which is your scale? Give --scale as "{}" or "{}".'
        raise Question(cause.format(*choices), "scale", choices)
    keys = list(map(label_key, labels))
    if best is None:
        labels = _lowest_first(labels)
    elif label_key(best) in keys[:1]:
        labels = labels[::-1]
    elif label_key(best) not in keys[-1:]:
        raise SkipFlowError(f"--scale={text}: {quoted(best)} is at neither end of the scale.")
    is_rising = scale and _fraction(labels[0]) < _fraction(labels[-1])
    return scale if scale and is_rising else _listed_scale(labels, text)


def readings_of(text: str) -> list[str]:
    """What someone who has not read the manual may mean, if that could be either of two scales."""
    labels = list(parse_scale(text).labels)
    if not labels or _BELOW.search(text) or _BEST.fullmatch(text):
        return []
    if labels[:2] == ["F", "D"] and _RANGE.fullmatch(text.strip()):
        return [", ".join(own[::-1]) for own in (labels, ["F", "E", *labels[1:]])]
    return [] if order_labels(set(map(label_key, labels))) else _either_end(text.strip(), labels)


def _readings(body: str, labels: list[str]) -> list[str]:
    """The two, if it would be wrong to take the labels as they stand, from the lowest up."""
    keys, points = list(map(label_key, labels)), list(map(_fraction, labels))
    if len(points) == 2 and "," in body and points[1] - points[0] > 1:
        return [" to ".join(labels), " < ".join(labels)]
    words = [key for key in keys if key[3:] and is_known_label(key)]
    known = [key for key in map(label_key, order_labels(set(words))) if key in words]
    starts_high = keys[:1] in (["excellent"], ["outstanding"]) or known[1:] and words == known[::-1]
    are_falling = all(a > b for a, b in itertools.pairwise(points))
    is_doubtful = are_falling or keys in _EITHER_WAY or starts_high and not order_labels(set(keys))
    return _either_end(body, labels) if labels[1:] and is_doubtful else []


def _either_end(body: str, labels: list[str]) -> list[str]:
    return [f"{body} ({end} is best)" for end in (labels[0], labels[-1])]


def clear_codes(cells: Iterable[CellValue], codes: Iterable[CellValue]) -> list[CellValue]:
    """The cells, with None for each code that means "no score". `td` is `TD`, and `0.0` is `0`."""
    keys = set(map(label_key, codes))
    return [None if label_key(cell) in keys else cell for cell in cells] if keys else list(cells)


def warn_of_unrated_zeros(
    scores: np.ndarray, scale: ScoreScale, where: str, other_rater: np.ndarray | None = None
) -> str | None:
    if doubt := unrated_zeros(scores, scale, where, other_rater):
        logger.warning("warning: %s", doubt)
    return doubt


def unrated_zeros(
    scores: np.ndarray, scale: ScoreScale, where: str, other_rater: np.ndarray | None = None
) -> str | None:
    """What to tell the user, if a column's zeros look like "not rated"."""
    zeros, rated = scores == 0, scores > 0
    if scale.labels or zeros.sum() < _FEWEST_ZEROS or not rated.any() or (scores < 0).any():
        return None
    gaps = np.abs(scores - (math.nan if other_rater is None else other_rater))
    at_zeros, elsewhere = (gaps[rows & ~np.isnan(gaps)] for rows in (zeros, rated))
    if len(at_zeros) >= _FEWEST_ZEROS and len(elsewhere):
        # A real zero is about as near to the other rater's score as any other score is.
        stand_apart = at_zeros.mean() > 2 * elsewhere.mean() + scale.step
    else:
        # Real zeros are the tail of the other scores, not a peak with a dip beside it.
        lowest, middle = scores[rated].min(), np.median(scores[rated])
        beside = np.isclose(scores, scale.step).sum()
        stand_apart = middle > lowest and zeros.sum() > 3 * beside + _FEWEST_ZEROS
    if not stand_apart:
        return None
    return (
        f"{where}: its {zeros.sum():,} zeros look like essays that were not rated, but count as "
        "scores. If 0 means no score, set `unscored` to 0."
    )


def is_known_label(cell: CellValue) -> bool:
    return bool(order_labels({label_key(cell)}))


def order_labels(keys: Collection[str]) -> tuple[str, ...]:
    """The levels from the lowest of `keys` to the highest; none if no known order has them all."""
    for order in _ORDERS:
        levels = [
            level.strip("()")
            for level in order.split(", ")
            if not level.startswith("(") or level.strip("()").casefold() in keys
        ]
        used = [rank for rank, level in enumerate(levels) if level.casefold() in keys]
        if used and len(used) == len(keys):
            return tuple(levels[used[0] : used[-1] + 1])
    return ()


def _points_of(body: str, text: str) -> tuple[ScoreScale | None, list[str]]:
    """The scale, if it is a range of numbers; and every point, in the order of writing."""
    ends = _RANGE.fullmatch(body)
    parts = body.split(":") if ":" in body or not ends else list(filter(None, ends.groups()))
    bounds = list(map(_fraction, parts))
    if len(bounds) in (2, 3) and all(map(math.isfinite, bounds)):
        first, last, step = (*bounds, 1.0)[:3]
        if step > 0 and abs(last - first) > (MOST_POINTS - 0.5) * step:
            raise SkipFlowError(f"--scale={text} has more than {MOST_POINTS:,} points.")
        if ends and step > 1e-9 and math.isclose(1 / step, round(1 / step), rel_tol=1e-5):
            step = 1 / round(1 / step)  # `str` writes a third as 0.333333.
        scale = ScoreScale(min(first, last), max(first, last), step)
        return scale, list(map(cell_text, scale.points.tolist()))[:: 1 if first < last else -1]
    keys = set(map(label_key, parts))
    if keys & {"g", "u"}:  # E is skipped only where F is the lowest grade.
        keys.add("e")
    if ends and (levels := order_labels(keys))[1:]:
        return None, list(levels)
    separator = "," if "," in body or re.search(r"\d/\d", body) else "/"  # As in pass/fail.
    return None, [] if ":" in body else [label.strip() for label in body.split(separator)]


def _lowest_first(labels: list[str]) -> list[str]:
    """People list grades from the best. A1 to C2 are left as they are: in places A1 is the best."""
    keys = list(map(label_key, labels))
    known = [key for key in map(label_key, order_labels(set(keys))) if key in keys]
    is_reversed = keys == known[::-1] and not re.search(r"\d", "".join(keys))
    return labels[::-1] if is_reversed and keys not in _EITHER_WAY else labels


def _listed_scale(labels: list[str], text: str) -> ScoreScale:
    if not 2 <= len(labels) <= MOST_POINTS or not all(labels):
        raise SkipFlowError(f"--scale={text} is not a scale. Write {_EXAMPLES}.")
    if len(set(map(label_key, labels))) < len(labels):
        raise SkipFlowError(f"--scale={text} lists a label twice.")
    points = np.array([_fraction(label) for label in labels])
    steps = np.round(np.diff(points), 9)
    if steps[0] > 0 and (steps == steps[0]).all():  # 1,2,3,4 means 1:4, not ranks from 0.
        return ScoreScale(float(points[0]), float(points[-1]), float(steps[0]))
    return ScoreScale(0, len(labels) - 1, labels=tuple(labels))


def _infer_labels(cells: Sequence[CellValue], rows: np.ndarray, where: str) -> ScoreScale:
    refuse_dates(cells, rows.tolist(), where)
    counts = collections.Counter(label_key(cell) for cell in cells if not is_missing(cell))
    if len(counts) == 1:
        raise SkipFlowError(
            f"{where}: every score is {next(iter(counts))!r}, so no scale can be inferred."
        )
    if labels := order_labels(counts.keys()):
        return ScoreScale(0, len(labels) - 1, labels=labels)
    unknown = {key for key in counts if not is_known_label(key)}
    if 0 < sum(counts[key] for key in unknown) <= counts.total() / 10:
        stray = np.array([label_key(cell) in unknown for cell in cells])
        raise SkipFlowError(
            f"{where}, {list_rows(rows[stray].tolist())}: {_some(cells, stray)} is not a level "
            "like the others. Correct it, or list the labels, lowest first, with --scale=X,Y,Z."
        )
    seen = ", ".join(quoted(key) for key, _ in counts.most_common(12))
    raise SkipFlowError(
        f"{where}: the order of {seen} is not known. List them, lowest first, with --scale=X,Y,Z."
    )


def _infer_steps(scores: np.ndarray, rows: np.ndarray, where: str) -> ScoreScale:
    """The coarsest evenly spaced scale that holds every score, unless a few strays decide it."""
    scores = np.round(np.clip(scores, -1e12, 1e12), 6)  # So that millionths fit in an int64.
    present = scores[~np.isnan(scores)]
    values, counts = np.unique(present, return_counts=True)
    if len(values) == 1:
        raise SkipFlowError(f"{where}: every score is {values[0]:g}, so no scale can be inferred.")
    units = np.rint(values * _GRAIN).astype(np.int64)
    step = int(np.gcd.reduce(np.diff(units))) / _GRAIN
    low, high = float(values[0]), float(values[-1])

    for stray, cause in (
        (_far_out(values, present, step), "lies far from the other scores"),
        (_between_steps(units, counts), "falls between the steps of the other scores"),
        (_beyond_a_gap(values, counts, step), "stands apart from the other scores"),
    ):
        if stray.any():
            place = list_rows(rows[np.isin(scores, values[stray])].tolist())
            raise SkipFlowError(
                f"{where}, {place}: {_some(values.tolist(), stray)} {cause}, which run "
                f"from {values[~stray][0]:g} to {values[~stray][-1]:g}. Correct it, list it in "
                f"--unscored or, if it is right, pass --scale={low:g}:{high:g}:{step:g}."
            )
    if (high - low) / step >= MOST_POINTS:
        raise SkipFlowError(
            f"{where}: the scores, {low:g} to {high:g}, lie on no evenly spaced scale of up to "
            f"{MOST_POINTS:,} points. Round them, or give the scale, as in --scale=1:6:1/3."
        )
    return ScoreScale(low, high, step)


def _far_out(values: np.ndarray, scores: np.ndarray, step: float) -> np.ndarray:
    """Codes and slips, such as 99 or -9 among 1 to 6. A low score down to 0 may well be real."""
    low, high = np.quantile(scores, [0.25, 0.75], method="nearest")
    low = min(low, values[values >= 0].min(initial=math.inf))
    for value in sorted(values.tolist(), key=lambda value: max(low - value, value - high)):
        if max(low - value, value - high) <= max(2 * (high - low), 4 * step):
            low, high = min(low, value), max(high, value)
    return (values < low) | (values > high)


def _beyond_a_gap(values: np.ndarray, counts: np.ndarray, step: float) -> np.ndarray:
    """Nearer codes and slips, such as -1 or 9 among 1 to 6. A lone 0 may well be real."""
    gaps = np.diff(values)
    widest = int(gaps.argmax())
    below = values <= values[widest]
    if values[0] < 0 <= values[1] and widest == 0 and gaps[0] > 1.5 * step:
        return below
    apart = below if counts[below].sum() < counts[~below].sum() else ~below
    is_wide = gaps[widest] > max(2.5 * step, (values[-1] - values[0]) / 3)
    return apart & (values != 0) & (is_wide and counts[apart].sum() <= counts.sum() / 10)


def _between_steps(units: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The rare values, such as 3.3 among 1 to 6, without which the steps would be wider."""
    commonest = np.lexsort((units % _GRAIN != 0, -counts))
    offsets = units - units[commonest[0]]
    for step in np.unique(np.gcd.accumulate(offsets[commonest])[1:])[::-1]:
        stray = offsets % step != 0
        are_few = counts[stray].sum() <= max(1, counts.sum() // 100)
        # Whole numbers can look evenly spaced by chance when there are only a few.
        is_telling = (~stray).sum() > 3 or (units[stray] % _GRAIN != 0).all()
        if are_few and is_telling:
            return stray
    return np.zeros(len(units), bool)


def _some(cells: Sequence[CellValue], chosen: np.ndarray) -> str:
    distinct = list(dict.fromkeys(map(quoted, itertools.compress(cells, chosen))))
    return " or ".join(distinct[:3])


def _fraction(text: str) -> float:
    numerator, slash, denominator = text.partition("/")
    top, bottom = parse_number(numerator), parse_number(denominator) if slash else 1.0
    return top / bottom if top is not None and bottom else math.nan
