"""The verdict: what the checks come to, in plain words, and what to know beside it."""

import dataclasses
import math

import numpy as np

from skipflow_tf.evaluation.measures import Estimate
from skipflow_tf.evaluation.pooling import CLUSTERS
from skipflow_tf.evaluation.raters import SMD_LIMIT
from skipflow_tf.evaluation.subgroups import MERGED
from skipflow_tf.reporting.analysis import Analysis
from skipflow_tf.reporting.checks import (
    LEAST_AGREEMENT,
    MOST_NAMED,
    OUTCOMES,
    Check,
    Judged,
    checks_of,
    in_prose,
    name_some,
    quoted,
    worst,
)


@dataclasses.dataclass(frozen=True)
class Finding(Judged):
    """One line of the opening."""

    text: str

    def __str__(self) -> str:
        return f"{self.outcome.capitalize()}: {self.text}"


@dataclasses.dataclass(frozen=True)
class Verdict(Judged):
    headline: str
    figures: str  # The main ones, as a line for the terminal.
    cautions: list[str]
    checks: list[Check]
    findings: list[Finding]
    essays_needed: int | None  # If it is not settled, and more essays would settle it.


def judge(analysis: Analysis) -> Verdict:
    checks, raters = checks_of(analysis), analysis.estimates.get("raters")
    findings = _findings(analysis, checks)
    status = worst(finding.status for finding in findings)
    deciding = [check for check in checks if check.status == status]
    needed = max((check.essays_needed or 0 for check in deciding), default=0) or None
    if status == "met":
        headline = f"Meets all {len(checks)} thresholds checked"
    elif status == "missed":
        headline = f"Misses {len(deciding)} of the {len(checks)} thresholds checked"
    elif _careless_raters(analysis) or raters and raters["qwk"].high < LEAST_AGREEMENT:
        headline, needed = "Not settled: the raters' own scores are in doubt", None
    elif not needed or analysis.data.doubts or not all(check.essays_needed for check in deciding):
        headline, needed = "Not settled: these scores cannot be judged in full", None
    else:
        headline = f"Not settled: {_what_would_settle(deciding)}"
    figures, cautions = _figures(analysis), _cautions(analysis)
    return Verdict(status, headline, figures, cautions, checks, findings, needed)


def _findings(analysis: Analysis, checks: list[Check]) -> list[Finding]:
    """One for each claim that the checks make, the worst first."""
    findings = [Finding("unknown", doubt) for doubt in analysis.data.doubts]
    in_doubt = bool(findings)
    findings += _careless_raters(analysis)
    for claim in dict.fromkeys(check.claim for check in checks):
        status = worst(check.status for check in checks if check.claim == claim)
        alike = [check for check in checks if (check.claim, check.status) == (claim, status)]
        if status != "missed":  # A group may be scored both too low and too roughly.
            alike = [max(alike, key=lambda check: check.essays_needed or 0)]
        texts = list(dict.fromkeys(check.sentence for check in alike))
        if analysis.pooling and alike[0].estimate is analysis.pooling.within and status != "met":
            texts, in_doubt = [f"{texts[0]} {_how_to_separate(analysis.pooling.column)}"], True
        findings += [Finding(status, text) for text in texts]
    if in_doubt:  # Figures that may be inflated earn no praise.
        findings = [finding for finding in findings if finding.status != "met"]
    return sorted(findings, key=lambda finding: list(OUTCOMES).index(finding.status))


def _careless_raters(analysis: Analysis) -> list[Finding]:
    """They hold back a pass, since the fault may be the system's, on the essays that they had."""
    if not (careless := sorted((x for x in analysis.raters if x.careless), key=lambda x: x.r)):
        return []
    text = (
        f"{name_some([rater.name for rater in careless])} {'seem' if careless[1:] else 'seems'} to "
        "mark carelessly, agreeing with the system far less than the other raters do (r is "
        f"{careless[0].r:z.2f} for {quoted(careless[0].name)}). Have those essays marked again, "
        "which will also show if the fault is the system's."
    )
    return [Finding("unknown", text)]


def _what_would_settle(unsettled: list[Check]) -> str:
    if not (countable := [check for check in unsettled if not check.too_close]):
        return "a measure lies almost on its threshold"
    most = max(countable, key=lambda check: check.essays_needed or 0)
    return f"{'about' if countable == unsettled else 'at least'} {most.needs} are needed"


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
    cautions = [*_harsh_raters(analysis), *analysis.data.cautions]
    if len(scorers := analysis.data.scorer_counts) > 1:
        cautions.append(
            f"These scores are a mixture, from {len(scorers):,} scorers: {name_some([*scorers])}. "
            "The verdict need not hold for any one of them."
        )
    for grouping in analysis.groupings:
        cautions += [
            f"The smallest groups of {quoted(grouping.column)} decide nothing. Taken together, "
            f"their {group.essays:,} essays are scored "
            f"{'less accurately than' if group.inaccurate else 'at another level from'} the rest."
            for group in grouping.shown
            if group.name == MERGED and (group.biased or group.inaccurate)
        ]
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
        "whether a rater is harsh, which takes essays that two of them marked": (
            analysis.data.ratings is None or any(x.severity.defined for x in analysis.raters)
        ),
    }
    if lacking := [name for name, was_checked in checked.items() if not was_checked]:
        cautions.append(f"Not checked, for lack of data: {in_prose(lacking)}.")
    return cautions


def _harsh_raters(analysis: Analysis) -> list[str]:
    """They do not change the verdict, because their effect is in the raters' own agreement."""
    gaps = [(quoted(x.name), x.severity.value, x.shared) for x in analysis.raters if x.stands_apart]
    data, smd = analysis.data, analysis.estimates.get("raters", {}).get("smd", Estimate(math.nan))
    if not gaps and data.second is not None and (smd.high < -SMD_LIMIT or smd.low > SMD_LIMIT):
        gaps = [("The second rater", np.nanmean(data.second - data.human), analysis.double_scored)]
    return [
        f"{name} is {'harsh' if gap < 0 else 'lenient'}: {abs(gap):.2f} points "
        f"{'below' if gap < 0 else 'above'} the other raters of the same {essays:,} essays."
        for name, gap, essays in sorted(gaps, key=lambda each: -abs(each[1]))[:MOST_NAMED]
    ]
