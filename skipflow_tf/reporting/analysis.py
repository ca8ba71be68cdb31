"""The figures of one part of a report: agreement, groups, folds, and the gain from review."""

import dataclasses

import numpy as np
from scipy import special

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation import measures
from skipflow_tf.evaluation.kappa import length_scores, quadratic_weighted_kappa
from skipflow_tf.evaluation.measures import Estimate, Measures, Resamples
from skipflow_tf.evaluation.pooling import Pooling, correlation_within, find_pooling
from skipflow_tf.reporting import subgroups
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.reporting.subgroups import FALSE_ALARMS, Grouping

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
    weakest_prompt: tuple[str, Estimate] | None  # With its r.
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
    """`false_alarms` is shared out among the columns of groups."""
    has_human, has_system = np.isfinite(given.human), np.isfinite(given.raw)
    data = given.take(np.flatnonzero(has_human & has_system))
    if not len(data.ids):
        raise SkipFlowError(f"{given.title}: no essay has both a human and a system score.")
    all_trimmed = measures.trim(np.where(has_system, given.raw, np.nan), given.scale)
    trimmed = all_trimmed[has_human & has_system]
    rounded = measures.round_scores(trimmed, data.scale)
    double_scored = 0 if data.second is None else int(np.isfinite(data.second).sum())
    if not double_scored:
        data = dataclasses.replace(data, second=None)
    false_alarms /= max(1, len(given.groups) + 2 * (given.prompts is not None))
    common = given.human, all_trimmed, given.scale, false_alarms
    groupings = [
        subgroups.compare_groups(name, each, *common) for name, each in given.groups.items()
    ]
    by_prompt = None
    if given.prompts is not None:
        by_prompt = subgroups.compare_groups("prompt", given.prompts, *common, MOST_PROMPTS)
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
        groupings=groupings,
        pooling=find_pooling({**data.groups, **data.other_columns}, data.human, trimmed),
        by_prompt=by_prompt,
        weakest_prompt=_weakest_prompt(data, trimmed, false_alarms),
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
        table = _measure(essays, data, systems)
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


def _measure(
    essays: Resamples, data: ReportData, systems: dict[str, np.ndarray]
) -> dict[str, Measures]:
    human, second, scale = data.human, data.second, data.scale
    table = {
        "trimmed": measures.closeness(essays, human, systems["trimmed"]),
        "rounded": measures.agreement(essays, human, systems["rounded"], scale),
    }
    if "length" in systems:
        table["length"] = measures.agreement(essays, human, systems["length"], scale)
        table["lead"] = {"qwk": table["rounded"]["qwk"] - table["length"]["qwk"]}
    if second is not None:
        raters = table["raters"] = measures.rater_agreement(essays, human, second, scale)
        system = table["rounded"] | table["trimmed"]  # Unrounded wherever a measure allows it.
        table["degradation"] = {
            name: system[name] - raters[name] for name in raters if name in system
        }
        for version in ("trimmed", "rounded"):
            table[version] |= measures.true_score(essays, human, second, systems[version])
            reliability = np.sqrt(np.maximum(raters["r"], 0))
            table[version]["disattenuated_r"] = measures.ratio(table[version]["r"], reliability)
    return table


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


def _weakest_prompt(
    data: ReportData, trimmed: np.ndarray, false_alarms: float
) -> tuple[str, Estimate] | None:
    """The one whose r is surely lowest, with an interval that allows for the number of prompts."""
    if data.prompts is None:
        return None
    names, codes, sizes = np.unique(data.prompts, return_inverse=True, return_counts=True)
    z, found = -special.ndtri(false_alarms / len(names)), []
    for code in np.flatnonzero(sizes >= subgroups.SMALLEST_GROUP):
        rows = codes == code
        r = correlation_within(data.human[rows], trimmed[rows], 0 * codes[rows], z)
        if r.defined:
            found.append((str(names[code]), r))
    return min(found, key=lambda each: each[1].high, default=None)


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
