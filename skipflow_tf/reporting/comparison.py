"""Whether one system agrees with the raters better than another does, on the same essays, and
whether the better one is good enough.
"""

import collections
import dataclasses
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from skipflow_tf.evaluation import measures
from skipflow_tf.evaluation.measures import Estimate, Measures, Resamples
from skipflow_tf.reporting.analysis import FEWEST_TO_PASS, Analysis
from skipflow_tf.reporting.checks import OUTCOMES, worst
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.reporting.verdict import Verdict

_ROUNDED, _UNROUNDED = ("qwk", "exact"), ("r", "rmse", "smd")  # The measures on each kind of score.
_MEAN_QWK = "mean_qwk"  # A run's own figure: QWK is taken in each fold, and then averaged.
_IS = {
    "met": "is good enough",
    "missed": "is not good enough",
    "not settled": "is not yet shown to be good enough",
}

_Pair = tuple[Analysis, Analysis]  # The baseline and the system, on the same essays in one order.


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Each of `values` is (baseline, system), and each difference is system - baseline."""

    part: str
    baseline: str
    system: str
    essays: int
    values: dict[str, tuple[float, float]]
    differences: dict[str, Estimate]
    outcome: str  # By QWK, or by a run's mean QWK: "better", "worse" or "not settled".
    summary: str
    verdicts: tuple[str, str]  # The baseline's own, and the system's.
    decision: str


def compare_systems(verdicts: Mapping[Analysis, Verdict]) -> list[Comparison]:
    """Within each prompt or trait, every later system against the first.

    Runs that have several are first compared on their mean over them all.
    """
    firsts: dict[str, Analysis] = {}
    pairs, pairs_of_run = [], collections.defaultdict(list)
    for analysis in verdicts:
        data = analysis.data
        if data.system and (first := firsts.setdefault(data.part, analysis)) is not analysis:
            pairs.append((first, analysis))
            if data.is_run:
                pairs_of_run[data.system].append((first, analysis))
    several = [each for each in pairs_of_run.values() if len(each) > 1]
    means = [_compare(each, verdicts, len(several)) for each in several]
    return means + [_compare([pair], verdicts, len(pairs)) for pair in pairs]


def _compare(
    pairs: list[_Pair], verdicts: Mapping[Analysis, Verdict], comparisons: int
) -> Comparison:
    """The mean over these parts. `comparisons` is the number that are made alongside it."""
    baseline, system = (each.data for each in pairs[0])
    rows, essays = _rows_of([pair[0].data for pair in pairs])

    def measured(resamples: Resamples, side: int) -> Measures:
        if len(pairs) == 1:
            return _measure(resamples, pairs[0][side])
        parts = zip(rows, pairs, strict=True)
        qwks = [_mean_qwk(resamples.where(own), pair[side].data) for own, pair in parts]
        return {_MEAN_QWK: np.mean(qwks, axis=0)}  # The other measures depend on the scale.

    def statistics(resamples: Resamples) -> Measures:
        old, new = measured(resamples, 0), measured(resamples, 1)
        return {name: new[name] - old[name] for name in old if name in new}

    differences = measures.estimate(statistics, essays)
    old, new = (measured(Resamples.whole(essays), side) for side in (0, 1))
    values = {name: (float(old[name][0]), float(new[name][0])) for name in differences}
    deciding = _MEAN_QWK if system.is_run else "qwk"
    qwk, outcome = differences[deciding], "not settled"
    if essays >= FEWEST_TO_PASS and _is_beyond_chance(qwk, comparisons):
        outcome = "better" if qwk.value > 0 else "worse"
    has_folds = system.is_run and any(len(one.fold_qwks) > 1 for pair in pairs for one in pair)
    label, names = "mean QWK of the folds" if has_folds else "QWK", (baseline.system, system.system)
    summary = _summary(names, outcome, label, values[deciding], qwk, essays)
    if outcome == "not settled" and comparisons > 1 and (qwk.low > 0 or qwk.high < 0):
        summary += f" Among {comparisons:,} comparisons, that could be chance."
    kind = "traits" if system.trait else "prompts"
    part = f"Mean of the {len(pairs)} {kind}" if pairs[1:] else system.part
    was, now = (OUTCOMES[worst(verdicts[pair[k]].status for pair in pairs)] for k in (0, 1))
    decision = _decision(names, outcome, (was, now))
    return Comparison(
        part, *names, essays, values, differences, outcome, summary, (was, now), decision
    )


def _decision(names: tuple[str, str], outcome: str, verdicts: tuple[str, str]) -> str:
    (old, was), (new, now) = zip((f"“{name}”" for name in names), verdicts, strict=True)
    if outcome == "not settled":
        each = f"Each {_IS[now]}" if was == now else f"{new} {_IS[now]}, and {old} {_IS[was]}"
        return f"Neither is clearly better. {each.replace('Each is not', 'Neither is')}."
    if outcome == "worse":
        (old, was), (new, now) = (new, now), (old, was)
    if now == "met":
        return f"{new} is better, and it {_IS[now]}."
    # It can agree better and still be harsh, or unfair to a group.
    return f"{new} is better, but it {_IS[now]}." + f" {old} {_IS[was]}." * (was == "met")


def _rows_of(parts: list[ReportData]) -> tuple[list[np.ndarray], int]:
    """Where each part's essays are among those of all the parts, and the number of those.

    An essay that has several traits is drawn once for them all, as its errors go together.
    """
    if len(parts) == 1:  # A table's ids may repeat.
        return [np.arange(len(parts[0].ids))], len(parts[0].ids)
    ids = pd.Index([essay for data in parts for essay in data.ids]).unique()
    return [ids.get_indexer(pd.Index(data.ids)) for data in parts], len(ids)


def _measure(essays: Resamples, one: Analysis) -> Measures:
    rounded = measures.agreement(essays, one.data.human, one.rounded, one.data.scale)
    trimmed = measures.closeness(essays, one.data.human, one.trimmed)
    found = {name: rounded[name] for name in _ROUNDED if name in rounded}
    found |= {name: trimmed[name] for name in _UNROUNDED}
    return {_MEAN_QWK: _mean_qwk(essays, one.data), **found} if one.data.is_run else found


def _mean_qwk(essays: Resamples, data: ReportData) -> np.ndarray:
    human, system = (data.scale.nearest(scores) for scores in (data.human, data.raw))
    folds = np.zeros(len(human)) if data.folds is None else data.folds
    masks = [folds == fold for fold in np.unique(folds)]
    qwks = [measures.closeness(essays.where(m), human[m], system[m])["qwk"] for m in masks]
    return np.mean(qwks, axis=0)


def _is_beyond_chance(difference: Estimate, comparisons: int) -> bool:
    """Bonferroni: the interval's arm towards 0 is stretched for the number of comparisons."""
    stretch = special.ndtri(0.025 / comparisons) / special.ndtri(0.025)
    end = difference.low if difference.value > 0 else difference.high
    return abs(difference.value) > stretch * abs(end - difference.value)


def _summary(
    names: tuple[str, str],
    outcome: str,
    label: str,
    qwks: tuple[float, float],
    qwk: Estimate,
    essays: int,
) -> str:
    old, new = (f"“{name}”" for name in names)
    claim = f"{new} agrees with the human scores {outcome} than {old} does"
    if outcome == "not settled":
        claim = f"These essays do not settle whether {new} or {old} is better"
    if not qwk.defined:
        return f"{claim}: {label} is undefined."
    interval = f" (95% interval {qwk.low:+z.3f} to {qwk.high:+z.3f})" if qwk.has_interval else ""
    return (
        f"{claim}: {label} {qwks[1]:z.3f} against {qwks[0]:z.3f} on the same {essays:,} essays, a "
        f"difference of {qwk.value:+z.3f}{interval}."
    )
