"""The acceptance thresholds of Williamson, Xi and Breyer (2012), as RSMTool applies them."""

import dataclasses
import math
from typing import Literal

from skipflow_tf.evaluation.analysis import Analysis
from skipflow_tf.evaluation.bootstrap import Estimate
from skipflow_tf.evaluation.subgroups import DSM_LIMIT, Grouping

Status = Literal["met", "missed", "unknown"]

_LEAST_AGREEMENT = 0.70
_MOST_DEGRADATION = 0.10
_SMD_LIMIT = 0.15
_FEW_ESSAYS = 100


@dataclasses.dataclass(frozen=True)
class Check:
    question: str
    measure: str
    threshold: str
    failure: str  # Completes "The system ...".
    estimate: Estimate
    status: Status
    unsettled: bool  # Other essays of the same kind could well give the other answer.


@dataclasses.dataclass(frozen=True)
class Verdict:
    status: Status
    headline: str
    summary: str
    figures: str  # The main ones, as a line for the terminal.
    cautions: list[str]
    checks: list[Check]


def judge(analysis: Analysis) -> Verdict:
    checks = _checks(analysis)
    missed = [check for check in checks if check.status == "missed"]
    unknown = [check for check in checks if check.status == "unknown"]
    judged = len(checks) - len(unknown)
    status: Status = "missed" if missed else "unknown" if unknown else "met"
    if missed:
        headline = f"Misses {len(missed)} of the {judged} thresholds checked"
        summary = f"The system {_listed([check.failure for check in missed])}."
    elif unknown:
        headline = "These scores cannot be judged in full"
        reasons = _listed([check.estimate.why for check in unknown])
        summary = f"{len(unknown)} of the {len(checks)} thresholds cannot be checked: {reasons}."
    else:
        headline = f"Meets all {judged} thresholds checked"
        summary = "The system agrees with the human scores as closely as testing programmes ask."
    return Verdict(
        status, headline, summary, _figures(analysis), _cautions(analysis, checks), checks
    )


def _figures(analysis: Analysis) -> str:
    rounded, trimmed = analysis.estimates["rounded"], analysis.estimates["trimmed"]
    shown = {"discrete QWK": rounded["qwk"], "r": trimmed["r"], "SMD": trimmed["smd"]}
    if len(analysis.fold_qwks) > 1:
        shown["mean discrete QWK of the folds"] = Estimate(analysis.mean_fold_qwk)
    figures = [
        f"{name} {found.value:z.3f}" if found.defined else f"{name} undefined"
        for name, found in shown.items()
    ]
    return f"N = {len(analysis.data.ids):,}: {', '.join(figures)}."


def _checks(analysis: Analysis) -> list[Check]:
    trimmed, rounded = analysis.estimates["trimmed"], analysis.estimates["rounded"]
    if analysis.data.human.min() == analysis.data.human.max():
        # QWK is then 0 for any system, which says nothing about this one.
        trimmed = trimmed | {"qwk": Estimate(math.nan, why=trimmed["r"].why)}
    topics = [
        ("qwk", "Does it agree with the human scores?", "Continuous QWK"),
        ("r", "Does it rise and fall with them?", "Pearson r"),
    ]
    failure = "agrees too little with the human scores"
    checks = [
        _check(question, measure, failure, trimmed[name], low=_LEAST_AGREEMENT)
        for name, question, measure in topics
    ]
    for question, measure, smd in [
        ("Is it neither harsh nor lenient?", "SMD, unrounded", trimmed["smd"]),
        ("And once its scores are rounded?", "SMD, rounded", rounded["smd"]),
    ]:
        failure = f"scores too {'high' if smd.value > 0 else 'low'} on average"
        checks.append(_check(question, measure, failure, smd, -_SMD_LIMIT, _SMD_LIMIT))
    if degradation := analysis.estimates.get("degradation"):
        failure = "falls too far short of a second rater"
        checks += [
            _check(question, measure, failure, degradation[name], low=-_MOST_DEGRADATION)
            for name, question, measure in [
                ("qwk", "Is it about as good as a second rater?", "QWK degradation"),
                ("r", "And by correlation?", "r degradation"),
            ]
        ]
    return checks + [_group_check(grouping) for grouping in analysis.groupings]


