"""Whether one system agrees with the raters better than another does, on the same essays."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy import special

from skipflow_tf.evaluation import measures
from skipflow_tf.evaluation.measures import Estimate, Resamples
from skipflow_tf.reporting.analysis import FEWEST_TO_PASS, Analysis

# Each measure, and whether it is taken on the rounded or the unrounded scores.
_VERSIONS = {
    "qwk": "rounded",
    "exact": "rounded",
    "r": "trimmed",
    "rmse": "trimmed",
    "smd": "trimmed",
}


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Each of `values` is (baseline, system), and each difference is system - baseline."""

    part: str
    baseline: str
    system: str
    essays: int
    values: dict[str, tuple[float, float]]
    differences: dict[str, Estimate]
    outcome: str  # By QWK: "better", "worse" or "not settled".
    summary: str


def compare_systems(analyses: Sequence[Analysis]) -> list[Comparison]:
    """Within each prompt or trait, every later system against the first."""
    firsts: dict[str, Analysis] = {}
    pairs = []
    for analysis in analyses:
        if analysis.data.system:
            first = firsts.setdefault(analysis.data.part, analysis)
            if first is not analysis:
                pairs.append((first, analysis))
    return [_compare(*pair, len(pairs)) for pair in pairs]


def _compare(baseline: Analysis, system: Analysis, comparisons: int) -> Comparison:
    def measured(essays: Resamples, one: Analysis) -> measures.Measures:
        both = {
            "rounded": measures.agreement(essays, one.data.human, one.rounded, one.data.scale),
            "trimmed": measures.closeness(essays, one.data.human, one.trimmed),
        }
        return {name: both[kind][name] for name, kind in _VERSIONS.items() if name in both[kind]}

    def statistics(essays: Resamples) -> dict[str, np.ndarray]:
        old, new = measured(essays, baseline), measured(essays, system)
        return {name: new[name] - old[name] for name in old if name in new}

    essays, names = len(system.rounded), (baseline.data.system, system.data.system)
    differences = measures.estimate(statistics, essays)
    values = {
        name: (baseline.estimates[kind][name].value, system.estimates[kind][name].value)
        for name, kind in _VERSIONS.items()
        if name in differences
    }
    qwk, outcome = differences["qwk"], "not settled"
    if essays >= FEWEST_TO_PASS and _is_beyond_chance(qwk, comparisons):
        outcome = "better" if qwk.value > 0 else "worse"
    summary = _summary(names, outcome, values["qwk"], qwk, essays)
    if outcome == "not settled" and comparisons > 1 and (qwk.low > 0 or qwk.high < 0):
        summary += f" Among {comparisons:,} comparisons, that could be chance."
    return Comparison(system.data.part, *names, essays, values, differences, outcome, summary)


def _is_beyond_chance(difference: Estimate, comparisons: int) -> bool:
    """Bonferroni: the interval's arm towards 0 is stretched for the number of comparisons."""
    stretch = special.ndtri(0.025 / comparisons) / special.ndtri(0.025)
    end = difference.low if difference.value > 0 else difference.high
    return abs(difference.value) > stretch * abs(end - difference.value)


def _summary(
    names: tuple[str, str], outcome: str, qwks: tuple[float, float], qwk: Estimate, essays: int
) -> str:
    old, new = (f"“{name}”" for name in names)
    claim = f"{new} agrees with the human scores {outcome} than {old} does"
    if outcome == "not settled":
        claim = f"These essays do not settle whether {new} or {old} is better"
    if not qwk.defined:
        return f"{claim}: QWK is undefined."
    interval = f" (95% interval {qwk.low:+z.3f} to {qwk.high:+z.3f})" if qwk.has_interval else ""
    return (
        f"{claim}: QWK {qwks[1]:z.3f} against {qwks[0]:z.3f} on the same {essays:,} essays, a "
        f"difference of {qwk.value:+z.3f}{interval}."
    )
