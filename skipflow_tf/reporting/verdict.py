"""The verdict: the thresholds of Williamson, Xi and Breyer (2012), each judged by its interval
as met, missed or not settled, and put in plain words.
"""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Literal

from skipflow_tf.evaluation.measures import Estimate
from skipflow_tf.evaluation.pooling import CLUSTERS, Pooling
from skipflow_tf.reporting.analysis import FEWEST_TO_PASS, Analysis
from skipflow_tf.reporting.subgroups import DSM_LIMIT, Grouping, Subgroup

Status = Literal["met", "missed", "unknown"]
OUTCOMES = {"missed": "missed", "unknown": "not settled", "met": "met"}  # The worst comes first.

_LEAST_AGREEMENT = 0.70
# Lower, because classes that differ in ability also take away much of what there is to agree on.
_LEAST_WITHIN = 0.40
_MOST_DEGRADATION = 0.10
_SMD_LIMIT = 0.15
_FIRST_GUESS = 100  # Essays to ask for when there are too few for an interval.
_TOO_CLOSE = 50  # Times as many essays as there are. An estimate past this is mostly noise.
_MOST_NAMED = 3
_EITHER_SIDE = "Either side may be the cause: the system, or the people who scored those essays"


@dataclasses.dataclass(frozen=True)
class _Judged:
    status: Status

    @property
    def outcome(self) -> str:
        return OUTCOMES[self.status]


@dataclasses.dataclass(frozen=True)
class Check(_Judged):
    question: str
    measure: str
    threshold: str
    claim: str  # Completes "The system ..." if the check is met.
    failure: str  # And if it is missed.
    estimate: Estimate
    essays_needed: int | None  # Set if more essays of the same kind could give either answer.
    too_close: bool = False  # To its threshold, for `essays_needed` to be worth showing.


@dataclasses.dataclass(frozen=True)
class Finding(_Judged):
    """One line of the opening."""

    text: str

    def __str__(self) -> str:
        return f"{self.outcome.capitalize()}: {self.text}"


@dataclasses.dataclass(frozen=True)
class Verdict(_Judged):
    headline: str
    figures: str  # The main ones, as a line for the terminal.
    cautions: list[str]
    checks: list[Check]
    findings: list[Finding]
    essays_needed: int | None  # If it is not settled, and more essays would settle it.


def judge(analysis: Analysis) -> Verdict:
    checks = _checks(analysis)
    findings = _findings(analysis, checks)
    status = worst(finding.status for finding in findings)
    deciding = [check for check in checks if check.status == status]
    needed = max((check.essays_needed or 0 for check in deciding), default=0) or None
    if status == "met":
        headline = f"Meets all {len(checks)} thresholds checked"
    elif status == "missed":
        headline = f"Misses {len(deciding)} of the {len(checks)} thresholds checked"
    elif not needed or analysis.data.doubts or not all(check.essays_needed for check in deciding):
        headline, needed = "Not settled: these scores cannot be judged in full", None
    else:
        headline = f"Not settled: {_what_would_settle(deciding)}"
    figures, cautions = _figures(analysis), _cautions(analysis)
    return Verdict(status, headline, figures, cautions, checks, findings, needed)


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=list(OUTCOMES).index)


