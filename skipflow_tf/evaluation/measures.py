"""The measures of agreement that testing programmes use, as in ETS's RSMTool, with intervals.

H is the human score, H2 a second rater's and M the system's. A measure takes `Resamples` of the
essays and gives a value for each, or NaN where it is undefined. `estimate` makes intervals of them.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
from scipy import sparse

from skipflow_tf.data.dataset import ScoreScale

FEWEST_FOR_INTERVAL = 10  # Resamples of fewer essays say little about other essays.
_CELLS_AT_ONCE = 2_000_000
_DEVIATIONS = 1.645  # In the margin of a 90% interval.

Key = TypeVar("Key")
Measures = dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True)
class Estimate:
    """A measure with its 95% interval. If `value` is NaN, `why` says why it is undefined."""

    value: float
    low: float = math.nan
    high: float = math.nan
    why: str = ""

    @property
    def defined(self) -> bool:
        return not math.isnan(self.value)

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)


class Resamples:
    """`counts` is [resamples, essays], so a mean under every resample is one matrix product.

    Methods take [essays] and give [resamples].
    """

    def __init__(self, counts: np.ndarray) -> None:
        self.counts = counts
        self.n = counts.sum(axis=1)

    @classmethod
    def whole(cls, essays: int) -> "Resamples":
        """Each essay once, which gives the measure itself."""
        return cls(np.ones((1, essays)))

    def where(self, essays: np.ndarray) -> "Resamples":
        return Resamples(self.counts[:, essays])

    def sum(self, x: np.ndarray) -> np.ndarray:
        return self.counts @ x

    def mean(self, x: np.ndarray) -> np.ndarray:
        return ratio(self.sum(x), self.n)

    def cov(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Divides by N. Exactly 0 where either is constant, so that what is undefined shows."""
        x, y = x - x[0], y - y[0]
        mean_product = self.mean(x * y)
        cov = mean_product - self.mean(x) * self.mean(y)
        return np.where(np.abs(cov) <= 1e-12 * np.abs(mean_product), 0.0, cov)

    def sd(self, x: np.ndarray) -> np.ndarray:
        """Divides by N - 1."""
        return np.sqrt(ratio(self.cov(x, x) * self.n, self.n - 1))

    def counts_by(self, codes: np.ndarray, size: int) -> np.ndarray:
        """[resamples, size]: the number of essays with each code."""
        entries = np.ones(len(codes)), (np.arange(len(codes)), codes)
        return self.counts @ sparse.csr_array(entries, shape=(len(codes), size))


