"""The checks in plain words: met, missed or not settled."""

import dataclasses
from collections.abc import Iterable

from skipflow_tf.evaluation.bootstrap import Estimate
from skipflow_tf.reporting.analysis import Analysis
from skipflow_tf.reporting.checks import (
    LEAST_AGREEMENT,
    OUTCOMES,
    Check,
    Status,
    check_thresholds,
    in_prose,
    name_some,
)
from skipflow_tf.reporting.tasks import CLUSTERS


@dataclasses.dataclass(frozen=True)
class Finding:
    """One line of the opening."""

    status: Status
    text: str

    @property
    def outcome(self) -> str:
        return OUTCOMES[self.status]

    def __str__(self) -> str:
        return f"{self.outcome.capitalize()}: {self.text}"


@dataclasses.dataclass(frozen=True)
class Verdict:
    status: Status
    headline: str
    summary: str  # The findings as one paragraph.
    figures: str  # The main ones, as a line for the terminal.
    cautions: list[str]
    checks: list[Check]
    findings: list[Finding] = dataclasses.field(default_factory=list)
    essays_needed: int | None = None  # If it is not settled, and more essays would settle it.

    @property
    def outcome(self) -> str:
        return OUTCOMES[self.status]


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=list(OUTCOMES).index)


def judge(analysis: Analysis) -> Verdict:
    checks = check_thresholds(analysis)
    findings = _findings(analysis, checks)
    status = worst(finding.status for finding in findings)
    deciding = [check for check in checks if check.status == status]
    needed = max((check.essays_needed or 0 for check in deciding), default=0) or None
    if status == "met":
        headline = f"Meets all {len(checks)} thresholds checked"
    elif status == "missed":
        headline = f"Misses {len(deciding)} of the {len(checks)} thresholds checked"
    elif not needed or analysis.data.doubts or not all(check.unsettled for check in deciding):
        headline, needed = "Not settled: these scores cannot be judged in full", None
    else:
        headline = f"Not settled: {_what_would_settle(deciding)}"
    summary, cautions = " ".join(map(str, findings)), _cautions(analysis)
    figures = _figures(analysis)
    return Verdict(status, headline, summary, figures, cautions, checks, findings, needed)


def _what_would_settle(unsettled: list[Check]) -> str:
    counts = [check.essays_needed or 0 for check in unsettled if not check.too_close]
    if not counts:
        return "a measure lies almost on its threshold"
    how = "about" if len(counts) == len(unsettled) else "at least"
    return f"{how} {max(counts):,} essays are needed"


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
    cautions = []
    if (lead := estimates.get("lead", {}).get("qwk")) and lead.defined and not lead.low > 0:
        how = "worse than" if lead.high < 0 else "not clearly better than"
        cautions.append(f"The system is {how} a score from the word count alone.")
    if learnt := analysis.data.in_training:
        cautions.append(
            f"Left out because the scorer learnt from them: {learnt:,} of the table's essays."
        )
    if unscored := analysis.data.unscored_prompts:
        cautions.append(f"Prompts left out, with no scored essay: {name_some(unscored)}.")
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
    if estimates["rounded"]["qwk"].value < LEAST_AGREEMENT <= estimates["trimmed"]["qwk"].value:
        cautions.append(
            f"Once scores are rounded, as students see them, QWK falls below "
            f"{LEAST_AGREEMENT:.2f}, to {estimates['rounded']['qwk'].value:.3f}."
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
        cautions.append(f"Not checked, for lack of data: {in_prose(lacking)}.")
    return cautions