def _checks(analysis: Analysis) -> list[Check]:
    trimmed, rounded = analysis.estimates["trimmed"], analysis.estimates["rounded"]
    essays = len(analysis.data.ids)
    if analysis.data.human.min() == analysis.data.human.max():
        # QWK is then 0 for any system, which says nothing about this one.
        trimmed = trimmed | {"qwk": Estimate(math.nan, why=trimmed["r"].why)}
    wording = "agrees with the human scores", "agrees too little with the human scores"
    checks = [
        _check(question, measure, wording, trimmed[name], essays, _LEAST_AGREEMENT)
        for name, question, measure in [
            ("qwk", "Does it agree with the human scores?", "Continuous QWK"),
            ("r", "Does it rise and fall with them?", "Pearson r"),
        ]
    ]
    for question, measure, smd in [
        ("Is it neither harsh nor lenient?", "SMD, unrounded", trimmed["smd"]),
        ("And once its scores are rounded?", "SMD, rounded", rounded["smd"]),
    ]:
        direction = "high" if smd.value > 0 else "low"
        failure = f"scores too {direction} on average, against the humans. {_EITHER_SIDE}"
        wording = "is neither harsh nor lenient", failure
        checks.append(_check(question, measure, wording, smd, essays, -_SMD_LIMIT, _SMD_LIMIT))
    if degradation := analysis.estimates.get("degradation"):
        wording = "is about as good as a second rater", "falls too far short of a second rater"
        fewest = math.ceil(FEWEST_TO_PASS * essays / analysis.double_scored)
        checks += [
            _check(
                ask, measure, wording, degradation[name], essays, -_MOST_DEGRADATION, None, fewest
            )
            for name, ask, measure in [
                ("qwk", "Is it about as good as a second rater?", "QWK degradation"),
                ("r", "And by correlation?", "r degradation"),
            ]
        ]
    if analysis.pooling:
        checks.append(_pooling_check(analysis.pooling, essays))
    checks += [_group_check(grouping, essays) for grouping in analysis.groupings]
    return checks + _prompt_checks(analysis)


def _check(
    question: str,
    measure: str,
    wording: tuple[str, str],
    found: Estimate,
    essays: int,
    low: float,
    high: float | None = None,
    fewest: int = FEWEST_TO_PASS,
) -> Check:
    """Met if the whole interval is within the bounds, and missed if none of it is."""
    threshold = f"within ±{high:.2f}" if high else f"at least {low:.2f}".replace("-", "−")
    high = high or math.inf
    status: Status = "unknown"
    if found.high < low or found.low > high:
        status = "missed"
    elif low <= found.low and found.high <= high and essays >= fewest:
        status = "met"
    needed, close = None, False
    if status == "unknown" and found.defined:
        # Each arm of an interval shrinks with the square root of the number of essays.
        arms = [
            (found.low - found.value if edge < found.value else found.high - found.value)
            / ((edge - found.value) or 1e-3)
            for edge in (low, high)
        ]
        enough = essays * max(arms) ** 2 if found.has_interval else _FIRST_GUESS
        needed = _rough(max(fewest, enough), essays)
        close = found.has_interval and enough > _TOO_CLOSE * essays
    return Check(status, question, measure, threshold, *wording, found, needed, close)


def _pooling_check(pooling: Pooling, essays: int) -> Check:
    column = _quoted(pooling.column)
    failure = (
        f"tells the {pooling.groups:,} groups of {column} apart, but hardly the essays within "
        "them, so the pooled figures flatter it"
    )
    wording = f"agrees within the groups of {column}, not only between them", failure
    question = f"Does it agree within each {column}?"
    return _check(question, "r within groups", wording, pooling.within, essays, _LEAST_WITHIN)


def _group_check(grouping: Grouping, essays: int) -> Check:
    """Missed if a group is beyond the limit and beyond chance; met if all are surely within it."""
    column, worst, needed = _quoted(grouping.column), None, None
    status: Status = "unknown"
    if not grouping.why:
        worst = max(grouping.shown, key=lambda group: (group.biased, group.reach))
        if worst.biased:
            status = "missed"
        elif worst.reach <= DSM_LIMIT and essays >= FEWEST_TO_PASS:
            status = "met"
        else:
            needed = _rough(essays * max(map(_growth, grouping.shown)), essays)
    return Check(
        question=f"Is it even-handed across {column}?",
        measure=f"DSM of {_quoted(worst.name)} (N={worst.essays:,})" if worst else "DSM",
        threshold=f"within ±{DSM_LIMIT:.2f}",
        failure=_who_differs(grouping),
        estimate=worst.dsm if worst else Estimate(math.nan, why=grouping.why),
        status=status,
        claim=f"is even-handed across {column}",
        essays_needed=needed,
    )


