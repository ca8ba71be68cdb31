"""The measures of agreement that testing programmes use, defined as in ETS's RSMTool.

H is the human score, H2 a second rater's and M the system's. Each function gives one value for
each resample, and NaN where the measure is undefined.
"""

import numpy as np

from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.evaluation.bootstrap import Resamples, ratio

Measures = dict[str, np.ndarray]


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
    human_counts, system_counts = (essays.sums_by(row, len(used)) for row in codes.reshape(2, -1))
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


def subgroup_differences(
    essays: Resamples, human: np.ndarray, system: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """DSM, [resamples, groups]: a group's mean of z(M) - z(H), with z from the whole set."""
    size = codes.max() + 1
    members = essays.sums_by(codes, size)

    def mean_z(scores: np.ndarray) -> np.ndarray:
        means = ratio(essays.sums_by(codes, size, scores), members)
        return ratio(means - essays.mean(scores)[:, None], essays.sd(scores)[:, None])

    return mean_z(system) - mean_z(human)