def _check(
    question: str, measure: str, failure: str, found: Estimate, low: float, high: float = math.inf
) -> Check:
    threshold = f"at least {low:.2f}" if high == math.inf else f"within ±{high:.2f}"
    met = low <= round(found.value, 12) <= high  # Exactly .70 must not fail by rounding error.
    status: Status = "unknown" if not found.defined else "met" if met else "missed"
    unsettled = found.defined and _unsettled(found, low, high)
    return Check(question, measure, threshold.replace("-", "−"), failure, found, status, unsettled)


def _unsettled(found: Estimate, low: float, high: float) -> bool:
    return not found.has_interval or any(found.low < edge < found.high for edge in (low, high))


def _group_check(grouping: Grouping) -> Check:
    """Judged by the group that is furthest out, preferring one that is surely over the limit."""
    unsure = [_unsettled(group.dsm, -DSM_LIMIT, DSM_LIMIT) for group in grouping.shown]
    worst, _ = max(
        zip(grouping.shown, unsure, strict=True),
        key=lambda pair: (pair[0].beyond_limit and not pair[1], abs(pair[0].dsm.value)),
    )
    column = _short(grouping.column)
    check = _check(
        f"Is it even-handed across “{column}”?",
        "DSM" if grouping.why else f"DSM of “{_short(worst.name)}” (N={worst.essays:,})",
        f"is harsher or kinder than the humans to {grouping.beyond_limit:,} of the "
        f"{grouping.count:,} groups of “{column}”",
        worst.dsm,
        -DSM_LIMIT,
        DSM_LIMIT,
    )
    return dataclasses.replace(check, unsettled=any(unsure)) if check.status == "met" else check


def _cautions(analysis: Analysis, checks: list[Check]) -> list[str]:
    estimates, essays = analysis.estimates, len(analysis.data.ids)
    cautions = []
    if left_out := analysis.rows - essays:
        cautions.append(
            f"Left out for lack of a human or a system score: {left_out:,} of "
            f"{analysis.rows:,} rows."
        )
    if essays < _FEW_ESSAYS:
        cautions.append(f"With so few essays ({essays}), every figure is rough.")
    if analysis.off_scale > 0.1 * essays:
        cautions.append(
            f"{analysis.off_scale / essays:.0%} of the system's scores lie off the scale "
            f"({analysis.data.scale}) and were trimmed. Check that both use the same scale."
        )
    if estimates["rounded"]["qwk"].value < _LEAST_AGREEMENT <= estimates["trimmed"]["qwk"].value:
        cautions.append(
            f"Once scores are rounded, as students see them, QWK falls below "
            f"{_LEAST_AGREEMENT:.2f}, to {estimates['rounded']['qwk'].value:.3f}."
        )
    if (lead := estimates.get("lead", {}).get("qwk")) and lead.defined and not lead.low > 0:
        how = "worse than" if lead.high < 0 else "not clearly better than"
        cautions.append(f"The system is {how} a score from the word count alone.")
    if unsettled := sum(check.unsettled for check in checks):
        cautions.append(f"More essays could change the answer to {unsettled} of the checks.")
    lacking = []
    if not analysis.double_scored:
        lacking.append("the comparison with a second rater")
    if not analysis.groupings:
        lacking.append("fairness to subgroups")
    if lacking:
        cautions.append(f"Not checked, for lack of data: {_listed(lacking)}.")
    return cautions


def _listed(phrases: list[str]) -> str:
    *others, last = dict.fromkeys(phrases)
    return f"{', '.join(others)} and {last}" if others else last


def _short(name: str) -> str:
    return name if len(name) <= 60 else f"{name[:59]}…"