def _who_differs(grouping: Grouping) -> str:
    biased = sorted((g for g in grouping.shown if g.biased), key=lambda g: -abs(g.dsm.value))
    sides = {
        "higher": [group.name for group in biased if group.dsm.value > 0],
        "lower": [group.name for group in biased if group.dsm.value < 0],
    }
    how = ", and ".join(f"{_name_some(names)} {side}" for side, names in sides.items() if names)
    return (
        f"differs from the humans on {grouping.biased:,} of the {grouping.count:,} groups of "
        f"{_quoted(grouping.column)}. Compared with the rest, it scores {how} than they do. "
        f"{_EITHER_SIDE}"
    )


def _growth(group: Subgroup) -> float:
    """How many times as many essays would bring the group's interval to one side of the limit.

    A rough DSM will not stay where it is, so this asks for an interval that would clear a fair
    group, and for up to four times the essays if the DSM is near the limit.
    """
    if not group.dsm.has_interval or group.reach <= DSM_LIMIT:
        return FEWEST_TO_PASS / group.essays
    arm, room = group.dsm.high - group.dsm.value, abs(DSM_LIMIT - abs(group.dsm.value))
    return (arm / min(DSM_LIMIT / 2, max(room, arm / 2))) ** 2


def _prompt_checks(analysis: Analysis) -> list[Check]:
    """Prompts on one rubric share a verdict, which one of them can fail but need not prove."""
    if not analysis.by_prompt:
        return []
    essays = len(analysis.data.ids)
    checks = [_group_check(analysis.by_prompt, essays)]
    if analysis.weakest_prompt:
        name, found = analysis.weakest_prompt
        wording = "holds on every prompt", f"agrees too little on prompt {_quoted(name)}"
        measure = f"r on {_quoted(name)}"
        checks.append(
            _check("Does it hold on every prompt?", measure, wording, found, essays, _LEAST_WITHIN)
        )
    return [check for check in checks if check.status == "missed"]


def _rough(needed: float, essays: int) -> int:
    """Rounded up to two digits, and more than there are."""
    needed = max(needed, 1.1 * essays, FEWEST_TO_PASS)
    unit = 10 ** max(1, math.floor(math.log10(needed)) - 1)
    return math.ceil(needed / unit) * unit


def _findings(analysis: Analysis, checks: list[Check]) -> list[Finding]:
    """One for each claim that the checks make, the worst first."""
    findings = [Finding("unknown", doubt) for doubt in analysis.data.doubts]
    in_doubt = bool(findings)
    for claim in dict.fromkeys(check.claim for check in checks):
        alike = [check for check in checks if check.claim == claim]
        status = worst(check.status for check in alike)
        check = max((c for c in alike if c.status == status), key=lambda c: c.essays_needed or 0)
        if status != "unknown":
            text = f"The system {claim if status == 'met' else check.failure}."
        elif check.too_close:
            text = (
                f"It is too close to call whether the system {claim}: the measure lies almost on "
                "its threshold."
            )
        elif check.essays_needed:
            text = (
                f"It would take about {check.essays_needed:,} essays to tell whether the system "
                f"{claim}."
            )
            if check.measure.startswith("DSM"):
                text = f"The differences between the groups could be chance. {text}"
        else:
            text = f"There is no telling whether the system {claim}: {check.estimate.why}."
        if analysis.pooling and check.estimate is analysis.pooling.within and status != "met":
            text, in_doubt = f"{text} {_how_to_separate(analysis.pooling.column)}", True
        findings.append(Finding(status, text))
    if in_doubt:  # Figures that may be inflated earn no praise.
        findings = [finding for finding in findings if finding.status != "met"]
    return sorted(findings, key=lambda finding: list(OUTCOMES).index(finding.status))


