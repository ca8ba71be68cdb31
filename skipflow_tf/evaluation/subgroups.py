"""A report's figures for one column of groups: does the system treat each as the humans do?"""

import dataclasses
import math
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.evaluation import groups, measures
from skipflow_tf.evaluation.groups import Regression
from skipflow_tf.evaluation.measures import Estimate, Resamples

GAP_LIMIT = 0.10  # For a group's DSM, and for how far its accuracy falls short of the others'.
SMALLEST_GROUP = 10  # A report shows no figure of fewer essays than this.
FALSE_ALARMS = 0.025  # The share of reports in which chance may accuse a fair system.
MOST_SHOWN = 30
MERGED = "(smaller groups)"  # They are no one group of students, so they decide nothing.


@dataclasses.dataclass(frozen=True)
class Subgroup:
    name: str
    essays: int
    left_out: int  # Rows without a human or a system score.
    human_mean: float
    system_mean: float
    qwk: float
    r: float
    rmse: float
    dsm: Estimate
    rounded_dsm: float
    biased: bool  # Beyond the limit and beyond chance, and not through another's gap.
    accuracy: Estimate  # Its agreement minus the other essays', allowing for its spread.
    inaccurate: bool  # Likewise beyond the limit and beyond chance.
    flagged_share: float  # Of all its rows. This and the next are NaN if they are not known.
    inside_share: float  # Of its human scores, within the system's interval.


@dataclasses.dataclass(frozen=True)
class Grouping:
    """One column's groups. All are judged, though only those that matter most are shown."""

    column: str
    count: int
    beyond_limit: int
    shown: list[Subgroup]
    regressions: dict[str, Regression]
    why: str  # Set if DSM is undefined.
    respelt: dict[str, str]  # Other spellings, and the group that each was counted in.
    biased: int
    inaccurate: int
    merged: int  # Groups that were too small to show.


def compare_groups(
    column: str,
    members: Sequence[str],
    human: np.ndarray,
    raw: np.ndarray,
    scale: ScoreScale,
    false_alarms: float = FALSE_ALARMS,
    most_shown: int = MOST_SHOWN,
    flagged: np.ndarray | None = None,
    inside: np.ndarray | None = None,
) -> Grouping:
    """Rows that lack either score are only counted."""
    scored = np.isfinite(human + raw)
    labels, respelt = one_spelling_each(members)
    labels, merged = _merge_small(labels, scored)
    left_out = labels[~scored].value_counts()
    shares = pd.DataFrame({"flagged": flagged, "inside": inside}, labels.index, None, float)
    shares = shares.groupby(labels).mean()
    codes, names = pd.factorize(labels[scored], sort=True)
    human, system = human[scored], measures.trim(raw[scored], scale)
    rounded, decides = measures.round_scores(system, scale), names != MERGED

    why = _why_undefined(decides.sum(), merged, human, system)
    dsm, rounded_dsm = (groups.bias_by_group(human, each, codes) for each in (system, rounded))
    accuracy = groups.accuracy_by_group(human, system, codes)
    biased = dsm.standing_apart(GAP_LIMIT, false_alarms) & (not why)
    inaccurate = (accuracy.mean < -GAP_LIMIT) & accuracy.beyond_chance(false_alarms) & (not why)

    def subgroup(code: int) -> Subgroup:
        rows, name = codes == code, names[code]
        whole = Resamples.whole(rows.sum())
        closeness = measures.closeness(whole, human[rows], system[rows])
        return Subgroup(
            name=name,
            essays=int(rows.sum()),
            left_out=int(left_out.get(name, 0)),
            human_mean=float(human[rows].mean()),
            system_mean=float(system[rows].mean()),
            qwk=float(measures.closeness(whole, human[rows], rounded[rows])["qwk"][0]),
            r=float(closeness["r"][0]),
            rmse=float(closeness["rmse"][0]),
            dsm=dsm.of(code, why),
            rounded_dsm=math.nan if why or not np.ptp(rounded) else float(rounded_dsm.mean[code]),
            biased=bool(biased[code]),
            accuracy=accuracy.of(code, why),
            inaccurate=bool(inaccurate[code]),
            flagged_share=float(shares["flagged"][name]),
            inside_share=float(shares["inside"][name]),
        )

    # The groups that fail, and then those whose intervals reach furthest, by each measure in turn.
    by_dsm = np.lexsort((-np.abs(dsm.mean) - dsm.margin, ~biased))
    by_accuracy = np.lexsort((accuracy.mean - accuracy.margin, ~inaccurate))
    chosen = np.sort(pd.unique(np.column_stack([by_dsm, by_accuracy]).ravel())[:most_shown])
    return Grouping(
        column=column,
        count=len(names),
        beyond_limit=int(np.sum(np.abs(dsm.mean) > GAP_LIMIT)),
        shown=[subgroup(code) for code in chosen] if len(codes) >= SMALLEST_GROUP else [],
        regressions=groups.fairness_regressions(human, system, codes),
        why=why,
        respelt={old: new for old, new in respelt.items() if new in names},
        biased=int(np.sum(biased & decides)),
        inaccurate=int(np.sum(inaccurate & decides)),
        merged=merged,
    )


def one_spelling_each(names: Sequence[str]) -> tuple[pd.Series, dict[str, str]]:
    """`North`, `north` and `North.` are one group, which goes by its commonest spelling."""
    labels = pd.Series(list(names), dtype=object).fillna("").map(str).str.strip()
    labels = labels.replace("", "(not given)")
    usual: dict[str, str] = {}
    spelling = {}
    for label in labels.value_counts().index:
        key = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        spelling[label] = usual.setdefault(key, label)
    return labels.map(spelling), {old: new for old, new in spelling.items() if old != new}


def _merge_small(labels: pd.Series, scored: np.ndarray) -> tuple[pd.Series, int]:
    """The small groups as one, and their number. If that is small too, the next group joins it.

    Leaving them out would not do: the whole set's mean less the other groups' would give theirs.
    """
    sizes = labels[scored].value_counts().sort_index().sort_values(kind="stable")
    small, large = sizes[sizes < SMALLEST_GROUP], sizes[sizes >= SMALLEST_GROUP]
    members, name = list(small.index), MERGED
    if 0 < small.sum() < SMALLEST_GROUP and len(large):
        members, name = [*members, large.index[0]], f"{large.index[0]} (with smaller groups)"
    return labels.mask(labels.isin(members), name), len(small)


def _why_undefined(count: int, merged: int, human: np.ndarray, system: np.ndarray) -> str:
    if count <= 1:
        return "the groups are too small to compare" if merged else "there is only one group"
    if np.ptp(human) == 0:
        return "every human score is the same"
    return "every system score is the same" if np.ptp(system) == 0 else ""