def estimate(
    statistics: Callable[[Resamples], Mapping[Key, np.ndarray]], essays: int
) -> dict[Key, Estimate]:
    """Percentile bootstrap. All statistics see the same resamples, so a difference is paired."""
    values = statistics(Resamples.whole(essays))
    if essays < FEWEST_FOR_INTERVAL:
        return {key: Estimate(float(value[0])) for key, value in values.items()}
    random = np.random.default_rng(0)
    total, at_once = resample_count(essays), max(1, _CELLS_AT_ONCE // essays)
    batches = []
    for start in range(0, total, at_once):
        picks = random.integers(essays, size=(min(at_once, total - start), essays))
        counts = np.array([np.bincount(row, minlength=essays) for row in picks], float)
        batches.append(statistics(Resamples(counts)))
    return {
        key: _with_interval(float(value[0]), np.concatenate([batch[key] for batch in batches]))
        for key, value in values.items()
    }


def resample_count(essays: int) -> int:
    """Fewer for a large set, whose intervals are too narrow for the extra noise to show."""
    return int(np.clip(20_000_000 // essays, 200, 1000))


def _with_interval(value: float, draws: np.ndarray) -> Estimate:
    defined = draws[~np.isnan(draws)]
    if math.isnan(value) or len(defined) < 0.95 * len(draws):
        return Estimate(value)
    low, high = np.percentile(defined, [2.5, 97.5])
    return Estimate(value, float(low), float(high))


def closeness(essays: Resamples, human: np.ndarray, system: np.ndarray) -> Measures:
    """The measures that take any numbers. On rounded scores this QWK is the discrete one."""
    var_h, var_m = essays.cov(human, human), essays.cov(system, system)
    sd_h, sd_m = essays.sd(human), essays.sd(system)
    cov = essays.cov(human, system)
    shift = essays.mean(system - human)
    mse = essays.mean((system - human) ** 2)
    return {
        "qwk": ratio(2 * cov, var_h + var_m + shift**2),
        "r": ratio(cov, np.sqrt(var_h * var_m)),
        "rmse": np.sqrt(mse),
        "r2": 1 - ratio(mse, var_h),
        "smd": ratio(shift, sd_h),
        "pooled_smd": ratio(shift, np.sqrt((sd_h**2 + sd_m**2) / 2)),
    }


def agreement(
    essays: Resamples, human: np.ndarray, system: np.ndarray, scale: ScoreScale
) -> Measures:
    """`closeness` of the rounded scores, with the measures that count matches.

    Nothing can match a human score that is an average, so those measures are then left out.
    """
    if is_averaged(human, scale):
        return closeness(essays, human, system)
    i, j = scale.ranks(human), scale.ranks(system)
    used, codes = np.unique([i, j], return_inverse=True)
    human_counts, system_counts = (essays.counts_by(c, len(used)) for c in codes.reshape(2, -1))
    chance = ratio((human_counts * system_counts).sum(axis=1), essays.n**2)
    exact = essays.mean(i == j)
    return closeness(essays, scale.points[i], scale.points[j]) | {
        "kappa": ratio(exact - chance, 1 - chance),
        "exact": 100 * exact,
        "adjacent": 100 * essays.mean(np.abs(i - j) <= 1),
    }


def rater_agreement(
    essays: Resamples, human: np.ndarray, second: np.ndarray, scale: ScoreScale
) -> Measures:
    """`agreement` on the double-scored essays. Neither rater is the standard, so SMD is pooled."""
    double = np.isfinite(second)
    pairs = essays.where(double), human[double], second[double]
    measures = closeness(*pairs) if is_averaged(second, scale) else agreement(*pairs, scale)
    return measures | {"smd": measures["pooled_smd"]}


def true_score(
    essays: Resamples, human: np.ndarray, second: np.ndarray, system: np.ndarray
) -> Measures:
    """PRMSE: how well M predicts the mean of endlessly many ratings, and its parts."""
    double = np.isfinite(second)
    c = 1.0 + double  # Ratings of each essay.
    h = np.where(double, (human + second) / 2, human)  # Their mean.
    total = essays.sum(c)
    # Ve = mean (H - H2)^2 / 2 over the double-scored essays
    error_variance = essays.where(double).mean((human - second)[double] ** 2 / 2)
    # Vt = (sum c (h - g)^2 - (N - 1) Ve) / (C - sum c^2 / C), where g is the mean rating
    centred = h - h[0]
    spread = essays.sum(c * centred**2) - essays.sum(c * centred) ** 2 / total
    true_variance = ratio(
        spread - (essays.n - 1) * error_variance, total - essays.sum(c**2) / total
    )
    # MSEt = (sum c (h - M)^2 - N Ve) / C
    true_mse = (essays.sum(c * (h - system) ** 2) - essays.n * error_variance) / total
    return {
        "error_variance": error_variance,
        "true_variance": true_variance,
        "true_mse": true_mse,
        "prmse": 1 - ratio(true_mse, true_variance),
    }


def side_by_side(
    essays: Resamples,
    human: np.ndarray,
    second: np.ndarray | None,
    systems: Measures,
    scale: ScoreScale,
) -> dict[str, Measures]:
    """Every measure of `systems`, which has "trimmed", "rounded" and perhaps "length" scores."""
    table = {
        "trimmed": closeness(essays, human, systems["trimmed"]),
        "rounded": agreement(essays, human, systems["rounded"], scale),
    }
    if "length" in systems:
        table["length"] = agreement(essays, human, systems["length"], scale)
        table["lead"] = {"qwk": table["rounded"]["qwk"] - table["length"]["qwk"]}
    if second is not None:
        raters = table["raters"] = rater_agreement(essays, human, second, scale)
        system = table["rounded"] | table["trimmed"]  # Unrounded wherever a measure allows it.
        table["degradation"] = {
            name: system[name] - raters[name] for name in raters if name in system
        }
        for version in ("trimmed", "rounded"):
            table[version] |= true_score(essays, human, second, systems[version])
            reliability = np.sqrt(np.maximum(raters["r"], 0))
            table[version]["disattenuated_r"] = ratio(table[version]["r"], reliability)
    return table


def qwk_after_reading(
    essays: Resamples, human: np.ndarray, system: np.ndarray, read: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """QWK once the essays `read` have the human score; and once as many random ones have.

    QWK = 1 - observed / expected squared difference, and both are linear in a random share.
    """

    def differences(scores: np.ndarray) -> np.ndarray:
        spread = essays.cov(human, human) + essays.cov(scores, scores)
        return np.array(
            [essays.mean((human - scores) ** 2), spread + essays.mean(human - scores) ** 2]
        )

    share = essays.mean(read)
    at_random = (1 - share) * differences(system) + share * differences(human)
    return 1 - ratio(*differences(np.where(read, human, system))), 1 - ratio(*at_random)


def doubt(raw: np.ndarray, expected: np.ndarray, margin: float, scale: ScoreScale) -> np.ndarray:
    """From 0 up to 1: the share of a score's expected squared error that can be foreseen.

    A rater's score is `expected` plus noise, so E (rater - score)² = (expected - score)² + σ².
    As a share it can be compared between scales. An essay with no score has 1.
    """
    foreseen = (np.clip(expected, scale.minimum, scale.maximum) - scale.nearest(raw)) ** 2
    noise = max(margin / _DEVIATIONS, scale.step / 10) ** 2
    return np.nan_to_num(foreseen / (foreseen + noise), nan=1)


def first(priority: np.ndarray, share: float) -> np.ndarray:
    """Which essays make up the `share` with the highest priority. Ties go to the earlier one."""
    chosen = np.zeros(len(priority), bool)
    chosen[np.argsort(-priority, kind="stable")[: math.ceil(share * len(priority) - 1e-9)]] = True
    return chosen


def trim(scores: np.ndarray, scale: ScoreScale) -> np.ndarray:
    """Clips scores to the range that rounds onto the scale."""
    margin = 0.4998 * scale.step
    return np.clip(scores, scale.minimum - margin, scale.maximum + margin)


def round_scores(scores: np.ndarray, scale: ScoreScale) -> np.ndarray:
    """Halves go to the even score, as in RSMTool, even if the scale starts at an odd one."""
    if scale.minimum % scale.step == 0:
        scores = np.rint(scores / scale.step) * scale.step
    return scale.nearest(scores)


def is_averaged(human: np.ndarray, scale: ScoreScale) -> bool:
    """Whether any of the scores falls between the scale's points."""
    return bool(np.any(np.abs(human - scale.nearest(human)) > scale.step / 50))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and NaN unless bottom is positive."""
    return top / np.where(bottom > 0, bottom, np.nan)