def _what_would_settle(unsettled: list[Check]) -> str:
    counts = [check.essays_needed or 0 for check in unsettled if not check.too_close]
    if not counts:
        return "a measure lies almost on its threshold"
    how = "about" if len(counts) == len(unsettled) else "at least"
    return f"{how} {max(counts):,} essays are needed"


def _how_to_separate(column: str) -> str:
    if column == CLUSTERS:
        return "If they are different tasks, name each essay's in a column, for --prompt_column."
    name = column if column.isidentifier() else f'"{column}"'
    return f"If they are different tasks, pass --prompt_column={name}."


def _figures(analysis: Analysis) -> str:
    rounded, trimmed = analysis.estimates["rounded"], analysis.estimates["trimmed"]
    kind = "QWK" if analysis.averaged else "discrete QWK"
    shown = {kind: rounded["qwk"], "r": trimmed["r"], "SMD": trimmed["smd"]}
    if len(analysis.fold_qwks) > 1:
        shown["mean discrete QWK of the folds"] = Estimate(analysis.mean_fold_qwk)
    figures = [
        f"{name} {found.value:z.3f}" if found.defined else f"{name} undefined"
        for name, found in shown.items()
    ]
    return f"N = {len(analysis.data.ids):,}: {', '.join(figures)}."


def _cautions(analysis: Analysis) -> list[str]:
    estimates, essays, pooling = analysis.estimates, len(analysis.data.ids), analysis.pooling
    cautions = list(analysis.data.cautions)
    if (lead := estimates.get("lead", {}).get("qwk")) and lead.defined and not lead.low > 0:
        how = "worse than" if lead.high < 0 else "not clearly better than"
        cautions.append(f"The system is {how} a score from the word count alone.")
    if learnt := analysis.data.in_training:
        cautions.append(
            f"Left out because the scorer learnt from them: {learnt:,} of the table's essays."
        )
    if unscored := analysis.data.unscored_prompts:
        cautions.append(f"Prompts left out, with no scored essay: {_name_some(unscored)}.")
    if left_out := analysis.rows - essays:
        cautions.append(
            f"Left out for lack of a human or a system score: {left_out:,} of "
            f"{analysis.rows:,} rows."
        )
    if analysis.off_scale > 0.1 * essays:
        cautions.append(
            f"{analysis.off_scale / essays:.0%} of the system's scores lie off the scale "
            f"({analysis.data.scale}) and were trimmed. Check that both use the same scale."
        )
    if analysis.averaged:
        cautions.append(
            "The human scores fall between the scale's points, as averages do, so kappa and "
            "exact and adjacent agreement do not apply."
        )
    if pooling:
        cautions.append(
            f"“{pooling.column}” accounts for {pooling.share:.0%} of the variance in the human "
            f"scores. Within its groups, r is {pooling.within.value:z.2f}."
        )
    if estimates["rounded"]["qwk"].value < _LEAST_AGREEMENT <= estimates["trimmed"]["qwk"].value:
        cautions.append(
            f"Once scores are rounded, as students see them, QWK falls below "
            f"{_LEAST_AGREEMENT:.2f}, to {estimates['rounded']['qwk'].value:.3f}."
        )
    if analysis.review and analysis.review.is_sample_skewed:
        cautions.append(
            "People scored mostly the flagged essays, so agreement on all essays may differ."
        )
    checked = {
        "the comparison with length alone": "length" in estimates,
        "the comparison with a second rater": analysis.double_scored,
        "fairness to subgroups": analysis.groupings,
    }
    if lacking := [name for name, was_checked in checked.items() if not was_checked]:
        cautions.append(f"Not checked, for lack of data: {_in_prose(lacking)}.")
    return cautions


def _in_prose(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _name_some(names: Sequence[str]) -> str:
    quoted = [_quoted(name) for name in names[:_MOST_NAMED]]
    return _in_prose([*quoted, "others"] if names[_MOST_NAMED:] else quoted)


def cut(text: object, length: int = 80) -> str:
    text = str(text)
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _quoted(name: str) -> str:
    return f"“{cut(name, 60)}”"
