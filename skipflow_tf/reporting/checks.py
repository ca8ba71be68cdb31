"""The thresholds, chiefly those of Williamson, Xi and Breyer (2012), each judged by its interval
as met, missed or not settled.
"""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from skipflow_tf.evaluation.measures import Estimate
from skipflow_tf.evaluation.pooling import Pooling
from skipflow_tf.evaluation.raters import SMD_LIMIT
from skipflow_tf.evaluation.subgroups import GAP_LIMIT, MERGED, Grouping, Subgroup
from skipflow_tf.reporting.analysis import FEWEST_TO_PASS, Analysis

Status = Literal["met", "missed", "unknown"]
OUTCOMES = {"missed": "missed", "unknown": "not settled", "met": "met"}  # The worst comes first.

LEAST_AGREEMENT = 0.70
# Lower, because classes that differ in ability also take away much of what there is to agree on.
_LEAST_WITHIN = 0.40
_MOST_DEGRADATION = 0.10
_FIRST_GUESS = 100  # Essays to ask for when there are too few for an interval.
_TOO_CLOSE = 50  # Times as many essays as there are. An estimate past this is mostly noise.
MOST_NAMED = 3
_EITHER_SIDE = "Either side may be the cause: the system, or the people who scored those essays"


@dataclasses.dataclass(frozen=True)
class Judged:
    status: Status

    @property
    def outcome(self) -> str:
        return OUTCOMES[self.status]


@dataclasses.dataclass(frozen=True)
class Check(Judged):
    question: str
    measure: str
    threshold: str
    claim: str  # Completes "The system ..." if the check is met.
    failure: str  # And if it is missed.
    estimate: Estimate
    essays_needed: int | None  # Set if more essays of the same kind could give either answer.
    too_close: bool = False  # To its threshold, for `essays_needed` to be worth showing.
    doubt: str = ""  # A sentence on why it is not settled, where the count does not say it all.
    needed_in_a_group: int | None = None

    @property
    def needs(self) -> str:
        each = self.needed_in_a_group
        return f"{each:,} essays in each group" if each else f"{self.essays_needed or 0:,} essays"

    @property
    def sentence(self) -> str:
        if self.status != "unknown":
            return f"The system {self.claim if self.status == 'met' else self.failure}."
        whether, why = f"whether the system {self.claim}", self.estimate.why
        text = f"There is no telling {whether}{': ' * bool(why)}{why}."
        if self.too_close:
            text = f"It is too close to call {whether}: the measure lies almost on its threshold."
        elif self.essays_needed:
            text = f"It would take about {self.needs} to tell {whether}."
        return f"{self.doubt} {text}".lstrip()


class _Gap(NamedTuple):
    """A group's DSM or its accuracy, as a size that must stay under GAP_LIMIT."""

    group: Subgroup
    estimate: Estimate
    size: float
    fails: bool

    @property
    def reach(self) -> float:
        return self.size + self.estimate.high - self.estimate.value

    @property
    def growth(self) -> float:
        """How many times as many essays would bring its interval to one side of the limit.

        A rough gap will not stay where it is, so this asks for an interval that would clear a fair
        group, and for up to four times the essays if the gap is near the limit.
        """
        if not self.reach > GAP_LIMIT:
            return FEWEST_TO_PASS / self.group.essays
        arm, room = self.reach - self.size, abs(GAP_LIMIT - self.size)
        return (arm / min(GAP_LIMIT / 2, max(room, arm / 2))) ** 2


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=list(OUTCOMES).index)


