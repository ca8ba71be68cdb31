"""The figures of one part of a report: agreement, groups, folds, and the gain from review."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation import measures
from skipflow_tf.evaluation.kappa import length_scores, quadratic_weighted_kappa
from skipflow_tf.evaluation.measures import Estimate, Resamples
from skipflow_tf.evaluation.pooling import Pooling, find_pooling
from skipflow_tf.evaluation.raters import Rater, compare_raters
from skipflow_tf.evaluation.subgroups import FALSE_ALARMS, MOST_SHOWN, Grouping, compare_groups
from skipflow_tf.reporting.report_data import ReportData

MOST_PROMPTS = 100
FEWEST_TO_PASS = 30  # Fewer essays can agree throughout by luck, and the interval then lies.
_SHARES_READ = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)
_NEED_RATERS = {"error_variance", "true_variance", "true_mse", "prmse", "disattenuated_r"}


@dataclasses.dataclass(frozen=True)
class Reading:
    """QWK once the essays that people read have the human score."""

    share: float
    ranked: float
    random: float
    gain: Estimate  # The first minus the second.


@dataclasses.dataclass(frozen=True)
class Review:
    flagged_share: float | None  # Of all rows, whether or not a person scored them.
    curve: list[Reading]
    mean_gain: Estimate  # Over the curve's shares above 0.
    beats_random: bool
    summary: str
    is_sample_skewed: bool  # Far more of the essays that people scored are flagged.


@dataclasses.dataclass(frozen=True, eq=False)
class Analysis:
    """`estimates[comparison][measure]`, where the comparison with the human scores is one of:

    trimmed, rounded       the system's scores
    raters                 the second rater's, if any
    degradation            the system's value minus the raters'
    length                 the length-only baseline's, if word counts are known
    lead                   the system's discrete QWK minus the baseline's
    """

    data: ReportData  # Only the essays that have both scores.
    trimmed: np.ndarray
    rounded: np.ndarray
    rows: int
    no_human: list[str]  # Ids of the rows left out.
    no_system: list[str]
    double_scored: int
    estimates: dict[str, dict[str, Estimate]]
    fold_qwks: dict[str, float]
    groupings: list[Grouping]
    pooling: Pooling | None
    by_prompt: Grouping | None
    raters: list[Rater]
    review: Review | None

    @property
    def averaged(self) -> bool:
        return measures.is_averaged(self.data.human, self.data.scale)

    @property
    def off_scale(self) -> int:
        return int(np.sum(self.trimmed != self.data.raw))

    @property
    def mean_fold_qwk(self) -> float:
        """A run's headline figure. It is undefined if any fold's is."""
        return float(np.mean(list(self.fold_qwks.values())))


def analyse(given: ReportData, false_alarms: float = FALSE_ALARMS) -> Analysis:
    """`false_alarms` is shared out among the columns of groups, prompts and raters."""
    has_human, has_system = np.isfinite(given.human), np.isfinite(given.raw)
    data = given.take(np.flatnonzero(has_human & has_system))
    if not len(data.ids):
        raise SkipFlowError(f"{given.title}: no essay has both a human and a system score.")
    trimmed = measures.trim(data.raw, data.scale)
    rounded = measures.round_scores(trimmed, data.scale)
    double_scored = 0 if data.second is None else int(np.isfinite(data.second).sum())
    if not double_scored:
        data = dataclasses.replace(data, second=None)
    false_alarms /= max(1, len(given.groups) + bool(given.prompts) + bool(given.ratings))

    def by(column: str, members: Sequence[str], most_shown: int = MOST_SHOWN) -> Grouping:
        scores = given.human, given.raw, given.scale
        shares = given.flagged, given.inside
        return compare_groups(column, members, *scores, false_alarms, most_shown, *shares)

    return Analysis(
        data=data,
        trimmed=trimmed,
        rounded=rounded,
        rows=len(given.ids),
        no_human=list(given.take(np.flatnonzero(~has_human)).ids),
        no_system=list(given.take(np.flatnonzero(has_human & ~has_system)).ids),
        double_scored=double_scored,
        estimates=_estimates(data, trimmed, rounded, double_scored),
        fold_qwks=_fold_qwks(data),
        groupings=[by(*each) for each in given.groups.items()],
        pooling=find_pooling({**data.groups, **data.other_columns}, data.human, trimmed),
        by_prompt=by("prompt", given.prompts, MOST_PROMPTS) if given.prompts else None,
        raters=compare_raters(data.ratings or (), trimmed, false_alarms),
        review=_review(given, data, rounded),
    )


def _estimates(
    data: ReportData, trimmed: np.ndarray, rounded: np.ndarray, double_scored: int
) -> dict[str, dict[str, Estimate]]:
    systems = {"trimmed": trimmed, "rounded": rounded}
    if data.words is not None and len(trimmed) >= measures.FEWEST_FOR_INTERVAL:
        by_length = length_scores(data.words, data.human, data.folds)
        systems["length"] = data.scale.nearest(by_length)

    def statistics(essays: Resamples) -> dict[tuple[str, str], np.ndarray]:
        table = measures.side_by_side(essays, data.human, data.second, systems, data.scale)
        return {(row, name): value for row in table for name, value in table[row].items()}

    estimates: dict[str, dict[str, Estimate]] = {}
    for (comparison, name), found in measures.estimate(statistics, len(trimmed)).items():
        needs_raters = comparison in ("raters", "degradation") or name in _NEED_RATERS
        if not found.defined:
            found = Estimate(np.nan, why=_why_undefined(comparison, name, data, systems))
        elif needs_raters and double_scored < measures.FEWEST_FOR_INTERVAL:
            found = Estimate(found.value)
        estimates.setdefault(comparison, {})[name] = found
    return estimates


def _why_undefined(
    comparison: str, name: str, data: ReportData, systems: dict[str, np.ndarray]
) -> str:
    if len(data.ids) == 1:
        return "there is only one essay"
    if np.ptp(data.human) == 0:
        return "every human score is the same"
    if name == "prmse":
        return "the raters differ from each other as much as the essays do"
    version = "trimmed" if comparison == "degradation" else comparison
    if name in ("r", "disattenuated_r") and version in systems and np.ptp(systems[version]) == 0:
        kind = {"trimmed": "system", "rounded": "rounded system", "length": "length-only"}
        return f"every {kind[version]} score is the same"
    if data.second is not None and np.isfinite(data.second).sum() == 1:
        return "only one essay was scored twice"
    if name == "disattenuated_r":
        return "the two raters' scores are not positively correlated"
    return "a rater gave the same score to every double-scored essay"


def _fold_qwks(data: ReportData) -> dict[str, float]:
    """From the raw scores, so that a half is rounded as `run` rounds it."""
    if data.folds is None:
        return {}
    folds = np.asarray(data.folds)
    return {
        str(k): quadratic_weighted_kappa(data.human[folds == k], data.raw[folds == k], data.scale)
        for k in np.unique(folds)
    }


def _review(given: ReportData, data: ReportData, rounded: np.ndarray) -> Review | None:
    """How QWK rises as people read essays. `data` is the rows of `given` with both scores."""
    if data.priority is None:
        return None
    chosen = {share: measures.first(data.priority, share) for share in _SHARES_READ}

    def statistics(essays: Resamples) -> dict[tuple[str, float], np.ndarray]:
        found: dict[tuple[str, float], np.ndarray] = {}
        for share, read in chosen.items():
            ranked, random = measures.qwk_after_reading(essays, data.human, rounded, read)
            found |= {("ranked", share): ranked, ("random", share): random}
            found["gain", share] = ranked - random
        return found | {("mean", 0): np.mean([found["gain", s] for s in _SHARES_READ[1:]], axis=0)}

    found = measures.estimate(statistics, len(rounded))
    curve = [
        Reading(s, found["ranked", s].value, found["random", s].value, found["gain", s])
        for s in _SHARES_READ
    ]
    mean_gain, enough = found["mean", 0], len(rounded) >= FEWEST_TO_PASS
    beats_random = bool(enough and mean_gain.low > 1e-9)
    flagged = None if given.flagged is None else float(given.flagged.mean())
    sentences = [] if flagged is None else [f"{flagged:.1%} of the essays are flagged for review."]
    if enough and mean_gain.has_interval:
        fifth = curve[_SHARES_READ.index(0.2)]
        sentences += [
            f"If people read the first 20% by priority, QWK goes from {curve[0].ranked:z.3f} to "
            f"{fifth.ranked:z.3f} at best; a random 20% gives {fifth.random:z.3f} at best.",
            "The ranking does better than a random choice."
            if beats_random
            else "The ranking is not clearly better than a random choice.",
        ]
    else:
        sentences.append("These essays are too few or too alike to judge the ranking for review.")
        curve = []
    skewed = data.flagged is not None and data.flagged.mean() > (flagged or 0) + 0.2
    return Review(flagged, curve, mean_gain, beats_random, " ".join(sentences), bool(skewed))