def checks_of(analysis: Analysis) -> list[Check]:
    trimmed, rounded = analysis.estimates["trimmed"], analysis.estimates["rounded"]
    essays = len(analysis.data.ids)
    if analysis.data.human.min() == analysis.data.human.max():
        # QWK is then 0 for any system, which says nothing about this one.
        trimmed = trimmed | {"qwk": Estimate(math.nan, why=trimmed["r"].why)}
    wording = "agrees with the human scores", "agrees too little with the human scores"
    checks = [
        _check(question, measure, wording, trimmed[name], essays, LEAST_AGREEMENT)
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
        checks.append(_check(question, measure, wording, smd, essays, -SMD_LIMIT, SMD_LIMIT))
    if analysis.double_scored:
        checks += _second_rater_checks(analysis)
    if analysis.pooling:
        checks.append(_pooling_check(analysis.pooling, essays))
    for grouping in analysis.groupings:
        checks += _group_checks(grouping, analysis)
    if by_prompt := analysis.by_prompt:
        # Prompts on one rubric share a verdict, which one of them can fail but need not prove.
        level, accuracy = _group_checks(by_prompt, analysis)
        fails_alone = any(g.inaccurate and not g.r >= LEAST_AGREEMENT for g in by_prompt.shown)
        checks += [c for c in (level, accuracy)[: 1 + fails_alone] if c.status == "missed"]
    return checks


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


def _second_rater_checks(analysis: Analysis) -> list[Check]:
    """The worse the raters agree, the easier they are to match. So they must agree to count."""
    essays, raters = len(analysis.data.ids), analysis.estimates["raters"]["qwk"]
    fewest = math.ceil(FEWEST_TO_PASS * essays / analysis.double_scored)
    wording = "is about as good as a second rater", "falls too far short of a second rater"
    yardstick = _check("", "", wording, raters, essays, LEAST_AGREEMENT)
    checks = []
    for name, ask, measure in [
        ("qwk", "Is it about as good as a second rater?", "QWK degradation"),
        ("r", "And by correlation?", "r degradation"),
    ]:
        found = analysis.estimates["degradation"][name]
        check = _check(ask, measure, wording, found, essays, -_MOST_DEGRADATION, None, fewest)
        if check.status != "missed" and raters.low < LEAST_AGREEMENT:
            needed = yardstick.essays_needed
            check = dataclasses.replace(
                check,
                status="unknown",
                essays_needed=needed and max(needed, check.essays_needed or 0),
                too_close=bool(needed) and (yardstick.too_close or check.too_close),
                doubt=f"The raters {'may ' * bool(needed)}agree too little with each other to be a "
                f"yardstick: their QWK is {raters.value:z.2f}, and must be clearly over "
                f"{LEAST_AGREEMENT:.2f}.",
            )
        checks.append(check)
    return checks


def _pooling_check(pooling: Pooling, essays: int) -> Check:
    column = quoted(pooling.column)
    failure = (
        f"tells the {pooling.groups:,} groups of {column} apart, but hardly the essays within "
        "them, so the pooled figures flatter it"
    )
    wording = f"agrees within the groups of {column}, not only between them", failure
    question = f"Does it agree within each {column}?"
    return _check(question, "r within groups", wording, pooling.within, essays, _LEAST_WITHIN)


def _group_checks(grouping: Grouping, analysis: Analysis) -> list[Check]:
    """Of the groups' mean scores, and of the system's accuracy for them."""
    column, essays = quoted(grouping.column), len(analysis.data.ids)
    groups = [] if grouping.why else [group for group in grouping.shown if group.name != MERGED]

    def check(words: tuple[str, str, str], failure: str, gaps: list[_Gap]) -> Check:
        """Missed if a group is beyond the limit and beyond chance; met if all are surely within."""
        (question, measure, threshold), claim = words, f"is even-handed across {column}"
        undefined = Estimate(math.nan, why=grouping.why)
        found = Check("unknown", question, measure, threshold, claim, failure, undefined, None)
        if not gaps:
            return found
        worst = max(gaps, key=lambda gap: (gap.fails, gap.reach))
        measure = f"{measure} of {quoted(worst.group.name)} (N={worst.group.essays:,})"
        found = dataclasses.replace(found, measure=measure, estimate=worst.estimate)
        if worst.fails or worst.reach <= GAP_LIMIT and essays >= FEWEST_TO_PASS:
            return dataclasses.replace(found, status="missed" if worst.fails else "met")
        short = max(gaps, key=lambda gap: gap.growth)
        return dataclasses.replace(
            found,
            essays_needed=_rough(essays * short.growth, essays),
            needed_in_a_group=_rough(short.group.essays * short.growth, short.group.essays),
            doubt="The differences between the groups could be chance: "
            f"{quoted(worst.group.name)} has {worst.group.essays:,} essays.",
        )

    return [
        check(
            (f"Is it even-handed across {column}?", "DSM", f"within ±{GAP_LIMIT:.2f}"),
            _who_differs(grouping, groups),
            [_Gap(g, g.dsm, abs(g.dsm.value), g.biased) for g in groups],
        ),
        check(
            ("And as accurate for each group?", "Accuracy gap", f"at least −{GAP_LIMIT:.2f}"),
            _who_is_worse_served(grouping, groups, analysis.estimates["trimmed"]["rmse"].value),
            [_Gap(g, g.accuracy, -g.accuracy.value, g.inaccurate) for g in groups],
        ),
    ]


def _who_differs(grouping: Grouping, groups: list[Subgroup]) -> str:
    biased = sorted((g for g in groups if g.biased), key=lambda g: -abs(g.dsm.value))
    sides = {
        "higher": [group.name for group in biased if group.dsm.value > 0],
        "lower": [group.name for group in biased if group.dsm.value < 0],
    }
    how = ", and ".join(f"{name_some(names)} {side}" for side, names in sides.items() if names)
    return (
        f"differs from the humans on {grouping.biased:,} of the {grouping.count:,} groups of "
        f"{quoted(grouping.column)}. Compared with the rest, it scores {how} than they do. "
        f"{_EITHER_SIDE}"
    )


def _who_is_worse_served(grouping: Grouping, groups: list[Subgroup], rmse: float) -> str:
    if not (worse := sorted((g for g in groups if g.inaccurate), key=lambda g: g.accuracy.value)):
        return ""
    return (
        f"is less accurate for {name_some([group.name for group in worse])} than for the other "
        f"groups of {quoted(grouping.column)}. Its typical error is {worse[0].rmse:.2f} points "
        f"for {quoted(worse[0].name)}, against {rmse:.2f} on all essays. {_EITHER_SIDE}"
    )


def _rough(needed: float, essays: int) -> int:
    """Rounded up to two digits, and more than there are."""
    needed = max(needed, 1.1 * essays, FEWEST_TO_PASS)
    unit = 10 ** max(1, math.floor(math.log10(needed)) - 1)
    return math.ceil(needed / unit) * unit


def in_prose(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def name_some(names: Sequence[str]) -> str:
    some = list(map(quoted, names[:MOST_NAMED]))
    return in_prose([*some, "others"] if names[MOST_NAMED:] else some)


def cut(text: object, length: int = 80) -> str:
    text = str(text)
    return text if len(text) <= length else f"{text[: length - 1]}…"


def quoted(name: str) -> str:
    return f"“{cut(name, 60)}”"
